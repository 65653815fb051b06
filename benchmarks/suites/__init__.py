"""One package a suite: its rows in `__init__.py`, and one `on_<library>.py` a contender."""
