"""A raw graph together with the user's ids for its nodes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data import Data
from tfzoo.data.formats import FORMATS
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.predicting import read_like
from tfzoo.errors import InputError, check_options

# Data; a raw graph; or "nodes", "edges" and names of columns, as `predict` takes them.
GraphSource: TypeAlias = Data | tfgnn.GraphTensor | Mapping[str, Any]


@dataclasses.dataclass(frozen=True, eq=False)
class NamedGraph:
    """The graph of a task on nodes or on pairs, with all its known edges.

    Args:
      graph: The raw graph.
      ids: By node set, the text of each node's id. Nodes that have no ids go by their numbers.
    """

    graph: tfgnn.GraphTensor
    ids: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, spec: graphs.DataSpec, source: GraphSource) -> "NamedGraph":
        """Reads a graph as a trained model takes it.

        Args:
          spec: The model's.
          source: Data; a raw graph; or "nodes", "edges" and names of columns, as for `predict`.
        """
        if isinstance(source, Mapping):
            options = {key: value for key, value in source.items() if value is not None}
            if "edges" not in options:
                raise InputError("Name the table of edges too, with --edges.")
            form = FORMATS["tables"]
            known = [flag.name for flag in (form.file, *form.flags)]
            check_options("tables", options, [*known, "allow_unknown"])
            nodes = options.pop("nodes", None)
            tables, graph = read_like(spec, nodes, options.pop("edges"), **options)
            given = {name: tables.ids(name) for name in graphs.non_auxiliary(graph.node_sets)}
        elif isinstance(source, Data):
            graph, given = _of_data(source)
        elif isinstance(source, tfgnn.GraphTensor):
            graph = source
            given = {}
        else:
            raise InputError(
                "A graph is given as data, as a GraphTensor, or as {'nodes': ..., 'edges': ...}, "
                f"not as a {type(source).__name__}."
            )
        ids = {
            name: _texts(given.get(name), graph.node_sets[name])
            for name in graphs.non_auxiliary(graph.node_sets)
        }
        return cls(graph, ids)

    def rows(self, node_set: str, ids: Sequence[Any]) -> tf.Tensor:
        """The `[ids]` node numbers. An unknown id is an error.

        Args:
          node_set: The name of the set that they are in.
          ids: Texts, or values that print as them.
        """
        known = self.index(node_set)
        wanted = [str(one).strip() for one in ids]
        rows = known.get_indexer(wanted)
        if (rows < 0).any() and (plain := one_spelling(known.astype("str"))).is_unique:
            rows = plain.get_indexer(one_spelling(pd.Index(wanted)))
        if (rows < 0).any():
            raise InputError(
                f"There is no node {wanted[rows.argmin()]!r} in {node_set}; the first are "
                f"{list(known[:3])}."
            )
        return tf.constant(rows, tf.int32)

    def index(self, node_set: str) -> pd.Index:
        """A node set's ids, after checking that they tell its nodes apart.

        Args:
          node_set: Its name.
        """
        ids = pd.Index(self.ids[node_set], dtype=object)
        if not ids.is_unique:
            raise InputError(f"Several of {node_set} have the id {ids[ids.duplicated()][0]!r}.")
        return ids


def _of_data(data: Data) -> tuple[tfgnn.GraphTensor, dict[str, Any]]:
    graph = getattr(data, "whole_graph", data.graph)
    if (stored := getattr(data, "stored", None)) is not None:
        states = {tfgnn.HIDDEN_STATE: np.asarray(stored, np.float32)}
        graph = graphs.with_features(graph, {data.spec.node_set: states})
    ids = {data.spec.node_set: data.ids}
    if (targets := getattr(data, "target_ids", None)) is not None:
        ids[data.spec.details["relation"]["target"]] = targets
    ids.update(data.ids_by_type)
    return graph, ids


def _texts(ids: Any, nodes: tfgnn.NodeSet) -> np.ndarray:
    own = nodes.features.get(graphs.ID, nodes.features.get(f"#{graphs.ID}"))
    if ids is None and own is not None and own.dtype == tf.string:
        ids = [text.decode() for text in own.numpy().ravel()]
    ids = range(int(nodes.total_size)) if ids is None else ids
    return pd.Index(ids).astype("str").to_numpy(object)
