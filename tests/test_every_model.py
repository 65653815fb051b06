"""What holds for every registered model and task: it trains, exports, loads and serves."""

import json

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.gpu_kernels import without_gpu_kernel
from tests.problems import every_model, problems
from tests.serving.doubles import warm_up
from tests.serving.loading import meta_graph, serve
from tests.support import assert_close
from tfzoo import graphs, serving
from tfzoo.serving import examples, signatures


def test_every_model_and_task_has_a_problem():
    tried = {name for problem in problems().values() for name in problem.models}
    assert tried == tfzoo.models.entries().keys()
    assert {p.data.spec.task for p in problems().values()} == tfzoo.tasks.TASKS.keys()


@every_model()
def test_trains_exports_and_serves(problem, name, tmp_path):
    data = problem.data
    model = tfzoo.create_model(name, data, **problem.models[name])
    before = [weight.numpy() for weight in model.trainable_weights]
    assert np.isfinite(model.fit(data.train, epochs=3, verbose=0).history["loss"]).all()
    assert any((b != w.numpy()).any() for b, w in zip(before, model.trainable_weights, strict=True))
    step = tf.function(model.train_step, autograph=False)
    assert not without_gpu_kernel(step.get_concrete_function(data.train.element_spec))

    folder, graph = tfzoo.export(model, tmp_path), problem.request(data)
    loaded = tfzoo.load_model(tmp_path)
    assert_close(loaded(graph), model.predict(graph), 1e-4)
    check_files(folder)
    check_tensor_signatures(folder, model, graph)
    check_examples_signature(folder, model, problem.row(data))
    check_empty_requests(folder, model, graph)


def assert_answers(answer, model, graph, copies=1):
    expected = model.head.objective.decode(model(graph))
    assert answer.keys() == expected.keys()
    for key, value in expected.items():
        if value.dtype.is_floating:
            assert_close(answer[key], np.concatenate([value] * copies), 1e-4)


def check_tensor_signatures(folder, model, graph):
    for signature, request in serving.requests(model).items():
        asked = graph
        if request.readout and graphs.READOUT not in graph.node_sets:
            asked = graphs.with_readout(
                graph, {k: (s, [3, 0, 3]) for k, s in request.readout.items()}
            )
        if model.head.readout_keys or request.batched or graph.num_components == 1:
            inputs = request.from_graph(signatures.client_side(model.spec, asked))
            assert_answers(serve(folder, signature, inputs), model, asked)


def check_examples_signature(folder, model, row):
    record = examples.serialize(signatures.client_side(model.spec, row))
    answer = serve(folder, "examples", {"examples": np.array([record] * 2, object)})
    assert_answers(answer, model, row, copies=2)


def check_empty_requests(folder, model, graph):
    """As JSON sends them, with rank 1; and a graph that asks for no rows."""
    for name, definition in meta_graph(folder).signature_def.items():
        inputs = {
            key: np.ones([0][: len(spec.tensor_shape.dim)], tf.as_dtype(spec.dtype).as_numpy_dtype)
            for key, spec in definition.inputs.items()
        }
        if inputs:
            assert not any(map(len, serve(folder, name, inputs).values())), name
    *_, (name, request) = serving.requests(model).items()
    if request.readout:
        nobody = {key: (nodes, tf.zeros([0], tf.int32)) for key, nodes in request.readout.items()}
        asked = signatures.client_side(model.spec, graphs.with_readout(graph, nobody))
        assert not any(map(len, serve(folder, name, request.from_graph(asked)).values()))


def check_files(folder):
    extra = folder / "assets.extra"
    assert graphs.non_auxiliary(tfgnn.read_schema(str(extra / "graph_schema.pbtxt")).node_sets)
    assert "serving_default" in (extra / "MODEL_CARD.md").read_text()
    definitions = meta_graph(folder).signature_def
    for function in meta_graph(folder).graph_def.library.function:
        assert "_XlaMustCompile" not in function.attr
    body = json.loads((extra / "example_request.json").read_text())
    assert body["inputs"].keys() == set(definitions[body["signature_name"]].inputs)
    assert "examples" in warm_up(folder, batching=True)
