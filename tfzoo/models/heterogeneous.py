"""What the backbones for several node and edge types share. The first graph fixes their sets."""

import abc
import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import check_at_least, check_choice, check_rate, choose
from tfzoo.graphs import relations as typed
from tfzoo.layers.heterogeneous.base import NodeStates
from tfzoo.models.stack import EMBEDDING

# Their rows are pairs, whose ends may be of any type.
_TASKS_ON_PAIRS = ("link", "edge")


class TypedBackbone(layers.Layer, abc.ABC):
    """Reads each node set's features, whatever their width, and writes the results.

    A node set's input is its `hidden_state`, or else all its dense float features side by side,
    or else a one, which gives the whole type one learned vector.

    Args:
      spec: Its `node_set` gets new states; in a task on pairs, every node set with edges does.
      output_units: The width of a final linear result. None ends on hidden states.
      dropout: The dropout rate between layers.
      input_dropout: The dropout rate on the input features.
      input_norm: Scales each node's features to an "l1" or "l2" norm of one.
      reverse_edges: Gives each edge set a reverse. As an option of the data it is faster.

    Attributes:
      hops: How far from a node its result reads; None if no sampler draws all that it reads.
    """

    hops: int | None = None

    def __init__(
        self,
        spec: graphs.DataSpec,
        output_units: int | None,
        dropout: float,
        input_dropout: float,
        input_norm: str | None,
        reverse_edges: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_rate(dropout=dropout, input_dropout=input_dropout)
        self.node_set = spec.node_set
        self.output_units = output_units
        self.dropout = dropout
        self.input_dropout = input_dropout
        self.input_norm = input_norm
        self.reverse_edges = reverse_edges
        self.on_pairs = spec.task in _TASKS_ON_PAIRS
        self.last: list[Any] = []
        self._features: dict[str, list[str]] = {}

    @abc.abstractmethod
    def create_layers(self, graph: tfgnn.GraphTensor, outputs: Sequence[str]) -> Sequence[str]:
        """Makes the layers that give states to `outputs`, and returns the node sets they read.

        Args:
          graph: The first one that the model sees.
          outputs: The names of node sets.
        """

    @abc.abstractmethod
    def hidden(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        """The last hidden states, from the inputs.

        Args:
          graph: For its edges.
          x: The `[nodes, width]` inputs by node set.
          training: Whether dropout applies.
        """

    def final(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        """The results of width `output_units`, from the last hidden states.

        Args:
          graph: For its edges.
          x: What `hidden` gave.
          training: Whether dropout applies.
        """
        return self.mapped(self.last, self.dropped(x, training))

    def mapped(self, linears: Sequence[layers.Linear], x: NodeStates) -> NodeStates:
        """Each node set's states through its own layer.

        Args:
          linears: One for each node set, in the order of their names.
          x: The states by node set.
        """
        return {name: linear(x[name]) for name, linear in zip(sorted(x), linears, strict=True)}

    def dropped(self, x: NodeStates, training: bool, rate: float | None = None) -> NodeStates:
        """Dropout, in training.

        Args:
          x: The states by node set.
          training: If false, they stay as they are.
          rate: By default the model's `dropout`.
        """
        rate = self.dropout if rate is None else rate
        return {name: ops.dropout(states, rate * training) for name, states in x.items()}

    def linears(self, units: int, count: int) -> list[layers.Linear]:
        """New linear layers.

        Args:
          units: Their output width.
          count: How many.
        """
        return [layers.Linear(units, dtype=self.dtype_policy) for _ in range(count)]

    def prepared(self, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
        """The graph with the edges that the layers read.

        Args:
          graph: Preprocessed.
        """
        return typed.with_reverse_edges(graph) if self.reverse_edges else graph

    def inputs(self, graph: tfgnn.GraphTensor, training: bool = False) -> NodeStates:
        """The features of the node sets that matter.

        Args:
          graph: Preprocessed.
          training: Whether dropout applies.
        """
        x = {}
        for name, features in self._features.items():
            states = _states(
                choose("node set", name, graph.node_sets), features, self.compute_dtype
            )
            x[name] = ops.normalize_rows(states, self.input_norm) if self.input_norm else states
        return self.dropped(x, training, self.input_dropout)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        linked = self.prepared(graph)
        if not self._features:
            self._create(linked)
        x = self.hidden(linked, self.inputs(linked, bool(training)), bool(training))
        results = self.final(linked, x, bool(training)) if self.output_units else x
        features = {name: {tfgnn.HIDDEN_STATE: result} for name, result in results.items()}
        for name in results:
            features[name].update({EMBEDDING: x[name]} if isinstance(x[name], tf.Tensor) else {})
        return graphs.with_features(graph, features)

    def _create(self, graph: tfgnn.GraphTensor) -> None:
        check_choice("node set", self.node_set, graphs.non_auxiliary(graph.node_sets))
        outputs = {self.node_set}
        if self.on_pairs:
            outputs.update(
                *(graphs.ends(graph, name) for name in graphs.non_auxiliary(graph.edge_sets))
            )
        if self.output_units:
            self.last = self.linears(self.output_units, len(outputs))
        read = self.create_layers(graph, sorted(outputs))
        # Around Keras's tracking, which would wrap them.
        self.__dict__["_features"] = {k: _feature_names(graph.node_sets[k]) for k in sorted(read)}


def _feature_names(nodes: tfgnn.NodeSet) -> list[str]:
    dense = [
        name
        for name, value in sorted(nodes.features.items())
        if isinstance(value, tf.Tensor) and value.shape[1:].num_elements()
    ]
    if tfgnn.HIDDEN_STATE in dense or graphs.sparse_width(nodes.features):
        return [tfgnn.HIDDEN_STATE]
    return [
        name for name in dense if nodes[name].dtype.is_floating and not name.startswith("tfzoo.")
    ]


def _states(nodes: tfgnn.NodeSet, features: Sequence[str], dtype: tf.DType) -> ops.States:
    if not features:
        return tf.ones([graphs.size(nodes), 1], dtype)
    parts = [ops.cast(graphs.states(nodes, name), dtype) for name in features]
    flat = [x if x.shape.rank == 2 else tf.reshape(x, [-1, math.prod(x.shape[1:])]) for x in parts]
    return flat[0] if len(flat) == 1 else tf.concat(flat, axis=1)


class TypedStack(TypedBackbone):
    """A linear map for each node set if `projected`, then `depth` layers of `make_layer`.

    Args:
      *args: Those of `TypedBackbone`.
      units: The hidden width.
      depth: How many convolutions.
      activation: After each hidden convolution.
      projected: Whether a linear map comes first.
    """

    def __init__(
        self, *args: Any, units: int, depth: int, activation: str, projected: bool, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        check_at_least(int(not projected), depth=depth)
        self.units = units
        self.depth = depth
        self.projected = projected
        self.activation = layers.get_activation(activation)
        self.hops = None if depth and self.reverse_edges else depth
        self.ends_on_conv = False
        self.pre: list[layers.Linear] = []
        self.convs: list[Any] = []

    @abc.abstractmethod
    def make_layer(self, units: int, receivers: Sequence[str], is_first: bool) -> layers.Layer:
        """A layer whose `apply(graph, states, training)` gives the receivers' new states.

        Args:
          units: Its output width.
          receivers: The node sets that it updates.
          is_first: Whether it is the first convolution.
        """

    def create_layers(self, graph: tfgnn.GraphTensor, outputs: Sequence[str]) -> Sequence[str]:
        read, *receivers = typed.reaching(graph, outputs, self.depth)
        widths = [self.units] * (self.depth - self.ends_on_conv) + [self.output_units or 0]
        made = [self.make_layer(widths[k], names, k == 0) for k, names in enumerate(receivers)]
        if self.ends_on_conv:
            self.last = [made.pop()]
        self.pre = self.linears(self.units, len(read) * self.projected)
        self.convs = made
        return read

    def hidden(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        x = self.mapped(self.pre, x) if self.pre else x
        for depth, conv in enumerate(self.convs, 1):
            x = self.dropped(x, training) if self.pre or depth > 1 else x
            x = conv.apply(graph, x, training)
            # A decoder multiplies embeddings, and needs both signs.
            if self.output_units or depth < self.depth:
                x = {name: self.activation(states) for name, states in x.items()}
        return x

    def final(self, graph: tfgnn.GraphTensor, x: NodeStates, training: bool) -> NodeStates:
        if not self.ends_on_conv:
            return super().final(graph, x, training)
        x = self.dropped(x, training) if self.pre or self.convs else x
        return self.last[0].apply(graph, x, training)
