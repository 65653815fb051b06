import json

import numpy as np
import pytest

import tfzoo
from benchmarks import accuracy
from tests.support import launch
from tfzoo import training


@pytest.mark.parametrize("name", training.recipe_names())
def test_a_recipe_goes_through_the_launcher_to_an_export(name, data_dir, tmp_path):
    flags = [f"--config={name}", f"--data_dir={data_dir}", f"--workdir={tmp_path}"]
    launch("train", *flags, "--config.train.epochs=1")
    scores = json.loads((tmp_path / "metrics.json").read_text())
    assert np.isfinite(scores["test"][accuracy.report_of(name)["metric"]])
    assert tfzoo.load_model(tmp_path).name == training.load_config(name).model.name


def test_results_are_measured_through_the_launcher(data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("TFZOO_DATA_DIR", str(data_dir))
    monkeypatch.setattr(accuracy, "RESULTS", tmp_path)
    monkeypatch.setattr("sys.argv", ["accuracy", "gcn_cora", "--runs=1"])
    accuracy.main()
    result = json.loads((tmp_path / "recipes" / "gcn_cora.json").read_text())
    assert result["runs"][0]["test"]["accuracy"] > 0.79
    assert result["trivial"]["most common class"]["accuracy"] < 0.4
