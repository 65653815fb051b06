"""The flags that several formats take."""

from tfzoo.data.formats.base import Flag

EDGES = Flag(
    "edges", "A file with a row an edge; or several: source_type:name:target_type=FILE,...", "file"
)
SOURCE = Flag("source", "The edges' column of senders; for several tables, TABLE=COLUMN,...")
TARGET = Flag("target", "The edges' column of receivers; for several tables, TABLE=COLUMN,...")
WEIGHT = Flag("weight", "The edges' column of weights; by default `weight`, if it is there.")
LABEL = Flag("label", "The column to predict, or several with commas.", "list")
KIND = Flag("kind", "Of the label: class, labels or values.")
DIRECTED = Flag("directed", "Send messages from source to target only.", "bool")
IGNORE = Flag("ignore", "Columns to leave out, with commas.", "list")
SPLIT = Flag("split", "A column of train, validation and test.")
CLASS_WEIGHT = Flag("class_weight", "balanced, or weights by class such as fraud=5,fair=1.")
SAMPLE_WEIGHT = Flag("sample_weight", "The column of each labelled row's weight.")
TIME = Flag(
    "time", "The column of times, or TABLE.COLUMN,... Rows are split by it, the latest held out."
)
KNOWN_AFTER = Flag(
    "known_after", "With --time: read earlier labels once they are this old, such as 0s or 30d."
)
ESTIMATE = Flag("estimate", "For values: predict their mean or their median.")
UNLABELLED = Flag("unlabelled", "What marks a row without a label, such as -1.")
TASK = Flag("task", "node, graph, edge, link or unsupervised.")
