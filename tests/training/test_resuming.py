import errno
import json
import os
import signal

import filelock
import pytest
import tensorflow as tf

import tfzoo
from tests.support import assert_close
from tfzoo import training
from tfzoo._versions import versions
from tfzoo.training import reporting

# Without dropout, a run that is stopped and continued must equal one that is not.
CONFIG = training.load_config(
    "gcn_karate",
    {"model.dropout": 0.0, "model.norm": "batch", "train.epochs": 30, "train.patience": 8}
    | {"train.learning_rate": 0.1, "train.schedule": "cosine"},
)


def progress(workdir):
    return json.loads((versions(workdir / "checkpoints")[-1] / "progress.json").read_text())


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("undisturbed")
    return workdir, training.run(CONFIG, workdir)


def stopped_after(epoch, workdir, monkeypatch):
    def on_epoch_begin(self, number, logs=None):
        if number + 1 == epoch:
            os.kill(os.getpid(), signal.SIGTERM)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        patch.setattr(reporting.Progress, "on_epoch_begin", on_epoch_begin)
        training.run(CONFIG, workdir)
    assert len(progress(workdir)["history"]) == epoch


def assert_same_run(workdir, undisturbed):
    ours, theirs = progress(workdir), progress(undisturbed[0])
    assert ours["best_epoch"] == theirs["best_epoch"]
    assert_close(*([logs["val_loss"] for logs in run["history"]] for run in (ours, theirs)), 1e-4)
    assert_close(*(tfzoo.load_model(w).get_weights()[0] for w in (workdir, undisturbed[0])), 1e-4)


def test_sigterm_saves_and_the_same_command_continues(undisturbed, tmp_path, monkeypatch):
    best = progress(undisturbed[0])["best_epoch"] + 1
    assert 1 < best < 25
    for epoch in (1, best + 2):
        stopped_after(epoch, tmp_path, monkeypatch)
    assert not (tmp_path / "export").exists()
    assert training.run(CONFIG, tmp_path)["test"] == pytest.approx(undisturbed[1]["test"], abs=1e-4)
    assert_same_run(tmp_path, undisturbed)


def test_a_full_disk_or_a_kill_while_saving_leaves_the_last_checkpoint(
    undisturbed, tmp_path, monkeypatch
):
    stopped_after(2, tmp_path, monkeypatch)

    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    for target in ((tf.raw_ops, "SaveV2"), (tf.saved_model, "save")):
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(*target, full)
            training.run(CONFIG, tmp_path)
        assert len(progress(tmp_path)["history"]) >= 2
        assert not list(tmp_path.glob("export/[0-9]*"))
    (tmp_path / "export" / ".draft-of-a-killed-process").mkdir()
    training.run(CONFIG, tmp_path)
    assert [path.name for path in (tmp_path / "export").iterdir() if path.is_dir()] == ["1"]
    assert_same_run(tmp_path, undisturbed)


def test_a_workdir_takes_one_run_at_a_time_and_spares_strangers_files(tmp_path):
    with (
        filelock.FileLock(tmp_path / ".lock"),
        pytest.raises(tfzoo.InputError, match="Another run"),
    ):
        training.run(CONFIG, tmp_path)
    (tmp_path / "config.json").write_text('{"mine": 1}')
    with pytest.raises(tfzoo.InputError, match="holds no run of tfzoo"):
        training.run(CONFIG, tmp_path)
    assert (tmp_path / "config.json").read_text() == '{"mine": 1}'
