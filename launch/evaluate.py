"""Score an exported model on the validation and test data of its recipe.

tfzoo evaluate --workdir=runs/cora
tfzoo evaluate --model=runs/cora/export --config=gcn_cora
"""

import json

from absl import flags

from tfzoo import training
from tfzoo.launch import _cli

WORKDIR = flags.DEFINE_string("workdir", None, "A run's folder.")
MODEL = flags.DEFINE_string("model", None, "An export, in place of --workdir.")
CONFIG = flags.DEFINE_string("config", None, "A recipe whose data to use, if not the model's own.")
CORRECT_AND_SMOOTH = flags.DEFINE_bool(
    "correct_and_smooth", False, "Improve a node model's predictions with the training labels."
)
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    _cli.refuse_both(MODEL, WORKDIR)
    path = MODEL.value or _cli.required(WORKDIR)
    config = training.load_config(CONFIG.value) if CONFIG.value else None
    _cli.start_tensorflow()
    scores = training.evaluate(
        path, config, _cli.OVERRIDES, DATA_DIR.value, correct_and_smooth=CORRECT_AND_SMOOTH.value
    )
    print(json.dumps(scores, indent=2))


if __name__ == "__main__":
    _cli.launch(main)
