import dataclasses

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_gnn as tfgnn

import tfzoo
from tests.layers.cases import random_case
from tests.problems.heterogeneous import library, library_problem, numbered_relations_problem
from tests.support import assert_close
from tfzoo import graphs, layers, training
from tfzoo.data import heterogeneous_data

MODELS = {
    "rgcn": {"blocks": 2},
    "han": {"fan_out": 3},
    "hgt": {"depth": 1},
    "hetero": {"conv": "gat", "heads": 2},
}

SCHEMA = """
node_sets { key: "paper" value {
  features { key: "words" value { dtype: DT_FLOAT shape { dim { size: 2 } dim { size: 3 } } } }
  features { key: "year" value { dtype: DT_INT64 } }
  features { key: "score" value { dtype: DT_FLOAT } } } }
node_sets { key: "author" value { features { key: "#id" value { dtype: DT_STRING } } } }
node_sets { key: "venue" value {} }
edge_sets { key: "by" value { source: "paper" target: "author" } }
edge_sets { key: "in" value { source: "paper" target: "venue" } }
"""


@pytest.fixture(scope="module")
def data():
    return library_problem()


@pytest.mark.parametrize("name", MODELS)
def test_alone_equals_batched_equals_padded(name, data):
    model = tfzoo.create_model(name, data, units=8, **MODELS[name])
    parts = [graphs.preprocess(library(n, n)[0], data.spec.transforms) for n in (12, 21)]
    alone, batch = np.concatenate([model(part) for part in parts]), graphs.merge(parts)
    room = (dict.fromkeys(batch.node_sets, 40), dict.fromkeys(batch.edge_sets, 80))
    assert_close(model(batch), alone)
    assert_close(model(graphs.pad(batch, tfgnn.SizeConstraints(4, *room)))[:33], alone)


@pytest.mark.parametrize("name", MODELS)
def test_every_weight_gets_a_gradient_in_mixed_precision(name, data):
    with tfzoo.tasks.precision("mixed_bfloat16"):
        model = tfzoo.create_model(name, data, units=8, **MODELS[name])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.sin(model(data.graph, training=True)))
    for gradient in tape.gradient(loss, model.trainable_weights):
        assert np.isfinite(tf.convert_to_tensor(gradient)).all()


def test_rgcn_learns_from_the_other_node_types():
    data = heterogeneous_data(*library(150), "paper")
    model = tfzoo.create_model("rgcn", data, units=8, dropout=0.0, learning_rate=0.05)
    model.fit(data.train, epochs=40, verbose=0)
    assert data.score(model, "test")["accuracy"] > 0.9


def test_embeddings_go_by_id_and_unknown_ones_are_refused(data):
    model = tfzoo.create_model("rgcn", data, units=8)
    edges = data.graph.edge_sets["appears_in"].adjacency
    moved = graphs.edge_set(("paper", edges.source), ("venue", 2 - edges.target))

    def with_venues(*names):
        graph = graphs.with_sets(data.graph, edge_sets={"appears_in": moved})
        return graphs.with_features(graph, {"venue": {"id": tf.constant(names)}})

    assert_close(model(with_venues("cats", "bees", "ants")), model(data.graph))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"no such id of venue.*dogs"):
        model(with_venues("cats", "dogs", "ants"))


def test_ids_may_be_any_numbers():
    nodes = {"user": {"id": [10**12, -5, 7, 8, 9]}, "item": 2}
    graph = graphs.heterogeneous_graph(nodes, {"buys": ("user", [0, 1], "item", [0, 1])})
    data = heterogeneous_data(graph, [0, 1, 0, 1, 0], "user")
    assert [step.get("ids") for step in data.spec.transforms[:2]] == [2, list(data.ids)]
    assert list(data.ids[:2]) == ["1000000000000", "-5"]


def test_weights_only_for_the_pairs_that_occur_change_no_result():
    data = numbered_relations_problem()
    details = {"relations": data.spec.details["relations"]}
    small = tfzoo.create_model("rgcn", data, units=4)
    whole = tfzoo.create_model("rgcn", dataclasses.replace(data.spec, details=details), units=4)
    assert small.count_params() < whole.count_params()
    kept = small.backbone.convs[0].convs[0].kept_rows
    for ours, theirs in zip(small.weights, whole.weights, strict=True):
        ours.assign(theirs if ours.shape == theirs.shape else tf.gather(theirs, kept))
    assert_close(small(data.graph), whole(data.graph))


def test_sampling_every_neighbour_gives_the_whole_graphs_result():
    data = numbered_relations_problem()
    model = tfzoo.create_model("rgcn", data, units=4)
    sampled = tfzoo.data.adapt(data, sampler={"fanouts": [99, 99], "batch_size": 5})
    assert_close(model.predict(sampled.test), model.predict(data.test))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_builds_from_a_schema_file(name, tmp_path):
    (tmp_path / "schema.pbtxt").write_text(SCHEMA)
    options = {"label": "score", "ids": {"author": ["a", "b"]}, "reverse_edges": True}
    spec = graphs.DataSpec.from_schema(tmp_path / "schema.pbtxt", "paper", "xyz", **options)
    model = tfzoo.create_model(name, spec, units=8, **MODELS[name])

    def graph(score):
        paper = {"words": np.arange(12.0).reshape(2, 2, 3), "year": [1, 2], "score": [score] * 2}
        edges = {"by": ("paper", [0, 1], "author", [0, 0]), "in": ("paper", [1], "venue", [3])}
        return graphs.heterogeneous_graph(
            {"paper": paper, "author": {"#id": ["b"]}, "venue": 4}, edges
        )

    assert model(graph(0.0)).shape == (2, 3)
    assert_close(model(graph(0.0)), model(graph(9.0)))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SCHEMA, {"node_set": "papers"}, "Choices: author, paper, venue"),
        (SCHEMA, {"ids": {"venue": 3}}, "an integer feature"),
        (SCHEMA, {"relations": {"of": ["a"]}}, "Choices: by, in"),
        (SCHEMA.replace('target: "venue"', 'target: "place"'), {}, "'place'.*Choices: author"),
        ("node_sets {", {}, "Cannot read .*schema.pbtxt"),
    ],
)
def test_a_wrong_schema_or_type_gets_the_choices(text, options, message, tmp_path):
    (tmp_path / "schema.pbtxt").write_text(text)
    options = {"node_set": "paper", "target": "xy", **options}
    with pytest.raises(tfzoo.InputError, match=message):
        graphs.DataSpec.from_schema(tmp_path / "schema.pbtxt", **options)


def test_reverse_edges_on_request(data):
    one_way = tfzoo.data.adapt(data, reverse_edges=False)
    assert graphs.non_auxiliary(one_way.preprocessed.edge_sets) == ["appears_in", "cites", "writes"]
    by_data = tfzoo.create_model("rgcn", data, units=4)
    by_model = tfzoo.create_model("rgcn", one_way, units=4, reverse_edges=True)
    by_model.set_weights(by_data.get_weights())
    assert_close(by_model(data.graph), by_data(data.graph))


@pytest.mark.parametrize("conv", layers.CONVS)
def test_any_convolution_is_lifted(conv):
    cases = [random_case(seed, nodes=3, receivers=3, edges=4) for seed in (0, 1)]
    cases = [case.replace(other=case.x[::-1]) for case in cases]
    layer = layers.HeteroConv(conv, 3, receivers=["other"], dtype="float64")
    merged = layer(graphs.merge([case.graph() for case in cases])).node_sets["other"]
    for case, result in zip(cases, np.split(merged["hidden_state"].numpy(), 2), strict=True):
        graph = case.graph()
        if not layers.CONVS[conv].bipartite:
            ends = case.source, case.target + 3
            union = case.with_edges(np.tile(range(4), 2)).replace(
                x=np.r_[case.x, case.other], other=None
            )
            graph = union.replace(source=np.r_[ends], target=np.r_[ends[::-1]]).graph()
        assert_close(result, layer.convs[0](graph)[-3:] + layer.own[0](case.other), 1e-6)


def test_links_between_two_types(data):
    links = tfzoo.data.link_data(data.graph, edge_set="writes")
    model = tfzoo.create_model("rgcn", links, units=8)
    assert np.isfinite(model.fit(links.train, verbose=0).history["loss"]).all()


@pytest.mark.parametrize(
    ("name", "sizes", "split"),
    [
        (
            "acm",
            {"paper": 4019, "author": 7167, "subject": 60, "written_by": 13407},
            [60, 1000, 1000],
        ),
        (
            "imdb",
            {"movie": 4278, "director": 2081, "actor": 5257, "starring": 12828},
            [400, 400, 3478],
        ),
        ("aifb", {"nodes": 8285, "edges": 29043}, [112, 28, 36]),
        ("umls", {"nodes": 135, "questions": 92, "edges": 5216}, [5216, 652, 661]),
        ("wn18rr", {"nodes": 40943, "questions": 22, "edges": 86835}, [86835, 3034, 3134]),
    ],
)
def test_the_data_sets_have_their_published_sizes(name, sizes, split, data_dir):
    data = tfzoo.load_dataset(name, data_dir)
    sets = {**data.graph.node_sets, **data.graph.edge_sets}
    assert {key: int(sets[key].total_size) for key in sizes} == sizes
    assert [len(rows) for rows in vars(data.split).values()] == split
    assert not {"label", "part"} & sets[data.spec.node_set].features.keys()


def test_rgcn_aifb_is_near_the_paper(data_dir):
    config = training.load_config("rgcn_aifb")
    data = training.load_data(config, data_dir)
    assert data.score(training.fit_model(config, data), "test")["accuracy"] > 0.85
