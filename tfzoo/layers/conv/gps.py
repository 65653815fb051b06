"""A graph transformer layer: message passing beside attention between all nodes."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError, check_at_least, check_rate, choose
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import EdgeAwareConv
from tfzoo.layers.dense import Activation, get_activation
from tfzoo.layers.norm import make_norm
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.ops.self_attention import attention_within_graphs


class GPSConv(EdgeAwareConv):
    """Rampášek et al. 2022, "Recipe for a general, powerful, scalable graph transformer" (GPS).

        L  = norm(X + local_conv(X))
        G  = norm(X + attention(X))
        X' = norm(L + G + MLP(L + G))

    Each node attends to all nodes of its own graph, and to none of the others in a mini-batch.
    The attention sees no edges, so give the nodes a positional encoding; the model "gps" does.
    Time and memory follow the square of a graph's nodes, which suits graphs of up to a few
    thousand; past `ops.self_attention.MAX_SCORES` it refuses. It maps `[nodes, width]` states to
    `[nodes, units]`, through a linear map first if the two widths differ. Edge features and
    weights go to the local convolution.

    Args:
      units: The output width, which the heads share.
      heads: How many attention heads.
      local_conv: A name in `CONVS`.
      local_options: Its options.
      inner_norm: The three norms: "batch", "layer" or None.
      inner_dropout: The share dropped from each branch and within the MLP, in training.
      attention_dropout: The share of attention weights dropped in training.
      hidden_activation: Within the MLP, whose hidden width is twice `units`.
      use_bias: Off by default, as the last norm has a bias.
      **kwargs: See `EdgeAwareConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), [0, 1], [2, 2])
      >>> tfzoo.layers.GPSConv(8, heads=2, local_conv="gcn")(graph).shape
      TensorShape([3, 8])
    """

    gives_final_result = False

    def __init__(
        self,
        units: int,
        *,
        heads: int = 1,
        local_conv: str = "gated_gcn",
        local_options: Mapping[str, Any] | None = None,
        inner_norm: str | None = "batch",
        inner_dropout: float = 0.0,
        attention_dropout: float = 0.0,
        hidden_activation: Activation = "relu",
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, use_bias=use_bias, **kwargs)
        check_at_least(1, heads=heads)
        check_rate(inner_dropout=inner_dropout, attention_dropout=attention_dropout)
        if units % heads:
            raise InputError(f"units={units} cannot be shared equally by heads={heads}.")
        self.heads = heads
        self.inner_dropout = inner_dropout
        self.attention_dropout = attention_dropout
        self.hidden_activation = get_activation(hidden_activation)
        entry = choose("convolution", local_conv, CONVS)
        inherited = {
            "kernel_initializer": self._initializer,
            "kernel_regularizer": self._regularizer,
            "use_edge_features": self.use_edge_features,
            "dtype": self.dtype_policy,
        }
        inherited = {key: inherited[key] for key in inherited.keys() & entry.option_names()}
        self.local = entry.create(units, **{**inherited, **(local_options or {})})
        self.norms = [make_norm(inner_norm, self.dtype_policy) for _ in range(3) if inner_norm]

    @property
    def reads_edge_features(self) -> bool:
        return self.local.reads_edge_features

    @property
    def takes_extremes(self) -> bool:
        return self.local.takes_extremes

    def create_weights(self, widths: Widths) -> None:
        units = self.units
        self.input_kernel = None
        if widths.sender != units:
            self.input_kernel = self.add_kernel("input_kernel", [widths.sender, units])
        shapes = {
            "query": [units, units],
            "key": [units, units],
            "value": [units, units],
            "output": [units, units],
            "hidden": [units, 2 * units],
            "last": [2 * units, units],
        }
        self.kernels = {
            name: self.add_kernel(f"{name}_kernel", shape) for name, shape in shapes.items()
        }
        # A bias of the keys would cancel in the softmax, and that of the values is in the output.
        self.biases = {
            name: self.add_weight(f"{name}_bias", shapes[name][1:], initializer="zeros")
            for name in ("query", "output", "hidden", "last")
        }

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        x = inputs.within_one_set(self.name).sender
        x = ops.to_dense(x) if self.input_kernel is None else ops.linear(x, self.input_kernel)
        rate = self.inner_dropout if training else 0.0

        def residual(number: int, before: tf.Tensor, branch: tf.Tensor) -> tf.Tensor:
            result = before + ops.dropout(branch, rate)
            if not self.norms:
                return result
            return self.norms[number](result, inputs.is_real, training=training)

        local = self.local.apply(dataclasses.replace(inputs, sender=x, receiver=x), training)
        both = residual(0, x, local) + residual(1, x, self._attended(x, inputs, training))
        hidden = ops.fused_dropout(self.hidden_activation(self._mapped("hidden", both)), rate)
        return residual(2, both, self._mapped("last", hidden))

    def _mapped(self, name: str, x: tf.Tensor) -> tf.Tensor:
        return ops.linear(x, self.kernels[name], self.biases.get(name))

    def _attended(self, x: tf.Tensor, inputs: Neighborhood, training: bool) -> tf.Tensor:
        width = self.units // self.heads
        query, key, value = (
            tf.reshape(self._mapped(name, x), [-1, self.heads, width])
            for name in ("query", "key", "value")
        )
        sizes = inputs.graph.node_sets[inputs.receiver_set].sizes
        rate = self.attention_dropout if training else 0.0
        heads = attention_within_graphs(query * width**-0.5, key, value, sizes, rate)
        return self._mapped("output", tf.reshape(heads, [-1, self.units]))


CONVS["gps"] = ConvEntry(GPSConv, local=False, bipartite=False)
