"""The stack of convolutions that most models are a preset of."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, check_at_least, check_choice, check_rate, choose
from tfzoo.layers.norm import BatchNorm
from tfzoo.ops.dense import with_values

# A node feature of a backbone's result: the last states before the output layer.
EMBEDDING = "embedding"

_STATE = tfgnn.HIDDEN_STATE
_INITIAL = "initial"
_JUMP = "jump"

# What passes from stage to stage, a row a node: the states under `tfgnn.HIDDEN_STATE`, and
# whatever earlier states a later stage reads.
Carried: TypeAlias = dict[str, ops.States]


class Context(NamedTuple):
    """What a stage knows beside the states.

    Attributes:
      edges: Gives a convolution's inputs for the senders' states. The receivers may be only
        the leading nodes; all that is carried is then cut to those.
      is_real: `[nodes]`, false on padding; None if there is none.
      training: Whether this is a training step.
    """

    edges: Callable[[ops.States], layers.Neighborhood] | None = None
    is_real: tf.Tensor | None = None
    training: bool = False


class Stage(NamedTuple):
    """One layer of a stack. Without a `conv` it treats each node alone, and reads no edges.

    Attributes:
      run: From what is carried before it to what is carried after it.
      conv: The convolution that it applies, if any.
    """

    run: Callable[[Carried, Context], Carried]
    conv: layers.Conv | None = None


class Stack(layers.Layer):
    """Dense layers, convolutions, dense layers: the design space of You, Ying and Leskovec 2020.

        x' = skip(x, activation(norm(layer(dropout(x)))))

    It takes a GraphTensor with `[nodes, width]` states, dense or sparse, and returns it with
    `[nodes, output_units]` or hidden ones. Most models are presets of it.

    Args:
      conv: A name in `layers.CONVS`.
      output_units: The width of a final linear result, such as class scores. In a plain stack
        the last convolution gives it, as in the papers. None ends on hidden states.
      units: The hidden width.
      depth: How many convolutions.
      activation: After each hidden layer.
      dropout: The dropout rate between layers.
      input_dropout: The dropout rate on the input features.
      feature_dropout: The share of input columns that a training step hides from all nodes.
      edge_dropout: The share of edges that a training step leaves out (Rong et al. 2020).
      input_norm: Scales each node's features to an "l1" or "l2" norm of one.
      random_walk_steps: Appends a positional encoding to the input: each node's chance of being
        back after 1, 2, ... so many steps (Dwivedi et al. 2022). It is computed in each call. The
        data option `augment="random_walk"` computes it once, and also serves XLA and samplers.
      norm: "batch", "layer" or None, before each activation.
      pre_layers: Dense layers before the convolutions.
      post_layers: Dense layers after the convolutions.
      skip: The "sum" or "concat" of each convolution's input and result; "initial", which mixes
        each result with the first states of that width; or "linear", which adds a learned map of
        the input before the normalisation (Luo, Shi and Wu 2024).
      initial_share: The first states' share, for `skip="initial"`.
      jump: Joins the results of all convolutions by "concat", "sum", "mean", "max" or "attention".
      conv_options: For every convolution.
      output_conv_options: Further options for a convolution that gives the final result.

    Attributes:
      hops: How far from a node its result reads; None if its convolution is not local.

    Example:
      >>> graph = tfzoo.graph(np.eye(3), source=[0, 1], target=[2, 2])
      >>> stack = tfzoo.models.Stack("gcn", output_units=8, depth=4, skip="linear", norm="batch")
      >>> stack(graph).node_sets["nodes"]["hidden_state"].shape
      TensorShape([3, 8])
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
        feature_dropout: float = 0.0,
        edge_dropout: float = 0.0,
        input_norm: str | None = None,
        random_walk_steps: int = 0,
        norm: str | None = None,
        pre_layers: int = 0,
        post_layers: int = 0,
        skip: str | None = None,
        initial_share: float = 0.1,
        jump: str | None = None,
        conv_options: Mapping[str, Any] | None = None,
        output_conv_options: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(0, depth=depth, pre_layers=pre_layers, post_layers=post_layers)
        check_at_least(0, random_walk_steps=random_walk_steps)
        check_at_least(1, units=units)
        check_rate(dropout=dropout, input_dropout=input_dropout, initial_share=initial_share)
        check_rate(feature_dropout=feature_dropout, edge_dropout=edge_dropout)
        check_choice("skip connection", skip, (None, "sum", "concat", "initial", "linear"))
        entry = choose("convolution", conv, layers.CONVS)
        policy = self.dtype_policy
        self.dropout = dropout
        self.input_dropout = input_dropout
        self.input_norm = input_norm
        self.activation = layers.get_activation(activation)
        self.skip = skip
        self.feature_dropout = feature_dropout
        self.edge_dropout = edge_dropout
        self.initial_share = initial_share
        self.random_walk_steps = random_walk_steps
        self.hops = None if random_walk_steps else entry.hops(depth, conv_options)
        self._prunes = entry.prunes
        self._is_equivariant = entry.equivariant

        is_plain = entry.layer.gives_final_result and not (post_layers or skip or jump)
        ends_on_conv = bool(output_units and depth and is_plain)
        options = {**(conv_options or {}), "dtype": policy}
        self.pre = [layers.Linear(units, dtype=policy) for _ in range(pre_layers)]
        self.convs = [
            entry.create(units, **(options | entry.layer.options_at(at + 1)))
            for at in range(depth - ends_on_conv)
        ]
        self.residuals = [
            layers.Linear(units, use_bias=False, dtype=policy)
            for _ in range(len(self.convs) if skip == "linear" else 0)
        ]
        self.jump = layers.JumpingKnowledge(jump, dtype=policy) if jump and depth else None
        self.post = [layers.Linear(units, dtype=policy) for _ in range(post_layers)]
        hidden_layers = len(self.pre) + len(self.convs) + len(self.post)
        self.norms = [layers.make_norm(norm, policy) for _ in range(hidden_layers)] if norm else []
        self.output_conv = None
        self.output_linear = None
        if output_units and ends_on_conv:
            options.update(output_conv_options or {})
            self.output_conv = entry.create(output_units, **options)
        elif output_units:
            self.output_linear = layers.Linear(output_units, dtype=policy)
        has_own_call = any(stage.conv and stage.conv.has_own_call for stage in self.stages())
        if has_own_call and (edge_dropout or entry.layer.reads_initial_states):
            raise InputError(
                f"{entry.layer.__name__} overrides `call`, which reads the graph itself, so it "
                "cannot be given fewer edges or initial states. Override `convolve` or `finish`."
            )

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        *_, last = self.walk(graph, bool(training))
        features = {key: ops.to_dense(last[key]) for key in (EMBEDDING, _STATE) if key in last}
        return graphs.with_results(graph, graphs.only_sets(graph, "This model")[0], features)

    def walk(self, graph: tfgnn.GraphTensor, training: bool = False) -> Iterator[Carried]:
        """What each of the `stages` gives for this graph.

        Args:
          graph: Preprocessed.
          training: Whether dropout applies.
        """
        node_set, edge_set = graphs.only_sets(graph, "This model")
        if self.random_walk_steps:
            graph = self._with_positional_encoding(graph)
        nodes = graph.node_sets[node_set]
        stages = self.stages()
        convs = [stage.conv for stage in stages if stage.conv]
        inputs = convs[0].read(graph, edge_set) if convs else None
        layers_after = iter(reversed(range(len(convs))))
        thinned = _EdgeDropout(self.edge_dropout if training else 0.0)

        def edges(x: ops.States) -> layers.Neighborhood:
            assert inputs
            return thinned(inputs.with_states(x, next(layers_after)))

        context = Context(edges, graphs.real_mask(graph, nodes), training)
        carried = {_STATE: inputs.sender if inputs else graphs.states(nodes)}
        for stage in stages:
            carried = stage.run(carried, context)
            yield carried

    def _with_positional_encoding(self, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
        if ops.in_xla():
            raise InputError(
                "XLA cannot compute the random-walk encoding. Set random_walk_steps=0, and give "
                'the data augment="random_walk".'
            )
        return graphs.apply_steps(graph, [{"name": "random_walk", "steps": self.random_walk_steps}])

    def hops_read(self, training: bool) -> int | None:
        """How far from a node its result looks; None if the rest of the graph matters too.

        Args:
          training: Whether in a training step, where batch norm reads all nodes.
        """
        convs = [stage.conv for stage in self.stages() if stage.conv]
        # Samplers record the degrees of these edges and weights only.
        is_usual = all(
            conv.receiver_tag != tfgnn.SOURCE and conv.edge_weight_feature == graphs.WEIGHT
            for conv in convs
        )
        has_statistics = any(isinstance(layer, BatchNorm) for layer in self.submodules)
        # Pruning renumbers the nodes. In training, a layer that reads them in order shuffles them.
        reads_all = has_statistics or self.edge_dropout if training else not self._is_equivariant
        return self.hops if self._prunes and is_usual and not reads_all else None

    def stages(self) -> list[Stage]:
        """The model layer by layer, from `{tfgnn.HIDDEN_STATE: input features}` to the result."""
        stages = [Stage(self._input)]
        number = itertools.count()
        for linear in self.pre:
            stages.append(Stage(functools.partial(self._dense, linear, next(number))))
        for conv in self.convs:
            stages.append(Stage(functools.partial(self._convolved, conv, next(number)), conv))
        stages.append(Stage(self._joined))
        for linear in self.post:
            stages.append(Stage(functools.partial(self._dense, linear, next(number))))
        return [*stages, Stage(functools.partial(self._output, next(number)), self.output_conv)]

    def _input(self, carried: Carried, context: Context) -> Carried:
        x = ops.cast(carried[_STATE], self.compute_dtype)
        x = ops.normalize_rows(x, self.input_norm) if self.input_norm else x
        if context.training and self.feature_dropout:
            kept = ops.dropout(tf.ones(x.shape[1:], x.dtype), self.feature_dropout)
            is_sparse = isinstance(x, tf.SparseTensor)
            x = (
                with_values(x, x.values * tf.gather(kept, x.indices[:, 1]))
                if is_sparse
                else x * kept
            )
        return {_STATE: x}

    def _dropped(self, carried: Carried, number: int, context: Context) -> ops.States:
        rate = self.dropout if number else self.input_dropout
        return ops.fused_dropout(carried[_STATE], rate) if context.training else carried[_STATE]

    def _activated(self, x: tf.Tensor, number: int, context: Context) -> tf.Tensor:
        if self.norms:
            x = self.norms[number](x, context.is_real, training=context.training)
        return self.activation(x)

    def _dense(
        self, linear: layers.Linear, number: int, carried: Carried, context: Context
    ) -> Carried:
        x = linear(self._dropped(carried, number, context))
        return {_STATE: self._activated(x, number, context)}

    def _convolved(
        self, conv: layers.Conv, number: int, carried: Carried, context: Context
    ) -> Carried:
        assert context.edges
        inputs = context.edges(self._dropped(carried, number, context))
        own = inputs.receiver
        is_wide_enough = carried[_STATE].shape[1] == conv.units
        if conv.reads_initial_states or (self.skip == "initial" and is_wide_enough):
            carried = {_INITIAL: ops.to_dense(carried[_STATE]), **carried}
        if conv.reads_initial_states:
            initial = ops.leading(carried[_INITIAL], inputs.receiver)
            inputs = dataclasses.replace(inputs, receiver=initial)
        result = conv.run(inputs, context.training)
        if self.residuals:
            result += self.residuals[number - len(self.pre)](own)
        result = self._activated(result, number, context)

        before = carried[_STATE]
        earlier = {key: ops.leading(x, result) for key, x in carried.items() if key != _STATE}
        # Raw features of another width have nothing to be added to.
        if self.skip == "sum" and is_wide_enough:
            result += ops.leading(ops.to_dense(before), result)
        elif self.skip == "initial" and _INITIAL in earlier:
            result = (1 - self.initial_share) * result + self.initial_share * earlier[_INITIAL]
        if self.jump:
            earlier[f"{_JUMP}_{number:04}"] = result
        if self.skip == "concat" and isinstance(before, tf.Tensor):
            result = tf.concat([ops.leading(before, result), result], axis=1)
        return {**earlier, _STATE: result}

    def _joined(self, carried: Carried, context: Context) -> Carried:
        results = [carried[key] for key in sorted(carried) if key.startswith(_JUMP)]
        return {_STATE: self.jump(results) if self.jump else carried[_STATE]}

    def _output(self, number: int, carried: Carried, context: Context) -> Carried:
        before = carried[_STATE]
        x = before
        if self.output_conv:
            assert context.edges
            inputs = context.edges(self._dropped(carried, number, context))
            x = self.output_conv.run(inputs, context.training)
        elif self.output_linear:
            x = self.output_linear(self._dropped(carried, number, context))
        if isinstance(before, tf.SparseTensor):
            return {_STATE: x}
        return {EMBEDDING: ops.leading(before, x), _STATE: x}


class _EdgeDropout:
    """Leaves edges out. Layers that had the same edges keep the same ones, and share the work."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._done: dict[ops.Adjacency, layers.Neighborhood] = {}

    def __call__(self, inputs: layers.Neighborhood) -> layers.Neighborhood:
        if not self._rate:
            return inputs
        if inputs.adjacency not in self._done:
            self._done[inputs.adjacency] = self._thinned(inputs)
        thinned = self._done[inputs.adjacency]
        return dataclasses.replace(thinned, sender=inputs.sender, receiver=inputs.receiver)

    def _thinned(self, inputs: layers.Neighborhood) -> layers.Neighborhood:
        kept = tf.where(tf.random.uniform(tf.shape(inputs.adjacency.target)) >= self._rate)[:, 0]
        fewer = inputs.with_edges(lambda values: tf.gather(ops.to_dense(values), kept))
        if not inputs.degrees:
            return fewer
        # The whole graph's degrees shrink as the sample's own would.
        left = 1 - self._rate
        receiving, loops, sending = inputs.degrees
        sending = None if sending is None else left * sending
        return dataclasses.replace(fewer, degrees=ops.Degrees(left * receiving, loops, sending))
