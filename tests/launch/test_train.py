import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tfzoo
from tests.support import ROOT, command, launch, python

KARATE = ("--config=gcn_karate", "--config.train.epochs=20")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    return workdir, python(ROOT / "launch/train.py", *KARATE, f"--workdir={workdir}", cwd=workdir)


def test_a_run_is_quiet_and_leaves_its_results(finished):
    workdir, result = finished
    assert (result.returncode, result.stderr) == (0, "")
    accuracy = json.loads((workdir / "metrics.json").read_text())["test"]["accuracy"]
    assert accuracy > 0.8
    assert f"test: accuracy {accuracy:.4f}" in result.stdout
    for name in ("graph_schema.pbtxt", "learning_curve.png", "export/1/saved_model.pb"):
        assert (workdir / name).stat().st_size
    assert len(EventAccumulator(str(workdir / "logs")).Reload().Scalars("loss/validation")) == 20
    assert tfzoo.training.load_config(str(workdir / "config.json")).train.epochs == 20


def test_evaluate_and_export_agree_with_the_run(finished, tmp_path, capsys):
    workdir, _ = finished
    launch("export", f"--workdir={workdir}", f"--output={tmp_path}")
    capsys.readouterr()
    launch("evaluate", f"--model={tmp_path}")
    expected = json.loads((workdir / "metrics.json").read_text())
    assert json.loads(capsys.readouterr().out)["test"] == pytest.approx(expected["test"], abs=1e-5)


def test_a_fine_tuned_model_is_scored_without_the_one_it_came_from(tmp_path):
    data = tfzoo.load_dataset("karate")
    model = tfzoo.create_model("gcn", data)
    config = tfzoo.training.load_config("gcn_karate", {"train.pretrained": str(tmp_path / "gone")})
    tfzoo.export(model, tmp_path, recipe=config.to_dict())
    assert tfzoo.training.evaluate(tmp_path)["test"] == pytest.approx(data.score(model, "test"))


def test_a_run_never_overwrites_another(finished, capsys):
    workdir, _ = finished
    before = {path: path.read_bytes() for path in workdir.rglob("*") if path.is_file()}
    launch("train", *KARATE, f"--workdir={workdir}")
    assert "already" in capsys.readouterr().out
    for change, message in (("--seed=1", "seed was 0"), ("--config.model.units=8", "units was 16")):
        with pytest.raises(SystemExit, match=message):
            launch("train", *KARATE, f"--workdir={workdir}", change)
    assert before == {path: path.read_bytes() for path in workdir.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("--config=gcn_kora", "Did you mean 'gcn_cora'"),
        ("--config=absent.py", "absent.py does not exist"),
        ("--config.model.name=gnc", "Unknown model 'gnc'"),
        ("--config.data.name=karat", "Did you mean 'karate'"),
        ("--config.train.epoch=3", "Did you mean 'train.epochs'"),
        ("--config.trian.epochs=3", "Did you mean 'train'"),
        ("--config.model.unit=3", "Did you mean 'units'"),
        ("--config.train.epochs=many", "whole number"),
        ("--config.train.monitor=acuracy", "Did you mean 'val_accuracy'"),
        ("--config.model.input_norm=l3", "Unknown norm 'l3'"),
        ("--config.train.learning_rate=1e30", "loss became"),
        ("--config.data.name=cora", "not in the data folder"),
        ("--sed=1", "Did you mean '--seed'"),
    ],
)
def test_a_mistake_gets_one_line_and_no_export(mistake, message, tmp_path, monkeypatch):
    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(SystemExit, match=f"^error: .*{message}") as raised:
        launch("train", *KARATE, f"--workdir={tmp_path}", mistake)
    assert "\n" not in str(raised.value)
    assert not (tmp_path / "export").exists()


def test_help_needs_no_tensorflow():
    commands = [line.split()[0] for line in command("--help").stdout.splitlines()[2:]]
    assert {"list", "train", "evaluate", "export"} <= set(commands)
    for name in commands:
        result = python("-X", "importtime", "-m", "tfzoo.launch", name, "--help")
        assert "  --" in result.stdout
        assert "tensorflow" not in result.stderr
    assert "Did you mean 'train'" in command("trian").stderr


def test_list(capsys):
    launch("list", f"--base={ROOT / 'saved_models'}")
    assert {"gat", "cora", "gcn_cora"} <= set(capsys.readouterr().out.replace(",", " ").split())
