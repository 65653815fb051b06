"""Directed message passing, whose states are on the edges."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least, check_rate
from tfzoo.layers.conv.base import Neighborhood, Widths
from tfzoo.layers.conv.edge_aware import EdgeAwareConv, on_edges
from tfzoo.layers.dense import Activation, get_activation
from tfzoo.layers.registry import CONVS, ConvEntry
from tfzoo.ops.non_backtracking import non_backtracking_sum


class DMPNNConv(EdgeAwareConv):
    """Yang et al. 2019, "Analyzing learned molecular representations for property prediction".

    The whole encoder of the directed message passing neural network (D-MPNN, as in Chemprop).
    Each directed edge `j -> i` has a state, and hears all edges into `j` but its own reverse:

        z_ji = x_j W + e_ji E
        h_ji = relu(z_ji)
        h_ji = relu(z_ji + sum_{k != i} h_kj M)      `steps - 1` times, with the same M
        x'_i = [x_i, sum_j h_ji] O + b

    As in the authors' code, the residual `z` is taken before the activation. Edge weights scale
    the terms of both sums. It maps `[nodes, width]` states and, if there are any,
    `[edges, edge width]` features to `[nodes, units]`, within one node set.

    Args:
      units: The output width.
      steps: How many hops the layer reaches; Chemprop calls it the depth.
      hidden_units: The width of the edges' states; `units` by default.
      hidden_activation: Of the edges' states.
      message_dropout: The share of those that is dropped after each update, in training.
      **kwargs: See `EdgeAwareConv`.

    Example:
      >>> bonds = [[1.0], [1.0], [2.0], [2.0]]
      >>> graph = tfzoo.graph(np.eye(3), [0, 1, 1, 2], [1, 0, 2, 1], edge_features=bonds)
      >>> tfzoo.layers.DMPNNConv(8, steps=3)(graph).shape
      TensorShape([3, 8])
    """

    gives_final_result = False

    def __init__(
        self,
        units: int,
        *,
        steps: int = 3,
        hidden_units: int | None = None,
        hidden_activation: Activation = "relu",
        message_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, **kwargs)
        self.hidden_units = units if hidden_units is None else hidden_units
        check_at_least(1, steps=steps, hidden_units=self.hidden_units)
        check_rate(message_dropout=message_dropout)
        self.steps = steps
        self.hidden_activation = get_activation(hidden_activation)
        self.message_dropout = message_dropout

    def create_weights(self, widths: Widths) -> None:
        hidden = self.hidden_units
        self.sender_kernel = self.add_kernel("sender_kernel", [widths.sender, hidden])
        self.edge_kernel = self.add_edge_kernel("edge_kernel", widths.edge, hidden)
        if self.steps > 1:
            self.message_kernel = self.add_kernel("message_kernel", [hidden, hidden])
        self.own_kernel = self.add_kernel("own_kernel", [widths.sender, self.units])
        self.kernel = self.add_kernel("kernel", [hidden, self.units])

    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        given = inputs.within_one_set(self.name).adjacency
        edges = given.sorted()
        weight = None if inputs.weight is None else given.sort(inputs.weight)[:, None]

        def weighted(states: tf.Tensor) -> tf.Tensor:
            return states if weight is None else states * tf.cast(weight, states.dtype)

        initial = on_edges(ops.linear(inputs.sender, self.sender_kernel), inputs, self.edge_kernel)
        states = self.hidden_activation(initial)
        for _ in range(self.steps - 1):
            heard = non_backtracking_sum(weighted(states), edges)
            states = self.hidden_activation(initial + ops.linear(heard, self.message_kernel))
            states = ops.fused_dropout(states, self.message_dropout if training else 0.0)
        received = ops.linear(edges.pool(weighted(states)), self.kernel)
        return received + ops.linear(self.receiver_states(inputs), self.own_kernel)


CONVS["dmpnn"] = ConvEntry(DMPNNConv, local=False, bipartite=False)
