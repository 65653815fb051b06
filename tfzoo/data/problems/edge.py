"""Labels on the edges of one graph."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.labels import (
    default_split,
    encode_labels,
    is_labelled,
    labels_and_kind,
)
from tfzoo.data.problems.pairs import (
    PairData,
    edge_pairs,
    pair_groups,
    pair_keys,
    pair_spec,
    relation_of,
)
from tfzoo.data.problems.weights import ClassWeight, LabelledData
from tfzoo.data.splits import PARTS, Split, SplitLike
from tfzoo.errors import InputError
from tfzoo.tasks.heads.pairs import Relation


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EdgeData(PairData, LabelledData):
    """Rows are edges. All of them carry messages; only their labels are held out."""

    def without_edges(self) -> Data:
        return self.without_messages()

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        relation = self.relation
        pairs = edge_pairs(self.graph, relation.edge_set)[rows]
        graph = graphs.with_readout(self.preprocessed, relation.readout(*pairs.T))
        own = self.preprocessed.node_sets[graphs.READOUT].features
        features = {name: tf.gather(values, rows) for name, values in own.items()}
        graph = graphs.with_features(graph, {graphs.READOUT: features})
        return graphs.FullBatch((graph, *self.labels_and_weights(rows, training)))

    def row_keys(self) -> np.ndarray | None:
        """The ids of each edge's ends. Labels and features tell parallel edges apart."""

        def contents() -> np.ndarray:
            features = self.graph.edge_sets[self.relation.edge_set].features
            dense = [x for _, x in sorted(features.items()) if isinstance(x, tf.Tensor)]
            columns = [pd.DataFrame(np.reshape(x, (len(x), -1))) for x in (self.labels, *dense)]
            return pd.util.hash_pandas_object(pd.concat(columns, axis=1), index=False).to_numpy()

        return self._keys_of(edge_pairs(self.graph, self.relation.edge_set), contents)


def edge_data(
    graph: Any,
    labels: Any,
    split: SplitLike | None = None,
    *,
    kind: str | None = None,
    names: Sequence[str] | None = None,
    edge_set: str | None = None,
    undirected: bool | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    seed: int = 0,
    **spec: Any,
) -> EdgeData:
    """Edge classification or regression on your own graph.

    Args:
      graph: As `as_graph` takes it, without the labels among its features or weights.
      labels: One row an edge; None or NaN where unknown.
      split: By default 60 / 20 / 20 % of the labelled pairs of nodes, each with all its edges.
      kind: "class", "labels" or "values"; see `kind_of` for the default.
      names: Of the label columns, or of the classes 0, 1, ...
      edge_set: Whose labels they are, if there are several.
      undirected: Whether an edge's two directions get the same prediction. By default they do if
        every edge is listed both ways and the labels agree.
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A weight for each edge, in the loss and the scores.
      seed: For the default split.
      **spec: Further fields of the `DataSpec`.

    Example:
      >>> ring = tfzoo.graph(np.ones(10), np.arange(10), np.roll(np.arange(10), 1))
      >>> tfzoo.data.edge_data(ring, ["road", "rail"] * 5).spec.target.names
      ('rail', 'road')
    """
    graph = graphs.as_graph(graph)
    labels, kind = labels_and_kind(labels, kind, names)
    relation = relation_of(graph, edge_set, undirected)
    pairs = edge_pairs(graph, relation.edge_set)
    if len(labels) != len(pairs):
        raise InputError(f"There are {len(labels)} labels for {len(pairs)} edges.")
    labelled = np.flatnonzero(is_labelled(labels))
    if undirected is None and relation.undirected:
        agree = _same_both_ways(pairs[labelled], labels[labelled]).all()
        relation = dataclasses.replace(relation, undirected=bool(agree))
    if split is None:
        groups = pair_groups(relation, pairs[labelled])
        first = labelled[np.unique(groups, return_index=True)[1]]
        parts = vars(default_split(labels[first], kind, seed)).values()
        split = Split(*(labelled[np.isin(groups, part)] for part in parts))
    else:
        split = Split.of(split, len(pairs), "edge")
        _check_split(split, pairs, relation)
    target, encoded = encode_labels(labels, split.train, kind, names)
    # Rows take their features as soon as a table's columns are encoded.
    steps = list(spec.get("transforms", ()))
    encoded_by = [at + 1 for at, step in enumerate(steps) if "encoders" in step]
    step = {"name": "edge_rows", "edge_set": relation.edge_set, "undirected": relation.undirected}
    steps.insert(max(encoded_by, default=0), step)
    described = pair_spec(graph, "edge", target, relation, {**spec, "transforms": tuple(steps)})
    data = EdgeData(spec=described, graph=graph, labels=encoded, split=split)
    return data.weighted(class_weight, sample_weight)


def _same_both_ways(pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each edge, whether its reverse is absent, or present with the same value."""
    codes = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
    forward = pair_keys(pairs)
    backward = pair_keys(pairs[:, ::-1])
    given, mirrored = (pd.MultiIndex.from_arrays([keys, codes]) for keys in (forward, backward))
    return mirrored.isin(given) | ~pd.Index(backward).isin(forward)


def _check_split(split: Split, pairs: np.ndarray, relation: Relation) -> None:
    parts = list(vars(split).values())
    rows = np.concatenate(parts)
    if relation.undirected:
        together = _same_both_ways(pairs[rows], np.repeat(PARTS, [len(part) for part in parts]))
        if not together.all():
            raise InputError(
                f"Edge {rows[together.argmin()]} and its reverse are in different parts of the "
                "split, so training would see a held-out label. Put both in the same part; or, if "
                "the two directions are different events, give --directed (undirected=False)."
            )
