"""List the likeliest new links of some nodes, by a model that was trained for a link task.

  tfzoo recommend --model=runs/friends --ids=ann,bob --k=5
  tfzoo recommend --model=runs/friends --edges=today.csv --output=recommendations.csv

The graph is the one that trained the model, with all its edges, unless flags name other files.
A run's folder keeps that graph, so the tables of training need not be there.
"""

import csv

from absl import flags

import tfzoo
from tfzoo.errors import InputError
from tfzoo.launch import _cli, _inputs

MODEL = flags.DEFINE_string("model", None, "An export, or a run's folder.")
IDS = flags.DEFINE_string("ids", None, "Nodes' ids as one line of CSV; by default all nodes.")
K = flags.DEFINE_integer("k", 10, "How many recommendations for each.", 1)
OUTPUT = flags.DEFINE_string("output", None, "A .csv, .tsv or .parquet file; else it prints.")
FILES = _inputs.define("tables")
DATA_DIR = _cli.define_data_dir()


def main() -> None:
    path = _cli.required(MODEL)
    tables = _inputs.given(FILES)
    if not (IDS.value or OUTPUT.value):
        raise InputError("Name some nodes with --ids, or a file for all of them with --output.")
    ids = [cell.strip() for cell in next(csv.reader([IDS.value]))] if IDS.value else None
    _cli.start_tensorflow()
    if OUTPUT.value:
        _inputs.check_output(OUTPUT.value, path, tables)
    frame = tfzoo.training.recommend(path, ids, K.value, tables=tables, data_dir=DATA_DIR.value)
    if OUTPUT.value:
        tfzoo.data.write_table(frame, OUTPUT.value)
        print(f"Wrote {len(frame):,} rows to {OUTPUT.value}.")
    else:
        print(frame.to_string(index=False) if len(frame) else "There is no new link to offer.")


if __name__ == "__main__":
    _cli.launch(main)
