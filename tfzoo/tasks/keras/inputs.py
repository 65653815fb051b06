"""From what `fit` and `evaluate` are given to a dataset of examples, and each worker's share."""

import itertools
import random
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo.errors import InputError
from tfzoo.graphs.datasets import FullBatch, MiniBatches, Pipeline, relaxed

_unconverted = tf.autograph.experimental.do_not_convert


def as_dataset(x: Any, y: Any = None, sample_weight: Any = None, shuffle: bool = False) -> Any:
    """A dataset of `(graph, labels, weights)`, or of `(graph, labels)`.

    Args:
      x: Such a dataset; a list, generator or `tf.keras.utils.Sequence` of such tuples; or a graph.
      y: The labels of a graph.
      sample_weight: Their weights.
      shuffle: Whether a list or a `Sequence` has a new order in each epoch.
    """
    if isinstance(x, tfgnn.GraphTensor) and y is not None:
        return FullBatch(as_example(x, y, sample_weight))
    if y is not None or sample_weight is not None:
        raise InputError(
            "`y` and `sample_weight` go with one GraphTensor. A dataset such as `data.train` "
            "holds its own labels and weights."
        )
    if isinstance(x, Iterator):
        first: Any = next(x, None)
        examples = itertools.chain([first], x)
        return _generated(lambda: examples, first)
    if isinstance(x, list | tf.keras.utils.Sequence) and len(x):
        dataset = _generated(lambda: _epoch(x, shuffle), x[0])
        return dataset.apply(tf.data.experimental.assert_cardinality(len(x)))
    _check_example(getattr(x, "element_spec", x))
    return x


def as_example(graph: Any, labels: Any = None, weights: Any = None) -> tuple:
    """`(graph, labels, weights)` as tensors; the weights are ones if there are none."""
    if not isinstance(graph, tfgnn.GraphTensor) or labels is None:
        raise InputError(
            "An example is a GraphTensor, its labels and perhaps weights, as in `data.train`."
        )
    labels = tf.convert_to_tensor(labels)
    labels = tf.cast(labels, tf.float32) if labels.dtype.is_floating else labels
    weights = tf.ones(tf.shape(labels)[:1]) if weights is None else tf.cast(weights, tf.float32)
    return graph, labels, weights


def any_size(example: tuple) -> tuple:
    """The spec of all examples like this one, whatever their numbers of nodes, edges and rows."""
    graph, *per_row = example
    spec = relaxed(graph.spec, num_components=True, num_nodes=True, num_edges=True)
    return spec, *(tf.TensorSpec([None, *part.shape[1:]], part.dtype) for part in per_row)


def _check_example(example: Any) -> None:
    is_example = isinstance(example, tuple) and len(example) in (2, 3)
    if not (is_example and isinstance(example[0], tfgnn.GraphTensorSpec)):
        raise InputError(
            "Expected a tf.data.Dataset of (graph, labels, weights), such as `data.train`, "
            f"not {type(example).__name__}."
        )


def _epoch(examples: Any, shuffle: bool) -> Iterator[tuple]:
    order = list(range(len(examples)))
    if shuffle:
        random.shuffle(order)
    for number in order:
        example = examples[number]
        # Keras stops reading at the last example, so nothing after it would run.
        if number == order[-1] and isinstance(examples, tf.keras.utils.Sequence):
            examples.on_epoch_end()
        yield example


def _generated(examples: Callable[[], Iterator[tuple]], first: Any) -> tf.data.Dataset:
    """Keras's own adapter for generators forgets the widths of a graph's features."""
    spec = any_size(as_example(*first) if isinstance(first, tuple) else as_example(first))
    return tf.data.Dataset.from_generator(
        lambda: itertools.starmap(as_example, examples()), output_signature=spec
    )


def map_examples(dataset: Any, function: Callable[..., tuple]) -> tf.data.Dataset:
    """`dataset.map(function)`, of the same type."""
    if isinstance(dataset, Pipeline):
        return dataset.map_examples(function)
    if not isinstance(dataset, tf.data.Dataset):
        raise InputError("A dataset that is distributed already must hold its own weights.")
    return dataset.map(_unconverted(function))


def count_batches(dataset: tf.data.Dataset) -> int:
    """Its length, for which a dataset of unknown length is read to its end."""
    if dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
        return int(dataset.reduce(0, lambda count, _: count + 1))
    return int(dataset.cardinality())


def share(
    dataset: tf.data.Dataset, batches: int, missing: int, context: tf.distribute.InputContext
) -> tf.data.Dataset:
    """One worker's batches. A strategy cannot split a merged graph, so replicas take whole ones.

    Args:
      dataset: Of all workers.
      batches: Its length.
      missing: How many weightless copies follow the last batch, as a replica left without one
        would hang.
      context: Says which worker this is.
    """
    is_keyed = isinstance(dataset, MiniBatches)
    keys = dataset.batch_keys if is_keyed else dataset

    def copies(number: tf.Tensor, key: tuple) -> tf.data.Dataset:
        count = 1 + missing * tf.cast(number == batches - 1, tf.int64)
        return tf.data.Dataset.range(count).map(lambda copy: (key, copy == 0))

    def weighted(key: tuple | tf.Tensor, counts: tf.Tensor) -> tuple:
        key = key if isinstance(key, tuple) else (key,)
        graph, labels, weights = as_example(*(dataset.example(*key) if is_keyed else key))
        return graph, labels, weights * tf.cast(counts, weights.dtype)

    filled = keys.enumerate().flat_map(_unconverted(copies)).repeat()
    own = filled.shard(context.num_input_pipelines, context.input_pipeline_id)
    return Pipeline(own.map(_unconverted(weighted)).prefetch(1))
