"""Chebyshev polynomials of the normalised Laplacian, without its eigenvectors."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.normalization import Operator, normalized

Multiply = Callable[[tf.Tensor], tf.Tensor]


def scaled_laplacian(
    adjacency: Adjacency,
    weight: tf.Tensor | None = None,
    lambda_max: float = 2.0,
    dtype: tf.DType = tf.float32,
) -> Operator:
    """`2 L / lambda_max - I` for `L = I - D^-1/2 A D^-1/2`: its eigenvalues lie in [-1, 1].

    Args:
      adjacency: Within one node set.
      weight: `[edges]`, or None for ones.
      lambda_max: The largest eigenvalue of `L`.
      dtype: Of the states to be multiplied.
    """
    smooth = normalized(adjacency, weight, dtype=dtype)
    scale = 2 / lambda_max
    count = tf.reshape(tf.cast(adjacency.num_targets, tf.int32), [1])
    diagonal = None if scale == 1 else tf.fill(count, tf.constant(scale - 1, smooth.weight.dtype))
    return Operator(smooth.edges, -scale * smooth.weight, diagonal)


def chebyshev_terms(multiply: Multiply, x: tf.Tensor, order: int) -> list[tf.Tensor]:
    """`[T_0(M) x, ..., T_order(M) x]`, where `multiply(x)` is `M x`.

    Args:
      multiply: The product with `M`.
      x: `[nodes, width]`.
      order: The highest degree.
    """
    terms = [x]
    for k in range(order):
        terms.append(2 * multiply(terms[-1]) - terms[-2] if k else multiply(x))
    return terms


def chebyshev_sum(multiply: Multiply, coefficients: Sequence[tf.Tensor]) -> tf.Tensor:
    """`sum_k T_k(M) coefficients[k]` by Clenshaw's recurrence, with one product for each order.

    Args:
      multiply: The product with `M`.
      coefficients: `[nodes, width]` for each degree from 0.
    """
    last = coefficients[-1]
    before = None
    for k in reversed(range(len(coefficients) - 1)):
        current = coefficients[k] + (2 * multiply(last) if k else multiply(last))
        current = current if before is None else current - before
        before = last
        last = current
    return last
