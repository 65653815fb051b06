import json
import types

import pandas as pd
import pytest

from tests.support import launch
from tfzoo import InputError, training
from tfzoo.data import Data
from tfzoo.training import fitting
from tfzoo.training.space import Range, dimension
from tfzoo.training.sweeping import sweep

CONFIG = training.load_config("gcn_karate", {"train.epochs": 3})
SPACE = {"model.dropout": "0.0..0.9", "model.skip": "none,sum"}


class Killed(BaseException):
    pass


@pytest.fixture
def trainings(monkeypatch):
    """Stands in for training, with a score that peaks at a dropout of 0.3."""
    calls = types.SimpleNamespace(configs=[], killed_at=())

    def fit_model(config, data, seed, callbacks):
        calls.configs.append(config)
        if len(calls.configs) in calls.killed_at:
            raise Killed
        return config

    def score(data, config, part):
        assert part == "validation"
        return {"rmse": abs(config.model.dropout - 0.3)}

    monkeypatch.setattr(fitting, "fit_model", fit_model)
    monkeypatch.setattr(Data, "score", score)
    monkeypatch.setattr("gc.collect", lambda: None)
    return calls


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("16, 32", [16, 32]),
        ("64", [64]),
        ("none,sum,true", [None, "sum", True]),
        ("[[], ['degree'], {'*': 0.1}]", [[], ["degree"], {"*": 0.1}]),
        ("../a.csv,b.csv", ["../a.csv", "b.csv"]),
        ("1..4", Range(1, 4)),
        ("-0.5..0.5", Range(-0.5, 0.5)),
        ("1e-4..1e-1:log", Range(1e-4, 0.1, log=True)),
    ],
)
def test_dimensions_are_read(text, expected):
    assert dimension(text) == expected


@pytest.mark.parametrize("text", ["", "4..1", "0..1:log", "1..2:lin", "[sum, concat]", "1...2.e"])
def test_a_bad_dimension_is_refused(text):
    with pytest.raises(InputError):
        dimension(text)


def test_a_killed_search_continues_to_the_same_result(trainings, tmp_path):
    whole = sweep(CONFIG, SPACE, tmp_path / "whole", trials=14, metric="rmse")
    assert whole["val_rmse"].is_monotonic_increasing
    is_guided = whole["trial"] > 10
    assert whole["val_rmse"][is_guided].median() < whole["val_rmse"][~is_guided].median()
    trainings.configs, trainings.killed_at = [], (12,)
    with pytest.raises(Killed):
        sweep(CONFIG, SPACE, tmp_path / "cut", trials=14, metric="rmse")
    assert len(pd.read_csv(tmp_path / "cut" / "trials.csv")) == 11
    assert sweep(CONFIG, SPACE, tmp_path / "cut", trials=14, metric="rmse").equals(whole)
    assert len(trainings.configs) == 15
    with pytest.raises(InputError, match="holds another run"):
        sweep(CONFIG, {"model.dropout": "0.1,0.2"}, tmp_path / "cut", metric="rmse")


def test_a_trial_that_always_kills_the_process_is_given_up(trainings, tmp_path):
    trainings.killed_at, space = (1, 2, 3), {"model.dropout": [0.1, 0.2]}
    for _ in range(3):
        with pytest.raises(Killed):
            sweep(CONFIG, space, tmp_path, metric="rmse")
    table = sweep(CONFIG, space, tmp_path, metric="rmse")
    assert table["model.dropout"].tolist() == [0.2, 0.1] and "3 times" in table["error"][1]


def test_a_run_does_not_take_the_folder_of_a_search(trainings, tmp_path):
    sweep(CONFIG, SPACE, tmp_path, trials=2, metric="rmse")
    with pytest.raises(InputError, match="holds another run"):
        training.run(training.load_config(str(tmp_path / "best.json")), tmp_path)
    assert len(sweep(CONFIG, SPACE, tmp_path, trials=3, metric="rmse")) == 3


def test_each_depth_gets_a_sampler_that_goes_as_far(trainings, monkeypatch, tmp_path):
    hops = []
    monkeypatch.setattr(
        fitting, "fit_model", lambda config, data, *_: hops.append(data.sampler.hops) or config
    )
    config = training.load_config("gcn_karate", {"data.sampler": "neighbors", "model.dropout": 0})
    sweep(config, {"model.depth": [1, 3]}, tmp_path, metric="rmse")
    assert hops == [1, 3]


def test_a_config_may_have_a_byte_order_mark_and_a_damaged_one_is_named(tmp_path):
    path = tmp_path / "edited.json"
    path.write_text(CONFIG.to_json(), encoding="utf-8-sig")
    assert training.load_config(str(path)).train.epochs == 3
    path.write_text(CONFIG.to_json()[:-1])
    with pytest.raises(InputError, match=r"edited\.json is not valid JSON.*line 1"):
        training.load_config(str(path))


def test_the_launcher_ranks_real_trials_and_writes_a_config(tmp_path):
    flags = ["--config=gcn_karate", "--config.train.epochs=3", f"--workdir={tmp_path}"]
    with pytest.raises(SystemExit, match="Did you mean 'units'"):
        launch("sweep", *flags, "--search=model.unit=4,8")
    launch("sweep", *flags, "--search", "model.units=0,2,8")
    table, best = pd.read_csv(tmp_path / "trials.csv"), tmp_path / "best.json"
    assert (
        "at least 1" in table["error"][2] and table["val_accuracy"][0] >= table["val_accuracy"][1]
    )
    config = training.load_config(str(best))
    assert (config.model.units, config.train.epochs) == (table["model.units"][0], 3)
    data = training.load_data(config)
    again = data.score(training.fit_model(config, data), "validation")
    assert again == pytest.approx(json.loads(best.read_text())["validation"])
