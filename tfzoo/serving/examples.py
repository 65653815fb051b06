"""Graphs as serialized `tf.Example`s, one a row, which a server can batch."""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.graphs.parsing import parse_checked
from tfzoo.serving.request import MAX_NODES


def parse(spec: tfgnn.GraphTensorSpec, examples: tf.Tensor) -> tfgnn.GraphTensor:
    """The examples checked and merged."""
    return parse_checked(spec, examples, MAX_NODES)


def serialize(graph: tfgnn.GraphTensor) -> bytes:
    """One graph, with at most one readout row."""
    return tfgnn.write_example(graph).SerializeToString(deterministic=True)
