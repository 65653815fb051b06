"""What all convolutions share: TF-GNN's calling convention, weights, bias and activation."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import InputError, check_at_least, check_choice
from tfzoo.graphs import hops
from tfzoo.layers.base import Layer, is_graph
from tfzoo.layers.dense import Activation, get_activation

# A multiplication in a sparse product takes about as long as this many in a dense one.
_SPARSE_COST = 25


@dataclasses.dataclass(frozen=True)
class Neighborhood:
    """What a convolution reads.

    Attributes:
      sender: `[senders, width]`, dense or sparse.
      receiver: `[receivers, width]`; None if those nodes have no state.
      adjacency: The edges from senders to receivers.
      weight: `[edges]`, or None.
      edge: `[edges, width]`, or None.
      bipartite: If false, receiver `i` is also sender `i`.
      is_real: `[receivers]`, false on padding; None if there is none.
      graph: For layers that read more than this; its node states may be stale.
      receiver_set: The receivers' node set in `graph`.
      gate: `[edges]`, part of `weight` already; layers that read no weights scale by it.
      degrees: The whole graph's, if this is a sample of it.
      edge_set: The name of these edges in `graph`.
    """

    sender: ops.States
    receiver: ops.States | None
    adjacency: ops.Adjacency
    weight: tf.Tensor | None
    edge: ops.States | None
    bipartite: bool
    is_real: tf.Tensor | None
    graph: tfgnn.GraphTensor
    receiver_set: str
    gate: tf.Tensor | None = None
    degrees: ops.Degrees | None = None
    edge_set: str = graphs.EDGES

    ON_EDGES: ClassVar[tuple[str, ...]] = ("weight", "edge", "gate")

    def with_states(self, states: ops.States, layers_after: int | None = None) -> "Neighborhood":
        """The same edges within one node set, for the next layer.

        In a sampled graph, only the leading nodes that `layers_after` more convolutions still
        need are receivers, so the layer's result may have fewer rows than `states`.

        Args:
          states: `[nodes, width]`.
          layers_after: How many convolutions follow; None keeps all nodes.
        """
        needed = hops.needed(self.graph, layers_after)
        if needed is None:
            return dataclasses.replace(self, sender=states, receiver=states)
        nodes, count = needed
        part = self.with_edges(lambda values: ops.first_rows(values, count))
        source = part.adjacency.source
        target = part.adjacency.target
        return dataclasses.replace(
            part,
            sender=states,
            receiver=ops.first_rows(states, nodes),
            adjacency=ops.Adjacency(source, target, ops.rows(states), nodes, is_sorted=True),
        )

    def with_edges(self, choose: Callable[[tf.Tensor], tf.Tensor]) -> "Neighborhood":
        """The same nodes with only some edges, in their order.

        Args:
          choose: From `[edges, ...]` values to the rows of the edges to keep.
        """
        edges = self.adjacency
        fewer = dataclasses.replace(edges, source=choose(edges.source), target=choose(edges.target))
        on_edges = {name: getattr(self, name) for name in self.ON_EDGES}
        chosen = {name: choose(values) for name, values in on_edges.items() if values is not None}
        return dataclasses.replace(self, adjacency=fewer, **chosen)

    def within_one_set(self, user: str) -> "Neighborhood":
        """Itself, after a check that the senders and the receivers are the same nodes.

        Args:
          user: The layer to name in the error.
        """
        if self.bipartite:
            raise InputError(f"{user} needs an edge set within one node set.")
        return self

    def mix_and_project(
        self, mix: Callable[[tf.Tensor], tf.Tensor], x: ops.States, kernel: tf.Tensor
    ) -> tf.Tensor:
        """`mix(x) @ kernel` for a linear `mix` along these edges, in the cheaper order.

        Args:
          mix: From `[senders, any width]` to `[receivers, that width]`.
          x: `[senders, width]`, dense or sparse.
          kernel: `[width, units]`.
        """
        if isinstance(x, tf.SparseTensor) or not self._mixing_first_is_cheaper(x, *kernel.shape):
            return mix(ops.linear(x, kernel))
        return ops.linear(mix(x), kernel)

    def _mixing_first_is_cheaper(self, x: tf.Tensor, width: int, units: int) -> bool:
        # On a tie it is: a first layer then needs no backward pass through the mix.
        edges = self.adjacency
        if width <= units or ops.is_hoisted(x, edges.source):
            return True
        senders = edges.num_sources
        receivers = edges.num_targets
        count = edges.source.shape[0]
        if not (isinstance(senders, int) and isinstance(receivers, int) and count is not None):
            # A sample has far fewer receivers than senders.
            return hops.HOPS in self.graph.context.features
        return (senders - receivers) * width * units > _SPARSE_COST * count * (width - units)

    def normalized(self, self_loops: bool) -> ops.Operator:
        """GCN's matrix, `D^-1/2 A D^-1/2`.

        Args:
          self_loops: Whether nodes without a loop first get one.
        """
        return ops.normalized(
            self.adjacency,
            self.weight,
            self_loops=self_loops,
            bipartite=self.bipartite,
            dtype=self.sender.dtype,
            degrees=self.degrees,
        )


@dataclasses.dataclass(frozen=True)
class Widths:
    """The last dimensions of a `Neighborhood`'s states; zero for those that are absent.

    Attributes:
      sender: Of the senders' states.
      receiver: Of the receivers' states.
      edge: Of the edges' features.
    """

    sender: int
    receiver: int
    edge: int


class Conv(Layer, abc.ABC):
    """A convolution: `layer(graph, edge_set_name=...)` returns `[receivers, units]`.

    `layer(graph, states)` reads these `[senders, width]` states in place of the graph's own, so
    convolutions can follow one another. Subclasses write `create_weights` and `convolve`.

    Args:
      units: The output width.
      activation: Applied last: a Keras activation or its name. None by default.
      use_bias: Whether to add a learned vector to the result.
      receiver_tag: `tfgnn.TARGET`, or `tfgnn.SOURCE` to send messages against the edges.
      node_feature: The name of the node feature that holds the states.
      edge_weight_feature: The name of the edge feature that holds the weights. The default may be
        absent, and None ignores weights.
      edge_feature: The name of the edges' features, in layers that read them.
      kernel_initializer: A Keras initializer or its name, for every weight matrix.
      kernel_regularizer: A Keras regularizer or its name, for every weight matrix.

    Attributes:
      reads_initial_states: Whether a stack passes the input of its first convolution as the
        receivers' states.
      gives_final_result: Whether a plain stack may end on it. Layers whose inner width is `units`
        say no, and get a linear map after them.

    Example:
      >>> class SumConv(tfzoo.layers.Conv):
      ...     def create_weights(self, widths):
      ...         self.kernel = self.add_kernel("kernel", [widths.sender, self.units])
      ...     def convolve(self, inputs, training):
      ...         sent = tfzoo.ops.linear(inputs.sender, self.kernel)
      ...         return tfzoo.ops.aggregate(sent, inputs.adjacency, "sum", inputs.weight)
      >>> SumConv(8)(tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])).shape
      TensorShape([3, 8])
    """

    reads_initial_states: ClassVar[bool] = False
    gives_final_result: ClassVar[bool] = True

    def __init__(
        self,
        units: int,
        *,
        activation: Activation = None,
        use_bias: bool = True,
        receiver_tag: int | None = None,
        node_feature: str = tfgnn.HIDDEN_STATE,
        edge_weight_feature: str | None = graphs.WEIGHT,
        edge_feature: str = tfgnn.HIDDEN_STATE,
        kernel_initializer: Any = "glorot_uniform",
        kernel_regularizer: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units)
        self.units = units
        self.use_bias = use_bias
        self.receiver_tag = receiver_tag
        self.activation = get_activation(activation)
        self.node_feature = node_feature
        self.edge_feature = edge_feature
        self.edge_weight_feature = edge_weight_feature
        self._initializer = tf.keras.initializers.get(kernel_initializer)
        self._regularizer = tf.keras.regularizers.get(kernel_regularizer)
        self._widths: Widths | None = None

    @classmethod
    def options_at(cls, position: int) -> dict[str, Any]:
        """The options that follow from a layer's place in a stack.

        Args:
          position: Of the layer in its stack, counted from 1.
        """
        return {}

    @abc.abstractmethod
    def create_weights(self, widths: Widths) -> None:
        """Makes the weights. It is called once, before the first `convolve`.

        Args:
          widths: Of the first graph's states.
        """

    @abc.abstractmethod
    def convolve(self, inputs: Neighborhood, training: bool) -> tf.Tensor:
        """The `[receivers, units]` result before `finish`.

        Args:
          inputs: The states, cast to the layer's dtype, and the edges.
          training: Whether dropout applies.
        """

    @property
    def reads_edge_features(self) -> bool:
        """Whether the layer reads features of the edges. One of your own is trusted to."""
        return not type(self).__module__.startswith("tfzoo.")

    @property
    def takes_extremes(self) -> bool:
        """Whether it reduces its weighted messages to their largest or smallest."""
        names = {getattr(self, option, None) for option in ("aggregation", "aggregator")}
        return not names.isdisjoint(("max", "min"))

    def finish(self, x: tf.Tensor) -> tf.Tensor:
        """Adds the bias and applies the activation.

        Args:
          x: `[receivers, units]`.
        """
        if self.use_bias:
            x = tf.nn.bias_add(x, tf.cast(self.bias, x.dtype))
        return self.activation(x)

    def __call__(self, graph: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_graph(graph):
            raise InputError(
                f"{type(self).__name__} takes a GraphTensor first, not a {type(graph).__name__}. "
                "Make one with `graph = tfzoo.graph(x, source, target)`, and call `conv(graph)`. "
                "That returns node states, which the next layer takes as `conv(graph, states)`."
            )
        return super().__call__(graph, *args, **kwargs)

    # AutoGraph would convert all of `ops`, which takes longer than a small training run.
    @tf.autograph.experimental.do_not_convert
    def call(
        self,
        graph: tfgnn.GraphTensor,
        states: ops.States | None = None,
        *,
        edge_set_name: str = graphs.EDGES,
        receiver_tag: int | None = None,
        training: bool | None = None,
    ) -> tf.Tensor:
        """The receivers' new states, `[receivers, units]`.

        Args:
          graph: One graph, or several merged.
          states: `[senders, width]`, in place of the graph's own.
          edge_set_name: The edges to send along.
          receiver_tag: `tfgnn.SOURCE` sends against them.
          training: Whether dropout applies.
        """
        graph = self.with_sender_states(graph, states, edge_set_name, receiver_tag)
        return self.apply(self.read(graph, edge_set_name, receiver_tag), training)

    def with_sender_states(
        self,
        graph: tfgnn.GraphTensor,
        states: ops.States | None,
        edge_set_name: str,
        receiver_tag: int | None = None,
    ) -> tfgnn.GraphTensor:
        """The graph with these states, if any, on the nodes that send along this edge set.

        Args:
          graph: One graph, or several merged.
          states: `[senders, width]`, or None.
          edge_set_name: The edges to send along.
          receiver_tag: As for `call`.
        """
        if states is None:
            return graph
        if not (tf.is_tensor(states) or hasattr(states, "__array__")):
            raise InputError(
                f"{self.name} takes node states after the graph, not {states!r}. Name other "
                'arguments, as in `conv(graph, edge_set_name="edges")`.'
            )
        is_reversed = tfgnn.SOURCE in (self.receiver_tag, receiver_tag)
        sending = graphs.ends(graph, edge_set_name)[is_reversed]
        features = {self.node_feature: tf.convert_to_tensor(ops.to_dense(states))}
        return graphs.with_features(graph, {sending: features})

    @property
    def has_own_call(self) -> bool:
        """Whether a subclass outside tfzoo overrides `call`."""
        return not type(self).call.__module__.startswith("tfzoo.")

    def run(self, inputs: Neighborhood, training: bool | None = None) -> tf.Tensor:
        """The layer's result within a model: `apply`, unless it has a `call` of its own.

        Args:
          inputs: From `read`.
          training: Whether dropout applies.
        """
        if not self.has_own_call:
            return self.apply(inputs, training)
        graph = inputs.graph
        if not inputs.bipartite:
            # In a sample, the nodes that no receiver reads have no states any more.
            x = ops.to_dense(inputs.sender)
            unread = graphs.size(graph.node_sets[inputs.receiver_set]) - ops.rows(x)
            x = tf.ensure_shape(tf.pad(x, [[0, unread], [0, 0]]), [None, x.shape[1]])
            graph = self.with_sender_states(graph, x, inputs.edge_set)
        result = self(graph, edge_set_name=inputs.edge_set, training=training)
        return ops.first_rows(result, inputs.adjacency.num_targets)

    def read(
        self, graph: tfgnn.GraphTensor, edge_set_name: str, receiver_tag: int | None = None
    ) -> Neighborhood:
        """The part of `graph` that this layer works on.

        Args:
          graph: One graph, or several merged.
          edge_set_name: The edges to send along.
          receiver_tag: As for `call`.
        """
        tfgnn.check_scalar_graph_tensor(graph, type(self).__name__)
        tags = {self.receiver_tag, receiver_tag} - {None} or {tfgnn.TARGET}
        if len(tags) > 1:
            raise InputError(f"{self.name} was made with one receiver_tag and called with another.")
        tag: Any = tags.pop()
        check_choice("receiver_tag", tag, (tfgnn.SOURCE, tfgnn.TARGET))
        sending, receiving = graphs.ends(graph, edge_set_name, tag)
        receivers = graph.node_sets[receiving]
        edges = graph.edge_sets[edge_set_name]
        sender = graphs.states(graph.node_sets[sending], self.node_feature)
        receiver = sender
        if sending != receiving:
            has_states = graphs.has_states(receivers, self.node_feature)
            receiver = graphs.states(receivers, self.node_feature) if has_states else None
        weight = graphs.edge_weight(edges, self.edge_weight_feature)
        has_own_degrees = tag == tfgnn.SOURCE or weight is not edges.features.get(graphs.WEIGHT)
        gate, inverse_chance = map(edges.features.get, (graphs.GATE, hops.INVERSE_CHANCE))
        # A drawn edge stands for those that were not, in a sum but not in a maximum.
        for factor in (gate, None if self.takes_extremes else inverse_chance):
            if factor is not None:
                weight = factor if weight is None else weight * tf.cast(factor, weight.dtype)
        has_edge_states = graphs.has_states(edges, self.edge_feature)
        return Neighborhood(
            sender=sender,
            receiver=receiver,
            adjacency=graphs.adjacency(graph, edge_set_name, tag),
            weight=weight,
            gate=gate,
            degrees=None if has_own_degrees else hops.full_degrees(graph, edge_set_name),
            edge=graphs.states(edges, self.edge_feature) if has_edge_states else None,
            bipartite=sending != receiving,
            is_real=graphs.real_mask(graph, receivers),
            graph=graph,
            receiver_set=receiving,
            edge_set=edge_set_name,
        )

    def apply(self, inputs: Neighborhood, training: bool | None = None) -> tf.Tensor:
        """The layer's result, for which a stack need not rebuild the graph at each layer.

        Args:
          inputs: From `read`.
          training: Whether dropout applies.
        """
        inputs = self.prepare(inputs)
        return self.finish(self.convolve(inputs, bool(training)))

    def prepare(self, inputs: Neighborhood) -> Neighborhood:
        """Creates the weights on first use, and casts the states: Keras casts none in a graph.

        Args:
          inputs: From `read`.
        """
        states = {name: getattr(inputs, name) for name in ("sender", "receiver", "edge")}
        for name, x in states.items():
            if x is not None and (x.shape.rank != 2 or x.shape[1] is None):
                raise InputError(f"{self.name} needs [rows, width] {name} states, not {x.shape}.")
        widths = {name: 0 if x is None else x.shape[1] for name, x in states.items()}
        self.build_from_config(widths)
        if self._widths and widths["sender"] != self._widths.sender:
            raise InputError(
                f"{self.name} was built for {self._widths.sender} features a node, "
                f"and this graph has {widths['sender']}."
            )
        cast = {id(x): ops.cast(x, self.compute_dtype) for x in states.values() if x is not None}
        sender, receiver, edge = (cast.get(id(x)) for x in states.values())
        return dataclasses.replace(inputs, sender=sender, receiver=receiver, edge=edge)

    def get_build_config(self) -> dict[str, int] | None:
        return dataclasses.asdict(self._widths) if self._widths else None

    def build_from_config(self, config: dict[str, int]) -> None:
        if self._widths is None:
            widths = Widths(**config)
            with self.creating_weights():
                self.create_weights(widths)
                if self.use_bias:
                    self.bias = self.add_weight("bias", [self.units], initializer="zeros")
            self._widths = widths
            self.built = True

    def add_kernel(self, name: str, shape: Sequence[int]) -> tf.Variable:
        """A weight with this layer's initializer and regularizer.

        Args:
          name: Unique within the layer.
          shape: Such as `[width, units]`.
        """
        initializer = self._initializer
        if isinstance(initializer, tf.keras.initializers.Initializer):
            # An unseeded Keras initializer repeats its numbers when it is used again.
            initializer = type(initializer).from_config(initializer.get_config())
        return self.add_weight(name, shape, initializer=initializer, regularizer=self._regularizer)

    def receiver_states(self, inputs: Neighborhood) -> ops.States:
        """`inputs.receiver`, for layers that cannot do without those states.

        Args:
          inputs: What the layer reads.
        """
        if inputs.receiver is None:
            raise InputError(
                f"{self.name} needs the feature {self.node_feature!r} on {inputs.receiver_set!r}."
            )
        return inputs.receiver


def self_loops(asked: bool | None, inputs: Neighborhood) -> bool:
    """Resolves `add_self_loops`, whose default is "wherever they mean something".

    Args:
      asked: The layer's option.
      inputs: What the layer reads.
    """
    if asked:
        inputs.within_one_set("add_self_loops=True")
    return not inputs.bipartite if asked is None else asked
