"""Graphs as serialized `tf.Example`s, one a row, which a server can batch."""

import tensorflow_gnn as tfgnn


def serialize(graph: tfgnn.GraphTensor) -> bytes:
    """One graph, with at most one readout row."""
    return tfgnn.write_example(graph).SerializeToString(deterministic=True)
