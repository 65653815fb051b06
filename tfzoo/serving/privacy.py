"""What of a user's data an export holds, and keeping the places of their files out of it."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from tfzoo.serving import stored

# Stands where the folders of a path, or the host and password of an address, were.
_OMITTED = "(folder omitted)/"
_PATH_OR_ADDRESS = r"[/\\~]|[a-zA-Z]:[/\\]|[a-zA-Z][\w+.-]+://"
_LISTED_COLUMNS = 8


def without_paths(value: Any) -> Any:
    """A config in which each absolute path or address is cut down to its file's name.

    Args:
      value: Plain values, in any nesting of mappings and lists.

    Example:
      >>> tfzoo.serving.privacy.without_paths({"edges": "/home/ann/edges.csv"})
      {'edges': '(folder omitted)/edges.csv'}
    """
    if isinstance(value, Mapping):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(text, str) and re.match(_PATH_OR_ADDRESS, text):
        return _OMITTED + re.split(r"[/\\@]", text.partition("?")[0].rstrip("/\\"))[-1]
    return text


def lacks_paths(value: Any) -> bool:
    """Whether `without_paths` took something out of this part of a config.

    Args:
      value: Plain values, in any nesting of mappings and lists.
    """
    items = value.values() if isinstance(value, Mapping) else value
    if isinstance(value, Mapping | list | tuple):
        return any(map(lacks_paths, items))
    return isinstance(value, str) and value.startswith(_OMITTED)


def contents(path: str | os.PathLike[str]) -> list[str]:
    """Plain sentences that say what of the training data can be read from an export.

    Args:
      path: As for `load_model`.
    """
    return describe(stored.read_manifest(path))


def describe(manifest: Mapping[str, Any]) -> list[str]:
    """`contents`, for an export's manifest.

    Args:
      manifest: As `read_manifest` gives it.
    """
    spec = manifest["model"]["spec"]
    details = spec["details"]
    by_table = details.get("dated", {}).get("encoders", {})
    dated = [{"name": "encode_columns", "encoders": own} for own in by_table.values()]
    lines = [
        "The export holds the trained weights, and the names of the inputs and of the outputs, "
        "such as classes."
    ]
    lines += _encoder_sentences([*spec["transforms"], *dated])
    if "triples" in details:
        which = "triple, the held-out ones too" if "held_out" in details else "training triple"
        lines.append(f"It holds every {which}.")
    if "edges" in details:
        lines.append("It holds the sensors' names and edges, and the mean and spread of each.")
    graph = manifest.get("graph") or {}
    if "as_of" in graph:
        lines.append(
            f"It holds {graph['nodes']:,} ids, each with the model's result as of "
            f"{graph['as_of']}. Guard it as you do the data."
        )
    elif graph:
        lines.append(
            f"It holds the graph itself: {graph['nodes']:,} nodes and {graph['edges']:,} edges, "
            "with their ids, every column that the model reads, and its results. Guard it as you "
            "do the data."
        )
    elif len(lines) == 1:
        lines.append("It holds no row, id or edge of the data.")
    return lines


def _encoder_sentences(steps: list[Mapping[str, Any]]) -> Iterator[str]:
    encoders = [encoder for step in steps for encoder in step.get("encoders", ())]
    with_values = [e for e in encoders if e.get("vocabulary") and e["kind"] != "id"]
    with_ids = [e for e in encoders if e["kind"] == "id"]
    if numeric := [e for e in encoders if "vocabulary" not in e]:
        yield f"It holds statistics, such as means or quantiles, of {_columns(numeric)}."
    if with_values:
        yield (
            f"It holds hashes of the values or words of {_columns(with_values)}: whoever has it "
            "can test whether one occurred."
        )
    if with_ids:
        yield (
            f"It holds a hash and a learned vector for each id of {_columns(with_ids)}: whoever "
            "has it can test who was in the training data, and guess their labels and edges."
        )
    if any(step["name"] == "neighbor_labels" and step.get("quantiles") for step in steps):
        yield "It holds quantiles of the labels."
    if any(isinstance(step.get("ids"), list | tuple) for step in steps):
        yield "It holds the nodes' ids as text, with a learned vector for each."
    elif any(step["name"] in ("one_hot_id", "one_hot_ids") for step in steps):
        yield "It holds a learned vector for each node, from which labels and edges can be guessed."


def _columns(encoders: list[Mapping[str, Any]]) -> str:
    names = list(dict.fromkeys(name for encoder in encoders for name in encoder["features"]))
    rest = len(names) - _LISTED_COLUMNS
    listed = ", ".join(map(repr, names[:_LISTED_COLUMNS]))
    return f"the column{'s' * (len(names) > 1)} {listed}" + f" and {rest} more" * (rest > 0)
