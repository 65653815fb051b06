"""Show which edges and features led to one prediction.

  tfzoo explain --model=runs/mine --node=ID --output=why.png

It reads the data that the model was trained on, unless --nodes and --edges name other tables.
"""

from pathlib import Path

from absl import flags

import tfzoo
from tfzoo.launch import _cli, _inputs

MODEL = flags.DEFINE_string("model", None, "An export, a run's folder, or a name in saved_models/.")
NODE = flags.DEFINE_string("node", None, "The node's id; in a graph task, the graph's.")
OUTPUT = flags.DEFINE_string("output", None, "A picture to write, such as why.png.")
CLASS = flags.DEFINE_string("class", None, "The class to explain; by default the predicted one.")
FILES = _inputs.define("tables")
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    model, node, tables = _cli.required(MODEL), _cli.required(NODE), _inputs.given(FILES)
    _cli.start_tensorflow()
    if OUTPUT.value:
        _inputs.check_output(OUTPUT.value, model, tables)
    data = None if tables else tfzoo.training.data_of(model, data_dir=DATA_DIR.value)
    explanation = tfzoo.explain(model, data, node, output=CLASS.value, **tables)
    print(explanation)
    if OUTPUT.value:
        Path(OUTPUT.value).parent.mkdir(parents=True, exist_ok=True)
        explanation.plot().savefig(OUTPUT.value)


if __name__ == "__main__":
    _cli.launch(main)
