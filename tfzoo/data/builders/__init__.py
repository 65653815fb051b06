"""TFDS builders, one source of data a file."""
