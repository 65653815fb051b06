"""Search config values on the validation data, and write the best config.

  tfzoo sweep --config=gcn_cora --workdir=runs/search --trials=30 \\
      --search model.units=16,64,256 --search train.learning_rate=1e-3..1e-1:log
  tfzoo train --config=runs/search/best.json --workdir=runs/best

The same command again continues a search that was stopped; more --trials extend it.
"""

from pathlib import Path

from absl import flags

from tfzoo import training
from tfzoo.errors import InputError
from tfzoo.launch import _cli
from tfzoo.training import workdir as files
from tfzoo.training.space import Space

CONFIG = flags.DEFINE_string(
    "config",
    None,
    "A recipe, a file, or a run's config.json. --config.a.b=value changes one value.",
)
SEARCH = flags.DEFINE_multi_string(
    "search", None, "KEY=A,B,C or KEY=LOW..HIGH or KEY=LOW..HIGH:log, once for each config key."
)
WORKDIR = flags.DEFINE_string("workdir", None, "The folder for the search's results.")
TRIALS = flags.DEFINE_integer("trials", 20, "How many configs to try in all.", 1)
RUNS = flags.DEFINE_integer("runs", 1, "The folds, or else seeds, that a trial averages.", 1)
METRIC = flags.DEFINE_string("metric", None, "What ranks the trials; by default the task's own.")
DATA_DIR = _cli.define_data_dir()
SEED = flags.DEFINE_integer("seed", 0, "For the search and for training.", 0, 2**31 - 1)


def main() -> None:
    config = training.load_config(_cli.required(CONFIG), _cli.OVERRIDES)
    space: dict[str, str] = {}
    for item in _cli.required(SEARCH):
        key, equals, values = item.removeprefix("config.").partition("=")
        if not equals or key in space:
            raise InputError(f"--search takes KEY=VALUES, once for each key, not {item!r}.")
        space[key] = values
    workdir = Path(_cli.required(WORKDIR))
    Space(space)
    _cli.start_tensorflow(config.train)
    table = training.sweep(
        config,
        space,
        workdir,
        trials=TRIALS.value,
        runs=RUNS.value,
        metric=METRIC.value,
        seed=SEED.value,
        data_dir=DATA_DIR.value,
    )
    print(table.iloc[:5, : len(space) + 3].to_string(index=False))
    print(f"all trials: {workdir / files.TRIALS}\nbest config: {workdir / files.BEST}")


if __name__ == "__main__":
    _cli.launch(main)
