"""The few convolutions that stand before a pooling step, or score nodes for it."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import choose
from tfzoo.layers.base import Layer
from tfzoo.layers.norm import make_norm
from tfzoo.layers.registry import CONVS


class Network(Layer):
    """`layer(graph)` returns the node states after each convolution, norm and ReLU.

    Args:
      conv: A name in `CONVS`.
      widths: One for each convolution.
      norm: "batch", "layer" or None.
      linear_end: The last convolution gives scores, and so has no norm and no ReLU.
      conv_options: For every convolution.
    """

    def __init__(
        self,
        conv: str,
        widths: Sequence[int],
        *,
        norm: str | None = None,
        linear_end: bool = False,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        entry = choose("convolution", conv, CONVS)
        policy = self.dtype_policy
        self.convs = [entry.create(w, **(conv_options or {}), dtype=policy) for w in widths]
        self.hidden_count = len(widths) - linear_end
        self.norms = [make_norm(norm, policy) for _ in range(self.hidden_count) if norm]

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> list[tf.Tensor]:
        inputs = self.convs[0].read(graph, graphs.only_sets(graph, "Pooling")[1])
        states: list[ops.States] = [inputs.sender]
        for depth, conv in enumerate(self.convs):
            x = conv.run(inputs.with_states(states[-1]), training)
            if depth < len(self.norms):
                x = self.norms[depth](x, inputs.is_real, training=training)
            states.append(tf.nn.relu(x) if depth < self.hidden_count else x)
        return states[1:]
