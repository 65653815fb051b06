"""Node features that stay on disk."""

import dataclasses
import os
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.problems.node import node_data
from tfzoo.data.sampling.options import Sampler
from tfzoo.data.sampling.sampled import SampledNodeData, sampled
from tfzoo.data.splits import SplitLike
from tfzoo.errors import InputError, local_path


def stored_node_data(
    features: np.ndarray | str | os.PathLike[str],
    source: Any,
    target: Any,
    labels: Any,
    split: SplitLike | None = None,
    *,
    sampler: Any = "neighbors",
    **options: Any,
) -> SampledNodeData:
    """A sampled node task whose features are read a batch at a time, and may exceed memory.

    Args:
      features: A `[nodes, width]` .npy file, which is memory-mapped, or an array.
      source: `[edges]` node numbers.
      target: `[edges]` node numbers; best sorted.
      labels: One row a node; None or NaN where unknown.
      split: See `node_data`.
      sampler: See `Sampler`.
      **options: Those of `node_data`, such as `kind` and `class_weight`.

    Example:
      >>> np.save("features.npy", np.ones([6, 4], "float32"))
      >>> tfzoo.data.stored_node_data("features.npy", [0, 1], [1, 2], [0, 1] * 3).stored.shape
      (6, 4)
    """
    if not isinstance(features, np.ndarray):
        features = np.load(local_path(features), mmap_mode="r")
    if features.ndim != 2 or features.dtype.kind not in "fiub":
        raise InputError(
            f"Features must be a matrix of numbers, not {features.dtype}{features.shape}."
        )
    graph = graphs.graph(tf.zeros([len(features), 0]), source, target)
    data = node_data(
        graph.remove_features(node_sets={graphs.NODES: [tfgnn.HIDDEN_STATE]}),
        labels,
        split,
        **options,
    )
    schema = graphs.schema_of(graphs.graph(np.zeros([1, features.shape[1]]), [0], [0]))
    chosen = Sampler.of(sampler)
    chosen = dataclasses.replace(chosen, name="neighbors") if chosen.name == "auto" else chosen
    result: Any = sampled(data, chosen)
    return dataclasses.replace(
        result, spec=dataclasses.replace(data.spec, schema=schema), stored=features
    )
