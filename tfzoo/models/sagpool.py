"""The two SAGPool networks."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers
from tfzoo.errors import check_at_least
from tfzoo.layers.pool.network import Network
from tfzoo.layers.pool.readout import Modes, Readout
from tfzoo.layers.pool.sagpool import SAGPool
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import EMBEDDING


class SAGPoolNetwork(layers.Layer):
    """Lee, Lee and Kang 2019, "Self-attention graph pooling".

        G_k = SAGPool(relu(conv(G_k-1))),   h_G = join(readout(G_1), ..., readout(G_depth))

    It returns the last graph, with the `[graphs, width]` `h_G` as the context feature "embedding".

    Args:
      conv: A name in `layers.CONVS`, for the states. Scores always come from GCN.
      output_units: Unused: the graph task's head gives the result.
      units: The hidden width.
      depth: How many convolutions.
      hierarchical: Pools and reads out after each of them. If false, it does so once, on their
        concatenated results: the paper's global network.
      ratio: The share of nodes that each pooling keeps.
      norm: "batch", "layer" or None.
      readout: "sum", "mean", "max" or "attention"; or several, as in "mean+max".
      jump: How `layers.JumpingKnowledge` joins the readouts.
      conv_options: For every convolution of the states.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.models.SAGPoolNetwork(units=8)(graph).context["embedding"].shape
      TensorShape([1, 16])
    """

    # It reads whole graphs, so it cannot be sampled.
    hops = None

    def __init__(
        self,
        conv: str = "gcn",
        *,
        output_units: None = None,
        units: int = 64,
        depth: int = 3,
        hierarchical: bool = True,
        ratio: float = 0.5,
        norm: str | None = None,
        readout: Modes = "mean+max",
        jump: str = "sum",
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, depth=depth)
        blocks = [[units]] * depth if hierarchical else [[units] * depth]
        policy = self.dtype_policy
        self.networks = [
            Network(conv, widths, norm=norm, conv_options=conv_options, dtype=policy)
            for widths in blocks
        ]
        self.pools = [SAGPool(ratio, dtype=policy) for _ in blocks]
        self.readouts = [Readout(readout, dtype=policy) for _ in blocks]
        self.jump = layers.JumpingKnowledge(jump, dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        node_set, _ = graphs.only_sets(graph, "SAGPool")
        rows = []
        for network, pool, readout in zip(self.networks, self.pools, self.readouts, strict=True):
            x = tf.concat(network(graph, training=training), axis=1)
            graph = graphs.with_features(graph, {node_set: {tfgnn.HIDDEN_STATE: x}})
            graph = pool(graph, training=training)
            rows.append(readout(graph, node_set_name=node_set))
        return graphs.with_features(graph, context={EMBEDDING: self.jump(rows)})


_PAPER = {"conv": "gcn", "norm": None}
PRESETS["sagpool"] = ModelEntry(SAGPoolNetwork, _PAPER, tasks={"graph"})
PRESETS["sagpool_global"] = ModelEntry(
    SAGPoolNetwork, {**_PAPER, "hierarchical": False}, tasks={"graph"}
)
