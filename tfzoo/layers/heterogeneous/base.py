"""The base of the layers that update several node sets along several edge sets."""

import abc
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import check_at_least, check_choice
from tfzoo.layers.base import Layer
from tfzoo.layers.conv.base import Conv
from tfzoo.layers.dense import Activation, Linear, get_activation

NodeStates = Mapping[str, ops.States]


@dataclasses.dataclass(frozen=True)
class Route:
    """The edge sets that one convolution reads, all from `sender` to `receiver`.

    Attributes:
      sender: A node set's name.
      receiver: A node set's name.
      edge_sets: Their names.
    """

    sender: str
    receiver: str
    edge_sets: tuple[str, ...]


class TypedConv(Layer, abc.ABC):
    """GraphTensor in, GraphTensor out. It makes its weights for the sets of the first graph.

    A node set's new state is a linear map of its old one, plus what its edge sets bring.

    Args:
      units: The output width.
      receivers: The node sets to update; by default all.
      activation: Applied last; none by default.
      conv_options: For every convolution.
    """

    def __init__(
        self,
        units: int,
        *,
        receivers: Sequence[str] | None = None,
        activation: Activation = None,
        conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units)
        self.units = units
        self.receivers = receivers
        self.activation = get_activation(activation)
        self.conv_options = {**(conv_options or {}), "dtype": self.dtype_policy.name}
        self.routes: list[Route] = []
        self.convs: list[Conv] = []
        self.own: list[Linear] = []

    @abc.abstractmethod
    def make_routes(self, graph: tfgnn.GraphTensor, edge_sets: Sequence[str]) -> list[Route]:
        """Shares out the edge sets among convolutions.

        Args:
          graph: The first one that the layer sees.
          edge_sets: Those that lead to the layer's receivers.
        """

    @abc.abstractmethod
    def make_conv(self, graph: tfgnn.GraphTensor, route: Route) -> Conv:
        """A new convolution.

        Args:
          graph: The first one that the layer sees.
          route: What the convolution will read.
        """

    @abc.abstractmethod
    def send(
        self, conv: Conv, graph: tfgnn.GraphTensor, route: Route, x: NodeStates, training: bool
    ) -> tf.Tensor:
        """What a route brings its receivers, `[receivers, units]`.

        Args:
          conv: The route's own.
          graph: For its edges.
          route: The edge sets to send along.
          x: The states by node set.
          training: Whether dropout applies.
        """

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        x = {
            name: graphs.states(graph.node_sets[name])
            for name in graphs.non_auxiliary(graph.node_sets)
        }
        return with_states(graph, self.apply(graph, x, training))

    def apply(
        self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool | None = None
    ) -> dict[str, tf.Tensor]:
        """The receivers' new states, from `x` in place of the graph's own.

        Args:
          graph: For its edges.
          x: The `[nodes, width]` states by node set.
          training: Whether dropout applies.
        """
        if not self.own:
            self._create_layers(graph)
        assert self.receivers
        x = {name: ops.cast(states, self.compute_dtype) for name, states in x.items()}
        own = dict(zip(self.receivers, self.own, strict=True))
        for name, linear in own.items():
            if not linear.built:
                linear(x[name])
        terms = {name: [ops.linear(x[name], linear.kernel)] for name, linear in own.items()}
        for route, conv in zip(self.routes, self.convs, strict=True):
            terms[route.receiver].append(self.send(conv, graph, route, x, bool(training)))
        # The bias comes last: oneDNN's graph rewrite fails on matmul, bias, add and then ReLU.
        biases = {name: tf.cast(linear.bias, self.compute_dtype) for name, linear in own.items()}
        return {
            name: self.activation(tf.nn.bias_add(tf.add_n(parts), biases[name]))
            for name, parts in terms.items()
        }

    def _create_layers(self, graph: tfgnn.GraphTensor) -> None:
        node_sets = graphs.non_auxiliary(graph.node_sets)
        self.receivers = self.receivers or node_sets
        for name in self.receivers:
            check_choice("node set", name, node_sets)
        edge_sets = graphs.non_auxiliary(graph.edge_sets)
        incoming = [name for name in edge_sets if graphs.ends(graph, name)[1] in self.receivers]
        self.routes = self.make_routes(graph, incoming)
        self.convs = [self.make_conv(graph, route) for route in self.routes]
        self.own = [Linear(self.units, dtype=self.dtype_policy) for _ in self.receivers]


def with_states(graph: tfgnn.GraphTensor, x: Mapping[str, tf.Tensor]) -> tfgnn.GraphTensor:
    """The graph with these node sets' states replaced.

    Args:
      graph: Of any schema.
      x: The `[nodes, width]` states by node set.
    """
    return graphs.with_features(graph, {k: {tfgnn.HIDDEN_STATE: v} for k, v in x.items()})
