"""From a graph and its labels to examples, one task a file."""
