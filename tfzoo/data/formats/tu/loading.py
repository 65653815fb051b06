"""A graph task from TU files, and predictions for others like them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.folds import k_fold
from tfzoo.data.formats.tables.encoders import fit_step
from tfzoo.data.formats.tables.writing import prediction_frame
from tfzoo.data.formats.tu import tu_format
from tfzoo.data.formats.tu.tu_format import ATTRIBUTES, LABELS
from tfzoo.data.labels import is_labelled
from tfzoo.data.problems.graph import BATCH_SIZE, GraphData, answer_in_batches, graph_data
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_choice, local_path

# Nodes without states get their degree, one-hot up to here.
_MAX_DEGREE = 63


def from_tu(
    path: str | Path,
    *,
    fold: int = 0,
    folds: int = 10,
    attributes: bool = True,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
) -> GraphData:
    """A graph task on a set in the TU format.

    Args:
      path: A zip or a folder.
      fold: Which one is the test part.
      folds: How many to draw.
      attributes: Whether to read real-valued attributes beside the labels of nodes and edges.
      batch_size: Graphs in a step.
      seed: For the folds.

    Example:
      >>> from pathlib import Path
      >>> files = {"A": ["1, 2"], "graph_indicator": [1, *range(1, 7)], "graph_labels": [0, 1] * 3}
      >>> for part, lines in files.items():
      ...     _ = Path(f"SET_{part}.txt").write_text("\\n".join(map(str, lines)))
      >>> len(tfzoo.load_dataset("tu", path=".", folds=3).split.test)
      2
    """
    raw = tu_format.read_tu(local_path(path))
    return tu_data(raw, path, fold, folds, attributes, batch_size, seed)


def tu_data(
    raw: tfgnn.GraphTensor,
    source: object,
    fold: int,
    folds: int | Sequence[Split],
    attributes: bool,
    batch_size: int,
    seed: int,
    credit: str = "",
) -> GraphData:
    """`from_tu` for the result of `read_tu`, with a number of folds or stored ones."""
    labels, kind = _targets(raw, source)
    if isinstance(folds, Sequence):
        check_choice("fold", fold, range(len(folds)))
        split = folds[fold]
        folds = len(folds)
    else:
        rows = np.flatnonzero(is_labelled(labels))
        split = k_fold(rows, fold, folds, classes=labels if kind == "class" else None, seed=seed)
    sets = {**raw.node_sets, **raw.edge_sets}
    layouts = {key: tu_format.layout_of(piece, attributes) for key, piece in sets.items()}
    graph = tu_format.with_states(raw, layouts)
    described: dict[str, Any] = {
        "transforms": _steps(graph, layouts, split),
        "details": {"tu": layouts},
    }
    if kind == "class":
        # In these files -1 is a class like any other.
        classes, labels = np.unique(labels, return_inverse=True)
        described["names"] = [str(name) for name in classes]
    data = graph_data(
        graph, labels, split, kind=kind, batch_size=batch_size, credit=credit, **described
    )
    return dataclasses.replace(data, folds=folds, ids=np.arange(1, len(labels) + 1))


def _targets(raw: tfgnn.GraphTensor, source: object) -> tuple[np.ndarray, str | None]:
    features = raw.context.features
    if LABELS in features and features[LABELS].shape[1] == 1:
        return features[LABELS].numpy()[:, 0], "class"
    if LABELS in features:
        return features[LABELS].numpy(), None
    if ATTRIBUTES in features:
        return features[ATTRIBUTES].numpy(), "values"
    raise InputError(f"{source} has neither graph_labels nor graph_attributes to learn.")


def _steps(graph: tfgnn.GraphTensor, layouts: Mapping[str, Any], split: Split) -> tuple[dict, ...]:
    """Scales attributes by the training graphs, and gives nodes without states their degree."""
    seen = graphs.GraphCollection(graph).take(split.train)
    steps = []
    for role, name in (("node_set", graphs.NODES), ("edge_set", graphs.EDGES)):
        x = {**seen.node_sets, **seen.edge_sets}[name].features.get(tfgnn.HIDDEN_STATE)
        if layouts[name][ATTRIBUTES] and x is not None:
            fitted = fit_step({tfgnn.HIDDEN_STATE: x}, {})
            steps.append({"name": "encode_columns", role: name, **fitted})
    if not graphs.has_states(graph.node_sets[graphs.NODES]):
        highest = int(graphs.adjacency(seen, graphs.EDGES).in_degree().numpy().max())
        steps.append({"name": "degree", "max_degree": min(max(highest, 1), _MAX_DEGREE)})
    return tuple(steps)


def predict_tu(spec: graphs.DataSpec, answer: Callable[..., Any], path: str | Path) -> pd.DataFrame:
    """A row for each graph of the zip or folder `path`, from the export that `answer` asks.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: A set in the TU format, which needs no graph labels.
    """
    if "tu" not in spec.details:
        raise InputError("This model was not trained on a TU data set.")
    graph = tu_format.with_states(tu_format.read_tu(local_path(path)), spec.details["tu"])
    ids = {"graph": np.arange(1, int(graph.num_components) + 1)}
    return prediction_frame(spec.target, answer_in_batches(answer, graph), ids)
