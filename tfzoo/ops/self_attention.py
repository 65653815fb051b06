"""Attention between all pairs of nodes within each graph of a batch."""

import tensorflow as tf

from tfzoo.errors import InputError
from tfzoo.ops import segment
from tfzoo.ops.dropping import dropout as dropped
from tfzoo.ops.tracing import checked, in_xla, rows

# Each takes four bytes, in several tensors of every layer.
MAX_SCORES = 2**29
_TOO_LARGE = (
    "Attention between all nodes of a graph needs nodes in the batch x nodes of its largest graph "
    f"x heads to stay below about {MAX_SCORES:,}. Lower batch_size or heads, or use a model that "
    "attends along edges only, such as transformer."
)


def attention_within_graphs(
    query: tf.Tensor, key: tf.Tensor, value: tf.Tensor, sizes: tf.Tensor, dropout: float = 0.0
) -> tf.Tensor:
    """`out_i = sum_j softmax_j(query_i . key_j) value_j` over the nodes `j` of `i`'s own graph.

    The queries are cut into blocks of the mean graph's size, and each block reads the range of
    keys that its graphs cover. So one large graph in a batch does not pad all others to its size.

    Args:
      query: `[nodes, heads, width]`, scaled already.
      key: `[nodes, heads, width]`.
      value: `[nodes, heads, width]`.
      sizes: `[graphs]`: how many consecutive nodes each has.
      dropout: The share of attention weights to drop.

    Returns:
      `[nodes, heads, width]`.

    Raises:
      InputError: If it would take more than `MAX_SCORES` scores.
    """
    nodes = rows(query)
    heads, width = query.shape[1:]
    queries, keys, is_same_graph = _blocks(tf.cast(sizes, tf.int32), nodes, heads)

    def by_head(x: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
        chosen = segment.gather(segment.widened(x), tf.reshape(index, [-1]))
        shape = [tf.shape(index)[0], tf.shape(index)[1], heads, width]
        return tf.transpose(tf.reshape(chosen, shape), [0, 2, 1, 3])

    scores = tf.matmul(by_head(query, queries), by_head(key, keys), transpose_b=True)
    penalty = tf.cast(~is_same_graph, scores.dtype) * (scores.dtype.min / 2)
    weights = dropped(tf.nn.softmax(scores + penalty[:, None]), dropout)
    result = tf.transpose(tf.matmul(weights, by_head(value, keys)), [0, 2, 1, 3])
    result = tf.slice(tf.reshape(result, [-1, heads, width]), [0, 0, 0], [nodes, heads, width])
    return tf.cast(result, value.dtype)


def _blocks(
    sizes: tf.Tensor, nodes: int | tf.Tensor, heads: int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The rows `[blocks, height]` of queries and `[blocks, span]` of keys, and their mask."""
    owner = segment.ids_from_sizes(sizes, nodes)
    starts = tf.gather(tf.cumsum(sizes, exclusive=True), owner)
    ends = tf.gather(tf.cumsum(sizes), owner)
    # XLA cannot size a tensor by computed values, so there one block holds everything.
    graphs = 1 if in_xla() else tf.maximum(tf.size(sizes), 1)
    height = tf.maximum((nodes + graphs - 1) // graphs, 1)
    # The last block repeats the last node, so that every query has keys.
    queries = tf.range((nodes + height - 1) // height)[:, None] * height + tf.range(height)
    queries = tf.minimum(queries, nodes - 1)
    starts = tf.gather(starts, queries)
    ends = tf.gather(ends, queries)
    span = tf.maximum(nodes if in_xla() else tf.reduce_max(ends[:, -1] - starts[:, 0]), 1)
    fits = tf.cast(nodes, tf.float32) * tf.cast(span, tf.float32) * heads <= MAX_SCORES
    if (known := tf.get_static_value(fits)) is not None and not known:
        raise InputError(_TOO_LARGE)
    keys = starts[:, :1] + tf.range(checked(span, fits, _TOO_LARGE))
    is_same_graph = (starts[:, :, None] <= keys[:, None]) & (keys[:, None] < ends[:, :, None])
    return queries, tf.minimum(keys, nodes - 1), is_same_graph
