"""The stack of convolutions that most models are a preset of."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import check_at_least, check_choice, check_rate, choose

# A node feature of a backbone's result: the last states before the output layer.
EMBEDDING = "embedding"


class Stack(layers.Layer):
    """Dense layers, convolutions, dense layers: GraphTensor in, GraphTensor with new states out.

    Each layer is dropout, the map itself, normalisation, activation, skip connection.

    Args:
      conv: A name in `layers.CONVS`.
      output_units: The width of a final linear result, such as class scores. In a plain stack
        the last convolution gives it, as in the papers. None ends on hidden states.
      units: The hidden width.
      depth: How many convolutions.
      activation: After each hidden layer.
      dropout: Between layers.
      input_dropout: On the input features.
      input_norm: Scales each node's features to an "l1" or "l2" norm of one.
      norm: "batch" or "layer".
      pre_layers: Dense layers before the convolutions.
      post_layers: Dense layers after them.
      skip: "sum" or "concat" of each convolution's input and result.
      jump: How `layers.JumpingKnowledge` joins the results of all convolutions.
      conv_options: For every convolution.
      output_conv_options: Further options for a convolution that gives the final result.
    """

    def __init__(
        self,
        conv: str,
        *,
        output_units: int | None = None,
        units: int = 64,
        depth: int = 2,
        activation: str = "relu",
        dropout: float = 0.5,
        input_dropout: float = 0.0,
        input_norm: str | None = None,
        norm: str | None = None,
        pre_layers: int = 0,
        post_layers: int = 0,
        skip: str | None = None,
        jump: str | None = None,
        conv_options: Mapping[str, Any] | None = None,
        output_conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(0, depth=depth, pre_layers=pre_layers, post_layers=post_layers)
        check_rate(dropout=dropout, input_dropout=input_dropout)
        check_choice("skip connection", skip, (None, "sum", "concat"))
        entry, policy = choose("convolution", conv, layers.CONVS), self.dtype_policy
        self.dropout, self.input_dropout, self.input_norm = dropout, input_dropout, input_norm
        self.activation, self.skip = layers.get_activation(activation), skip

        ends_on_conv = bool(output_units and depth and not (post_layers or skip or jump))
        options = {**(conv_options or {}), "dtype": policy}
        self.pre = [layers.Linear(units, dtype=policy) for _ in range(pre_layers)]
        self.convs = [entry.create(units, **options) for _ in range(depth - ends_on_conv)]
        self.jump = layers.JumpingKnowledge(jump, dtype=policy) if jump and depth else None
        self.post = [layers.Linear(units, dtype=policy) for _ in range(post_layers)]
        hidden_layers = len(self.pre) + len(self.convs) + len(self.post)
        self.norms = [layers.make_norm(norm, policy) for _ in range(hidden_layers)] if norm else []
        self.output_conv = self.output_linear = None
        if output_units and ends_on_conv:
            options.update(output_conv_options or {})
            self.output_conv = entry.create(output_units, **options)
        elif output_units:
            self.output_linear = layers.Linear(output_units, dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        node_set, edge_set = graphs.only_sets(graph, "This model")
        reader = self.convs[0] if self.convs else self.output_conv
        inputs = reader.read(graph, edge_set) if reader else None
        x = inputs.sender if inputs else graphs.states(graph.node_sets[node_set])
        x = ops.cast(x, self.compute_dtype)
        x = ops.normalize_rows(x, self.input_norm) if self.input_norm else x
        is_real = graphs.real_mask(graph, graph.node_sets[node_set])
        rates, norms = iter([self.input_dropout]), iter(self.norms)

        def dropped(x: ops.States) -> ops.States:
            return ops.dropout(x, next(rates, self.dropout)) if training else x

        def activated(x: tf.Tensor) -> tf.Tensor:
            return self.activation(next(norms)(x, is_real, training=training) if self.norms else x)

        for linear in self.pre:
            x = activated(linear(dropped(x)))
        results = []
        for conv in self.convs:
            assert inputs
            results.append(activated(conv.apply(inputs.with_states(dropped(x)), training)))
            x = self._skipped(x, results[-1])
            results[-1] = x if self.skip == "sum" else results[-1]
        x = self.jump(results) if self.jump else x
        for linear in self.post:
            x = activated(linear(dropped(x)))

        features = {EMBEDDING: x} if isinstance(x, tf.Tensor) else {}
        if self.output_conv:
            assert inputs
            x = self.output_conv.apply(inputs.with_states(dropped(x)), training)
        elif self.output_linear:
            x = self.output_linear(dropped(x))
        features[tfgnn.HIDDEN_STATE] = ops.to_dense(x)
        return graphs.with_features(graph, {node_set: features})

    def _skipped(self, before: ops.States, after: tf.Tensor) -> tf.Tensor:
        if self.skip == "concat" and isinstance(before, tf.Tensor):
            return tf.concat([before, after], axis=1)
        # Raw features of another width have nothing to be added to.
        if self.skip == "sum" and before.shape[1] == after.shape[1]:
            return ops.to_dense(before) + after
        return after
