"""Export the best epoch of a run, or an earlier export again, as the next version of a model.

  tfzoo export --workdir=runs/cora --output=saved_models/gcn_cora
  tfzoo export --workdir=runs/mine --with_graph --output=models/churn
  tfzoo export --model=models/churn --nodes=today/nodes.csv --edges=today/edges.csv

With its graph an export answers for ids. New tables make the next version, with no training.
"""

from absl import flags

import tfzoo
from tfzoo.errors import InputError
from tfzoo.launch import _cli, _inputs

WORKDIR = flags.DEFINE_string("workdir", None, "A run's folder, finished or not.")
MODEL = flags.DEFINE_string("model", None, "An export, to take the weights from instead.")
OUTPUT = flags.DEFINE_string("output", None, "The model's base path; by default the one it has.")
WITH_GRAPH = flags.DEFINE_bool(
    "with_graph", None, "Hold the graph and answer for ids; by default as --model does."
)
TOP_K = flags.DEFINE_integer("top_k", None, "With a graph, a link model's recommendations: 10.", 1)
FILES = _inputs.define("tables")
FILES["allow_unknown"] = flags.DEFINE_bool(
    "allow_unknown", None, "Export even if a column is now nearly all unknown."
)
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    if bool(WORKDIR.value) == bool(MODEL.value):
        raise InputError("Give --workdir, or else --model.")
    options = {"with_graph": WITH_GRAPH.value, "top_k": TOP_K.value, "tables": _inputs.given(FILES)}
    _cli.start_tensorflow()
    export = tfzoo.training.export_run if WORKDIR.value else tfzoo.training.export_again
    folder = export(WORKDIR.value or _cli.required(MODEL), OUTPUT.value, DATA_DIR.value, **options)
    print(" ".join(tfzoo.serving.contents(folder)))
    print(f"export: {folder}")


if __name__ == "__main__":
    _cli.launch(main)
