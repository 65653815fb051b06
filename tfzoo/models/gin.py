"""The graph isomorphism network."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import check_at_least, check_choice, check_rate
from tfzoo.layers.pool.readout import Modes, Readout
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import EMBEDDING


class GIN(layers.Layer):
    """Xu, Hu, Leskovec and Jegelka 2019, "How powerful are graph neural networks?".

        h_k = relu(norm(GINConv(h_k-1))),   h_G = concat(readout(h_0), ..., readout(h_depth))

    It returns the graph with `[nodes, units]` states, and with the `[graphs, width]` `h_G` as the
    context feature "embedding". With `output_units` the states have that width, and there is no
    `h_G`.

    Args:
      conv: "gin", or "gine" to read the edges' states.
      output_units: The width of a linear map of each node's last state; None ends without one.
      units: The hidden width.
      depth: How many convolutions.
      dropout: The dropout rate between convolutions.
      norm: "batch", "layer" or None, within each MLP and after it.
      readout: "sum", "mean", "max" or "attention"; or several, as in "mean+max".
      jump: How `layers.JumpingKnowledge` joins the readouts. Only "concat" takes in that of the
        input, whose width differs. None reads out the last layer alone.
      conv_options: For every convolution.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> tfzoo.models.GIN(units=8, depth=2)(graph).context["embedding"].shape
      TensorShape([1, 19])
    """

    def __init__(
        self,
        conv: str = "gin",
        *,
        output_units: int | None = None,
        units: int = 64,
        depth: int = 3,
        dropout: float = 0.0,
        norm: str | None = "batch",
        readout: Modes = "sum",
        jump: str | None = "concat",
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice("convolution for GIN", conv, ("gin", "gine"))
        check_at_least(1, depth=depth)
        check_rate(dropout=dropout)
        policy = self.dtype_policy
        self.dropout = dropout
        # Batch normalisation would subtract a bias again.
        options: dict[str, Any] = {
            "mlp_norm": norm,
            "output_norm": norm,
            "use_bias": norm != "batch",
        }
        options.update(conv_options or {})
        self.hops = layers.CONVS[conv].hops(depth, options)
        self.convs = [
            layers.CONVS[conv].create(units, **options, dtype=policy) for _ in range(depth)
        ]
        self.output_linear = layers.Linear(output_units, dtype=policy) if output_units else None
        read_out = 0 if output_units else {None: 1, "concat": depth + 1}.get(jump, depth)
        self.readouts = [Readout(readout, dtype=policy) for _ in range(read_out)]
        self.jump = layers.JumpingKnowledge(jump or "concat", dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        node_set, edge_set = graphs.only_sets(graph, "GIN")
        inputs = self.convs[0].read(graph, edge_set)
        states = [inputs.sender]
        for depth, conv in enumerate(self.convs):
            x = ops.dropout(states[-1], self.dropout) if training and depth else states[-1]
            # Readouts need every node; a node's own result needs only those that reach it.
            reached = inputs.with_states(x, None if self.readouts else len(self.convs) - depth - 1)
            states.append(tf.nn.relu(conv.run(reached, training)))

        x = states[-1]
        if self.output_linear:
            result = self.output_linear(ops.dropout(x, self.dropout) if training else x)
            return graphs.with_results(graph, node_set, {EMBEDDING: x, tfgnn.HIDDEN_STATE: result})
        pairs = zip(self.readouts, states[-len(self.readouts) :], strict=True)
        joined = self.jump([readout.apply(h, graph.node_sets[node_set]) for readout, h in pairs])
        features = {node_set: {EMBEDDING: x, tfgnn.HIDDEN_STATE: x}}
        return graphs.with_features(graph, features, context={EMBEDDING: joined})


PRESETS["gin"] = ModelEntry(GIN, {"conv": "gin"})
PRESETS["gine"] = ModelEntry(GIN, {"conv": "gine"})
