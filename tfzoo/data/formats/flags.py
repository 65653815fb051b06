"""The flags that several formats take."""

from tfzoo.data.formats.base import Flag

EDGES = Flag(
    "edges", "A file with a row an edge; or several: source_type:name:target_type=FILE,...", "file"
)
SOURCE = Flag("source", "The edges' column of senders; by default `source` or the like.")
TARGET = Flag("target", "The edges' column of receivers; by default `target` or the like.")
WEIGHT = Flag("weight", "The edges' column of weights; by default `weight`, if it is there.")
LABEL = Flag("label", "The column to predict, or several with commas.", "list")
KIND = Flag("kind", "Of the label: class, labels or values.")
DIRECTED = Flag("directed", "Send messages from source to target only.", "bool")
IGNORE = Flag("ignore", "Columns to leave out, with commas.", "list")
SPLIT = Flag("split", "A column of train, validation and test.")
TASK = Flag("task", "node, graph, edge, link or unsupervised.")
