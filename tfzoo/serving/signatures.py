"""What an export answers: request -> preprocess -> model -> decode."""

import dataclasses
from collections.abc import Callable, Mapping

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops, tasks
from tfzoo.graphs.parsing import finite_checked, parse_checked
from tfzoo.serving import examples
from tfzoo.serving.request import MAX_NODES, Request, Tensors

DEFAULT = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
EXAMPLES = "examples"


@dataclasses.dataclass(frozen=True)
class Signature:
    """One way to call an export.

    Args:
      function: From the named inputs to the named outputs.
      specs: Of the inputs.
      example: A valid request that holds no data. An input that it lacks is one row of zeros.
      warms_up: Whether a server runs the example on loading. A batching server then fails unless
        all its inputs and outputs have the same number of rows.
    """

    function: Callable[[Tensors], Tensors]
    specs: Mapping[str, tf.TensorSpec]
    example: Tensors = dataclasses.field(default_factory=dict)
    warms_up: bool = False

    def example_request(self) -> dict[str, tf.Tensor]:
        """The example, with every input."""
        return {
            name: self.example[name]
            if name in self.example
            else tf.zeros([1 if size is None else size for size in spec.shape], spec.dtype)
            for name, spec in self.specs.items()
        }

    def traced(self) -> tf.types.experimental.ConcreteFunction:
        """The function as a SavedModel takes it. A request without rows gets no rows."""
        specs = {name: tf.TensorSpec.from_spec(spec, name) for name, spec in self.specs.items()}
        example = {k: v.numpy() for k, v in self.example_request().items() if v.shape.rank}

        def signature(**tensors: tf.Tensor) -> Tensors:
            tensors = {name: _shaped(value, specs[name].shape) for name, value in tensors.items()}
            # Some kernels abort the process on empty matrices, so an empty request is filled like
            # the example, and its answer dropped. Padding by nothing copies nothing.
            is_empty = tf.cast(tf.add_n([tf.size(tensors[k]) for k in example]) == 0, tf.int32)
            for name, filling in example.items():
                rows = tf.constant([[0, len(filling)], *[[0, 0]] * (filling.ndim - 1)])
                value = tf.constant(filling.flat[0] if filling.size else 0, specs[name].dtype)
                padded = tf.raw_ops.PadV2(
                    input=tensors[name], paddings=is_empty * rows, constant_values=value
                )
                padded.set_shape(specs[name].shape)
                tensors[name] = padded
            limit = (1 - is_empty) * tf.int32.max
            return {name: value[:limit] for name, value in self.function(tensors).items()}

        with ops.forward_only():
            return tf.function(signature, autograph=False).get_concrete_function(**specs)


def _shaped(value: tf.Tensor, shape: tf.TensorShape) -> tf.Tensor:
    """The C++ session feeds a tensor of any shape, and JSON's `[]` has rank 1 whatever it means."""
    if shape.rank > 1:
        found = tf.raw_ops.Shape(input=value)
        is_bare = (tf.raw_ops.Size(input=value) == 0) & (tf.raw_ops.Rank(input=value) == 1)
        rest = tf.constant([size or 0 for size in shape[1:]])
        rest = rest[: tf.cast(is_bare, tf.int32) * (shape.rank - 1)]
        value = tf.reshape(value, tf.concat([found, rest], axis=0))
    return tf.ensure_shape(value, shape)


def client_side(spec: graphs.DataSpec, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """A graph after the steps that TensorFlow ops cannot do, as a request must carry it.

    Args:
      spec: The model's.
      graph: The raw graph.
    """
    return graphs.apply_steps(graph, graphs.host_steps(spec.transforms))


def example_graph(model: tasks.GraphModel) -> tfgnn.GraphTensor:
    """A made-up graph that every signature takes.

    Args:
      model: The one to export.
    """
    return client_side(model.spec, model.head.example())


def may_be_missing(model: tasks.GraphModel) -> frozenset[str]:
    """The features in which NaN means missing: the task's own, and columns that a step encodes.

    Args:
      model: The one to export.
    """

    def names(graph: tfgnn.GraphTensor) -> set[str]:
        pieces = (graph.context, *graph.node_sets.values(), *graph.edge_sets.values())
        return {name for piece in pieces for name in piece.features}

    steps = model.spec.transforms
    raw = example_graph(model)
    consumed = names(raw) - names(graphs.preprocess(raw, steps, len(graphs.host_steps(steps))))
    columns = {k for k in consumed if k != graphs.WEIGHT and not k.startswith(tfgnn.HIDDEN_STATE)}
    encoded = {k for step in steps for one in step.get("encoders", ()) for k in one["features"]}
    return frozenset(columns | encoded | model.head.missing_features)


def requests(model: tasks.GraphModel) -> dict[str, Request]:
    """The signatures of a model's export that take a graph as plain tensors.

    Args:
      model: From `create_model` or `load_model`.

    Example:
      >>> model = tfzoo.create_model("gcn", tfzoo.load_dataset("karate"))
      >>> list(tfzoo.serving.requests(model)["seeds"].specs)
      ['features', 'seeds', 'source', 'target']
    """
    found = forms(graphs.schema_of(example_graph(model)), model.head.readout_sets())
    missing = may_be_missing(model)
    return {k: dataclasses.replace(form, may_be_missing=missing) for k, form in found.items()}


def with_every_seed(graph: tfgnn.GraphTensor, readout: Mapping[str, str]) -> tfgnn.GraphTensor:
    """Asks for all nodes, if the task is on nodes and the graph names none.

    Args:
      graph: Any graph.
      readout: The node set of each of the task's readout keys.
    """
    if graphs.SEED not in readout or graphs.READOUT in graph.node_sets:
        return graph
    everyone = tf.range(graphs.size(graph.node_sets[readout[graphs.SEED]]))
    return graphs.with_readout(graph, {graphs.SEED: (readout[graphs.SEED], everyone)})


def forms(schema: tfgnn.GraphSchema, readout: Mapping[str, str]) -> dict[str, Request]:
    """The requests by signature. The last can say the most in the fewest bytes.

    Args:
      schema: Of a request's graph.
      readout: The node set of each of the task's readout keys.
    """
    if not readout:
        forms = {DEFAULT: Request(schema), "batch": Request(schema, batched=True)}
    elif list(readout) == [graphs.SEED]:
        forms = {DEFAULT: Request(schema), "seeds": Request(schema, readout)}
    else:
        forms = {DEFAULT: Request(schema, readout)}
    if any(graphs.sparse_width(nodes.features) for nodes in schema.node_sets.values()):
        forms["sparse"] = Request(schema, readout, sparse=True, batched=not readout)
    return forms


def signatures(model: tasks.GraphModel) -> dict[str, Signature]:
    """The signatures that every export of a model has. They share one trace of it.

    Args:
      model: The float32 copy that is being exported.
    """
    head = model.head
    steps = model.spec.transforms
    graph = example_graph(model)
    by_name = requests(model)
    bare = dataclasses.replace(by_name[DEFAULT], readout={})
    spec = tfgnn.create_graph_spec_from_schema_pb(bare.schema)

    @tf.function(input_signature=[spec.relax(num_components=True)], autograph=False)
    def answer(graph: tfgnn.GraphTensor) -> Tensors:
        graph = graphs.preprocess(graph, steps, done=len(graphs.host_steps(steps)))
        return head.objective.decode(head.infer(model, graph))

    def from_tensors(request: Request) -> Signature:
        # The other tasks need more than one node, such as all sensors.
        takes_one_node = tasks.TASKS[model.spec.task].rows is not None
        example = request.from_graph(graph)
        return Signature(
            lambda tensors: answer(with_every_seed(request.to_graph(tensors), head.readout_sets())),
            request.specs,
            request.single_node(example) if takes_one_node else example,
            warms_up=takes_one_node,
        )

    def from_examples(tensors: Tensors) -> Tensors:
        parsed = parse_checked(spec, tensors[EXAMPLES], MAX_NODES)
        return answer(finite_checked(parsed, bare.may_be_missing))

    found = {name: from_tensors(request) for name, request in by_name.items()}
    found[EXAMPLES] = Signature(
        from_examples,
        {EXAMPLES: tf.TensorSpec([None], tf.string)},
        {EXAMPLES: tf.constant([examples.serialize(graph)])},
        warms_up=True,
    )
    example = {**bare.from_graph(graph), **head.example_inputs()}
    with ops.forward_only():
        extra = head.extra_signatures(model, bare)
    return found | {name: Signature(*parts, example) for name, parts in extra.items()}
