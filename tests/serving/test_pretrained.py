"""The committed models and workdir are what users may have stored: they must keep opening."""

import functools
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import tfzoo
from tests.problems.nodes import node_problem
from tests.problems.tables import member_tables, written
from tests.serving.doubles import warm_up
from tests.serving.loading import meta_graph, serve
from tests.support import ROOT, assert_close, launch

BASE = ROOT / "saved_models"
PINS = json.loads((ROOT / "tests/serving/pinned_answers.json").read_text())


def test_the_model_base_is_pinned_listed_and_small():
    versions = {
        path.parent.relative_to(BASE).as_posix() for path in BASE.glob("*/*/saved_model.pb")
    }
    assert versions == PINS.keys()
    assert all(
        f'name: "{name.split("/")[0]}"' in (BASE / "models.config").read_text() for name in PINS
    )
    assert sum(path.stat().st_size for path in BASE.rglob("*") if path.is_file()) < 2 * 10**7


@pytest.mark.parametrize("version", PINS)
def test_a_stored_export_serves_and_loads_as_it_did(version):
    folder = BASE / version
    request = json.loads((folder / "assets.extra/example_request.json").read_text())
    specs = meta_graph(folder).signature_def[request["signature_name"]].inputs
    inputs = {
        name: tf.constant(value, specs[name].dtype) for name, value in request["inputs"].items()
    }
    model = tfzoo.load_model(folder)
    rebuilt = model.head.objective.decode(model(model.head.example()))
    assert PINS[version]
    for answer in (serve(folder, request["signature_name"], inputs), rebuilt):
        for name, numbers in PINS[version].items():
            # The rebuilt model is asked about the first node only.
            found = np.ravel(answer[name])[: len(numbers)]
            assert_close(found, numbers[: max(len(found), 1)], 2e-3)


@pytest.mark.parametrize("version", [version for version in PINS if version.endswith("/2")])
def test_version_2_answers_as_version_1_and_loads_on_a_batching_server(version):
    for name, numbers in PINS[version.replace("/2", "/1")].items():
        assert_close(PINS[version][name], numbers)
    assert warm_up(BASE / version, batching=True)


def test_a_stored_workdir_resumes(tmp_path, capsys):
    workdir = shutil.copytree(ROOT / "tests/training/workdir_format_1", tmp_path / "run")
    launch("train", "--config=gcn_karate", f"--workdir={workdir}")
    assert "Resuming after epoch 20." in capsys.readouterr().out
    assert json.loads((workdir / "metrics.json").read_text())["test"]["accuracy"] > 0.8


def test_a_pretrained_model_predicts_by_name(monkeypatch):
    monkeypatch.chdir(ROOT)
    data = tfzoo.load_dataset("karate")
    links = data.graph.edge_sets["edges"].adjacency
    nodes = pd.DataFrame(np.eye(34)).rename_axis("id")
    edges = pd.DataFrame({"source": links.source, "target": links.target})
    table = tfzoo.predict("gcn_karate", nodes=nodes, edges=edges)
    assert np.mean(table["prediction"] == np.array(data.spec.target.names)[data.labels]) > 0.9


def test_fine_tuning_keeps_all_but_the_last_layer():
    thirds = tfzoo.data.node_data(tfzoo.load_dataset("karate").graph, np.arange(34) % 3)
    old, (new, data) = (
        tfzoo.load_model(BASE / "gcn_karate"),
        tfzoo.transfer(BASE / "gcn_karate", thirds),
    )
    assert_close(new.backbone.convs[0].kernel, old.backbone.convs[0].kernel, 0)
    losses = new.fit(data.train, epochs=30, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    with pytest.raises(tfzoo.InputError, match="does not fit this data"):
        tfzoo.transfer(BASE / "gcn_karate", node_problem())


def test_fine_tuning_on_new_tables_keeps_the_encoders(tmp_path):
    nodes, edges = member_tables()
    first = tfzoo.from_tables(nodes, edges, "kind", verbose=False)
    tfzoo.export(tfzoo.create_model("gcn", first), tmp_path / "old")
    later = nodes.assign(kind=np.resize(["x", "y"], 60), height=nodes["height"] + 1, city="Oslo")
    flags = [*written(tmp_path, later, edges), "--label=kind", "--config.train.epochs=2"]
    launch("train", *flags, f"--pretrained={tmp_path / 'old'}", f"--workdir={tmp_path}")
    tuned = tfzoo.load_model(tmp_path)
    assert (tuned.name, tuned.spec.target.names) == ("gcn", ("x", "y"))
    assert list(tuned.spec.transforms) == json.loads(json.dumps(first.spec.transforms))


@pytest.mark.parametrize(
    ("task", "name", "last"),
    [
        ("node", "gat", "backbone.output_conv"),
        ("node", "hgt", "backbone.last"),
        ("edge", "gcn", "head.decoder.mlp.last"),
    ],
)
def test_other_classes_get_a_new_last_layer_and_keep_the_rest(task, name, last, tmp_path):
    graph = node_problem().graph
    rows = np.arange(
        int((graph.node_sets["nodes"] if task == "node" else graph.edge_sets["edges"]).total_size)
    )
    make = {
        "node": tfzoo.data.node_data,
        "edge": functools.partial(tfzoo.data.edge_data, undirected=False),
    }[task]
    old = tfzoo.create_model(name, make(graph, rows % 2), units=8)
    old.set_weights([weight + 1 for weight in old.get_weights()])
    new, _ = tfzoo.transfer(tfzoo.export(old, tmp_path), make(graph, rows % 3))
    for path, weight in new.named_weights().items():
        assert np.array_equal(weight, old.named_weights()[path]) != path.startswith(last)
