"""The steps that turn a table's feature columns into states."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables import FORMAT_VERSION, encoders
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS
from tfzoo.data.formats.tables.layout import SetLayout, ends_of
from tfzoo.graphs.transforms import summaries
from tfzoo.graphs.transforms.columns import ENCODERS, respelled

_SAMPLE_ROWS = 5000


def encoding_step(
    graph: tfgnn.GraphTensor,
    key: str,
    layout: SetLayout,
    fitted_on: np.ndarray | None,
    format_version: int = FORMAT_VERSION,
    bins: bool = False,
) -> dict[str, Any]:
    """The "encode_columns" step for one table.

    Args:
      graph: The raw graph.
      key: The table's node type, or "source type:name:target type".
      layout: Its columns.
      fitted_on: The graphs to fit on; None for all.
      format_version: See `from_tables`.
      bins: Whether numbers get quantile bins too.
    """
    which, own = _set_of(key)
    piece = getattr(graph, f"{which}s")[own]
    kinds = {k: COLUMN_KINDS[layout.roles[v[0]]] for k, v in layout.feature_columns().items()}
    features = {name: piece[name] for name in kinds}
    if fitted_on is not None:
        rows = np.flatnonzero(np.isin(graphs.graph_ids(piece), fitted_on))
        features = {name: tf.gather(values, rows) for name, values in features.items()}
    spellings = {k: kind.spellings for k, kind in kinds.items() if format_version > 1}
    options = encoders.fit_step(
        features, {k: v.encoding for k, v in kinds.items()}, spellings, bins
    )
    if [encoder["kind"] for encoder in options["encoders"]] == ["id"]:
        options["encoders"][0]["required"] = True
    return {"name": "encode_columns", which: own, **options}


def known_shares(
    graph: tfgnn.GraphTensor, key: str, steps: Sequence[Mapping[str, Any]]
) -> dict[str, float]:
    """For each encoded feature of a table, the share of rows in which it tells the model anything.

    Args:
      graph: The raw graph.
      key: The table's node type, or "source type:name:target type".
      steps: The spec's transforms.
    """
    which, own = _set_of(key)
    piece = getattr(graph, f"{which}s")[own]
    count = int(piece.total_size)
    rows = np.random.default_rng(0).choice(count, min(count, _SAMPLE_ROWS), replace=False)
    shares = {}
    for fitted in [e for step in steps if step.get(which) == own for e in step.get("encoders", ())]:
        for name in fitted["features"] if count else ():
            values = tf.gather(piece[name], rows)
            if values.dtype.is_floating:
                shares[name] = float(1 - np.isnan(values).mean())
            elif "vocabulary" in fitted:
                values = respelled(values, fitted.get("spellings", ()))
                found = ENCODERS[fitted["kind"]].encode(values, {**fitted, "required": False})[0]
                shares[name] = len(np.intersect1d(found, np.flatnonzero(values != ""))) / len(rows)
    return shares


def _set_of(key: str) -> tuple[str, str]:
    return ("edge_set", ends_of(key)[1]) if ":" in key else ("node_set", key)


def state_names(graph: tfgnn.GraphTensor, spec: graphs.DataSpec) -> list[str] | None:
    """The table column behind each column of the node states; None unless that is all they are.

    Args:
      graph: Preprocessed.
      spec: The model's.
    """
    if "tables" not in spec.details:
        return None
    names: list[str] = []
    for step in spec.transforms:
        if step.get("node_set") == spec.node_set and "encoders" in step:
            names = _encoded_names(spec, spec.node_set, step) or ["constant"]
        elif step["name"] == "edge_summary":
            names += _summary_names(spec, step)
    return names if len(names) == graphs.states(graph.node_sets[spec.node_set]).shape[1] else None


def _encoded_names(spec: graphs.DataSpec, key: str, step: Mapping[str, Any]) -> list[str]:
    columns = SetLayout(**spec.details["tables"][key]).feature_columns()
    names = []
    for encoder in step["encoders"]:
        own = [name for feature in encoder["features"] for name in columns[feature]]
        if len(own) == 1:
            names += own * encoder["width"]
        else:
            further = [*encoder["flagged"], *(number for number, *_ in encoder.get("bins", ()))]
            names += own + [own[number] for number in further]
    return names


def _summary_names(spec: graphs.DataSpec, step: Mapping[str, Any]) -> list[str]:
    name = step.get("edge_set")
    end = step.get("end", "target")
    key = next(
        (key for key in spec.details["tables"] if ":" in key and ends_of(key)[1] == name), None
    )
    if not key or ends_of(key)[0 if end == "source" else 2] != spec.node_set:
        return []
    if not step.get("states", True):
        return [f"degree by {name}"] * summaries.COUNT_WIDTH
    edges = {"source": "outgoing ", "target": "incoming ", "either": ""}[end] + str(name)
    weight = spec.details["tables"][key]["keys"].get("weight")
    names = [own for own in ("number", weight) if own for _ in range(summaries.COUNT_WIDTH)]
    for encoding in [s for s in spec.transforms if s.get("edge_set") == name and "encoders" in s]:
        own = _encoded_names(spec, key, encoding) or ["number"]
        names += own * summaries.statistics_of(len(own), encoding.get("sparse_edges", False))
    return [f"{own} of {edges}" for own in names]
