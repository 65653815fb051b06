"""Collections of small graphs on their way to a model: read, merged, and cut into batches."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.row import Arrays, Row
from benchmarks.suites.transforms import few_molecules
from benchmarks.suites.whole_graphs import molecules

NAME = "GENERATED"


def tu_folder(arrays: Arrays) -> tempfile.TemporaryDirectory:
    """The graphs as the TU collection's text files, which last as long as the result."""
    tables = {
        "A": np.c_[arrays["source"], arrays["target"]] + 1,
        "graph_indicator": np.repeat(np.arange(len(arrays["sizes"])), arrays["sizes"]) + 1,
        "node_labels": arrays["x"].argmax(axis=1),
        "graph_labels": arrays["labels"],
    }
    folder = tempfile.TemporaryDirectory()
    for part, table in tables.items():
        np.savetxt(Path(folder.name) / f"{NAME}_{part}.txt", table, "%d", delimiter=", ")
    return folder


_MODES = {"tfzoo": ["default"], "pyg": ["default"], "dgl": ["default"]}

ROWS = [
    Row(
        "batches_nci1_epoch",
        "batches",
        molecules,
        {**_MODES, "tfzoo": ["python", "traced"], "tfgnn": ["traced"]},
        5,
    ),
    Row("merge_500", "merge", few_molecules, _MODES, 10, prepares=True),
    Row("read_tu_nci1", "read", molecules, _MODES, 1, prepares=True),
]
