"""List the likeliest new links of some nodes, by a model that was trained for a link task.

  tfzoo recommend --model=runs/friends --ids=ann,bob --k=5
  tfzoo recommend --model=runs/friends --output=recommendations.csv

The graph is the one that the model was trained on, with all its edges.
--config.data.edges=FILE, or any other --config.data option, changes it.
"""

import csv
import importlib

from absl import flags

import tfzoo
from tfzoo import training
from tfzoo.errors import InputError
from tfzoo.launch import _cli
from tfzoo.training.config import overridden

MODEL = flags.DEFINE_string("model", None, "An export, or a run's folder.")
IDS = flags.DEFINE_string("ids", None, "Nodes' ids as one line of CSV; by default all nodes.")
K = flags.DEFINE_integer("k", 10, "How many recommendations for each.", 1)
OUTPUT = flags.DEFINE_string("output", None, "A .csv, .tsv or .parquet file; else it prints.")
CONFIG = flags.DEFINE_string("config", None, "A recipe whose data to use, if not the model's own.")
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    path = _cli.required(MODEL)
    if IDS.value is None and not OUTPUT.value:
        raise InputError("Name some nodes with --ids, or a file for all of them with --output.")
    config = training.load_config(CONFIG.value) if CONFIG.value else None
    _cli.start_tensorflow()
    model, values = tfzoo.load_model(path), config or tfzoo.serving.read_manifest(path)["recipe"]
    if model.spec.task != "link":
        raise InputError(f"{path} is a model for a {model.spec.task} task, not for a link task.")
    if not values:
        raise InputError(f"{path} does not say what data it was trained on: give --config.")
    data = training.load_data(overridden(values, _cli.OVERRIDES), DATA_DIR.value)
    ids = None if IDS.value is None else [cell.strip() for cell in next(csv.reader([IDS.value]))]
    table = data.for_model(model.spec).recommendations(model, ids, K.value)  # type: ignore[attr-defined]
    if OUTPUT.value:
        importlib.import_module("tfzoo.data.tables.writing").write_table(table, OUTPUT.value)
        print(f"{len(table):,} recommendations: {OUTPUT.value}")
    else:
        print(table.to_string(index=False))


if __name__ == "__main__":
    _cli.launch(main)
