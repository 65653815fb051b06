"""A graph inside an export: its arrays as variables, and finding nodes by their ids."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import tensorflow as tf

from tfzoo import graphs, ops
from tfzoo.data.formats.tables.ids import WHOLE_NUMBER
from tfzoo.errors import InputError
from tfzoo.serving.named_graphs import NamedGraph
from tfzoo.serving.request import Tensors

T = TypeVar("T")


class KeyIndex(NamedTuple):
    """Finds int64 keys by binary search, which needs no lookup table in the export.

    Args:
      keys: `[keys]`, ascending. The last matches nothing.
      rows: `[keys]`: where each first occurred.
    """

    keys: tf.Tensor
    rows: tf.Tensor

    @classmethod
    def of(cls, keys: tf.Tensor) -> "KeyIndex":
        """Indexes keys.

        Args:
          keys: `[keys]`, eager.
        """
        distinct, first = np.unique(keys, return_index=True)
        distinct = np.append(distinct, np.iinfo(np.int64).max)
        return cls(tf.constant(distinct), tf.constant(np.append(first, -1), tf.int32))

    def find(self, keys: tf.Tensor) -> tf.Tensor:
        """The row of each key, or -1.

        Args:
          keys: `[keys]`.
        """
        place = tf.searchsorted(self.keys, keys)
        return tf.where(tf.gather(self.keys, place) == keys, tf.gather(self.rows, place), -1)


class IdIndex(NamedTuple):
    """The ids of one node set.

    Args:
      hashes: Of the ids.
      texts: `[1 + nodes]`: the empty text, and then the ids.
    """

    hashes: KeyIndex
    texts: tf.Tensor

    def find(self, ids: tf.Tensor) -> tf.Tensor:
        """The node number of each id, or -1. As in tables, 7.0 matches 7.

        Args:
          ids: `[ids]` texts.
        """
        ids = tf.strings.strip(ids)
        plain = tf.strings.regex_replace(ids, *WHOLE_NUMBER)
        with_point = tf.strings.regex_replace(plain, r"^(-?\d+)$", r"\1.0")
        spellings = tf.concat([ids, plain, with_point], axis=0)
        rows = self.hashes.find(_hashes(spellings))
        rows = tf.reshape(tf.where(self.names(rows) == spellings, rows, -1), [3, tf.size(ids)])
        return tf.where(rows[0] >= 0, rows[0], tf.reduce_max(rows, axis=0))

    def names(self, rows: tf.Tensor) -> tf.Tensor:
        """The id of each node number, and the empty text for -1.

        Args:
          rows: Of any shape.
        """
        return tf.gather(self.texts, rows + 1)


class StoredGraph:
    """The variables that hold a graph. Unlike constants they may be of any size.

    Args:
      named: The graph and its ids.

    Attributes:
      variables: For the SavedModel to track.
    """

    def __init__(self, named: NamedGraph) -> None:
        self.named = named
        self.variables: list[tf.Variable] = []
        self._ids = {
            name: self.keep(self._id_index(name))
            for name in graphs.non_auxiliary(named.graph.node_sets)
        }

    def keep(self, values: T) -> Callable[[], T]:
        """Stores eager tensors, and returns the function that reads them in a signature.

        Args:
          values: Tensors, ragged tensors or graphs, in any nesting.
        """
        flat = tf.nest.flatten(values, expand_composites=True)
        with tf.device("CPU"):
            own = [tf.Variable(tensor, trainable=False) for tensor in flat]
        self.variables += own
        # After one gather from the variable itself, each read of it would copy all of it.
        return lambda: tf.nest.pack_sequence_as(
            values, [variable.read_value() for variable in own], expand_composites=True
        )

    def ids(self, node_set: str) -> IdIndex:
        """The index of a node set, inside a signature.

        Args:
          node_set: Its name.
        """
        return self._ids[node_set]()

    def _id_index(self, node_set: str) -> IdIndex:
        texts = tf.strings.strip(tf.constant(["", *self.named.index(node_set)]))
        hashes = KeyIndex.of(_hashes(texts[1:]))
        if len(hashes.keys) < len(texts):
            raise InputError(f"Two ids of {node_set} differ only in spaces, or share their hash.")
        return IdIndex(hashes, texts)


def flagged(outputs: Tensors, is_known: tf.Tensor) -> dict[str, tf.Tensor]:
    """The outputs and "known", with zeros and empty texts in the other rows: JSON has no NaN.

    Args:
      outputs: `[rows, ...]` each.
      is_known: `[rows]`.
    """
    blanked = {
        name: tf.where(ops.segment.broadcastable(is_known, x), x, tf.zeros([], x.dtype))
        for name, x in outputs.items()
    }
    return {**blanked, "known": is_known}


def _hashes(ids: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(ids, 2**62)
