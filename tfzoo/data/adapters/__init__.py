"""Options of every source of data that add a transform."""
