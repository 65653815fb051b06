"""Train a model and export it.

  tfzoo train --config=gcn_cora --workdir=runs/cora [--config.train.epochs=50]

The same command again continues a run that was stopped.
"""

from absl import flags

from tfzoo import training
from tfzoo.launch import _cli

CONFIG = flags.DEFINE_string(
    "config", None, "A recipe of `tfzoo list`, or a file. --config.a.b=value changes one value."
)
WORKDIR = flags.DEFINE_string("workdir", None, "The folder for the run's results.")
DATA_DIR = _cli.define_data_dir()
SEED = flags.DEFINE_integer("seed", 0, "For the weights, dropout and shuffling.", 0, 2**31 - 1)
FOLDS = flags.DEFINE_enum("folds", "one", ["one", "all"], "`all` runs each of the data's splits.")


def main() -> None:
    config = training.load_config(_cli.required(CONFIG), _cli.OVERRIDES)
    workdir = _cli.required(WORKDIR)
    _cli.start_tensorflow(config.train)
    run = training.run_folds if FOLDS.value == "all" else training.run
    run(config, workdir, seed=SEED.value, data_dir=DATA_DIR.value)


if __name__ == "__main__":
    _cli.launch(main)
