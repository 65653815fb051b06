"""Replicas and workers take the steps that one device would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import tensorflow as tf

import tfzoo
from tests.support import ROOT, assert_close, launch, loopback_only
from tests.training import equal_steps
from tests.training.every_model_worker import NAMES
from tfzoo._versions import versions
from tfzoo.training import strategies


def two_workers(module, folder):
    start = "from tfzoo.training.local_workers import *; import sys"
    start += "; sys.exit(run_workers(sys.argv[1:], 2))"
    worker = [sys.executable, "-m", f"tests.training.{module}", str(folder)]
    return subprocess.Popen(loopback_only([sys.executable, "-c", start, *worker]), cwd=ROOT)


def test_every_model_trains_on_two_workers_and_exports(tmp_path):
    with two_workers("every_model_worker", tmp_path) as workers:
        assert workers.wait(3000) == 0
    for name in NAMES:
        tfzoo.serving.read_manifest(tmp_path / name)


def test_workers_end_when_their_launcher_is_killed(tmp_path):
    flags = ["--config=gcn_karate", "--config.data.sampler=neighbors", "--workers=2"]
    flags += ["--config.train.epochs=1000000", f"--workdir={tmp_path}"]
    command = loopback_only([sys.executable, "-m", "tfzoo.launch", "train", *flags])
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as launcher:
        assert b"Started 2 workers" in launcher.stdout.readline()
        launcher.kill()
        # Both workers hold these pipes, so their end is the workers' end.
        launcher.communicate(timeout=120)


def test_two_replicas_and_two_workers_reach_one_devices_weights(tmp_path):
    with two_workers("equal_steps", tmp_path) as workers:
        one = equal_steps.trained(tf.distribute.get_strategy())
        others = [equal_steps.trained(strategies.mirrored())]
        assert workers.wait(600) == 0
    others += [np.load(tmp_path / f"{index}.npz") for index in range(2)]
    for other in others:
        assert other.keys() == one.keys()
        for name in one:
            assert_close(other[name], one[name], 1e-5)


def test_the_loss_is_the_mean_over_all_replicas_rows():
    graph = tfzoo.graph(np.zeros(4), [0], [0])
    data = tfzoo.data.sampled(tfzoo.data.node_data(graph, np.arange(4.0)), {"batch_size": 3})
    data = type(data)(**{**vars(data), "labels": np.float32([[1], [1], [1], [5]])})
    with strategies.mirrored().scope():
        model = tfzoo.create_model("gcn", data)
        model.compile(loss=lambda labels, outputs: labels + 0 * outputs)
    assert model.evaluate(data.sampled_examples(np.arange(4)), verbose=0)[0] == 2


def test_the_mirrored_strategy_from_the_launcher(tmp_path, capsys):
    flags = ["--config=gcn_karate", "--strategy=mirrored", f"--workdir={tmp_path}"]
    with pytest.raises(SystemExit, match=r"one full batch.*sampler=neighbors"):
        launch("train", *flags)
    sampling = ["--config.data.sampler=neighbors", "--config.data.sampler.batch_size=4"]
    launch(
        "train", *flags, *sampling, "--config.train.precision=float16", "--config.train.epochs=20"
    )
    assert "2 replicas" in capsys.readouterr().out
    assert json.loads((tmp_path / "metrics.json").read_text())["test"]["accuracy"] > 0.8


def test_slurm_variables_make_the_cluster(monkeypatch):
    slurm = {
        "STEP_NUM_TASKS": "2",
        "PROCID": "1",
        "STEP_NODELIST": "node[1-2]",
        "STEP_TASKS_PER_NODE": "1(x2)",
    }
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    # Joining it would wait for those hosts.
    monkeypatch.setattr(tf.distribute, "MultiWorkerMirroredStrategy", lambda resolver: resolver)
    resolver = strategies.join_cluster("auto")
    assert resolver.cluster_spec().as_dict() == {"worker": ["node1:8888", "node2:8888"]}
    assert resolver.task_id == 1


def test_a_killed_worker_and_then_sigterm_lose_nothing(tmp_path):
    settings = ["data.sampler.batch_size=4", "train.epochs=40", "train.checkpoint_seconds=0"]
    flags = ["--config=gcn_karate", "--workers=2", f"--workdir={tmp_path}"]
    command = [
        sys.executable,
        "-m",
        "tfzoo.launch",
        "train",
        *flags,
        *(f"--config.{s}" for s in settings),
    ]

    def saved_epochs():
        for folder in reversed(versions(tmp_path / "checkpoints")):
            with contextlib.suppress(FileNotFoundError):
                return len(json.loads((folder / "progress.json").read_text())["history"])
        return 0

    def run(stop=None):
        before = saved_epochs()
        with subprocess.Popen(loopback_only(command), stdout=subprocess.PIPE, text=True) as process:
            pids = [int(pid) for pid in re.findall(r"\d+", process.stdout.readline())[1:]]
            while stop and saved_epochs() <= before and process.poll() is None:
                time.sleep(0.02)
            if stop:
                os.kill(pids[1], stop)
            return process.communicate(timeout=600)[0], process.returncode

    assert run(signal.SIGKILL)[1] == 128 + signal.SIGKILL
    printed, status = run(signal.SIGTERM)
    assert (status, "Resuming" in printed) == (128 + signal.SIGTERM, True)
    assert not (tmp_path / "export").exists()
    done = saved_epochs()
    printed, status = run()
    assert (status, f"Resuming after epoch {done}." in printed) == (0, True)
    assert [path.name for path in (tmp_path / "export").iterdir() if path.is_dir()] == ["1"]
    assert saved_epochs() == 40
