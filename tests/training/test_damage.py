"""What is stored is never lost to another command, and damage to it is named and mended."""

import concurrent.futures
import json
import os

import numpy as np
import pandas as pd
import pytest

import tfzoo
from tests.support import launch
from tfzoo._versions import versions

KARATE = ("--config=gcn_karate", "--config.train.epochs=3", "--config.train.checkpoint_seconds=0")


def cut_short(files):
    files = list(files)
    assert files
    for file in files:
        os.truncate(file, 10)


@pytest.mark.parametrize("name", ["variables.data*", "variables.index", "progress.json"])
def test_a_run_goes_on_from_the_checkpoint_before_a_damaged_one(name, tmp_path, capsys):
    launch("train", *KARATE, f"--workdir={tmp_path}")
    (tmp_path / "metrics.json").unlink()
    newest = versions(tmp_path / "checkpoints")[-1]
    cut_short(newest.glob(name))
    launch("train", *KARATE, f"--workdir={tmp_path}")
    printed = capsys.readouterr().out
    assert str(newest) in printed
    assert "Resuming after epoch" in printed
    cut_short(tmp_path.glob(f"checkpoints/*/{name}"))
    with pytest.raises(SystemExit, match=r"checkpoints/\d/.* is damaged"):
        launch("export", f"--workdir={tmp_path}")


@pytest.mark.parametrize("name", ["*tfrecord*", "dataset_info.json", "metadata.json"])
def test_a_damaged_cache_is_rebuilt_and_a_whole_one_takes_no_lock(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path))
    expected = tfzoo.load_dataset("karate").fingerprint()
    cut_short(tmp_path.rglob(name))
    assert tfzoo.load_dataset("karate").fingerprint() == expected
    monkeypatch.setattr("filelock.FileLock", None)
    assert tfzoo.load_dataset("karate").fingerprint() == expected


def test_two_first_loads_share_one_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TFZOO_CACHE_DIR", str(tmp_path))
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        first, second = pool.map(tfzoo.load_dataset, ["karate"] * 2)
    assert first.fingerprint() == second.fingerprint()


@pytest.mark.parametrize("address", ["gs://bucket/run", "s3://bucket/run", "ram://bucket/run"])
def test_a_remote_path_is_refused_before_training(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for flags in (
        ("train", "--config=gcn_karate", f"--workdir={address}"),
        ("train", f"--edges={address}", "--task=link", "--workdir=run"),
        ("sweep", "--config=gcn_karate", "--search=model.units=1,2", f"--workdir={address}"),
        ("sample", "--dataset=karate", f"--output={address}"),
    ):
        with pytest.raises(SystemExit, match="remote address"):
            launch(*flags)
    model = tfzoo.create_model("gcn", tfzoo.load_dataset("karate"))
    with pytest.raises(tfzoo.InputError, match="remote address"):
        tfzoo.export(model, address)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def noise(tmp_path, monkeypatch):
    """Tables whose labels can only be learned by heart."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame(rng.normal(size=(120, 30))).add_prefix("x")
    nodes = nodes.assign(id=range(120), y=rng.choice(list("abc"), 120))
    nodes.to_csv("nodes.csv", index=False)
    edges = pd.DataFrame(rng.integers(120, size=(300, 2)), columns=["source", "target"])
    edges.to_csv("edges.csv", index=False)
    return ["--nodes=nodes.csv", "--edges=edges.csv", "--config.train.baseline=false"]


@pytest.mark.parametrize("task", ["--label=y", "--task=link"])
def test_rows_keep_their_part_when_the_tables_are_sorted(task, noise, tmp_path, capsys):
    launch("train", *noise, task, "--workdir=run", "--config.train.epochs=20")
    for name, column in (("nodes.csv", "x1"), ("edges.csv", "target")):
        pd.read_csv(name).sort_values(column).to_csv(name, index=False)
    capsys.readouterr()
    launch("evaluate", "--workdir=run")
    expected = json.loads((tmp_path / "run" / "metrics.json").read_text())["test"]["loss"]
    assert json.loads(capsys.readouterr().out)["test"]["loss"] == pytest.approx(expected, 1e-4)
    (tmp_path / "run" / "split.parquet").unlink()
    with pytest.raises(SystemExit, match="has changed"):
        launch("evaluate", "--workdir=run")


def test_no_command_replaces_an_input_or_a_strangers_file(noise, tmp_path):
    flags = [*noise, "--task=link", "--config.train.epochs=1"]
    for name in ("embeddings.parquet", "models.config", "learning_curve.png"):
        (tmp_path / name[:3]).mkdir()
        (tmp_path / name[:3] / name).write_text("mine")
        with pytest.raises(SystemExit, match=f"would replace .*{name}"):
            launch("train", *flags, f"--workdir={name[:3]}")
    launch("train", *flags, "--workdir=run")
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    before = {file: file.read_bytes() for file in tmp_path.glob("*.csv")}
    for output, message in (("edges.csv", "overwrite an input"), ("notes.csv", "not a result")):
        with pytest.raises(SystemExit, match=message):
            launch("recommend", "--model=run", f"--output={output}")
    assert before == {file: file.read_bytes() for file in before}
    for k in (1, 2):
        launch("recommend", "--model=run", "--output=best.csv", f"--k={k}")
    assert len(pd.read_csv("best.csv")) == 240
