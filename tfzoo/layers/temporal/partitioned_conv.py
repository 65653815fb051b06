"""The graph convolution of ST-GCN."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfzoo import ops
from tfzoo.errors import check_at_least
from tfzoo.graphs.temporal.skeletons import PARTITIONS, Skeleton
from tfzoo.layers.base import Layer
from tfzoo.ops.batches import for_batches


class PartitionedConv(Layer):
    """Yan, Xiong and Lin 2018, "Spatial temporal graph convolutional networks" for skeletons.

        x'_i = sum_{j in i and its neighbours} m_ij / Z_ij  x_j W_l(i, j)

    `l` puts each neighbour into a subset, `Z_ij` is the size of that subset, and the importance
    `m` is learned. `[joints, ..., width]` becomes `[joints, ..., units]`.

    Args:
      units: The output width.
      bones: Pairs of joint numbers.
      partition: "uniform", "distance" or "spatial"; see `Skeleton.partitioned`.
      centre: For "spatial", which here counts hops from this joint, as the authors' code does.
      edge_importance: If false, `m` is one.

    Example:
      >>> layer = tfzoo.layers.PartitionedConv(8, bones=[(0, 1), (1, 2)], centre=1)
      >>> layer(tf.ones([3, 10, 2])).shape  # Three joints in ten frames.
      TensorShape([3, 10, 8])
    """

    def __init__(
        self,
        units: int,
        bones: Sequence[Sequence[int]],
        *,
        partition: str = "spatial",
        centre: int | None = None,
        edge_importance: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, units=units)
        self.units = units
        self.bones = np.array(bones)
        self.centre = centre
        self.partition = partition
        self.edge_importance = edge_importance

    def build(self, input_shape: tf.TensorShape) -> None:
        self.joints = input_shape[0]
        skeleton = Skeleton(self.joints, self.bones.tolist(), self.centre)
        source, self._target, subset = skeleton.partitioned(self.partition)
        # Each subset's projection of a joint is a sender of its own, so one product sums them all.
        self._source = subset * self.joints + source
        groups = subset * self.joints + self._target
        self._share = 1 / np.bincount(groups)[groups]
        shape = [input_shape[-1], self.units]
        self.kernels = [
            self.add_weight(f"kernel_{number}", shape)
            for number in range(PARTITIONS[self.partition])
        ]
        if self.edge_importance:
            self.importance = self.add_weight(
                "importance", [len(source)], initializer="ones", experimental_autocast=False
            )

    @tf.autograph.experimental.do_not_convert
    def call(self, x: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        source = tf.constant(self._source)
        target = tf.constant(self._target)
        edges = ops.Adjacency(source, target, len(self.kernels) * self.joints, self.joints, True)
        weight = tf.constant(self._share, self.dtype)
        weight = weight * self.importance if self.edge_importance else weight
        mix = for_batches(ops.Operator(edges, weight), learned=self.edge_importance)
        rows = tf.reshape(x, [-1, x.shape[-1]])
        result = mix(tf.concat([ops.linear(rows, kernel) for kernel in self.kernels], axis=0))
        result = tf.reshape(result, tf.concat([tf.shape(x)[:-1], [self.units]], axis=0))
        result.set_shape([*x.shape[:-1], self.units])
        return result
