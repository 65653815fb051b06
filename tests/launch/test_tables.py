"""From two CSV files to predictions, here and through a server."""

import contextlib
import io
import json
import shutil
import socket
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from google.protobuf import text_format
from tensorflow_serving.config import model_server_config_pb2

import tfzoo
from tests.problems.nodes import communities
from tests.problems.tables import CLASSES, member_tables, shape_tables, written
from tests.serving.doubles import grpc_server, rest_server
from tests.support import assert_close, launch


def predictions(workdir, files, *flags):
    output = workdir / "predictions.csv"
    launch("predict", f"--model={workdir / 'export'}", *files, f"--output={output}", *flags)
    return pd.read_csv(output, dtype={"id": str})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, printed = tmp_path_factory.mktemp("tables"), io.StringIO()
    files = written(folder, *member_tables())
    with contextlib.redirect_stdout(printed):
        launch("train", *files, "--label=KIND", f"--workdir={folder}", "--config.train.epochs=40")
    return folder, files, printed.getvalue()


def test_the_two_commands(trained):
    folder, files, printed = trained
    assert "without edges: accuracy" in printed
    assert "text: About me" in printed
    assert json.loads((folder / "metrics.json").read_text())["test"]["accuracy"] >= 0.9
    table = predictions(folder, files)
    assert list(table["id"]) == list(member_tables()[0]["id"])
    truth = np.char.replace(CLASSES[communities()[3]], "=", "'=")
    assert np.mean(table["prediction"] == truth) > 0.9
    assert_close(table.filter(like="probability_").sum(axis=1), np.ones(60))
    assert len(predictions(folder, files, "--only_unlabelled")) == 9


@pytest.mark.parametrize("command", ["predict", "recommend"])
@pytest.mark.parametrize("output", ["{}/nodes.csv", "~/edges.csv", "{}/sub/../edges.csv"])
def test_no_output_overwrites_an_input(command, output, trained, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "sub").mkdir()
    files = written(tmp_path, *member_tables())
    with pytest.raises(SystemExit, match="would overwrite an input"):
        launch(command, f"--model={trained[0]}", *files, f"--output={output.format(tmp_path)}")


def test_new_nodes_categories_and_orders(trained, tmp_path):
    folder, files, _ = trained
    nodes, edges = member_tables()
    stranger = {"id": "new", "city": "Atlantis", "About me": "unheard words", "followers": 10**15}
    more = pd.concat([nodes, pd.DataFrame([stranger])]).drop(columns=["kind", "account_id"])
    turned = edges.rename(columns={"from": "to", "to": "from"})[::-1]
    table = predictions(folder, written(tmp_path, more.iloc[::-1, ::-1], turned))
    assert table["id"][0] == "new"
    assert np.isfinite(table["probability"]).all()
    assert_close(table["probability"][:0:-1], predictions(folder, files)["probability"])
    with pytest.raises(SystemExit, match=r"nodes.csv: Unknown column 'city'"):
        predictions(folder, written(tmp_path, nodes.drop(columns="city"), edges))


def test_changed_tables_are_not_taken_for_the_finished_run(tmp_path):
    nodes, edges = member_tables()
    flags = ["--label=kind", f"--workdir={tmp_path}", "--config.train.epochs=40", "--model=gat"]
    files = written(tmp_path, nodes[["id", "kind"]], edges)
    launch("train", *files, *flags, "--config.train.baseline=false")
    assert json.loads((tmp_path / "metrics.json").read_text())["test"]["accuracy"] >= 0.8
    with pytest.raises(SystemExit, match="its data was different"):
        written(tmp_path, nodes[["id", "kind"]], edges[1:])
        launch("train", *files, *flags, "--config.train.baseline=false")
    with pytest.raises(SystemExit, match="knows nodes only by their ids"):
        predictions(tmp_path, written(tmp_path, "x" + nodes[["id"]], edges[:0]))


def test_whole_graphs(tmp_path):
    files = written(tmp_path, *shape_tables())
    launch("train", *files, "--label=shape", f"--workdir={tmp_path}", "--config.train.epochs=60")
    table = predictions(tmp_path, files)
    assert list(table["prediction"]) == [
        ("ring", "star")[int(g[1:]) % 2] for g in table["graph_id"]
    ]


@pytest.mark.parametrize(
    ("flag", "columns"),
    [
        ("--task=link", ["from", "to", "probability"]),
        ("--label=strength", ["from", "to", "prediction"]),
        ("--task=unsupervised", ["id", "embedding_0"]),
    ],
)
def test_tasks_on_edges_and_without_labels(flag, columns, tmp_path):
    nodes, edges = member_tables()
    files = written(tmp_path, nodes, edges.assign(strength=np.linspace(0, 1, len(edges))))
    launch("train", *files, flag, f"--workdir={tmp_path}", "--config.train.epochs=2")
    table = predictions(tmp_path, files)
    assert list(table.columns[: len(columns)]) == columns
    assert len(table) == len(edges if "from" in columns else nodes)


@pytest.mark.parametrize("server", [rest_server, grpc_server])
def test_a_server_gives_the_same_predictions(trained, server):
    folder, files, _ = trained
    with server(folder / "export" / "1") as address:
        served = predictions(folder, files, f"--server={address}")
        with pytest.raises(SystemExit, match="Servable not found"):
            predictions(folder, files, f"--server={address}", "--name=other")
    pd.testing.assert_frame_equal(served, predictions(folder, files), atol=1e-5)
    with pytest.raises(SystemExit, match=r"error: .*127.0.0.1"):
        predictions(folder, files, f"--server={address}")


def test_the_deployment_files(trained):
    folder = trained[0]
    launch("deploy", f"--base={folder}")
    config = text_format.Parse(
        (folder / "models.config").read_text(), model_server_config_pb2.ModelServerConfig()
    )
    (model,) = config.model_config_list.config
    assert (model.name, model.base_path) == ("model", "/models/export")
    assert "./:/models" in (folder / "compose.yaml").read_text()


@pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server"
)
def test_the_real_server(trained):
    folder, files, _ = trained
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        grpc, rest = one.getsockname()[1], two.getsockname()[1]
    flags = [f"--port={grpc}", f"--rest_api_port={rest}", f"--model_base_path={folder / 'export'}"]
    with subprocess.Popen(["tensorflow_model_server", "--model_name=model", *flags]) as process:
        try:
            for _ in range(60):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", rest)):
                    break
                time.sleep(1)
            for address in (f"http://127.0.0.1:{rest}", f"grpc://127.0.0.1:{grpc}"):
                served = predictions(folder, files, f"--server={address}")
                pd.testing.assert_frame_equal(served, predictions(folder, files), atol=1e-4)
        finally:
            process.terminate()


def test_explain(trained, tmp_path, capsys):
    folder, files, _ = trained
    launch("explain", f"--model={folder}", "--node=007", f"--output={tmp_path / 'why.png'}")
    printed = capsys.readouterr().out
    assert printed.startswith("Node 007: bee")
    assert (tmp_path / "why.png").stat().st_size > 10_000
    launch("explain", f"--model={folder}", "--node=007", *files)
    assert capsys.readouterr().out == printed
    ranked = tfzoo.explain(folder, tfzoo.training.data_of(folder), "007").features["feature"]
    assert ranked[ranked.isin(member_tables()[0].columns)].iloc[0] == "About me"
