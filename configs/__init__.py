"""Recipes: one `get_config()` a file, named <model>_<data set>."""
