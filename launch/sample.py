"""Sample a subgraph around each labelled node with Beam, into sharded TFRecords.

tfzoo sample --nodes=nodes.csv --edges=edges.csv --label=COLUMN --output=samples
tfzoo train --samples=samples --workdir=runs/mine
"""

import shlex

from absl import flags

import tfzoo
from tfzoo.errors import InputError
from tfzoo.launch import _cli, _inputs

OUTPUT = flags.DEFINE_string("output", None, "A new folder, which every Beam worker can reach.")
FILES = _inputs.define("tables", training=True)
DATASET = flags.DEFINE_string("dataset", None, "A data set of `tfzoo list`, in place of tables.")
DATA_DIR = _cli.define_data_dir()
FANOUTS = flags.DEFINE_list("fanouts", ["15", "10"], "Neighbours to draw at each hop.")
SHARDS = flags.DEFINE_integer("shards", 4, "Files for each part of the split.", 1)
BEAM = flags.DEFINE_string("beam", "", 'Beam\'s own flags, as in --beam="--runner=DataflowRunner".')


def main() -> None:
    output = _cli.required(OUTPUT)
    options = _inputs.given(FILES)
    if not DATASET.value:
        _cli.required(FILES["edges"]), _cli.required(FILES["label"])
    if not all(fanout.isdecimal() for fanout in FANOUTS.value):
        raise InputError("--fanouts takes numbers with commas, such as 15,10.")
    _cli.start_tensorflow()
    data = tfzoo.load_dataset(DATASET.value or "tables", DATA_DIR.value, **options)
    print(data, flush=True)
    fanouts = list(map(int, FANOUTS.value))
    beam_flags = shlex.split(BEAM.value)
    print(
        f"samples: {tfzoo.training.write_samples(data, output, fanouts, SHARDS.value, beam_flags)}"
    )


if __name__ == "__main__":
    _cli.launch(main)
