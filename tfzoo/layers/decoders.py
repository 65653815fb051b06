"""From the states of two nodes to a result for the pair."""

from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import InputError, check_choice
from tfzoo.layers.base import Layer
from tfzoo.layers.dense import MLP
from tfzoo.ops.pairs import pair_dots


class PairDecoder(Layer):
    """Scores pairs of a source `u` and a target `v`.

        dot:       u . v + b
        bilinear:  u W v + b
        mlp:       MLP([u * v, u, v, the pair's own features])

    Args:
      kind: "dot", "bilinear" or "mlp".
      width: Of `u` and `v`, and of the MLP's hidden layer.
      outputs: How many results a pair has. Only the MLP gives more than one.
      symmetric: Swapping the two changes nothing: `W` is symmetric, and the MLP reads `u + v`
        and `|u - v|` in place of `u` and `v`.

    Example:
      >>> states = tf.eye(3)
      >>> pairs = (tf.constant([0, 1]), tf.constant([0, 2]))
      >>> tfzoo.layers.PairDecoder("dot", 3)((states, states), pairs).numpy().tolist()
      [[1.0], [0.0]]
    """

    def __init__(
        self, kind: str, width: int, *, outputs: int = 1, symmetric: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_choice("decoder", kind, ("dot", "bilinear", "mlp"))
        self.kind = kind
        self.width = width
        self.symmetric = symmetric
        if kind == "mlp":
            self.mlp = MLP(outputs, hidden_units=width, dtype=self.dtype_policy)
            return
        if outputs != 1:
            raise InputError(f"The {kind} decoder gives one result a pair, not {outputs}.")
        self.bias = self.add_weight("bias", [], initializer="zeros")
        if kind == "bilinear":
            self.kernel = self.add_weight("kernel", [width, width], initializer="identity")

    def call(
        self,
        states: tuple[tf.Tensor, tf.Tensor],
        pairs: tuple[tf.Tensor, tf.Tensor],
        features: ops.States | None = None,
    ) -> tf.Tensor:
        """The pairs' results, `[pairs, outputs]`.

        Args:
          states: `[sources, width]` and `[targets, width]`.
          pairs: Each pair's `[pairs]` row in the two.
          features: `[pairs, any width]`, for the MLP.
        """
        u, v = states
        source, target = pairs
        if self.kind != "mlp":
            scores = pair_dots(self._projected(u), source, v, target)
            return (scores + tf.cast(self.bias, scores.dtype))[:, None]
        u = ops.gather(u, source)
        v = ops.gather(v, target)
        parts = [u * v, *((u + v, tf.abs(u - v)) if self.symmetric else (u, v))]
        if isinstance(features, tf.SparseTensor):
            return self._with_sparse(tf.concat(parts, axis=1), ops.cast(features, u.dtype))
        own = [] if features is None else [tf.cast(features, u.dtype)]
        return self.mlp(tf.concat(parts + own, axis=1))

    def all_pairs(self, u: tf.Tensor, v: tf.Tensor) -> tf.Tensor:
        """The `[sources, targets]` float32 scores of a decoder with one result.

        Args:
          u: `[sources, width]`.
          v: `[targets, width]`.
        """
        if self.kind != "mlp":
            u, v = (tf.cast(x, tf.float32) for x in (self._projected(u), v))
            return tf.matmul(u, v, transpose_b=True) + tf.cast(self.bias, tf.float32)
        sources = tf.shape(u)[0]
        targets = tf.shape(v)[0]
        pair = tf.range(sources * targets)
        scores = self((u, v), (pair // targets, pair % targets))
        return tf.reshape(tf.cast(scores, tf.float32), [sources, targets])

    def _with_sparse(self, x: tf.Tensor, features: tf.SparseTensor) -> tf.Tensor:
        """The MLP on `[x, features]`, without making the features dense."""
        (first,) = self.mlp.hidden
        if not first.built:
            first(tf.zeros([0, x.shape[1] + features.shape[1]], x.dtype))
        own, others = tf.split(first.kernel, [x.shape[1], features.shape[1]])
        hidden = ops.linear(x, own) + ops.linear(features, others) + tf.cast(first.bias, x.dtype)
        return self.mlp.last(self.mlp.activation(hidden))

    def _projected(self, u: tf.Tensor) -> tf.Tensor:
        if self.kind == "dot":
            return u
        kernel = tf.cast(self.kernel, u.dtype)
        return ops.linear(u, (kernel + tf.transpose(kernel)) / 2 if self.symmetric else kernel)
