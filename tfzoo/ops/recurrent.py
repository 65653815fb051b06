"""An LSTM over each node's senders, in time and memory that follow the number of edges."""

import tensorflow as tf

from tfzoo.errors import InputError
from tfzoo.ops import csr, segment
from tfzoo.ops.adjacency import Adjacency
from tfzoo.ops.tracing import in_xla


def lstm_aggregate(
    gates: tf.Tensor, recurrent_kernel: tf.Tensor, adjacency: Adjacency, *, shuffle: bool
) -> tf.Tensor:
    """The LSTM's last output for each receiver; zero for one without senders.

    Receivers are lined up by falling degree, so those that still have a sender to read at step
    `t` are a prefix, and nothing is padded.

    Args:
      gates: `[senders, 4 * width]`: each sender's input to Keras's gates (i, f, c, o).
      recurrent_kernel: `[width, 4 * width]`.
      adjacency: The edges.
      shuffle: Whether to read senders in random order, or by ascending number.
    """
    if in_xla():
        raise InputError(
            "The LSTM aggregator's shapes depend on the degrees, so XLA cannot run it."
        )
    kernel = tf.cast(recurrent_kernel, gates.dtype)
    width = kernel.shape[0]
    edges = adjacency.sorted()
    count = tf.size(edges.source)
    order = (
        tf.random.shuffle(tf.range(count))
        if shuffle
        else csr.counting_sort(edges.source, edges.num_sources)
    )
    order = tf.gather(order, csr.counting_sort(tf.gather(edges.target, order), edges.num_targets))
    source = tf.gather(edges.source, order)

    degree = edges.in_degree()
    steps = tf.maximum(tf.reduce_max(degree), 1)
    line = csr.counting_sort(steps - degree, steps + 1)
    first_edge = tf.cumsum(degree, exclusive=True)
    step_of_edge = tf.range(count) - tf.gather(first_edge, edges.target)
    active = segment.reduce(tf.ones_like(step_of_edge), step_of_edge, steps)
    step_start = tf.cumsum(active, exclusive=True)
    place = tf.math.invert_permutation(line)
    slot = tf.gather(step_start, step_of_edge) + tf.gather(place, edges.target)
    packed = segment.gather(gates, tf.gather(source, tf.math.invert_permutation(slot)))

    def array(columns: int) -> tf.TensorArray:
        return tf.TensorArray(gates.dtype, steps, element_shape=[None, columns], infer_shape=False)

    inputs = array(4 * width).split(packed, active)

    # After each step, the receivers that have no sender left are split off the end of the line.
    staying = tf.concat([active[1:], [0]], axis=0)
    parts = tf.stack([staying, active - staying], axis=1)

    def step(t: tf.Tensor, h: tf.Tensor, c: tf.Tensor, outputs: tf.TensorArray) -> tuple:
        i, f, candidate, o = tf.split(inputs.read(t) + h @ kernel, 4, axis=1)
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(candidate)
        sizes = parts[t]
        h, finished = tf.split(tf.sigmoid(o) * tf.tanh(c), sizes, num=2)
        return t + 1, h, tf.split(c, sizes, num=2)[0], outputs.write(steps - 1 - t, finished)

    start = tf.compat.v1.placeholder_with_default(
        tf.zeros([active[0], width], gates.dtype), [None, width]
    )
    *_, outputs = tf.while_loop(lambda t, *_: t < steps, step, (0, start, start, array(width)))
    last = tf.pad(outputs.concat(), [[0, 1], [0, 0]])
    return segment.gather(last, tf.minimum(place, active[0]))
