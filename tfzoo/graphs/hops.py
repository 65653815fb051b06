"""Sampled graphs, whose nodes come hop by hop, so that later layers need only a prefix."""

import tensorflow_gnn as tfgnn

from tfzoo.graphs.features import with_features


def with_results(
    graph: tfgnn.GraphTensor, node_set: str, features: tfgnn.Fields
) -> tfgnn.GraphTensor:
    """A backbone's result. In a sampled graph, `features` may cover only the leading nodes."""
    return with_features(graph, {node_set: features})
