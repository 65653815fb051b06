"""Show which edges and features led to one prediction.

  tfzoo explain --model=runs/mine --node=ID --output=why.png

It reads the data that the model was trained on, unless --nodes and --edges name other tables.
A table that they leave out is the one of training.
"""

from pathlib import Path

from absl import flags

import tfzoo
from tfzoo.launch import _cli, _inputs

MODEL = flags.DEFINE_string("model", None, "An export, a run's folder, or a name in saved_models/.")
NODE = flags.DEFINE_string(
    "node",
    None,
    "The id of a node or graph; for a pair, two: ann,bob; if dated, perhaps a time too.",
)
OUTPUT = flags.DEFINE_string("output", None, "A picture to write, such as why.png.")
CLASS = flags.DEFINE_string("class", None, "The class to explain; by default the predicted one.")
FILES = _inputs.define("tables")
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    model = _cli.required(MODEL)
    node = _cli.required(NODE)
    tables = _inputs.given(FILES)
    _cli.start_tensorflow()
    if OUTPUT.value:
        _inputs.check_output(OUTPUT.value, model, tables)
    source = tfzoo.training.graph_of(model, tables, DATA_DIR.value)
    if isinstance(source, dict):
        explanation = tfzoo.explain(model, node=node, output=CLASS.value, **source)
    else:
        explanation = tfzoo.explain(model, source, node, output=CLASS.value)
    print(explanation)
    if OUTPUT.value:
        Path(OUTPUT.value).parent.mkdir(parents=True, exist_ok=True)
        explanation.plot().savefig(OUTPUT.value)


if __name__ == "__main__":
    _cli.launch(main)
