"""Nodes known by their id. A linear map of a one-hot id is a learned embedding."""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import choose
from tfzoo.graphs.features import sparse_features, without_states
from tfzoo.graphs.preprocessing import transform

# A node feature, `[nodes]`.
ID = "id"
# Added by `one_hot_ids`: each id's place among the known ones, or -1.
ID_NUMBER = "id_number"


def positions(values: tf.Tensor, known: Sequence[str] | tf.Tensor, what: str) -> tf.Tensor:
    """The place of each text in `known`, or -1 if it is empty. Any other text is an error."""
    known = tf.convert_to_tensor(known, tf.string)
    count = known.shape[0]
    # An export cannot hold a lookup table.
    index = tf.where(values == "", -1, tf.unique(tf.concat([known, values], axis=0)).idx[count:])
    unknown = tf.gather(values, tf.where(index >= count)[:1, 0])
    return ops.checked(index, tf.size(unknown) == 0, f"The model knows no such {what}:", unknown)


@transform("one_hot_ids", hops=0)
def one_hot_ids(
    graph: tfgnn.GraphTensor, node_set: str, ids: Sequence[str] | int, feature: str = ID
) -> tfgnn.GraphTensor:
    """Gives a node set sparse one-hot states, by an id that travels with each node.

    Args:
      graph: The raw graph.
      node_set: Which nodes.
      ids: The distinct texts that the feature may hold, or the count of its numbers 0, 1, ...
        Others are refused. A node with the empty text gets zeros.
      feature: Holds the ids. `ID_NUMBER` takes its place.
    """
    nodes = choose("node set", node_set, graph.node_sets)
    values = tf.reshape(choose(f"feature of {node_set}", feature, nodes.features), [-1])
    if isinstance(ids, int):
        width = ids
        index = ops.in_range(values, ids, f"An id of {node_set}")
    else:
        width = len(ids)
        index = positions(values, ids, f"id of {node_set}")
    ones = tf.cast(index >= 0, tf.float32)
    columns = tf.RaggedTensor.from_row_splits(
        tf.maximum(index, 0), tf.range(ops.rows(index) + 1), validate=False
    )
    # XLA takes no graph that holds text.
    kept = {
        name: value for name, value in without_states(nodes.features).items() if name != feature
    }
    features = {**kept, **sparse_features(columns, ones, width), ID_NUMBER: index}
    return graph.replace_features(node_sets={node_set: features})
