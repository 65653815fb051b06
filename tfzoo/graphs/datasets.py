"""tf.data datasets of examples, whose types tell `fit` what it may assume.

Any transformation of one, such as `map` or `take`, is a plain dataset again.
"""

import logging
from collections.abc import Callable
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import _compat
from tfzoo.graphs.names import READOUT

# Batches in the making at once. Each may hold hundreds of MB.
AHEAD = 2


class Pipeline(tf.data.Dataset):
    """A dataset that depends on nothing that training changes, so `fit` may read ahead in it.

    It runs without tf.data's rewrites and autotuning, which cost more than a simple pipeline.

    Args:
      dataset: Its elements.
    """

    def __init__(self, dataset: tf.data.Dataset) -> None:
        options = tf.data.Options()
        options.autotune.enabled = False
        options.experimental_optimization.apply_default_optimizations = False
        self._dataset = dataset.with_options(options)
        super().__init__(tf.data.experimental.to_variant(self._dataset))

    def _inputs(self) -> list[tf.data.Dataset]:
        return [self._dataset]

    @property
    def element_spec(self) -> Any:
        return self._dataset.element_spec

    def map_examples(self, function: Callable[..., tuple]) -> "Pipeline":
        """`map` that keeps the type.

        Args:
          function: From `(graph, labels, weights)` to the same.
        """
        return Pipeline(self.map(tf.autograph.experimental.do_not_convert(function)))


class FullBatch(Pipeline):
    """The dataset of one example. `fit` derives its structure only once.

    Its spec leaves the number of rows open. Keras fails on two datasets whose graphs' specs
    differ, as those of validation and test otherwise would.

    Args:
      example: `(graph, labels, weights)`.
      within: Cuts it down to what lies within so many hops of the rows to predict.
    """

    def __init__(self, example: tuple, within: Callable[[int], tuple] | None = None) -> None:
        self.example = tf.nest.map_structure(tf.convert_to_tensor, example, expand_composites=True)
        self.within = within
        spec = _any_rows(self.example)
        flat = tf.data.Dataset.from_tensors(tuple(_compat.dataset_components(spec, self.example)))
        variant = tf.data.experimental.to_variant(flat)
        super().__init__(tf.data.experimental.from_variant(variant, spec))

    def with_known_sizes(self) -> Pipeline:
        """The same example with all sizes in its spec, which makes a faster trace."""
        return Pipeline(tf.data.Dataset.from_tensors(self.example))

    def map_examples(self, function: Callable[..., tuple]) -> "FullBatch":
        within = self.within
        return FullBatch(function(*self.example), within and (lambda hops: function(*within(hops))))


def relaxed(spec: Any, **sizes: bool) -> Any:
    """`spec.relax(**sizes)`, without the warning that TF-GNN's own mapping type causes in it.

    Args:
      spec: Of a graph, a node set or an edge set.
      **sizes: Which of `num_components`, `num_nodes` and `num_edges` to leave open.
    """

    def is_other(record: logging.LogRecord) -> bool:
        return not record.getMessage().startswith("Mapping types may not work well")

    tf.get_logger().addFilter(is_other)
    try:
        return spec.relax(**sizes)
    finally:
        tf.get_logger().removeFilter(is_other)


def _any_rows(example: tuple) -> tuple:
    graph, *per_row = example
    nodes = dict(graph.spec.node_sets_spec)
    edges = dict(graph.spec.edge_sets_spec)
    nodes.update({k: relaxed(v, num_nodes=True) for k, v in nodes.items() if k.startswith(READOUT)})
    edges.update({k: relaxed(v, num_edges=True) for k, v in edges.items() if k.startswith(READOUT)})
    spec = tfgnn.GraphTensorSpec.from_piece_specs(graph.spec.context_spec, nodes, edges)
    return spec, *(tf.TensorSpec([None, *part.shape[1:]], part.dtype) for part in per_row)


class MiniBatches(Pipeline):
    """`example(*key)` for each of `keys`, made ahead. A worker makes only its own share.

    Args:
      keys: A dataset of tuples that are cheap to make, such as row numbers and a seed.
      example: Makes `(graph, labels, weights)`.
    """

    def __init__(self, keys: tf.data.Dataset, example: Callable[..., tuple]) -> None:
        self.batch_keys = keys
        self.example = tf.autograph.experimental.do_not_convert(example)
        super().__init__(keys.map(self.example, num_parallel_calls=AHEAD))

    def map_examples(self, function: Callable[..., tuple]) -> "MiniBatches":
        return MiniBatches(self.batch_keys, lambda *key: function(*self.example(*key)))
