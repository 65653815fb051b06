"""A package outside tfzoo adds an input format and a task, and the launchers take them up."""

import json
import os
import shutil

import networkx as nx
import pandas as pd
import pytest

import tfzoo
from tests.support import ROOT, python

_COMMANDS = """
from tests.support import launch
launch("train", "--pajek=club.net", "--config.train.epochs=5", "--workdir=run")
launch("predict", "--model=run", "--pajek=club.net", "--output=answers.csv")
"""


def test_one_file_adds_a_format_and_a_task(tmp_path):
    shutil.copy(ROOT / "tests/outside_plugin.py", tmp_path)
    (installed := tmp_path / "outside-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: outside\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text("[tfzoo.plugins]\noutside = outside_plugin\n")
    nx.write_pajek(nx.Graph(nx.karate_club_graph().edges), tmp_path / "club.net")

    result = python("-c", _COMMANDS, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)})
    assert result.returncode == 0, result.stderr[-3000:]
    assert "centrality task" in result.stdout
    assert "spearman" in json.loads((tmp_path / "run/metrics.json").read_text())["test"]
    answers = pd.read_csv(tmp_path / "answers.csv")
    assert len(answers) == 34
    (mean,) = tfzoo.serving.read_manifest(tmp_path / "run")["model"]["spec"]["target"]["mean"]
    assert answers["centrality"].mean() == pytest.approx(mean, abs=1e-4)
    assert answers["centrality"].std() > 0
