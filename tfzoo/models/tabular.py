"""The default model for a user's tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import check_rate, choose
from tfzoo.graphs.transforms.neighbor_labels import NEIGHBOR_LABELS
from tfzoo.layers.heterogeneous.base import NodeStates
from tfzoo.models.heterogeneous import TypedStack
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.ops.layer_norm import layer_norm

_EPSILON = 1e-5
# Lets the few weights on the neighbours' labels keep pace with the many on the states.
_LABEL_GAIN = 4.0


class TabularGNN(TypedStack):
    """A dense layer, `depth` of `ResidualBlock`, and a layer norm, for any number of types.

    It is meant for the states that `from_tables` makes: numbers in quantile bins, degrees, and
    summaries of edge columns. If the data has the step "neighbor_labels", the last layer reads
    their summary too.

    Args:
      spec: Of the data.
      output_units: The width of a final linear result. None ends on hidden states.
      conv: The blocks' convolution, a name in `layers.CONVS`. By default the mean of neighbours.
      units: The hidden width.
      depth: How many blocks.
      activation: After the first layer, and inside each block.
      dropout: After the first layer, and inside each block.
      input_dropout: On the input features.
      label_dropout: The share of nodes whose neighbours' labels a training step hides, so that
        the model also serves nodes that have none.
      conv_options: For every convolution.
      **kwargs: For `tf.keras.layers.Layer`.

    Example:
      >>> tfzoo.create_model("tabular", tfzoo.load_dataset("karate"), depth=4).backbone.hops
      4
    """

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int | None = None,
        conv: str = "general",
        units: int = 64,
        depth: int = 3,
        activation: str = "relu",
        dropout: float = 0.2,
        input_dropout: float = 0.0,
        label_dropout: float = 0.25,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        shared = (spec, output_units, dropout, input_dropout, None)
        super().__init__(
            *shared, units=units, depth=depth, activation=activation, projected=True, **kwargs
        )
        check_rate(label_dropout=label_dropout)
        self.hops = depth if choose("convolution", conv, layers.CONVS).local else None
        self.conv = conv
        self.label_dropout = label_dropout
        # The block has its own term for the node itself, and a bias.
        plain = {"join": None, "use_bias": False} if conv == "general" else {}
        self.conv_options = {**plain, **(conv_options or {})}
        if output_units and any(step["name"] == "neighbor_labels" for step in spec.transforms):
            options = {"use_bias": False, "kernel_initializer": "zeros", "dtype": self.dtype_policy}
            self.output_labels = layers.Linear(output_units, **options)

    def make_layer(self, units: int, receivers: Sequence[str], is_first: bool) -> layers.Layer:
        return layers.ResidualBlock(
            self.conv,
            units,
            receivers=receivers,
            activation=self.activation,
            dropout=self.dropout,
            conv_options=self.conv_options,
            dtype=self.dtype_policy,
        )

    def hidden(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        x = {
            name: ops.fused_dropout(self.activation(states), self.dropout * training)
            for name, states in self.mapped(self.pre, x).items()
        }
        for block in self.convs:
            x = block.apply(graph, x, training)
        ones = tf.ones(self.units, self.compute_dtype)
        return {name: layer_norm(states, ones, 0 * ones, _EPSILON) for name, states in x.items()}

    def final(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        results = dict(self.mapped(self.last, x))
        if hasattr(self, "output_labels"):
            shares = graph.node_sets[self.node_set][NEIGHBOR_LABELS]
            if training:
                is_shown = tf.random.uniform([ops.rows(shares), 1]) >= self.label_dropout
                shares *= tf.cast(is_shown, shares.dtype)
            results[self.node_set] += self.output_labels(_LABEL_GAIN * shares)
        return results


PRESETS["tabular"] = ModelEntry(TabularGNN, {"conv": "general"})
