"""Write an exported model's predictions for your files.

tfzoo predict --model=runs/mine/export --nodes=nodes.csv --edges=edges.csv --output=out.csv
"""

import csv

from absl import flags

import tfzoo
from tfzoo.launch import _cli, _inputs

MODEL = flags.DEFINE_string("model", None, "An export, a run's folder, or a name in saved_models/.")
OUTPUT = flags.DEFINE_string("output", None, "A .csv, .tsv or .parquet file to write.")
IDS = flags.DEFINE_string("ids", None, "Only these nodes, as one line of CSV.")
FILES = _inputs.define(prediction=True)
SERVER = flags.DEFINE_string(
    "server", None, "Ask TF Serving: http://host:8501 or grpc://host:8500."
)
NAME = flags.DEFINE_string("name", None, "The model's name on that server; by default `model`.")
BATCHING = flags.DEFINE_bool("batching", None, "That server runs with --enable_batching.")


def main() -> None:
    model = _cli.required(MODEL)
    output = _cli.required(OUTPUT)
    inputs = _inputs.given(FILES)
    ids = None if IDS.value is None else next(csv.reader([IDS.value], skipinitialspace=True))
    _cli.start_tensorflow()
    _inputs.check_output(output, model, inputs)
    frame = tfzoo.predict(
        model, ids=ids, server=SERVER.value, name=NAME.value, batching=BATCHING.value, **inputs
    )
    tfzoo.data.write_table(frame, output)
    print(f"Wrote {len(frame):,} rows to {output}.")


if __name__ == "__main__":
    _cli.launch(main)
