"""The step function of a dataset that has one example, which Keras calls in place of its own."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tfzoo import ops
from tfzoo.tasks.keras.calling import direct
from tfzoo.tasks.metrics import Totals


class FullBatchStep:
    """Traced at its first call, with all that follows from the example alone done then.

    Args:
      model: Whose step it is.
      kind: "train" or "test".
      example: Makes `(graph, labels, weights)`. Only what the step reads of that is kept.

    Attributes:
      resets: Whether the step first resets the metrics, which saves a call if it is a whole epoch.
    """

    def __init__(self, model: tf.keras.Model, kind: str, example: Callable[[], tuple]) -> None:
        self._model = model
        self._kind = kind
        self._example = example
        self.resets = False
        self._flags = tf.constant(False), tf.constant(True)

    def __call__(self, iterator: Any) -> dict[str, tf.Tensor]:
        return self._traced(self._flags[self.resets])

    @functools.cached_property
    def _traced(self) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
        step = tf.function(functools.partial(self._step), autograph=False)
        return direct(step.get_concrete_function(tf.TensorSpec([], tf.bool)))

    def _step(self, resets: tf.Tensor) -> dict[str, tf.Tensor]:
        with tf.init_scope():
            example = self._example()
        getattr(self._model, f"_{self._kind}_counter").assign_add(1)
        for metric in self._model.metrics:
            if isinstance(metric, Totals):
                metric.reset_if(resets)
        with ops.never_saved():
            return ops.with_constant_input(getattr(self._model, f"{self._kind}_step"), example)
