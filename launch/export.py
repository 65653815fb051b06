"""Export the best epoch of a run, finished or not, as the next version of a model.

tfzoo export --workdir=runs/cora --output=saved_models/gcn_cora
"""

from absl import flags

from tfzoo import training
from tfzoo.launch import _cli

WORKDIR = flags.DEFINE_string("workdir", None, "A run's folder.")
OUTPUT = flags.DEFINE_string("output", None, "The model's base path; by default WORKDIR/export.")
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    workdir = _cli.required(WORKDIR)
    _cli.start_tensorflow()
    print(f"export: {training.export_run(workdir, OUTPUT.value, DATA_DIR.value)}")


if __name__ == "__main__":
    _cli.launch(main)
