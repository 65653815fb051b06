"""The client and the deployment, against stand-ins for TF Serving."""

import json

import pandas as pd
import pytest

import tfzoo
from tests.problems.tables import member_tables, written
from tests.serving.doubles import grpc_server, rest_server
from tests.support import ROOT, assert_close, launch
from tfzoo import serving


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private_place")
    flags = ["--label=kind", "--config.train.epochs=2", "--config.train.baseline=false"]
    launch("train", *written(folder, *member_tables()), *flags, f"--workdir={folder}/run")
    return folder / "run"


@pytest.mark.parametrize("server", [rest_server, grpc_server])
def test_a_batching_server_is_asked_through_examples(run, server):
    nodes, edges = member_tables()
    asked = {"nodes": nodes, "edges": edges, "ids": ["007", "000", "007"]}
    expected = tfzoo.predict(run, nodes=nodes, edges=edges).iloc[[7, 0, 7]]
    with server(serving.locate(run), batching=True) as address:
        found = tfzoo.predict(run, server=address, batching=True, **asked)
        with pytest.raises(tfzoo.InputError, match="set batching"):
            tfzoo.predict(run, server=address, **asked)
    assert list(found.columns) == list(expected.columns)
    assert_close(found.iloc[:, 2:], expected.iloc[:, 2:], 1e-4)


def test_the_client_sends_only_the_neighborhood(run):
    nodes, edges = member_tables()
    ids = nodes["id"].to_numpy()
    edges = edges[:59].assign(**{"from": ids[:-1], "to": ids[1:]})
    sizes = []
    with rest_server(serving.locate(run), sizes=sizes) as address:
        whole = tfzoo.predict(run, server=address, nodes=nodes, edges=edges)
        one = tfzoo.predict(run, server=address, nodes=nodes, edges=edges, ids=["030"])
    assert_close(one.iloc[0, 2:], whole.iloc[30, 2:])
    assert sizes[1] < sizes[0] / 4
    card = (serving.locate(run) / "assets.extra/MODEL_CARD.md").read_text()
    assert f"{serving.LocalPredictor(run).hops} hops around" in card


@pytest.mark.parametrize("batching", [False, True])
def test_a_molecule_without_bonds_is_answered_over_rest(batching, tmp_path):
    folder = serving.locate(ROOT / "saved_models/gine_esol")
    pd.DataFrame({"smiles": ["C", "[Na+].[Cl-]"]}).to_csv(tmp_path / "m.csv", index=False)
    with rest_server(folder, batching) as address:
        found = tfzoo.predict(folder, server=address, batching=batching, smiles=tmp_path / "m.csv")
    old = tfzoo.predict(folder.with_name("1"), smiles=tmp_path / "m.csv")
    assert_close(found["prediction"], old["prediction"], 1e-4)


@pytest.mark.parametrize("options", [{"name": "other"}, {"batching": True}])
def test_an_option_for_a_server_needs_one(run, options):
    with pytest.raises(tfzoo.InputError, match="about a server"):
        tfzoo.predict(run, edges="edges.csv", **options)
    with pytest.raises(tfzoo.InputError, match="says where it runs"):
        tfzoo.predict(serving.LocalPredictor(run), edges="edges.csv", server="localhost:1")


def test_only_the_workdir_knows_where_the_files_are(run, tmp_path, capsys):
    launch("export", f"--model={run}", f"--output={tmp_path}")
    for folder in (serving.locate(run), tmp_path / "1"):
        assert not any(b"private_place" in f.read_bytes() for f in folder.rglob("*") if f.is_file())
    assert "'city'" in " ".join(serving.contents(run))
    launch("explain", f"--model={run}", "--node=007")
    assert "Node 007" in capsys.readouterr().out
    for ask in (tfzoo.training.evaluate, tfzoo.training.graph_of):
        with pytest.raises(tfzoo.InputError, match="only its run's folder"):
            ask(tmp_path)


def test_deploying_replaces_only_its_own_files(tmp_path):
    (tmp_path / "a/1").mkdir(parents=True)
    (tmp_path / "a/1/saved_model.pb").touch()

    def flags(name):
        return json.loads((tmp_path / name).read_text().split("command: ")[1].splitlines()[0])

    serving.write_deployment(tmp_path, batching=True)
    serving.write_deployment(tmp_path)
    assert flags("compose.yaml")[1:] == ["--rest_api_timeout_in_ms=300000", "--enable_batching"]
    assert serving.Client(ROOT / "saved_models/gcn_karate", "localhost:1").timeout == 300

    own = (tmp_path / "models.config").read_text()
    for theirs in (
        own.replace('name: "a"', 'name: "b"'),
        "",
        own.split("\n", 1)[1].replace('a"', 'c"'),
    ):
        (tmp_path / "models.config").write_text(theirs)
        assert serving.write_deployment(tmp_path) == ["a"]
        assert (tmp_path / "models.config").read_text() == theirs
        assert (tmp_path / "tfzoo.models.config").read_text() == own
    assert flags("compose.yaml")[0].endswith("/tfzoo.models.config")
