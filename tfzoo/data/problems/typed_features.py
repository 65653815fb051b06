"""Which features of a heterogeneous graph a model reads, and encoders for those that need one."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables.encoders import fit_step
from tfzoo.graphs.identities import ID
from tfzoo.graphs.transforms.record_features import as_columns

IDS = (ID, f"#{ID}")
# An integer feature with at most this many values is a category.
MAX_CODES = 128
_LABEL_NAME = r"(?i)label|class|target|^y$"
_SPLIT_NAME = r"(?i)(^|_)mask$|^split$"


class Features(NamedTuple):
    """What `choose_features` found.

    Attributes:
      graph: Without the features that are left out.
      encoded: The node sets that `steps` give states.
      steps: Transforms.
      notes: They name the features that are encoded or left out.
    """

    graph: tfgnn.GraphTensor
    encoded: list[str]
    steps: list[dict[str, Any]]
    notes: list[str]


def column_kind(x: tf.Tensor) -> str:
    """Whether a dense feature is a "category" or "numbers"."""
    is_code = x.dtype.is_integer and x.shape[1:].num_elements() == 1
    is_code = is_code and len(np.unique(x)) <= MAX_CODES
    return "category" if is_code or x.dtype == tf.string else "numbers"


def choose_features(graph: tfgnn.GraphTensor, node_set: str, labels: np.ndarray) -> Features:
    """Encodes all features of each node set that has integers or text, and no states.

    Args:
      graph: The raw graph.
      node_set: The one with the labels.
      labels: Encoded.
    """
    found = Features(graph, [], [], [])
    unread: dict[str, dict[str, list[str]]] = {"node_sets": {}, "edge_sets": {}}
    for name in graphs.non_auxiliary(graph.node_sets):
        nodes = graph.node_sets[name]
        others = {k: x for k, x in graphs.without_states(nodes.features).items() if k not in IDS}
        usable = {key: x for key, x in sorted(others.items()) if _is_column(key, x)}
        usable = {} if graphs.has_states(nodes) else usable
        copies = [key for key, x in usable.items() if name == node_set and _decides(x, labels)]
        for key in copies:
            if re.search(_LABEL_NAME, key):
                del usable[key]
            else:
                found.notes.append(f"{name}: {key} alone decides the label. Is it a copy of it?")
        read = {key for key, x in usable.items() if x.dtype.is_floating}
        if read != usable.keys():
            read = _encode(found, name, usable) or read
        unread["node_sets"][name] = sorted(others.keys() - read)
    for name in graphs.non_auxiliary(graph.edge_sets):
        others = graphs.without_states(graph.edge_sets[name].features)
        unread["edge_sets"][name] = sorted(others.keys() - {graphs.WEIGHT, graphs.RELATION})
    for name, keys in (*unread["node_sets"].items(), *unread["edge_sets"].items()):
        found.notes.extend([f"{name}: left out {', '.join(keys)}"] if keys else [])
    return found._replace(graph=graph.remove_features(**unread))


def _is_column(key: str, x: tfgnn.Field) -> bool:
    if not isinstance(x, tf.Tensor) or re.search(_SPLIT_NAME, key):
        return False
    width = x.shape[1:].num_elements()
    return width == 1 if x.dtype == tf.string else width > 0


def _decides(x: tf.Tensor, labels: np.ndarray) -> bool:
    """Whether the feature is the labels over again, under any names for their classes."""
    values = x.numpy().reshape(len(labels), -1)
    if labels.ndim == 2:
        known = ~np.isnan(labels)
        is_alike = x.dtype != tf.string and values.shape == labels.shape
        return is_alike and np.allclose(values[known], labels[known])
    if values.shape[1] > 1:
        return False
    pairs = pd.DataFrame({"value": values[:, 0], "label": labels})[labels >= 0].drop_duplicates()
    return pairs["value"].is_unique and pairs["label"].is_unique


def _encode(found: Features, name: str, usable: dict[str, tf.Tensor]) -> set[str]:
    """Adds the steps for one node set, and returns the features that they read."""
    nodes = found.graph.node_sets[name]
    shapes = {key: column_kind(x) for key, x in usable.items()}
    kinds = dict(shapes)
    for key, x in usable.items():
        if x.dtype == tf.string and _has_sentences(x.numpy().ravel()):
            kinds[key] = "text"
    own_id = next((key for key in IDS if key in nodes.features), None)
    if own_id and not any(x.dtype.is_floating for x in usable.values()):
        shapes[own_id] = "category"
        kinds[own_id] = "id"
    columns = as_columns(found.graph, {name: shapes}).node_sets[name]
    fitted = fit_step({key: columns[key] for key in kinds}, kinds)
    read = {key for encoder in fitted["encoders"] for key in encoder["features"]}
    if all(usable[key].dtype.is_floating for key in read - set(IDS)):
        return set()
    found.encoded.append(name)
    found.steps.append(
        {"name": "as_columns", "kinds": {name: {k: shapes[k] for k in sorted(read)}}}
    )
    found.steps.append({"name": "encode_columns", "node_set": name, **fitted})
    found.notes.append(f"{name}: encoded {', '.join(f'{k} ({kinds[k]})' for k in sorted(read))}")
    return read


def _has_sentences(texts: np.ndarray) -> bool:
    return len(set(texts)) > len(texts) / 5 and any(b" " in text for text in texts)
