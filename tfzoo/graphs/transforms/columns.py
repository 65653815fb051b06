"""From raw column values to states, in TensorFlow ops, so that the server takes raw values.

An encoder is JSON with a `kind`, the raw `features` that it reads, and its `width`:

- "numbers": `(squash(x) - mean) / scale`, where `squash` is `asinh(x / knee)` for a heavy-tailed
  column. NaN gives zero, and a one in an extra column for those in `flagged`.
- "category" and "id": one-hot in `vocabulary`; zeros for a value that is not in it.
- "text": the words in `vocabulary`, by `weights`, scaled to length one.

A vocabulary holds sorted 62-bit hashes, which takes no lookup table.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import ops
from tfzoo.errors import choose
from tfzoo.graphs.features import size, sparse_features
from tfzoo.graphs.names import WEIGHT
from tfzoo.graphs.preprocessing import transform

Encoder: TypeAlias = Mapping[str, Any]

# A value far outside the training range should not drown all others.
_MOST_DEVIATIONS = 10.0
# Scripts without spaces between words are read a character at a time.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}])"


def hashes(text: tf.Tensor, kind: str) -> tf.Tensor:
    """Of whole cells. A category is the same in any letter case; an id is not."""
    text = tf.strings.strip(text)
    text = text if kind == "id" else tf.strings.lower(text, "utf-8")
    return tf.strings.to_hash_bucket_fast(text, 2**62)


def words(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The row and the hash of each word."""
    text = tf.strings.regex_replace(tf.strings.lower(text, "utf-8"), r"[^\pL\pM\pN]+", " ")
    split = tf.compat.v1.strings.split(tf.strings.regex_replace(text, _UNSPACED, r" \1 "))
    return split.indices[:, 0], tf.strings.to_hash_bucket_fast(split.values, 2**62)


def look_up(keys: tf.Tensor, vocabulary: Sequence[int]) -> tuple[tf.Tensor, tf.Tensor]:
    """Which keys are known, and the places of those."""
    known = tf.constant(vocabulary, tf.int64)
    place = tf.minimum(tf.searchsorted(known, keys), len(vocabulary) - 1)
    found = tf.where(tf.gather(known, place) == keys)[:, 0]
    return found, tf.cast(tf.gather(place, found), tf.int64)


def _numbers(features: tfgnn.Fields, encoder: Encoder) -> tf.Tensor:
    raw = [tf.cast(features[name], tf.float64) for name in encoder["features"]]
    x = raw[0] if raw[0].shape.rank == 2 else tf.stack(raw, axis=1)
    knee, mean, scale = (tf.constant(encoder[k], tf.float64) for k in ("knee", "mean", "scale"))
    x = ops.checked(
        x, ~tf.reduce_any(tf.math.is_inf(x)), "A number is infinite:", *encoder["features"]
    )
    is_missing = tf.math.is_nan(x)
    if any(encoder["knee"]):
        x = tf.where(knee > 0, tf.asinh(tf.math.divide_no_nan(x, knee)), x)
    x = tf.clip_by_value((x - mean) / scale, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    flags = tf.gather(is_missing, tf.constant(encoder["flagged"], tf.int32), axis=1)
    x = tf.where(is_missing, 0.0, tf.cast(x, tf.float32))
    return tf.concat([x, tf.cast(flags, tf.float32)], axis=1)


def _entries(features: tfgnn.Fields, encoder: Encoder) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The rows, columns and values of what is not zero, by ascending row."""
    if encoder["kind"] == "numbers":
        x = _numbers(features, encoder)
        at = tf.where(x)
        return at[:, 0], at[:, 1], tf.gather_nd(x, at)
    cells = features[encoder["features"][0]]
    if encoder["kind"] != "text":
        row, column = look_up(hashes(cells, encoder["kind"]), encoder["vocabulary"])
        if encoder.get("required"):
            message = "This model knows nodes only by their ids, and it knows none of these."
            row = ops.checked(row, (tf.size(row) > 0) | tf.reduce_all(cells == ""), message)
        return row, column, tf.ones(tf.shape(row))
    row, keys = words(cells)
    found, column = look_up(keys, encoder["vocabulary"])
    row, values = tf.gather(row, found), tf.gather(tf.constant(encoder["weights"]), column)
    length = tf.sqrt(tf.math.unsorted_segment_sum(tf.square(values), row, tf.size(cells)))
    return row, column, values / tf.gather(length, row)


def _encoded(piece: Any, encoders: Sequence[Encoder], sparse: bool) -> tfgnn.Fields:
    for encoder in encoders:
        for name in encoder["features"]:
            choose("column", name, piece.features)
    count, width = size(piece), sum(encoder["width"] for encoder in encoders)
    if not sparse:
        blocks = [tf.ones([count, int(not encoders)])]
        for encoder in encoders:
            if encoder["kind"] == "numbers":
                blocks.append(_numbers(piece.features, encoder))
            else:
                *at, values = _entries(piece.features, encoder)
                shape = ops.csr.dense_shape(count, encoder["width"])
                blocks.append(tf.scatter_nd(tf.stack(at, axis=1), values, shape))
        return {tfgnn.HIDDEN_STATE: tf.ensure_shape(tf.concat(blocks, 1), [None, width or 1])}
    parts, start = [], 0
    for encoder in encoders:
        row, column, values = _entries(piece.features, encoder)
        parts.append((row, column + start, values))
        start += encoder["width"]
    row, column, values = (tf.concat(part, axis=0) for part in zip(*parts, strict=True))
    entries = ops.Adjacency(column, row, width, count)
    counts = entries.in_degree()
    ids = tf.RaggedTensor.from_row_lengths(entries.sorted().source, counts, validate=False)
    return sparse_features(ids, entries.sort(values), width)


@transform("encode_columns")
def encode_columns(
    graph: tfgnn.GraphTensor,
    encoders: Sequence[Encoder],
    node_set: str | None = None,
    edge_set: str | None = None,
    sparse: bool = False,
) -> tfgnn.GraphTensor:
    """Replaces one set's raw columns with its states; with a one each, if there are no encoders."""
    if node_set:
        features = _encoded(graph.node_sets[node_set], encoders, sparse)
        return graph.replace_features(node_sets={node_set: features})
    edges = graph.edge_sets[edge_set]
    kept = {name: value for name, value in edges.features.items() if name == WEIGHT}
    return graph.replace_features(edge_sets={edge_set: kept | _encoded(edges, encoders, False)})
