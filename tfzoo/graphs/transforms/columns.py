"""From raw column values to states, in TensorFlow ops, so that the server takes raw values.

A fitted encoder is JSON with a `kind`, the raw `features` that it reads, its `width`, and whatever
`Encoder.fit` found. A vocabulary holds sorted 62-bit hashes, which takes no lookup table.
"""

import abc
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import choose
from tfzoo.graphs.features import size, sparse_features
from tfzoo.graphs.names import WEIGHT
from tfzoo.graphs.preprocessing import transform
from tfzoo.graphs.transforms.neighbor_labels import NEIGHBOR_LABELS

Fitted: TypeAlias = Mapping[str, Any]
# The rows, columns and values of what is not zero, by ascending row.
Entries: TypeAlias = tuple[tf.Tensor, tf.Tensor, tf.Tensor]
# Pairs of a regular expression and its replacement.
Spellings: TypeAlias = Sequence[Sequence[str]]

MAX_VOCABULARY = 30_000
# A value far outside the training range should not drown all others.
_MOST_DEVIATIONS = 10.0
# Scripts without spaces between words are read a character at a time.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"


class Encoder(abc.ABC):
    """Turns a raw feature into columns of the states.

    Attributes:
      encoding: Its key in `ENCODERS`, which exports store as the fitted encoder's `kind`.
    """

    encoding: ClassVar[str]

    @abc.abstractmethod
    def fit(self, values: tf.Tensor) -> dict[str, Any]:
        """What `encode` needs, as JSON.

        Args:
          values: `[rows, ...]` raw values.

        Returns:
          At least the `width`. If most entries are zero, also how many a row has `filled`.
        """

    @abc.abstractmethod
    def encode(self, values: tf.Tensor, fitted: Fitted) -> tf.Tensor | Entries:
        """Float32 `[rows, width]`, or its entries that are not zero, by TensorFlow ops alone.

        Args:
          values: `[rows, ...]` raw values.
          fitted: What `fit` gave.
        """


class Standardized(Encoder):
    """`(squash(x) - mean) / scale`, where `squash` is `asinh(x / knee)` for a heavy-tailed column.

    NaN gives zero, and a one in an extra column for the columns in `flagged`. Each of `bins`, a
    column's number and two of its quantiles, gives one more, which rises linearly from -1/2 to
    1/2 between them (Gorishniy, Rubachev and Babenko 2022).
    """

    encoding = "numbers"

    def fit(self, values: tf.Tensor) -> dict[str, Any]:
        x = np.asarray(values)
        fitted: dict[str, Any] = {"knee": [], "mean": [], "scale": [], "filled": 0.0}
        for column in x.T:
            known = column[~np.isnan(column)].astype(np.float64)
            sizes = abs(known[known != 0])
            is_heavy = len(sizes) and sizes.max() > 10 * float(np.median(sizes))
            fitted["knee"].append(float(np.quantile(sizes, 0.1)) if is_heavy else 0.0)
            known = np.arcsinh(known / fitted["knee"][-1]) if is_heavy else known
            # Centring a column of flags or rare counts would blow its few values up, and fill it.
            is_rare = len(sizes) <= len(known) / 4 or np.isin(known, (0, 1)).all()
            spread = np.sqrt(np.sum(known**2) / max(len(sizes), 1)) if is_rare else known.std()
            fitted["mean"].append(0.0 if is_rare else float(known.mean()))
            fitted["scale"].append(float(spread) or 1.0)
            fitted["filled"] += len(sizes) / len(column) if is_rare else 1
        flagged = np.flatnonzero(np.isnan(x).any(axis=0)).tolist()
        return {"width": x.shape[1] + len(flagged), **fitted, "flagged": flagged}

    def encode(self, values: tf.Tensor, fitted: Fitted) -> tf.Tensor:
        x = tf.cast(values if values.shape.rank == 2 else values[:, None], tf.float64)
        knee, mean, scale = (tf.constant(fitted[k], tf.float64) for k in ("knee", "mean", "scale"))
        is_finite = ~tf.reduce_any(tf.math.is_inf(x))
        x = ops.checked(x, is_finite, "A number is infinite:", *fitted["features"])
        is_missing = tf.math.is_nan(x)
        binned = [_in_bins(x, fitted["bins"])] if fitted.get("bins") else []
        if any(fitted["knee"]):
            x = tf.where(knee > 0, tf.asinh(tf.math.divide_no_nan(x, knee)), x)
        x = tf.clip_by_value((x - mean) / scale, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        flags = tf.gather(is_missing, tf.constant(fitted["flagged"], tf.int32), axis=1)
        x = tf.where(is_missing, 0.0, tf.cast(x, tf.float32))
        return tf.concat([x, tf.cast(flags, tf.float32), *binned], axis=1)


def quantile_bins(values: np.ndarray, count: int) -> list[list[float]]:
    """The `bins` of `Standardized`. A column with two values, or mostly one, needs none.

    Args:
      values: `[rows, columns]`, with NaN where unknown.
      count: At most so many for a column.
    """
    bins = []
    for number, column in enumerate(values.T):
        known = column[~np.isnan(column)].astype(np.float64)
        levels = np.linspace(0, 1, count + 1)
        edges = (
            np.unique(np.quantile(known, levels, method="nearest")).tolist() if len(known) else []
        )
        bins += [[number, *pair] for pair in itertools.pairwise(edges) if len(edges) > 2]
    return bins


def _in_bins(x: tf.Tensor, bins: Sequence[Sequence[float]]) -> tf.Tensor:
    column, low, high = np.transpose(bins)
    filled = tf.cast(
        (tf.gather(x, column.astype(np.int32), axis=1) - low) / (high - low), tf.float32
    )
    return tf.where(tf.math.is_nan(filled), 0.0, tf.clip_by_value(filled, 0, 1) - 0.5)


class OneHot(Encoder):
    """One-hot in `vocabulary`, in any letter case; zeros for a value that is not in it."""

    encoding = "category"

    def _hashes(self, text: tf.Tensor) -> tf.Tensor:
        text = tf.strings.strip(text)
        text = text if self.encoding == "id" else tf.strings.lower(text, "utf-8")
        return tf.strings.to_hash_bucket_fast(text, 2**62)

    def fit(self, values: tf.Tensor) -> dict[str, Any]:
        return _vocabulary(self._hashes(values).numpy(), len(values), self.encoding == "id")[0]

    def encode(self, values: tf.Tensor, fitted: Fitted) -> Entries:
        row, column = look_up(self._hashes(values), fitted["vocabulary"])
        if fitted.get("required"):
            message = "This model knows nodes only by their ids, and it knows none of these."
            row = ops.checked(row, (tf.size(row) > 0) | tf.reduce_all(values == ""), message)
        return row, column, tf.ones(tf.shape(row))


class OneHotIds(OneHot):
    """One-hot over all values, even those seen once. Letter case tells ids apart."""

    encoding = "id"


class TfIdf(Encoder):
    """The words in `vocabulary`, by their inverse document frequency, scaled to length one."""

    encoding = "text"

    def fit(self, values: tf.Tensor) -> dict[str, Any]:
        row, keys = (part.numpy() for part in words(values))
        order = np.lexsort((keys, row))
        is_first = (np.diff(row[order], prepend=-1) != 0) | (np.diff(keys[order], prepend=-1) != 0)
        fitted, counts = _vocabulary(keys[order][is_first], len(values))
        return {**fitted, "weights": np.round(1 + np.log(len(values) / counts), 3).tolist()}

    def encode(self, values: tf.Tensor, fitted: Fitted) -> Entries:
        row, keys = words(values)
        found, column = look_up(keys, fitted["vocabulary"])
        row = tf.gather(row, found)
        weights = tf.gather(tf.constant(fitted["weights"]), column)
        length = tf.sqrt(tf.math.unsorted_segment_sum(tf.square(weights), row, tf.size(values)))
        return row, column, weights / tf.gather(length, row)


ENCODERS: dict[str, Encoder] = {
    each.encoding: each for each in (Standardized(), OneHot(), OneHotIds(), TfIdf())
}


def respelled(values: tf.Tensor, spellings: Spellings) -> tf.Tensor:
    """The values with one spelling for each.

    Args:
      values: `[rows]` strings, or anything if there are no `spellings`.
      spellings: Applied in order.
    """
    for pattern, replacement in spellings:
        values = tf.strings.regex_replace(tf.strings.strip(values), pattern, replacement)
    return values


def words(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The row and the hash of each word.

    Args:
      text: `[rows]` strings.
    """
    text = tf.strings.regex_replace(tf.strings.lower(text, "utf-8"), r"[^\pL\pM\pN]+", " ")
    split = tf.compat.v1.strings.split(tf.strings.regex_replace(text, _UNSPACED, r" \1 "))
    return split.indices[:, 0], tf.strings.to_hash_bucket_fast(split.values, 2**62)


def look_up(keys: tf.Tensor, vocabulary: Sequence[int]) -> tuple[tf.Tensor, tf.Tensor]:
    """Which keys are known, and the places of those.

    Args:
      keys: `[keys]` int64 hashes.
      vocabulary: Sorted hashes.
    """
    known = tf.constant(vocabulary, tf.int64)
    place = tf.minimum(tf.searchsorted(known, keys), len(vocabulary) - 1)
    found = tf.where(tf.gather(known, place) == keys)[:, 0]
    return found, tf.cast(tf.gather(place, found), tf.int64)


def _vocabulary(keys: np.ndarray, rows: int, whole: bool = False) -> tuple[dict, np.ndarray]:
    known, counts = np.unique(keys, return_counts=True)
    # What is seen once says nothing about another row.
    width = len(known) if whole else int(min((counts > 1).sum(), MAX_VOCABULARY))
    kept = np.sort(np.argsort(-counts, kind="stable")[:width])
    filled = counts[kept].sum() / rows
    return {"width": width, "vocabulary": known[kept].tolist(), "filled": filled}, counts[kept]


def _encoded(piece: Any, encoders: Sequence[Fitted], sparse: bool) -> tfgnn.Fields:
    count = size(piece)
    parts: list[Any] = []
    width = 0
    for fitted in encoders:
        raw = [choose("column", name, piece.features) for name in fitted["features"]]
        values = raw[0] if len(raw) == 1 else tf.stack([tf.cast(x, tf.float64) for x in raw], 1)
        values = respelled(values, fitted.get("spellings", ()))
        part = choose("encoder", fitted["kind"], ENCODERS).encode(values, fitted)
        if sparse and tf.is_tensor(part):
            at = tf.where(part)
            part = at[:, 0], at[:, 1], tf.gather_nd(part, at)
        elif not sparse and not tf.is_tensor(part):
            shape = ops.csr.dense_shape(count, fitted["width"])
            part = tf.scatter_nd(tf.stack(part[:2], axis=1), part[2], shape)
        parts.append((part[0], part[1] + width, part[2]) if sparse else part)
        width += fitted["width"]
    if not sparse:
        states = tf.concat([tf.ones([count, int(not encoders)]), *parts], 1)
        return {tfgnn.HIDDEN_STATE: tf.ensure_shape(states, [None, width or 1])}
    row, column, values = (tf.concat(part, axis=0) for part in zip(*parts, strict=True))
    entries = ops.Adjacency(column, row, width, count)
    counts = entries.in_degree()
    ids = tf.RaggedTensor.from_row_lengths(entries.sorted().source, counts, validate=False)
    return sparse_features(ids, entries.sort(values), width)


@transform("encode_columns", hops=0)
def encode_columns(
    graph: tfgnn.GraphTensor,
    encoders: Sequence[Fitted],
    node_set: str | None = None,
    edge_set: str | None = None,
    sparse: bool = False,
    sparse_edges: bool = False,
) -> tfgnn.GraphTensor:
    """Replaces one set's raw columns with its states; with a one each, if there are no encoders.

    Args:
      graph: With the raw features that the encoders name.
      encoders: Fitted ones, in the order of their columns in the states.
      node_set: The set to encode, if it is of nodes.
      edge_set: The set to encode, if it is of edges. Its weights stay.
      sparse: Whether a node set's states are sparse.
      sparse_edges: Whether an edge set's are.
    """
    if node_set:
        features = _encoded(graph.node_sets[node_set], encoders, sparse)
        kept = {k: v for k, v in graph.node_sets[node_set].features.items() if k == NEIGHBOR_LABELS}
        return graph.replace_features(node_sets={node_set: kept | features})
    edges = graph.edge_sets[edge_set]
    kept = {name: value for name, value in edges.features.items() if name == WEIGHT}
    features = kept | _encoded(edges, encoders, sparse_edges)
    return graph.replace_features(edge_sets={edge_set: features})
