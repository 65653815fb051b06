"""What an export answers: request -> preprocess -> model -> decode."""

from collections.abc import Callable, Mapping

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops, tasks
from tfzoo.graphs.parsing import parse_checked
from tfzoo.serving.request import MAX_NODES, Request, Tensors

DEFAULT = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
EXAMPLES = "examples"


def client_side(spec: graphs.DataSpec, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
    """A raw graph after the steps that TensorFlow ops cannot do, as a request must carry it."""
    return graphs.apply_steps(graph, graphs.host_steps(spec.transforms))


def example_graph(model: tasks.GraphModel) -> tfgnn.GraphTensor:
    """A made-up graph that every signature takes."""
    return client_side(model.spec, model.head.example())


def requests(model: tasks.GraphModel) -> dict[str, Request]:
    """The signatures of this model's export that take plain tensors."""
    return forms(graphs.schema_of(example_graph(model)), model.head.readout_sets())


def with_every_seed(graph: tfgnn.GraphTensor, readout: Mapping[str, str]) -> tfgnn.GraphTensor:
    """Asks for all nodes, if the task is on nodes and the graph names none."""
    if graphs.SEED not in readout or graphs.READOUT in graph.node_sets:
        return graph
    everyone = tf.range(graphs.size(graph.node_sets[readout[graphs.SEED]]))
    return graphs.with_readout(graph, {graphs.SEED: (readout[graphs.SEED], everyone)})


def forms(schema: tfgnn.GraphSchema, readout: Mapping[str, str]) -> dict[str, Request]:
    """By signature. The last can say the most in the fewest bytes."""
    if not readout:
        forms = {DEFAULT: Request(schema), "batch": Request(schema, batched=True)}
    elif list(readout) == [graphs.SEED]:
        forms = {DEFAULT: Request(schema), "seeds": Request(schema, readout)}
    else:
        forms = {DEFAULT: Request(schema, readout)}
    if any(graphs.sparse_width(nodes.features) for nodes in schema.node_sets.values()):
        forms["sparse"] = Request(schema, readout, sparse=True, batched=not readout)
    return forms


def signatures(model: tasks.GraphModel) -> dict[str, tf.types.experimental.ConcreteFunction]:
    """All of an export's signatures. They share one trace of the model."""
    steps, readout = model.spec.transforms, model.head.readout_sets()
    schema = graphs.schema_of(example_graph(model))
    spec = tfgnn.create_graph_spec_from_schema_pb(schema)

    @tf.function(input_signature=[spec.relax(num_components=True)], autograph=False)
    def answer(graph: tfgnn.GraphTensor) -> Tensors:
        graph = graphs.preprocess(graph, steps, done=len(graphs.host_steps(steps)))
        return model.head.objective.decode(model(graph, training=False))

    def from_tensors(request: Request) -> Callable[[Tensors], Tensors]:
        return lambda tensors: answer(with_every_seed(request.to_graph(tensors), readout))

    functions = {name: (from_tensors(form), form.specs) for name, form in requests(model).items()}
    functions[EXAMPLES] = (
        lambda tensors: answer(parse_checked(spec, tensors[EXAMPLES], MAX_NODES)),
        {EXAMPLES: tf.TensorSpec([None], tf.string)},
    )
    with ops.forward_only():
        functions.update(model.head.extra_signatures(model, Request(schema)))
        return {name: _traced(*function) for name, function in functions.items()}


def _traced(
    function: Callable[[Tensors], Tensors], specs: Mapping[str, tf.TensorSpec]
) -> tf.types.experimental.ConcreteFunction:
    named = {name: tf.TensorSpec.from_spec(spec, name) for name, spec in specs.items()}

    def signature(**tensors: tf.Tensor) -> Tensors:
        # The C++ session feeds a tensor of any shape, whatever the signature says.
        return function({k: tf.ensure_shape(v, named[k].shape) for k, v in tensors.items()})

    return tf.function(signature, autograph=False).get_concrete_function(**named)
