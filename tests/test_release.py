"""What the release of stored format 1 left behind opens, predicts and continues today."""

import json
import os
import shutil
import subprocess

import pandas as pd
import pytest

from tests import user_files
from tests.support import ROOT, launch, python
from tfzoo import training

RELEASE = "7aa7041"
MEMBERS = ["--nodes=nodes.csv", "--edges=edges.csv"]
SHAPES = ["--nodes=shape_nodes.csv", "--edges=shape_edges.csv"]
LIBRARY = [
    "--nodes=paper=papers.csv,author=authors.csv",
    "--edges=author:writes:paper=writes.csv,paper:cites:paper=cites.csv",
]
# The flags to train with, and those to predict with.
RUNS = {
    "classes": ([*MEMBERS, "--label=COLUMN"], MEMBERS),
    "values": ([*MEMBERS, "--label=spent", "--model=gine"], MEMBERS),
    "edges": ([*MEMBERS, "--label=rating"], MEMBERS),
    "links": ([*MEMBERS, "--task=link"], [*MEMBERS, "--pairs=edges.csv"]),
    "graphs": ([*SHAPES, "--label=shape"], SHAPES),
    "types": ([*LIBRARY, "--label=topic"], LIBRARY),
    "molecules": (["--smiles=molecules.csv", "--label=solubility"], ["--smiles=molecules.csv"]),
    "triples": (["--triples=facts.csv"], ["--triples=questions.csv"]),
    "readings": (["--readings=speeds.csv", "--edges=roads.csv"], ["--readings=latest.csv"]),
    "unused_options": (
        ["--config=gcn_karate", "--config.data.sampler={'name': 'neighbors', 'parts': 3}"],
        None,
    ),
}
_IN_RELEASE = """
import json, sys
from tests.support import launch
for command in json.loads(sys.argv[1]):
    launch(*command)
"""


def train_command(name):
    return ["train", *RUNS[name][0], f"--workdir={name}", "--config.train.epochs=2"]


def predict_command(name, output):
    return ["predict", f"--model={name}/export", *RUNS[name][1], f"--output={output}"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A folder with the release's runs and predictions."""
    source = tmp_path_factory.mktemp("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "x", "-C", source], input=archive.stdout, check=True)
    for part in ("configs", "launch"):
        shutil.move(source / part, source / "tfzoo")
    folder = tmp_path_factory.mktemp("runs")
    user_files.write(folder)
    commands = [train_command(name) for name in RUNS]
    commands += [predict_command(name, f"{name}.parquet") for name in RUNS if RUNS[name][1]]
    settings = {**os.environ, "PYTHONPATH": str(source)}
    result = python("-c", _IN_RELEASE, json.dumps(commands), cwd=folder, env=settings)
    assert result.returncode == 0, result.stderr[-3000:]
    return folder


def test_every_run_evaluates_exports_and_continues_as_it_did(stored, monkeypatch, subtests):
    monkeypatch.chdir(stored)
    for name in RUNS:
        with subtests.test(name):
            assert json.loads((stored / name / "config.json").read_text())["format_version"] == 1
            scores = json.loads((stored / name / "metrics.json").read_text())["test"]
            check_answers(name, scores)
            # As if it had been killed after its last checkpoint.
            (stored / name / "metrics.json").unlink()
            shutil.rmtree(stored / name / "export")
            launch(*train_command(name))
            # A new export of a completion no longer offers held-out facts as new ones.
            check_answers(name, scores, predicts=name != "triples")


def check_answers(name, scores, predicts=True):
    today = training.evaluate(name)["test"]
    assert {key: today[key] for key in scores} == pytest.approx(scores, abs=2e-3)
    if predicts and RUNS[name][1]:
        launch(*predict_command(name, "today.parquet"))
        before = pd.read_parquet(f"{name}.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("today.parquet"), before, atol=1e-4)
