"""What the builders of one graph with node classes and stored splits share."""

import dataclasses
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders.base import GraphBuilder, take_out
from tfzoo.data.problems.heterogeneous import heterogeneous_data
from tfzoo.data.problems.node import NodeData, node_data
from tfzoo.data.splits import Split
from tfzoo.errors import check_choice


def label_features(labels: Any, splits: Sequence[Split]) -> dict[str, tf.Tensor]:
    """Each node's "label", and its "part" in each split (-1 for none)."""
    parts = np.stack([split.numbers(len(labels)) for split in splits], axis=1)
    return {"label": tf.constant(labels, tf.int32), "part": tf.constant(parts, tf.int32)}


def stored(graph: tfgnn.GraphTensor, labels: Any, splits: Sequence[Split]) -> tfgnn.GraphTensor:
    """A homogeneous graph with its `label_features`."""
    return graphs.with_features(graph, {graphs.NODES: label_features(labels, splits)})


def loaded(builder: GraphBuilder, fold: int = 0) -> NodeData:
    """The inverse of `stored`."""
    graph, (labels, parts) = take_out(builder.load(), ["label", "part"])
    check_choice("fold", fold, range(parts.shape[1]))
    data = node_data(graph, labels, Split.from_numbers(parts[:, fold]), **_about(builder, labels))
    return dataclasses.replace(cast(NodeData, data), folds=parts.shape[1])


def loaded_heterogeneous(builder: GraphBuilder, node_set: str, split: int = 0) -> NodeData:
    """The task whose `label_features` are on `node_set`."""
    graph, (labels, parts) = take_out(builder.load(), ["label", "part"], node_set)
    chosen = Split.from_numbers(parts[:, split])
    relations = builder.info.metadata.get("relations")
    data = heterogeneous_data(
        graph, labels, node_set, chosen, relations=relations, **_about(builder, labels)
    )
    return cast(NodeData, data)


def _about(builder: GraphBuilder, labels: np.ndarray) -> dict[str, Any]:
    names = builder.info.metadata.get("classes") or [str(c) for c in range(labels.max() + 1)]
    return {"kind": "class", "names": names, "credit": builder.CREDIT}


def undirected_graph(x: Any, source: Any, target: Any) -> tfgnn.GraphTensor:
    """Each edge once in each direction, after a check that it joins two nodes."""
    source = graphs.node_numbers("edge source", source, x.shape[0]).numpy()
    target = graphs.node_numbers("edge target", target, x.shape[0]).numpy()
    return graphs.graph(x, *graphs.distinct_edges(source, target, undirected=True))
