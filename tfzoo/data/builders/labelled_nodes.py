"""What the builders of one graph with node classes and stored splits share."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.builders.base import GraphBuilder, take_out
from tfzoo.data.nodes import NodeData, node_data
from tfzoo.data.splits import PARTS, Split
from tfzoo.errors import check_choice


def stored(graph: tfgnn.GraphTensor, labels: Any, splits: Sequence[Split]) -> tfgnn.GraphTensor:
    """The graph with each node's "label", and its "part" in each split (-1 for none)."""
    parts = np.full((len(labels), len(splits)), -1, np.int32)
    for fold, split in enumerate(splits):
        for number, part in enumerate(PARTS):
            parts[getattr(split, part), fold] = number
    features = {"label": tf.constant(labels, tf.int32), "part": tf.constant(parts)}
    return graphs.with_features(graph, {graphs.NODES: features})


def loaded(builder: GraphBuilder, fold: int = 0) -> NodeData:
    """The inverse of `stored`."""
    graph, (labels, parts) = take_out(builder.load(), ["label", "part"])
    check_choice("fold", fold, range(parts.shape[1]))
    split = Split(*(parts[:, fold] == number for number in range(len(PARTS))))
    names = builder.info.metadata.get("classes") or [str(c) for c in range(labels.max() + 1)]
    data = node_data(graph, labels, split, kind="class", names=names, credit=builder.CREDIT)
    return dataclasses.replace(data, folds=parts.shape[1])


def undirected_graph(x: Any, source: Any, target: Any) -> tfgnn.GraphTensor:
    """Each edge once in each direction, after a check that it joins two nodes."""
    source = graphs.node_numbers("edge source", source, x.shape[0]).numpy()
    target = graphs.node_numbers("edge target", target, x.shape[0]).numpy()
    return graphs.graph(x, *graphs.distinct_edges(source, target, undirected=True))
