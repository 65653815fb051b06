"""Making states of further features, on nodes and on whole graphs."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import choose
from tfzoo.graphs.features import states
from tfzoo.graphs.names import NODES
from tfzoo.graphs.preprocessing import apply_steps, transform


@transform("append_feature", hops=0)
def append_feature(
    graph: tfgnn.GraphTensor, feature: str, node_set: str = NODES
) -> tfgnn.GraphTensor:
    """Moves a node feature to the end of the dense states.

    Args:
      graph: The raw graph.
      feature: `[nodes, width]` floats.
      node_set: Whose it is.
    """
    features = dict(choose("node set", node_set, graph.node_sets).features)
    added = choose(f"feature of {node_set}", feature, features)
    del features[feature]
    features[tfgnn.HIDDEN_STATE] = tf.concat([features[tfgnn.HIDDEN_STATE], added], axis=1)
    return graph.replace_features(node_sets={node_set: features})


@transform("encode_context")
def encode_context(graph: tfgnn.GraphTensor, step: Mapping[str, Any]) -> tfgnn.GraphTensor:
    """Replaces the raw columns of whole graphs with their states, which a graph's head reads.

    Args:
      graph: With the columns as features of its context.
      step: The "encode_columns" step for a graph whose nodes have those columns.
    """
    rows = tfgnn.NodeSet.from_fields(
        sizes=tf.shape(graph.context.sizes), features=graph.context.features
    )
    table = tfgnn.GraphTensor.from_pieces(node_sets={NODES: rows})
    encoded = apply_steps(table, [{**step, "sparse": False}]).node_sets[NODES]
    return graph.replace_features(context={tfgnn.HIDDEN_STATE: states(encoded)})
