"""tf.data datasets of examples."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

# Batches in the making at once. Each may hold hundreds of MB.
AHEAD = 2


def lean(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turns off tf.data's rewrites and autotuning, which cost more than a simple pipeline."""
    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    return dataset.with_options(options)


class FullBatch(NamedTuple):
    """The only example of a dataset.

    Attributes:
      example: `(graph, labels, weights)`.
      within: Cuts it down to what lies within so many hops of the rows to predict.
    """

    example: tuple
    within: Callable[[int], tuple] | None


def full_batch(example: tuple, within: Callable[[int], tuple] | None = None) -> tf.data.Dataset:
    """The dataset of one example. `fit` derives its structure only once."""
    example = tf.nest.map_structure(tf.convert_to_tensor, example, expand_composites=True)
    dataset = lean(tf.data.Dataset.from_tensors(example))
    dataset.tfzoo_example = FullBatch(example, within)
    return dataset


def only_example(dataset: Any) -> FullBatch | None:
    """What `full_batch` was given; None for any other dataset, or one transformed since."""
    return getattr(dataset, "tfzoo_example", None)


def mapped(keys: tf.data.Dataset, example: Callable[..., tuple]) -> tf.data.Dataset:
    """`example(*key)` for each of `keys`, made ahead. A worker makes only its own share."""
    function = tf.autograph.experimental.do_not_convert(example)
    dataset = lean(keys.map(function, num_parallel_calls=AHEAD))
    dataset.tfzoo_keys = keys, function
    return dataset


def keys_of(dataset: tf.data.Dataset) -> tuple[tf.data.Dataset, Callable[..., tuple]]:
    """What `mapped` was given. Any other dataset is its own keys."""
    return getattr(dataset, "tfzoo_keys", (dataset, lambda *example: example))
