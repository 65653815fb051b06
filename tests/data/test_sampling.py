import dataclasses
import gzip
import shutil

import numpy as np
import pytest
import scipy.stats
import tensorflow as tf

import tfzoo
from tests.problems.nodes import communities, node_problem
from tests.problems.tables import member_tables
from tests.support import assert_close
from tfzoo import InputError, graphs
from tfzoo.data import sampled
from tfzoo.data.problems.pairs import without_pairs
from tfzoo.data.sampling import draws
from tfzoo.data.sampling.index import InEdges

ALL = {"fanouts": [99, 99], "batch_size": 25}
STARS = 4000


def stars(weight):
    """Many copies of one star, so that a single draw gives many samples."""
    degree = len(weight)
    source, target = np.tile(np.arange(degree), STARS), np.repeat(np.arange(STARS), degree)
    graph = tfzoo.graph(np.zeros(STARS), source, target, np.tile(weight, STARS))
    return InEdges(graph, "edges")


@pytest.mark.parametrize(
    ("draw", "weight", "fanout", "chances"),
    [
        (draws.uniform, [1] * 7, 3, [3 / 7] * 7),
        (draws.uniform, [1] * 2, 3, [1] * 2),
        (draws.by_weight, [1, 2, 0, 3, 2], 2, [0.25, 0.5, 0, 0.75, 0.5]),
        (draws.by_weight, [100, 1, 9, 3], 3, [1, 0.25, 1, 0.75]),
        (draws.by_weight, [1, 0, 5], 3, [1, 0, 1]),
    ],
)
def test_neighbours_are_distinct_and_as_likely_as_stated(draw, weight, fanout, chances):
    rows, owner, inverse = draw(stars(weight), fanout)(tf.range(STARS), None, [1, 2])
    assert len(set(rows.numpy())) == len(rows) == round(sum(chances)) * STARS
    assert_close(rows // len(weight), owner)
    assert_close(1 / inverse, np.array(chances)[rows % len(weight)])
    for count, chance in zip(np.bincount(rows % len(weight)), chances, strict=True):
        assert scipy.stats.binomtest(count, STARS, chance).pvalue > 1e-3


@pytest.mark.parametrize("draw", [draws.uniform, draws.by_weight])
@pytest.mark.parametrize(("degree", "fanout"), [(20, 10), (15, 10), (30, 20), (60, 5), (12, 10)])
def test_a_sample_spreads_like_a_uniform_one_in_any_order_of_the_edges(draw, degree, fanout):
    rows, *_ = draw(stars([1] * degree), fanout)(tf.range(STARS), None, [1, 2])
    chosen = rows.numpy().reshape(STARS, fanout) % degree
    assert (np.diff(np.sort(chosen)) > 0).all()
    place = np.arange(degree)
    for x in (place, place % 2, place % 3 == 0, place % 5, place < degree / 2):
        expected = np.sqrt(x.var() / fanout * (degree - fanout) / (degree - 1))
        assert 1 / 1.5 < x[chosen].mean(axis=1).std() / expected < 1.5


def test_the_fingerprint_follows_features_on_disk_but_not_for_format_1():
    x, source, target, group = communities()
    one, other = (tfzoo.data.stored_node_data(own, source, target, group) for own in (x, x + 1))
    assert one.fingerprint() != other.fingerprint()
    assert one.fingerprint(format_version=1) == other.fingerprint(format_version=1)


def test_layer_wise_sums_are_unbiased_and_follow_the_budget():
    x, source, target, _ = communities()
    edges = InEdges(graphs.sort_edges(tfzoo.graph(x, source, target)), "edges")
    draw, frontier = tf.function(draws.layer_wise(edges, 10), autograph=False), tf.range(8)
    totals, new = np.zeros(8), []
    for seed in range(600):
        rows, owner, inverse = draw(frontier, frontier, tf.constant([seed, 0]))
        totals += np.bincount(owner, inverse, 8) / 600
        new.append(len(set(edges.source.numpy()[rows]) - set(range(8))))
    assert_close(totals, np.bincount(target)[:8], 0.1)
    assert np.mean(new) == pytest.approx(10, abs=0.4)


@pytest.mark.parametrize(
    ("name", "options", "sparse"),
    [
        ("gcn", {}, True),
        ("gat", {}, False),
        ("sage", {"skip": "sum", "jump": "concat", "pre_layers": 1, "norm": "batch"}, True),
        ("sage_pool", {"skip": "concat"}, False),
        ("gcnii", {"depth": 2}, False),
        ("gin", {"depth": 2}, False),
    ],
)
def test_a_fanout_above_every_degree_and_layerwise_inference_are_exact(
    name, options, sparse, monkeypatch
):
    monkeypatch.setattr("tfzoo.data.sampling.inference.BLOCK_NUMBERS", 64 * 100)
    monkeypatch.setattr("tfzoo.data.sampling.inference.MEMORY_BYTES", 1000)
    data = sampled(node_problem(sparse=sparse, weighted=True), ALL)
    model, rows = tfzoo.create_model(name, data, units=8, **options), np.arange(60)[::-1]
    expected = model.predict(data.graph)
    assert_close(model.predict(data.sampled_examples(rows)), expected[rows], 1e-4)
    assert_close(data.infer(model), expected, 1e-4)


def test_heterogeneous_graphs_with_a_fanout_for_each_edge_set():
    members, knows = member_tables()
    joins = members[["id"]].assign(club=[f"c{k % 7}" for k in range(60)])
    tables = {"member": members}, {"member:knows:member": knows, "member:joins:club": joins}
    data = tfzoo.from_tables(*tables, "kind", sampler=ALL, verbose=False)
    for name, options in (("rgcn", {}), ("hetero", {"conv": "gcn"})):
        model = tfzoo.create_model(name, data, units=8, **options)
        assert_close(
            model.predict(data.sampled_examples(np.arange(60))), model.predict(data.graph), 1e-4
        )
    few = sampled(data, {"fanouts": [{"knows": 2, "joins_reversed": 1}], "batch_size": 5})
    graph, *_ = next(iter(few.train))
    assert {
        k: int(graph.edge_sets[k].total_size) for k in ("knows", "joins_reversed", "joins")
    } == {
        "knows": 10,
        "joins_reversed": 5,
        "joins": 0,
    }


@pytest.mark.parametrize("name", ["neighbors", "layers", "clusters"])
def test_each_sampler_sees_every_seed_once_an_epoch_and_learns(name):
    x, source, target, group = communities()
    data = tfzoo.data.node_data(tfzoo.graph(np.c_[x, np.arange(60) / 1024], source, target), group)
    own = {"neighbors": {"fanouts": [3, 3]}, "layers": {"layer_size": 15}, "clusters": {"parts": 6}}
    data = sampled(data, {"name": name, "batch_size": 20, **own[name]})
    for other in own.keys() - {name}:
        with pytest.raises(InputError, match=f"an option of the sampler '{other}'"):
            sampled(data, {"name": name, **own[other]})
    train, epochs = data.train, []
    for _ in range(2):
        epochs.append([])
        for graph, labels, _ in train:
            ids = (graph.node_sets["nodes"]["hidden_state"][:, -1] * 1024).numpy().astype(int)
            links = graph.edge_sets["edges"].adjacency
            assert len(set(ids)) == len(ids)
            assert set(zip(ids[links.source], ids[links.target], strict=True)) <= set(
                zip(source, target, strict=True)
            )
            seeds = ids[graphs.readout_nodes(graph, "seed")]
            assert list(labels) == list(group[seeds])
            epochs[-1] += list(seeds)
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(data.split.train)
    assert epochs[0] != epochs[1]
    model = tfzoo.create_model("sage", data)
    model.fit(train, epochs=15, verbose=0)
    assert data.score(model, "test")["accuracy"] > 0.8


def test_a_supervised_link_carries_no_message_and_counts_in_no_degree():
    x, source, target, _ = communities()
    whole = tfzoo.data.link_data(tfzoo.graph(x, source, target))
    data = sampled(whole, {"fanouts": [-1, -1], "batch_size": 500})
    model, rows = tfzoo.create_model("gcn", data), data.split.train[:20]
    ((graph, labels, _),) = data.examples(rows, training=True)
    assert list(labels[:, 0]) == [1] * 20 + [0] * 20
    rest = without_pairs(data.graph, data.relation, data.pairs[rows])
    expected = model.predict(tfzoo.tasks.with_pairs(model, rest, *data.pairs[rows].T))
    assert_close(np.sort(model.predict(graph)[:20, 0]), np.sort(expected[:, 0]), 1e-4)
    assert np.isfinite(
        model.fit(data.train, validation_data=data.validation, verbose=0).history["loss"]
    )


def test_memory_mapped_features_give_the_scores_of_loaded_ones(tmp_path):
    x, source, target, group = communities()
    np.save(tmp_path / "x.npy", x)
    data = tfzoo.data.stored_node_data(tmp_path / "x.npy", source, target, group, sampler=ALL)
    assert isinstance(data.stored, np.memmap)
    model = tfzoo.create_model("gcn", data)
    history = model.fit(data.train, validation_data=data.validation, epochs=2, verbose=0).history
    expected = tfzoo.data.node_data(tfzoo.graph(x, source, target), group).score(
        model, "validation"
    )
    assert data.score(model, "validation") == pytest.approx(expected, abs=1e-5)
    assert history["val_loss"][-1] == pytest.approx(expected["loss"], abs=1e-5)


def test_auto_goes_by_size_and_says_which(monkeypatch):
    assert "full-batch" in str(sampled(node_problem(), "auto"))
    monkeypatch.setattr("tfzoo.data.sampling.sampled.FULL_BATCH_EDGES", 100)
    assert "samples neighbors with fan-outs [15, 10]" in str(sampled(node_problem(), "auto"))


def test_a_model_that_sampling_would_get_wrong_is_refused():
    data = sampled(node_problem(), "neighbors")
    with pytest.raises(InputError, match="3 convolutions, and the sampler goes 2"):
        tfzoo.create_model("gcn", data, depth=3)
    with pytest.raises(InputError, match="beyond a node's neighbours"):
        tfzoo.create_model("cheb", data)
    config = tfzoo.training.load_config(
        "gcn_karate", {"data.sampler": "neighbors", "model.depth": 3}
    )
    assert dataclasses.asdict(tfzoo.training.load_data(config).sampler)["fanouts"] == [15, 10, 5]


@pytest.mark.parametrize("zipped", [False, True])
def test_ogb_layout(zipped, tmp_path):
    files = {
        "raw/num-node-list": "5",
        "raw/edge": "0,1\n1,2\n4,3\n1,0",
        "raw/node-feat": "\n".join(f"{k}.5,-1" for k in range(5)),
        "raw/node-label": "0\n1\n2\nnan\n1",
        "split/time/train": "0\n1",
        "split/time/valid": "2",
        "split/time/test": "4",
    }
    for name, text in files.items():
        path = tmp_path / "data" / "arxiv" / f"{name}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))
    path = (
        shutil.make_archive(tmp_path / "a", "zip", tmp_path / "data")
        if zipped
        else tmp_path / "data/arxiv"
    )
    data = tfzoo.load_dataset("ogb", path=str(path))
    links = data.graph.edge_sets["edges"].adjacency
    assert_close([links.source, links.target], [[1, 0, 2, 1, 4, 3], [0, 1, 1, 2, 3, 4]])
    assert_close(data.graph.node_sets["nodes"]["hidden_state"][:, 0], np.arange(5) + 0.5)
    assert (list(data.labels), list(data.split.test)) == ([0, 1, 2, -1, 1], [4])
