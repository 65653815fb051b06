"""Train a model and export it.

  tfzoo train --config=gcn_cora --workdir=runs/cora [--config.train.epochs=50]
  tfzoo train --nodes=nodes.csv --edges=edges.csv --label=COLUMN --workdir=runs/mine

The same command again continues a run that was stopped.
"""

import os
import sys

from absl import flags
from ml_collections import ConfigDict

from tfzoo import training
from tfzoo.data.formats import FORMATS, format_of
from tfzoo.errors import InputError
from tfzoo.launch import _cli, _inputs
from tfzoo.training.config import overridden
from tfzoo.training.local_workers import end_with_launcher, run_workers
from tfzoo.training.sources import own_data_config

CONFIG = flags.DEFINE_string(
    "config", None, "A recipe of `tfzoo list`, or a file. --config.a.b=value changes one value."
)
WORKDIR = flags.DEFINE_string("workdir", None, "The folder for the run's results.")
FILES = _inputs.define(training=True)
MODEL = flags.DEFINE_string("model", None, "A model of `tfzoo list`; by default one for the task.")
PRETRAINED = flags.DEFINE_string("pretrained", None, "An export to fine-tune, in place of --model.")
DATA_DIR = _cli.define_data_dir()
SEED = flags.DEFINE_integer("seed", 0, "For the weights, dropout and shuffling.", 0, 2**31 - 1)
FOLDS = flags.DEFINE_enum("folds", "one", ["one", "all"], "`all` runs each of the data's splits.")
STRATEGY = flags.DEFINE_enum(
    "strategy",
    "auto",
    ["auto", "mirrored", "multi_worker"],
    "`auto` joins the cluster of TF_CONFIG or Slurm, or else uses all GPUs for batched work.",
)
BUDGET = flags.DEFINE_float("budget", None, "Seconds to spend on a search for a better model.", 1)
WORKERS = flags.DEFINE_integer("workers", None, "Start so many workers on this machine's CPU.", 1)


def _config() -> ConfigDict:
    options = _inputs.given(FILES)
    source = format_of(options)
    if source:
        form = FORMATS[source]
        options[form.path_argument] = options.pop(form.file.name)
        if form.path_argument == "path" and len(options.get("label", ())) == 1:
            options["label"] = options["label"][0]
    if not source and "nodes" in options:
        _cli.required(FILES["edges"])
    has_tasks = source and any(flag.name == "task" for flag in FORMATS[source].training_flags)
    if has_tasks and not {"label", "task"} & options.keys():
        raise InputError("Name the column to predict with --label, or give --task=link.")
    if source and not CONFIG.value:
        return overridden(own_data_config(source, options, MODEL.value), _cli.OVERRIDES)
    # A recipe's model and training, on its own data or on the user's.
    values = training.load_config(_cli.required(CONFIG)).to_dict()
    values["data"] = {"name": source, **options} if source else {**values["data"], **options}
    values["model"]["name"] = MODEL.value or values["model"]["name"]
    return overridden(values, _cli.OVERRIDES)


def main() -> None:
    config = _config()
    workdir = _cli.required(WORKDIR)
    _cli.refuse_both(MODEL, PRETRAINED)
    if PRETRAINED.value:
        own = {key: value for key, value in _cli.OVERRIDES.items() if key.startswith("model.")}
        values = {**config.to_dict(), "model": {"name": "pretrained"}}
        config = overridden(values, {"train.pretrained": PRETRAINED.value, **own})
    if BUDGET.value:
        config = overridden(config, {"train.budget": BUDGET.value})
    if WORKERS.value and not end_with_launcher():
        if os.environ.get("TF_CONFIG") or STRATEGY.value == "mirrored":
            raise InputError("--workers makes a cluster of its own: drop TF_CONFIG and --strategy.")
        sys.exit(run_workers([sys.executable, __file__, *sys.argv[1:]], WORKERS.value))
    _cli.start_tensorflow(config.train)
    run = training.run_folds if FOLDS.value == "all" else training.run
    run(config, workdir, seed=SEED.value, data_dir=DATA_DIR.value, strategy=STRATEGY.value)


if __name__ == "__main__":
    _cli.launch(main)
