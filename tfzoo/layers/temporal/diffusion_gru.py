"""The recurrent cell of DCRNN."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least
from tfzoo.layers.base import Layer
from tfzoo.ops.batches import Product, for_batches
from tfzoo.ops.walks import diffuse, random_walks


class DiffusionGRUCell(Layer):
    """A GRU whose matrix products are diffusion convolutions `*` (Li et al. 2018).

        r, u = sigmoid(T_ru * [x, h] + b_ru)
        h' = u h + (1 - u) tanh(T_c * [x, r h] + b_c)

    It is a Keras RNN cell whose rows are nodes, and whose constants are the graph:

        cell = DiffusionGRUCell(16)
        tf.keras.layers.RNN(cell)(x, constants=cell.constants(graph))

    `x` is `[nodes, steps, width]`. For several sequences on the one graph it is
    `[nodes * batch, steps, width]`, with each node's rows together. Edge weights get no gradient.

    Args:
      units: The width of the state.
      hops: The longest walk, as in `DiffusionConv`.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> cell = tfzoo.layers.DiffusionGRUCell(8)
      >>> tf.keras.layers.RNN(cell)(tf.ones([3, 5, 1]), constants=cell.constants(graph)).shape
      TensorShape([3, 8])
    """

    def __init__(self, units: int, *, hops: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units)
        check_at_least(0, hops=hops)
        self.units = units
        self.state_size = units
        self.output_size = units
        self.hops = hops

    def build(self, input_shape: tf.TensorShape) -> None:
        width = (2 * self.hops + 1) * (input_shape[-1] + self.units)
        with self.creating_weights():
            self.gate_kernel = self.add_weight("gate_kernel", [width, 2 * self.units])
            # The cell starts out keeping most of its state.
            self.gate_bias = self.add_weight("gate_bias", [2 * self.units], initializer="ones")
            self.kernel = self.add_weight("kernel", [width, self.units])
            self.bias = self.add_weight("bias", [self.units], initializer="zeros")
        self.built = True

    # The RNN looks for `constants` in this signature, so it must stay undecorated.
    def call(
        self,
        inputs: tf.Tensor,
        states: Sequence[tf.Tensor],
        constants: Sequence[Any] = (),
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        if len(constants) != 4:
            raise InputError(f"{self.name} needs its graph: pass constants=cell.constants(graph).")
        state = self.step(inputs, states[0], self.walks(constants))
        return state, [state]

    def constants(self, graph: tfgnn.GraphTensor) -> list[tf.Tensor]:
        """A graph as the plain tensors that a Keras RNN takes.

        Args:
          graph: With one node set and one edge set.
        """
        _, name = graphs.only_sets(graph, self.name)
        edges = graphs.adjacency(graph, name)
        weight = graphs.edge_weight(graph.edge_sets[name])
        weight = edges.ones(tf.float32) if weight is None else weight
        return [edges.source, edges.target, weight, tf.range(edges.num_targets)]

    @tf.autograph.experimental.do_not_convert
    def walks(self, constants: Sequence[tf.Tensor]) -> list[Product]:
        """What `step` needs of a graph. A loop of your own asks for it once.

        Args:
          constants: From `constants`.
        """
        source, target, weight, nodes = constants
        edges = ops.Adjacency(source, target, ops.rows(nodes), ops.rows(nodes))
        return [for_batches(walk) for walk in random_walks(edges, weight, self.compute_dtype)]

    @tf.autograph.experimental.do_not_convert
    def step(self, x: tf.Tensor, state: tf.Tensor, walks: Sequence[Product]) -> tf.Tensor:
        """The next state.

        Args:
          x: `[nodes * batch, width]`.
          state: `[nodes * batch, units]`.
          walks: From `walks`.
        """

        def convolved(h: tf.Tensor, kernel: tf.Variable, bias: tf.Variable) -> tf.Tensor:
            terms = diffuse(tf.concat([x, h], axis=1), walks, self.hops)
            return tf.nn.bias_add(ops.linear(terms, kernel), tf.cast(bias, x.dtype))

        gates = tf.sigmoid(convolved(state, self.gate_kernel, self.gate_bias))
        reset, update = tf.split(gates, 2, axis=1)
        candidate = tf.tanh(convolved(reset * state, self.kernel, self.bias))
        return candidate + update * (state - candidate)
