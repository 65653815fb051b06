"""The flags that name a user's own files, for `train`, `predict` and `explain`."""

from pathlib import Path
from typing import Any

from absl import flags

from tfzoo.errors import InputError

_COLUMNS = {
    "id": "The nodes' id column; by default `id` or the like, or the first.",
    "source": "The edges' column of senders; by default `source` or the like, or the first.",
    "target": "The edges' column of receivers; by default `target` or the like, or the second.",
    "weight": "The edges' column of weights; by default `weight`, if it is there.",
    "graph_id": "The nodes' column that tells separate graphs apart; by default `graph_id`.",
}
# Each is the name of a loader that takes `path`.
OTHER_FILES = {
    "smiles": "A table with a column of SMILES, for a task on molecules.",
    "tu": "A TU data set's zip or folder.",
    "triples": "A file of head, relation and tail, for knowledge-graph completion.",
    "readings": "A table of sensor readings over time, for forecasting.",
    "records": "TFRecord files of TF-GNN examples, with graph_schema.pbtxt beside them.",
    "samples": "The folder that `tfzoo sample` wrote.",
}


def define(other_files: bool = True) -> dict[str, flags.FlagHolder]:
    """The flags by name."""
    texts = {
        "nodes": "A CSV, TSV or Parquet file with a row a node; or several: type=FILE,type=FILE.",
        "edges": "A file with a row an edge; or several: source_type:name:target_type=FILE,...",
        **_COLUMNS,
        **(OTHER_FILES if other_files else {}),
    }
    holders: dict[str, flags.FlagHolder] = {
        name: flags.DEFINE_string(name, None, text) for name, text in texts.items()
    }
    if other_files:
        order = "With --triples, the columns' order, such as head,tail,relation, or their names."
        holders["columns"] = flags.DEFINE_string("columns", None, order)
        holders["header"] = flags.DEFINE_bool("header", None, "With --triples: the file has one.")
    return holders


def define_problem() -> dict[str, flags.FlagHolder]:
    """The flags that say what to learn from the files."""
    return {
        "label": flags.DEFINE_list("label", None, "The column to predict, or several with commas."),
        "kind": flags.DEFINE_string("kind", None, "Of the label: class, labels or values."),
        "directed": flags.DEFINE_bool(
            "directed", None, "Send messages from source to target only."
        ),
        "ignore": flags.DEFINE_list("ignore", None, "Columns to leave out, with commas."),
        "split": flags.DEFINE_string("split", None, "A column of train, validation and test."),
    }


def given(holders: dict[str, flags.FlagHolder]) -> dict[str, Any]:
    """The values of those that are set. Paths are absolute, so a run can be revisited."""
    values = {name: holder.value for name, holder in holders.items() if holder.value is not None}
    return {
        name: _files(value) if name in ("nodes", "edges", *OTHER_FILES) else value
        for name, value in values.items()
    }


def refuse_overwriting(output: str, inputs: dict[str, Any]) -> None:
    """Raises if `output` is one of the files among these values of `given`, by any path."""
    goal = Path(output).expanduser()
    for value in inputs.values() if goal.exists() else ():
        for text in value.values() if isinstance(value, dict) else [value]:
            path = Path(str(text)).expanduser()
            if path.exists() and path.samefile(goal):
                raise InputError(f"--output={output} would overwrite an input.")


def _files(text: str) -> str | dict[str, str]:
    if "=" not in text or Path(text).expanduser().exists():
        return str(Path(text).expanduser().absolute())
    pairs = (item.partition("=")[::2] for item in text.split(","))
    return {name.strip(): str(Path(path).expanduser().absolute()) for name, path in pairs}
