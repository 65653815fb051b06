"""The set and feature names that tfzoo gives a meaning."""

NODES = "nodes"
EDGES = "edges"

# An edge feature, `[edges]`.
WEIGHT = "weight"

# An edge feature of ones that scales each message, so that explanations can take its gradient.
GATE = "tfzoo.gate"

# TF-GNN's auxiliary node set: one node for each row to predict.
READOUT = "_readout"
SEED = "seed"

# Context features, `[graphs]`.
IS_REAL = "tfzoo.is_real"
IS_PREPROCESSED = "tfzoo.is_preprocessed"
