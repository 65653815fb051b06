"""A user's own layer or model does all that one of ours does."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.models.test_hops import assert_sample_equals_whole, sampled, sparse_graph
from tests.problems import problems
from tests.problems.heterogeneous import library
from tests.problems.nodes import communities, node_problem
from tests.support import assert_close
from tfzoo import layers
from tfzoo.training import strategies

K = tf.keras


class Pooling(K.layers.Layer):
    """Written with TF-GNN alone, and with a branch that needs AutoGraph."""

    def __init__(self, units=5, **kwargs):
        super().__init__(**kwargs)
        self.dense = K.layers.Dense(units, "tanh")

    def call(self, graph):
        x = graph.node_sets["nodes"][tfgnn.HIDDEN_STATE]
        sent = tfgnn.broadcast_node_to_edges(graph, "edges", tfgnn.SOURCE, feature_value=x)
        mean = tfgnn.pool_edges_to_node(graph, "edges", tfgnn.TARGET, "mean", feature_value=sent)
        x = self.dense(tf.concat([x, mean], axis=1))
        if tf.reduce_max(x) > 2:
            x = 0 * x
        return graph.replace_features(node_sets={"nodes": {tfgnn.HIDDEN_STATE: x}})


def in_a_row(inputs, width=7):
    x = layers.GCNConv(8, activation="relu")(inputs)
    return layers.GATConv(width)(inputs, K.layers.Dropout(0.1)(x))


def functional(inputs):
    return K.Model(inputs, in_a_row(inputs))


@pytest.mark.parametrize("key", ["node_values", "edge", "link", "graph_class"])
def test_trains_exports_and_loads(key, tmp_path):
    problem = problems()[key]
    model = tfzoo.create_model(Pooling(), problem.data)
    before = model.backbone.layer.dense.kernel.numpy()
    model.fit(problem.data.train, epochs=2, verbose=0)
    assert (before != model.backbone.layer.dense.kernel.numpy()).any()
    graph = problem.request(problem.data)
    assert_close(tfzoo.load_model(tfzoo.export(model, tmp_path))(graph), model(graph))


@pytest.mark.parametrize(
    "make",
    [
        lambda data: functional(layers.graph_input(data)),
        lambda data: functional(K.Input(type_spec=data.graph.spec.relax(num_nodes=True))),
        lambda data: K.Sequential([Pooling(), layers.GCNConv(3)]),
        lambda data: tfzoo.models.Stack("sage", units=4),
    ],
    ids=["graph_input", "keras_input", "sequential", "stack"],
)
def test_any_kind_of_keras_model_saves(make, tmp_path):
    data = node_problem(sparse=True)
    model = tfzoo.create_model(make(data), data)
    model.save(tmp_path / "model.keras")
    assert_close(K.models.load_model(tmp_path / "model.keras")(data.graph), model(data.graph))


def test_samples_given_its_hops():
    data = sparse_graph()
    for layer in (Pooling(), K.Sequential([tfzoo.models.Stack("gcn", depth=1), Pooling()])):
        assert_sample_equals_whole(tfzoo.create_model(layer, sampled(data, 2), hops=2), data)
    with pytest.raises(tfzoo.InputError, match="pass `hops`"):
        tfzoo.create_model(Pooling(), sampled(data, 2))


def test_links_between_two_node_sets():
    data = tfzoo.data.link_data(library()[0], edge_set="writes")

    class Both(K.layers.Layer):
        def call(self, graph):
            widths = {"author": 2, "paper": 3}
            features = {
                name: {tfgnn.HIDDEN_STATE: tf.ones([graph.node_sets[name].total_size, width])}
                for name, width in widths.items()
            }
            return graph.replace_features(node_sets=features)

    graph, labels, _ = next(iter(data.test))
    assert tfzoo.create_model(Both(), data)(graph).shape == labels.shape


def test_distributes_in_mixed_precision_and_has_a_plain_copy():
    data = node_problem()
    with strategies.mirrored().scope(), tfzoo.tasks.precision("mixed_bfloat16"):
        model = tfzoo.create_model(K.Sequential([layers.GCNConv(4)]), data)
    model.fit(data.train, verbose=0)
    copy = model.plain_copy()
    assert copy.backbone.layer.layers[0].compute_dtype == "float32"
    assert not any(isinstance(w, tf.distribute.DistributedValues) for w in copy.weights)
    assert_close(copy(data.graph), model(data.graph), 0.05)


def test_an_export_predicts_without_the_class(tmp_path):
    class Local(Pooling):
        pass

    x, source, target, group = communities()
    nodes = pd.DataFrame({"id": range(len(x)), "a": x[:, 0], "y": np.array(list("uvw"))[group]})
    edges = pd.DataFrame({"source": source, "target": target})
    data = tfzoo.from_tables(nodes, edges, label="y")
    model = tfzoo.create_model(Local(), data)
    folder = tfzoo.export(model, tmp_path)
    table = tfzoo.predict(folder, nodes=nodes.drop(columns="y"), edges=edges)
    assert_close(table.iloc[:, -1], tf.nn.softmax(model(data.graph))[:, -1], 1e-4)
    with pytest.raises(tfzoo.InputError, match="importable"):
        tfzoo.load_model(folder)
    with K.utils.custom_object_scope({"Local": Local}):
        assert_close(tfzoo.load_model(folder)(data.graph), model(data.graph))


def test_explains_by_the_edges_that_it_reads():
    data = node_problem(sparse=True)
    explanation = tfzoo.explain(tfzoo.create_model(Pooling(), data), data, node=3)
    _, source, target, _ = communities()
    assert set(explanation.edges["target"]) == {3}
    assert set(explanation.edges["source"]) == set(source[target == 3])
    assert len(explanation.features) == 5


@pytest.mark.parametrize("file", ["model.keras", "folder"])
def test_a_functional_model_trains_under_keras_itself(file, tmp_path):
    *_, group = communities()
    split = tfzoo.data.Split(np.arange(36), np.arange(36, 46), np.arange(46, 60))
    data = tfzoo.data.node_data(node_problem(sparse=True).graph, group, split)
    inputs = layers.graph_input(data)
    model = K.Model(inputs, layers.SeedStates()(inputs, in_a_row(inputs, 3)))
    loss = K.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(K.optimizers.Adam(0.05), loss, weighted_metrics=["accuracy"])
    stopping = tfzoo.EarlyStopping()
    model.fit(
        data.train, validation_data=data.validation, epochs=20, callbacks=[stopping], verbose=0
    )
    logits = model(data.graph).numpy()
    accuracy = np.mean(logits.argmax(1)[split.test] == group[split.test])
    assert_close(model.evaluate(data.test, verbose=0)[1], accuracy)
    assert accuracy > 0.8
    for rows, part in ((split.validation, data.validation), (split.test, data.test)):
        assert_close(model.predict(part, verbose=0), logits[rows])
    model.save(tmp_path / file)
    assert_close(K.models.load_model(tmp_path / file)(data.graph), logits)


class Scaled(layers.GCNConv):
    def build(self, input_shape):
        self.scale = self.add_weight("scale", [])

    def finish(self, x):
        return self.scale * super().finish(x)


def test_layers_that_make_their_parts_on_first_use_reload(tmp_path):
    graph = node_problem().graph
    inputs = layers.graph_input(graph)
    x = layers.HeteroConv("sage", 4)(tfzoo.models.Stack("gin", units=4, norm="batch")(inputs))
    model = K.Model(
        inputs, layers.Readout("attention")(x, Scaled(2)(x, layers.HANConv(4, "nodes")(x)))
    )
    model.save(tmp_path, save_traces=False)
    assert_close(K.models.load_model(tmp_path, compile=False)(graph), model(graph))


def test_a_registered_convolutions_own_call_runs(monkeypatch):
    class Doubled(layers.GCNConv):
        def call(self, graph, **kwargs):
            return 2 * super().call(graph, **kwargs)

    monkeypatch.setitem(layers.CONVS, "doubled", layers.ConvEntry(Doubled, prunes=True))
    data = sparse_graph()
    model, plain = (tfzoo.create_model(name, data) for name in ("doubled", "gcn"))
    plain.set_weights(model.get_weights())
    assert_close(model(data.graph), 4 * plain(data.graph))
    assert_sample_equals_whole(model, data)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda data: layers.GCNConv(2)([tf.ones([2, 1]), [[0], [1]]]), r"conv\(graph, states\)"),
        (lambda data: layers.GATConv(2)(tf.ones([2, 1]), [[0], [1]]), r"tfzoo\.graph"),
        (lambda data: layers.GCNConv(2)(data.graph, "edges"), "edge_set_name="),
        (lambda data: tfzoo.create_model(Pooling, data), r"MyLayer\(\)"),
        (lambda data: tfzoo.create_model(layers.Readout(), data), "a row for every node"),
        (lambda data: tfzoo.create_model(Pooling(), data, units=4), "option 'units'"),
    ],
)
def test_mistakes_say_what_to_do(mistake, message):
    with pytest.raises(tfzoo.InputError, match=message):
        mistake(node_problem())
