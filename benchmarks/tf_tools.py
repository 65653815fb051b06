"""What the contenders on TensorFlow share, with or without tfzoo."""

import tensorflow as tf

from benchmarks.row import Work, looped


def drawing(examples: tf.data.Dataset, mode: str, count: int = 1) -> Work:
    """Takes `count` examples a time: in a "traced" loop, as `fit` does, or else in Python."""
    iterator = iter(examples.repeat())

    @tf.function(autograph=False)
    def draw(total: tf.Tensor) -> None:
        def one_more(done: tf.Tensor) -> list[tf.Tensor]:
            iterator.get_next()
            return [done + 1]

        tf.while_loop(lambda done: done < total, one_more, [0])

    if mode == "traced":
        return lambda repeats: draw(tf.constant(repeats * count))
    return lambda repeats: looped(iterator.get_next)(repeats * count)
