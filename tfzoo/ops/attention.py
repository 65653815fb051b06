"""Additive attention, as in GAT, with no edges x width tensor in either pass."""

import tensorflow as tf

from tfzoo.ops import csr, segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.dense import dropout_mask
from tfzoo.ops.product import edge_dots
from tfzoo.ops.tracing import custom_gradient, in_xla

# Up to this width of a head, a dot product an edge, in chunks, beats two more sparse products.
_NARROW = 16


def attention_weights(
    sender_score: tf.Tensor,
    receiver_score: tf.Tensor,
    adjacency: Adjacency,
    *,
    slope: float = 0.2,
    mask: tf.Tensor | None = None,
) -> tf.Tensor:
    """The `[edges, heads]` weights that `attend` uses, in the order of the edges."""
    scores = _scores(sender_score, receiver_score, adjacency)
    return masked_softmax(tf.nn.leaky_relu(scores, slope), adjacency, mask)


def masked_softmax(scores: tf.Tensor, adjacency: Adjacency, mask: tf.Tensor | None) -> tf.Tensor:
    """Normalises `[edges, heads]` scores over each receiver's edges; zero where `mask` is false."""
    if mask is not None:
        scores += tf.math.log(tf.cast(mask, scores.dtype))[:, None]
    return adjacency.softmax(scores)


def attend(
    x: tf.Tensor,
    sender_score: tf.Tensor,
    receiver_score: tf.Tensor,
    adjacency: Adjacency,
    *,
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
      slope: Of the leaky ReLU.
      mask: `[edges]`, false for those to ignore. It must leave each receiver that has edges one.
        Floats scale the edges instead, and have a gradient, which costs edges x width.
      dropout: The share of attention weights to drop.

    Returns:
      `[receivers, heads, width]`.
    """
    edges = adjacency.sorted()
    mask = None if mask is None else adjacency.sort(mask)
    wide, sent, received = map(segment.widened, (x, sender_score, receiver_score))
    scores = _scores(sent, received, edges)
    alpha = masked_softmax(tf.nn.leaky_relu(scores, slope), edges, mask)
    kept = alpha * dropout_mask(alpha, dropout) if dropout else alpha
    if in_xla() or (mask is not None and mask.dtype.is_floating):
        result = edges.pool(tf.gather(wide, edges.source) * kept[:, :, None])
    else:
        scores, alpha, kept = map(tf.stop_gradient, (scores, alpha, kept))
        result = _fused(slope, wide, sent, received, scores, alpha, kept, edges)
    return tf.cast(result, x.dtype)


def _scores(sender_score: tf.Tensor, receiver_score: tf.Tensor, edges: Adjacency) -> tf.Tensor:
    return segment.gather(sender_score, edges.source) + segment.gather(receiver_score, edges.target)


def _by_head(
    indices: tf.Tensor, shape: tf.Tensor, weights: tf.Tensor, heads: list[tf.Tensor]
) -> tf.Tensor:
    pairs = zip(tf.unstack(tf.transpose(weights), len(heads)), heads, strict=True)
    return tf.stack([csr.matmul(indices, values, shape, x) for values, x in pairs], axis=1)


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
        x, _, _, scores, alpha, kept, source, target, indices, shape = tensors
        heads = tf.unstack(x, axis=1)
        out = _by_head(indices, shape, kept, heads)

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor | None, ...]:
            g = tf.convert_to_tensor(upstream)
            g.set_shape(out.shape)
            c, order = _dot(g, out), csr.counting_sort(source, shape[1])
            row, column = tf.gather(source, order), tf.gather(target, order)
            flipped = csr.coordinates(row, column), tf.stack([shape[1], shape[0]])
            g_heads = tf.unstack(g, axis=1)
            d_x = _by_head(*flipped, tf.gather(kept, order), g_heads)

            def sloped(values: tf.Tensor) -> tf.Tensor:
                return tf.raw_ops.LeakyReluGrad(gradients=values, features=scores, alpha=slope)

            def into_receivers(values: tf.Tensor) -> tf.Tensor:
                return segment.reduce(values, target, shape[0], is_sorted=True)

            if x.shape[1] > 1 and x.shape[2] <= _NARROW:
                dots = edge_dots(g, target, x, source, by_head=True)
                d_scores = sloped(kept * dots - alpha * tf.gather(c, target))
                d_sender = segment.reduce(tf.gather(d_scores, order), row, shape[1], is_sorted=True)
                return d_x, d_sender, into_receivers(d_scores), *[None] * 7
            u, v = sloped(alpha), sloped(kept)
            d_receiver = _dot(g, _by_head(indices, shape, v, heads)) - c * into_receivers(u)
            d_sender = _dot(x, _by_head(*flipped, tf.gather(v, order), g_heads))
            weighted_c = tf.gather(u, order) * tf.gather(c, column)
            d_sender -= segment.reduce(weighted_c, row, shape[1], is_sorted=True)
            return d_x, d_sender, d_receiver, *[None] * 7

        return out, backward

    structure = (edges.source, edges.target, *edges.matrix())
    return weighted_sum(x, sender_score, receiver_score, scores, alpha, kept, *structure)
