"""What a sampled graph says about itself.

Its nodes come hop by hop and its edges by target, so later layers need only a prefix of each.
"""

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.graphs.features import with_features
from tfzoo.graphs.names import READOUT
from tfzoo.graphs.structure import edge_set, non_auxiliary

# A context feature, `[1, hops + 1, 2]`: how many nodes are within so many hops of the seeds,
# and how many edges reach those.
HOPS = "tfzoo.hops"
# An edge feature: one over the probability that the edge was drawn.
INVERSE_CHANCE = "tfzoo.inverse_chance"


def degree_name(edge_set_name: str, tag: int) -> str:
    """A node feature, `[nodes, 2]`: the whole graph's weighted degree, and 1 if it has no loop."""
    return f"tfzoo.{'in' if tag == tfgnn.TARGET else 'out'}_degree.{edge_set_name}"


def full_degrees(graph: tfgnn.GraphTensor, edge_set_name: str) -> ops.Degrees | None:
    """Those that a sampler left in `graph`, for messages from source to target."""
    links = graph.edge_sets[edge_set_name].adjacency
    receiving = graph.node_sets[links.target_name].features.get(
        degree_name(edge_set_name, tfgnn.TARGET)
    )
    if receiving is None:
        return None
    sending = graph.node_sets[links.source_name].features.get(
        degree_name(edge_set_name, tfgnn.SOURCE)
    )
    return ops.Degrees(receiving[:, 0], receiving[:, 1], None if sending is None else sending[:, 0])


def needed(
    graph: tfgnn.GraphTensor, layers_after: int | None
) -> tuple[int, int] | tuple[tf.Tensor, tf.Tensor] | None:
    """How many leading nodes and edges a layer must compute; None for all."""
    hops = graph.context.features.get(HOPS)
    if hops is None or layers_after is None or layers_after >= hops.shape[1] - 1:
        return None
    if (known := tf.get_static_value(hops)) is not None:
        return int(known[0, layers_after, 0]), int(known[0, layers_after, 1])
    return hops[0, layers_after, 0], hops[0, layers_after, 1]


def with_results(
    graph: tfgnn.GraphTensor, node_set: str, features: tfgnn.Fields
) -> tfgnn.GraphTensor:
    """A backbone's result. Of a sampled graph only the nodes in `features` stay, without edges.

    Args:
      graph: The backbone's input.
      node_set: The one that the results are for.
      features: Each `[rows, ...]`, for the first nodes or for all.
    """
    if HOPS not in graph.context.features:
        return with_features(graph, {node_set: features})
    sizes = tf.stack([ops.rows(features[tfgnn.HIDDEN_STATE])])
    nobody = (node_set, tf.zeros([0], tf.int32))
    return tfgnn.GraphTensor.from_pieces(
        graph.context,
        {
            READOUT: graph.node_sets[READOUT],
            node_set: tfgnn.NodeSet.from_fields(sizes=sizes, features=features),
        },
        {
            **graph.edge_sets,
            **dict.fromkeys(non_auxiliary(graph.edge_sets), edge_set(nobody, nobody)),
        },
    )
