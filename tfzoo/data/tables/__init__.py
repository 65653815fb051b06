"""A user's own tables: reading, encoding and writing them."""
