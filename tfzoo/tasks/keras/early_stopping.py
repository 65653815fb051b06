"""Choosing the epoch on validation data."""

import math
from typing import Any

import tensorflow as tf

from tfzoo.errors import InputError, check_choice
from tfzoo.tasks.keras.loops import local_value
from tfzoo.tasks.objectives import lower_is_better


class EarlyStopping(tf.keras.callbacks.Callback):
    """Leaves the model with its best epoch's weights, whether or not training stops early.

    Args:
      monitor: A name in the logs; by default the task's main metric on the validation data.
        Ties go to the lower validation loss.
      patience: How many epochs without a better one end the training; None never does.
    """

    def __init__(self, monitor: str | None = None, patience: int | None = None) -> None:
        super().__init__()
        self.monitor, self.patience = monitor, patience
        self.best_epoch, self.best = -1, (-math.inf, -math.inf)
        self.best_weights: dict[str, tf.Tensor] = {}
        self._resuming = False

    def resume(self, epoch: int, best: tuple[float, float], weights: dict[str, tf.Tensor]) -> None:
        """Starts the next `fit` from an earlier one's best."""
        self.best_epoch, self.best, self.best_weights, self._resuming = epoch, best, weights, True

    def on_train_begin(self, logs: Any = None) -> None:
        self.monitor = self.monitor or f"val_{self.model.head.objective.monitor}"
        self._weights = self.model.named_weights()
        if not self._resuming:
            self.best_epoch, self.best, self.best_weights = -1, (-math.inf, -math.inf), {}
        self._resuming = False

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        assert self.monitor
        if self.monitor.startswith("val_") and "val_loss" not in logs:
            return
        check_choice("metric to monitor", self.monitor, logs)
        sign = -1 if lower_is_better(self.monitor) else 1
        score = (sign * logs[self.monitor], -logs.get("val_loss", 0.0))
        if score > self.best and all(map(math.isfinite, score)):
            self.best_epoch, self.best = epoch, score
            # Reading shares the buffer; it is copied only when the next step writes.
            self.best_weights = {name: local_value(w) for name, w in self._weights.items()}
        elif self.is_out_of_patience(epoch):
            self.model.stop_training = True

    def is_out_of_patience(self, epoch: int) -> bool:
        """Whether training should end after this epoch."""
        return self.patience is not None and epoch - self.best_epoch >= max(self.patience, 1)

    def on_train_end(self, logs: Any = None) -> None:
        if logs and self.best_epoch < 0 and self.monitor not in logs:
            raise InputError(f"EarlyStopping never saw {self.monitor!r}: pass validation_data.")
        self.restore()

    def restore(self) -> None:
        """Gives the model the best weights so far."""
        weights = self.model.named_weights()
        for name, value in self.best_weights.items():
            weights[name].assign(value)
