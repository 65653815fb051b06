"""From the states of a graph's nodes to one row for the graph."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import check_choice, choose
from tfzoo.layers.base import Layer
from tfzoo.layers.dense import Linear

# "sum", or several modes to concatenate: ("mean", "max") or "mean+max".
Modes = str | Sequence[str]


class Readout(Layer):
    """`layer(graph)` returns `[graphs, width]`; zeros for a graph without nodes.

    Attention is `sum_i softmax_i(x_i . a) x_i` over each graph's nodes (Li et al. 2016, "Gated
    graph sequence neural networks", with a softmax for the gate).

    `layer(graph, states)` pools these `[nodes, width]` states in place of the graph's own.

    Args:
      mode: "sum", "mean", "max" or "attention". Several, as in "mean+max", are concatenated.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.layers.Readout("sum+max")(graph).numpy().tolist()
      [[1.0, 1.0, 1.0, 1.0, 1.0, 1.0]]
    """

    def __init__(self, mode: Modes = "sum", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.modes = tuple(mode.split("+") if isinstance(mode, str) else mode)
        for name in self.modes or [None]:
            check_choice("readout", name, ("sum", "mean", "max", "attention"))
        if "attention" in self.modes:
            self.score = Linear(1, use_bias=False, dtype=self.dtype_policy)

    @tf.autograph.experimental.do_not_convert
    def call(
        self,
        graph: tfgnn.GraphTensor,
        states: tf.Tensor | None = None,
        *,
        node_set_name: str = graphs.NODES,
        training: bool | None = None,
    ) -> tf.Tensor:
        tfgnn.check_scalar_graph_tensor(graph, "Readout")
        nodes = choose("node set", node_set_name, graph.node_sets)
        return self.apply(graphs.states(nodes) if states is None else states, nodes)

    def apply(self, x: ops.States, nodes: tfgnn.NodeSet) -> tf.Tensor:
        """The result for other states of these nodes.

        Args:
          x: `[nodes, width]`, dense or sparse.
          nodes: Whose `sizes` tell the graphs apart.
        """
        self.built = True
        x = ops.to_dense(ops.cast(x, self.compute_dtype))
        ids = graphs.graph_ids(nodes)
        count = ops.rows(nodes.sizes)

        def pooled(mode: str) -> tf.Tensor:
            if mode == "max":
                return ops.segment.reduce(x, ids, count, "max", is_sorted=True)
            terms = x
            if mode == "attention":
                terms *= ops.segment.softmax(self.score(x), ids, count, is_sorted=True)
            total = ops.segment.reduce(ops.segment.widened(terms), ids, count, is_sorted=True)
            if mode == "mean":
                total /= tf.cast(tf.maximum(nodes.sizes, 1), total.dtype)[:, None]
            return tf.cast(total, x.dtype)

        return tf.concat([pooled(mode) for mode in self.modes], axis=1)
