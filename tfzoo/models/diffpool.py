"""The DiffPool network."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers
from tfzoo.errors import InputError
from tfzoo.layers.pool.diffpool import DiffPool
from tfzoo.layers.pool.network import Network
from tfzoo.layers.pool.readout import Modes, Readout
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import EMBEDDING


class DiffPoolNetwork(layers.Layer):
    """Ying et al. 2018, "Hierarchical graph representation learning with differentiable pooling".

        h_G = join(readout(pool_1(G)), readout(pool_2(pool_1(G))), ..., readout(convs(the last)))

    Each level is a `layers.DiffPool`. It returns the coarsest graph, with the `[graphs, width]`
    `h_G` as the context feature "embedding".

    Args:
      conv: A name in `layers.CONVS`. It should read edge weights, which hold the coarse graphs.
      output_units: Unused: the graph task's head gives the result.
      units: The hidden width.
      clusters: How many clusters there are at each level.
      depth: How many convolutions each network has.
      norm: "batch", "layer" or None.
      link_weight: The weight of each level's link prediction loss.
      entropy_weight: The weight of each level's entropy loss.
      readout: "sum", "mean", "max" or "attention"; or several, as in "mean+max".
      jump: How `layers.JumpingKnowledge` joins the readouts.
      conv_options: For every convolution.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.models.DiffPoolNetwork(units=8, clusters=[2])(graph).context["embedding"].shape
      TensorShape([1, 16])
    """

    # It reads whole graphs, so it cannot be sampled.
    hops = None

    def __init__(
        self,
        conv: str = "sage",
        *,
        output_units: None = None,
        units: int = 64,
        clusters: int | Sequence[int] = (16, 4),
        depth: int = 2,
        norm: str | None = "batch",
        link_weight: float = 0.01,
        entropy_weight: float = 0.01,
        readout: Modes = "mean",
        jump: str = "concat",
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        levels = list(clusters) if isinstance(clusters, Sequence) else [clusters]
        policy = self.dtype_policy
        if not levels:
            raise InputError("clusters needs a number for at least one level.")
        shared: dict[str, Any] = {"norm": norm, "conv_options": conv_options, "dtype": policy}
        losses: dict[str, Any] = {"link_weight": link_weight, "entropy_weight": entropy_weight}
        self.pools = [
            DiffPool(k, units, conv=conv, depth=depth, **losses, **shared) for k in levels
        ]
        self.last = Network(conv, [units] * depth, **shared)
        self.readouts = [Readout(readout, dtype=policy) for _ in range(len(levels) + 1)]
        self.jump = layers.JumpingKnowledge(jump, dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        node_set, _ = graphs.only_sets(graph, "DiffPool")
        rows = []
        for pool, readout in zip(self.pools, self.readouts, strict=False):
            graph = pool(graph, training=training)
            rows.append(readout(graph, node_set_name=node_set))
        x = self.last(graph, training=training)[-1]
        rows.append(self.readouts[-1].apply(x, graph.node_sets[node_set]))
        features = {node_set: {tfgnn.HIDDEN_STATE: x}}
        return graphs.with_features(graph, features, context={EMBEDDING: self.jump(rows)})


# The preset keeps the graph task's default depth from replacing the paper's.
PRESETS["diffpool"] = ModelEntry(DiffPoolNetwork, {"conv": "sage", "depth": 2}, tasks={"graph"})
