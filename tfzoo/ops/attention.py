"""Attention along edges, with no edges x width tensor in either pass."""

import numpy as np
import tensorflow as tf

from tfzoo.ops import csr, segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.dropping import dropout_mask
from tfzoo.ops.product import edge_dots, matmul
from tfzoo.ops.tracing import custom_gradient, forward_only, in_xla, is_forward_only, per_trace


def attention_weights(
    sender_score: tf.Tensor,
    receiver_score: tf.Tensor,
    adjacency: Adjacency,
    *,
    edge_score: tf.Tensor | None = None,
    slope: float = 0.2,
    mask: tf.Tensor | None = None,
) -> tf.Tensor:
    """The `[edges, heads]` weights that `attend` uses, in the order of the edges.

    Args:
      sender_score: `[senders, heads]`.
      receiver_score: `[receivers, heads]`.
      adjacency: The edges.
      edge_score: `[edges, heads]`, to add to the two.
      slope: Of the leaky ReLU.
      mask: `[edges]`, false for those to ignore.
    """
    scores = _scores(sender_score, receiver_score, adjacency)
    scores = scores if edge_score is None else scores + edge_score
    return masked_softmax(tf.nn.leaky_relu(scores, slope), adjacency, mask)


def masked_softmax(scores: tf.Tensor, adjacency: Adjacency, mask: tf.Tensor | None) -> tf.Tensor:
    """Normalises `[edges, heads]` scores over each receiver's edges; zero where `mask` is false.

    Args:
      scores: `[edges, heads]`.
      adjacency: In the same order.
      mask: `[edges]`: booleans, factors or None.
    """
    if mask is not None:
        scores += tf.math.log(tf.cast(mask, scores.dtype))[:, None]
    return adjacency.softmax(scores)


def attend(
    x: tf.Tensor,
    sender_score: tf.Tensor,
    receiver_score: tf.Tensor,
    adjacency: Adjacency,
    *,
    edge_score: tf.Tensor | None = None,
    slope: float = 0.2,
    mask: tf.Tensor | None = None,
    dropout: float = 0.0,
) -> tf.Tensor:
    """`out_i = sum_j softmax_j(leaky_relu(receiver_score_i + sender_score_j)) x_j`, for each head.

    Args:
      x: `[senders, heads, width]`.
      sender_score: `[senders, heads]`.
      receiver_score: `[receivers, heads]`.
      adjacency: The edges.
      edge_score: `[edges, heads]`, to add to the two.
      slope: Of the leaky ReLU.
      mask: `[edges]`, false for those to ignore. It must leave each receiver that has edges one.
        Floats scale the edges instead, and have a gradient.
      dropout: The share of attention weights to drop.

    Returns:
      `[receivers, heads, width]`.
    """
    edges = adjacency.sorted()
    mask = None if mask is None else adjacency.sort(mask)
    wide, sent, received = map(segment.widened, (x, sender_score, receiver_score))
    scores = _scores(sent, received, edges)
    if edge_score is not None:
        scores += adjacency.sort(segment.widened(edge_score))
    alpha = masked_softmax(tf.nn.leaky_relu(scores, slope), edges, mask)
    kept = alpha * dropout_mask(alpha, dropout) if dropout else alpha
    if in_xla() or edge_score is not None or (mask is not None and mask.dtype.is_floating):
        result = weighted_heads(kept, wide, edges)
    else:
        result = _fused(slope, wide, sent, received, scores, alpha, kept, edges)
    return tf.cast(result, x.dtype)


def weighted_heads(weights: tf.Tensor, x: tf.Tensor, edges: Adjacency) -> tf.Tensor:
    """`out_i = sum_j weights_ij x_j` for each head, differentiable in both.

    Args:
      weights: `[edges, heads]`.
      x: `[senders, heads, width]`.
      edges: In the order of `weights`. Sorted ones make no edges x width tensor.

    Returns:
      `[receivers, heads, width]`.
    """
    wide = segment.widened(x)
    weights = tf.cast(weights, wide.dtype)
    if in_xla() or not edges.is_sorted:
        return tf.cast(edges.pool(tf.gather(wide, edges.source) * weights[:, :, None]), x.dtype)
    return tf.cast(_head_sums(weights, wide, edges, transpose=False), x.dtype)


def head_dots(receiver: tf.Tensor, sender: tf.Tensor, edges: Adjacency) -> tf.Tensor:
    """`receiver_i . sender_j` for each edge `j -> i` and head.

    Args:
      receiver: `[receivers, heads, width]`.
      sender: `[senders, heads, width]`.
      edges: Sorted ones keep no edges x width tensor.

    Returns:
      `[edges, heads]`.
    """
    wide = [segment.widened(receiver), segment.widened(sender)]
    if in_xla() or not edges.is_sorted:
        dots = _dot(tf.gather(wide[0], edges.target), tf.gather(wide[1], edges.source))
    else:
        dots = _head_dots(wide[0], wide[1], edges)
    return tf.cast(dots, sender.dtype)


# Each of the next two is the other's gradient, so both have derivatives of every order.


def _head_sums(weights: tf.Tensor, x: tf.Tensor, edges: Adjacency, transpose: bool) -> tf.Tensor:
    @custom_gradient
    def sums(weights: tf.Tensor, x: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            upstream = tf.ensure_shape(upstream, result.shape)
            ends = (x, upstream) if transpose else (upstream, x)
            return _head_dots(*ends, edges), _head_sums(weights, upstream, edges, not transpose)

        with forward_only():
            result = _by_head(weights, x, edges, transpose)
        return result, backward

    return sums(weights, x)


def _head_dots(receiver: tf.Tensor, sender: tf.Tensor, edges: Adjacency) -> tf.Tensor:
    @custom_gradient
    def dots(receiver: tf.Tensor, sender: tf.Tensor) -> tuple[tf.Tensor, object]:
        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            upstream = tf.ensure_shape(upstream, result.shape)
            d_receiver = _head_sums(upstream, sender, edges, transpose=False)
            return d_receiver, _head_sums(upstream, receiver, edges, transpose=True)

        result = edge_dots(receiver, edges.target, sender, edges.source, by_head=True)
        return result, backward

    return dots(receiver, sender)


def _scores(sender_score: tf.Tensor, receiver_score: tf.Tensor, edges: Adjacency) -> tf.Tensor:
    return segment.gather(sender_score, edges.source) + segment.gather(receiver_score, edges.target)


def _by_head(weights: tf.Tensor, x: tf.Tensor, edges: Adjacency, backward: bool) -> tf.Tensor:
    """Each head's weighted sum along sorted `edges`, or `backward` against them."""
    heads, width = x.shape[1:]
    if heads == 1 and width <= csr.NARROW:
        indices, shape = edges.matrix()
        return csr.list_matmul(indices, weights[:, 0], shape, x[:, 0], backward)[:, None]
    if width <= csr.NARROW:
        indices, shape = _copy_for_each_head(edges, heads)
        flat = tf.reshape(weights, [-1]), shape, tf.reshape(x, [-1, width])
        return tf.reshape(csr.list_matmul(indices, *flat, backward), [-1, heads, width])
    if backward:
        edges, order = edges.transposed()
        weights = tf.gather(weights, order)
    # Unstacking the first dimension copies nothing, and a transpose is faster than one that does.
    pairs = zip(
        tf.unstack(tf.transpose(weights), heads),
        tf.unstack(tf.transpose(x, [1, 0, 2])),
        strict=True,
    )
    indices, shape = edges.matrix()
    return tf.stack([matmul(indices, values, shape, own) for values, own in pairs], axis=1)


@per_trace
def _copy_for_each_head(edges: Adjacency, heads: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The matrix in which each head of a node is a node. An index pair is built as one number."""
    pairs = tf.cast(edges.target, tf.int64) + tf.cast(edges.source, tf.int64) * 2**32
    copies = (pairs * heads)[:, None] + np.arange(heads) * (2**32 + 1)
    shape = csr.dense_shape(edges.num_targets * heads, edges.num_sources * heads)
    return tf.reshape(tf.bitcast(copies, tf.int32), [-1, 2]), shape


def _dot(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(a * b, axis=-1)


def _fused(
    slope: float,
    x: tf.Tensor,
    sender_score: tf.Tensor,
    receiver_score: tf.Tensor,
    scores: tf.Tensor,
    alpha: tf.Tensor,
    kept: tf.Tensor,
    edges: Adjacency,
) -> tf.Tensor:
    """The weighted sum, with the gradients of the node scores in closed form.

    With upstream `g`, `c_i = g_i . out_i`, and `U`, `V` the weights before and after dropout,
    each times the leaky ReLU's slope at its score:

        d receiver_i = g_i . (V x)_i   - c_i (U 1)_i
        d sender_j   = x_j . (V^T g)_j - (U^T c)_j
    """

    @custom_gradient
    def weighted_sum(*tensors: tf.Tensor) -> tuple[tf.Tensor, object]:
        x, _, _, constant_weights = tensors
        with forward_only():
            out = _by_head(constant_weights, x, edges, backward=False)

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
            g = tf.ensure_shape(upstream, out.shape)
            u, v = (
                tf.raw_ops.LeakyReluGrad(gradients=values, features=scores, alpha=slope)
                for values in (alpha, kept)
            )
            # A second derivative has to see how the result depends on the weights.
            c = _dot(g, out if is_forward_only() else _by_head(kept, x, edges, backward=False))
            d_receiver = _dot(g, _by_head(v, x, edges, backward=False)) - c * edges.pool(u)
            d_sender = _dot(x, _by_head(v, g, edges, backward=True))
            d_sender -= edges.reversed().pool(u * tf.gather(c, edges.target))
            return _by_head(kept, g, edges, backward=True), d_sender, d_receiver, None

        return out, backward

    return weighted_sum(x, sender_score, receiver_score, tf.stop_gradient(kept))
