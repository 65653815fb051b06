"""ST-GCN, which recognises actions from skeletons. For forecasting, see `stgcn`."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, ops
from tfzoo.errors import InputError, check_at_least, check_choice, check_rate
from tfzoo.graphs.temporal.skeletons import FRAMES, Skeleton
from tfzoo.layers.temporal.partitioned_conv import PartitionedConv
from tfzoo.models.registry import PRESETS, ModelEntry
from tfzoo.models.stack import EMBEDDING


class STGCNBlock(layers.Layer):
    """A convolution over the bones, then one along time, around a residual connection.

    It maps `[joints, sequences, frames, width]` states. `is_real` is `[sequences, frames]`, or
    None if all frames are.

    Args:
      spatial: The convolution over the bones.
      kernel_size: Along time; an odd number.
      stride: Along time.
      dropout: Before the residual connection.
    """

    def __init__(
        self, spatial: PartitionedConv, kernel_size: int, stride: int, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.spatial = spatial
        self.kernel_size = kernel_size
        self.stride = stride
        self.dropout = dropout
        self.norms = [layers.BatchNorm(dtype=self.dtype_policy) for _ in range(2)]

    def build(self, input_shape: tf.TensorShape) -> None:
        units = self.spatial.units
        self.kernel = self.add_weight("kernel", [1, self.kernel_size, units, units])
        self.shortcut = None
        if input_shape[-1] != units:
            self.shortcut = self.add_weight("shortcut", [1, 1, input_shape[-1], units])

    @tf.autograph.experimental.do_not_convert
    def call(
        self, x: tf.Tensor, is_real: tf.Tensor | None = None, training: bool | None = None
    ) -> tf.Tensor:
        y = tf.nn.relu(_normalized(self.norms[0], self.spatial(x), is_real, training))
        # Past its end a sequence is zero, as it would be without longer ones beside it.
        y = y if is_real is None else y * tf.cast(is_real, y.dtype)[:, :, None]
        reach = self.kernel_size // 2
        strides = [1, self.stride]
        if reach:
            y = tf.nn.conv2d(y, self.kernel, strides, [[0, 0], [0, 0], [reach, reach], [0, 0]])
        else:
            y = self._pointwise(y, self.kernel)
        y = _normalized(self.norms[1], y, self.strided(is_real), training)
        y = ops.dropout(y, self.dropout) if training else y
        return tf.nn.relu(y + self._pointwise(x, self.shortcut))

    def _pointwise(self, x: tf.Tensor, kernel: tf.Tensor | None) -> tf.Tensor:
        # As a strided 1 x 1 convolution, oneDNN's gradient for this corrupts the heap.
        x = x if self.stride == 1 else x[:, :, :: self.stride]
        return x if kernel is None else tf.matmul(x, kernel[0, 0])

    def strided(self, is_real: tf.Tensor | None) -> tf.Tensor | None:
        """Which of the result's frames are real.

        Args:
          is_real: `[sequences, frames]`, or None.
        """
        return None if is_real is None else is_real[:, :: self.stride]


def _normalized(
    norm: layers.BatchNorm, x: tf.Tensor, is_real: tf.Tensor | None, training: bool | None
) -> tf.Tensor:
    """Over `[..., sequences, frames, width]` states."""
    rows = None if is_real is None else tf.reshape(tf.broadcast_to(is_real, tf.shape(x)[:-1]), [-1])
    result = norm(tf.reshape(x, [-1, x.shape[-1]]), rows, training=training)
    result = tf.reshape(result, tf.shape(x))
    result.set_shape(x.shape)
    return result


class SkeletonSTGCN(layers.Layer):
    """Yan, Xiong and Lin 2018, "Spatial temporal graph convolutional networks" for skeletons.

        block(x) = relu(x + norm(conv_over_time(relu(norm(PartitionedConv(x))))))

    A block that widens the states halves the frames. The mean over joints and frames then gives
    each sequence of a `graphs.sequences_graph` a row of the `[sequences, output_units]` context
    feature "hidden_state".

    Args:
      spec: Of a skeleton task.
      output_units: The width of the result.
      units: Each block's width, or `n` for `(n, n, 2 n, 2 n)`. The paper has three blocks each of
        64, 128 and 256.
      kernel_size: Along time; an odd number. The paper has 9.
      partition: "uniform", "distance" or "spatial".
      edge_importance: Whether each block learns a weight for each edge.
      dropout: In each block.
      inputs: Any of "position", "bone" (from a joint's parent to it) and "velocity".
      normalize: Moves each sequence's centre joint to zero and scales its bones to length one,
        both on average.
      frames: Resamples each sequence to this length. None keeps its own.

    Example:
      >>> sequences = [np.ones([frames, 3, 2]) for frames in range(4, 10)]
      >>> data = tfzoo.data.skeleton_data(sequences, [(0, 1), (1, 2)], [0, 1] * 3)
      >>> model = tfzoo.create_model("st_gcn", data, units=[4], kernel_size=3)
      >>> model(tfzoo.graphs.sequences_graph(sequences[:1])).shape
      TensorShape([1, 2])
    """

    # It reads whole graphs, so it cannot be sampled.
    hops = None

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        output_units: int,
        units: int | Sequence[int] = 32,
        kernel_size: int = 9,
        partition: str = "spatial",
        edge_importance: bool = True,
        dropout: float = 0.1,
        inputs: Sequence[str] = ("position", "bone", "velocity"),
        normalize: bool = True,
        frames: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_at_least(1, kernel_size=kernel_size, frames=1 if frames is None else frames)
        check_rate(dropout=dropout)
        if kernel_size % 2 == 0:
            raise InputError(f"kernel_size must be odd, not {kernel_size}.")
        self.streams = (inputs,) if isinstance(inputs, str) else tuple(inputs)
        for stream in self.streams or [None]:
            check_choice("input", stream, ("position", "bone", "velocity"))
        skeleton = Skeleton(**spec.details["skeleton"])
        policy = self.dtype_policy
        self.skeleton = skeleton
        self.normalize = normalize
        self.frames = frames
        widths = [units, units, 2 * units, 2 * units] if isinstance(units, int) else list(units)
        options: dict[str, Any] = {"partition": partition, "edge_importance": edge_importance}
        self.input_norm = layers.BatchNorm(dtype=policy)
        self.blocks = [
            STGCNBlock(
                PartitionedConv(
                    width, skeleton.bones, centre=skeleton.centre, dtype=policy, **options
                ),
                kernel_size,
                2 if width > before else 1,
                dropout,
                dtype=policy,
            )
            for before, width in zip(widths[:1] + widths, widths, strict=False)
        ]
        self.output_linear = layers.Linear(output_units, dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tfgnn.GraphTensor:
        x, is_real = self._lined_up(graph)
        x = tf.cast(self._streams(x, is_real), self.compute_dtype)
        joints, width = x.shape[2:]
        shape = tf.shape(x)
        x = tf.reshape(x, [shape[0], shape[1], joints * width])
        x = _normalized(self.input_norm, x, is_real, training)
        x = tf.transpose(tf.reshape(x, [shape[0], shape[1], joints, width]), [2, 0, 1, 3])
        for block in self.blocks:
            x = block(x, is_real, training=training)
            is_real = block.strided(is_real)
        pooled = _mean_over_frames(tf.reduce_mean(x, axis=0), is_real)
        features = {EMBEDDING: pooled, tfgnn.HIDDEN_STATE: self.output_linear(pooled)}
        return graphs.with_features(graph, context=features)

    def _lined_up(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor | None]:
        """`[sequences, frames, joints, channels]`, and which of those frames are real."""
        if FRAMES not in graph.node_sets:
            raise InputError("This model reads the graph that `graphs.sequences_graph` makes.")
        x = graphs.states(graph.node_sets[FRAMES])
        lengths = graph.node_sets[FRAMES].sizes
        if x.shape[1] != self.skeleton.joints:
            raise InputError(f"The skeleton has {self.skeleton.joints} joints, not {x.shape[1]}.")
        is_graph = graphs.real_mask(graph)
        starts = tf.cumsum(lengths, exclusive=True)[:, None]
        is_valid = lengths > 0
        if is_graph is not None:
            lengths = tf.where(is_graph, lengths, 0)
            is_valid = is_valid | ~is_graph
        is_valid = tf.reduce_all(is_valid) & tf.reduce_all(tf.math.is_finite(x))
        x = ops.checked(tf.cast(x, self.dtype), is_valid, "A sequence is empty, or not finite.")
        last = tf.maximum(lengths[:, None] - 1, 0)

        def frames_at(times: tf.Tensor) -> tf.Tensor:
            return tf.gather(x, tf.minimum(starts + tf.minimum(times, last), ops.rows(x) - 1))

        if self.frames is None:
            times = tf.range(tf.maximum(tf.reduce_max(lengths), 1))[None]
            return frames_at(times), times < lengths[:, None]
        times = tf.cast(last, x.dtype) * tf.cast(tf.linspace(0.0, 1.0, self.frames), x.dtype)
        before = tf.cast(times, tf.int32)
        share = (times - tf.floor(times))[:, :, None, None]
        earlier = frames_at(before)
        is_real = None if is_graph is None else tf.tile(is_graph[:, None], [1, self.frames])
        return earlier + share * (frames_at(before + 1) - earlier), is_real

    def _streams(self, x: tf.Tensor, is_real: tf.Tensor | None) -> tf.Tensor:
        bone = x - tf.gather(x, self.skeleton.parents, axis=2)
        if self.normalize:
            centre = _mean_over_frames(x[:, :, self.skeleton.centre], is_real)[:, None, None]
            length = tf.reduce_mean(tf.norm(bone, axis=-1), axis=-1, keepdims=True)
            scale = tf.math.reciprocal_no_nan(_mean_over_frames(length, is_real))[:, None, None]
            x = (x - centre) * scale
            bone = bone * scale
        velocity = x - tf.concat([x[:, :1], x[:, :-1]], axis=1)
        streams = {"position": x, "bone": bone, "velocity": velocity}
        return tf.concat([streams[name] for name in self.streams], axis=-1)


def _mean_over_frames(x: tf.Tensor, is_real: tf.Tensor | None) -> tf.Tensor:
    """Of `[sequences, frames, width]`."""
    if is_real is None:
        return tf.reduce_mean(x, axis=1)
    mask = tf.cast(is_real, x.dtype)[:, :, None]
    return tf.reduce_sum(x * (mask / tf.maximum(tf.reduce_sum(mask, 1, keepdims=True), 1)), axis=1)


PRESETS["st_gcn"] = ModelEntry(SkeletonSTGCN, tasks=("skeleton",))
