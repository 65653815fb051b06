"""Trains recipes with seed 0, and adds each to saved_models/ as its next version.

It also pins the new version's answer to its own example request, for the tests.
"""

import json
import sys
from pathlib import Path

import tensorflow as tf

import tfzoo
from benchmarks.peers import ROOT
from tfzoo import training
from tfzoo.training import config as configs
from tfzoo.training import fitting

BASE = ROOT / "saved_models"
PINS = ROOT / "tests" / "serving" / "pinned_answers.json"


def pin(folder: Path) -> None:
    """Records the numbers that this version gives today."""
    served = tfzoo.serving.LocalPredictor(folder)
    request = json.loads((folder / "assets.extra" / "example_request.json").read_text())
    specs = served.input_specs(request["signature_name"])
    inputs = {
        name: tf.constant(value, specs[name].dtype) for name, value in request["inputs"].items()
    }
    answer = served.call(request["signature_name"], inputs)
    numbers = {k: v.ravel()[:12].tolist() for k, v in answer.items() if v.dtype.kind == "f"}
    pins = json.loads(PINS.read_text()) if PINS.exists() else {}
    pins[folder.relative_to(BASE).as_posix()] = numbers
    PINS.write_text(json.dumps(pins, indent=1, sort_keys=True) + "\n")


def main(names: list[str]) -> None:
    for name in names:
        config = training.load_config(name)
        data = training.load_data(config)
        model = training.fit_model(config, data)
        scores = fitting.scores(data, model)
        pin(tfzoo.export(model, BASE / name, recipe=configs.plain(config), metrics=scores))
        print(name, scores["test"], flush=True)
    tfzoo.serving.write_deployment(BASE)


if __name__ == "__main__":
    main(sys.argv[1:])
