"""Choosing the epoch on validation data."""

import math
from typing import Any

import tensorflow as tf

from tfzoo.errors import InputError, check_choice
from tfzoo.tasks.keras.loops import local_value
from tfzoo.tasks.model import GraphModel
from tfzoo.tasks.objectives import direction


class EarlyStopping(tf.keras.callbacks.Callback):
    """Leaves any Keras model with its best epoch's weights, whether or not training stops early.

    Of epochs with an equal score, the one with the lower validation loss is better, and then the
    earlier one.

    Args:
      monitor: A name in the logs. By default the task's main metric on the validation data: AUC
        for two classes, several labels or links, macro F1 for more classes, and RMSE for values.
        For a model that is not from `create_model`, it is "val_loss".
      patience: How many epochs without a better one end the training; None never does.
      mode: Whether the "min" or the "max" is best. "auto" reads that off the name, and refuses
        a name that it does not know.

    Attributes:
      best_epoch: From 0; -1 before the first.

    Example:
      >>> stopping = tfzoo.EarlyStopping("val_top_2", patience=20, mode="max")
      >>> stopping.best_epoch
      -1
    """

    def __init__(
        self, monitor: str | None = None, patience: int | None = None, mode: str = "auto"
    ) -> None:
        super().__init__()
        check_choice("mode", mode, ("auto", "min", "max"))
        self.monitor = monitor
        self.patience = patience
        self.mode = mode
        self._asked = monitor
        self._resuming = False
        self._forget()

    def _forget(self) -> None:
        self.best_epoch = -1
        self.best = (-math.inf, -math.inf)
        self.best_weights: dict[str, tf.Tensor] = {}

    def resume(self, epoch: int, best: tuple[float, float], weights: dict[str, tf.Tensor]) -> None:
        """Starts the next `fit` from an earlier one's best.

        Args:
          epoch: Its `best_epoch`.
          best: Its `best`.
          weights: Its `best_weights`.
        """
        self.best_epoch = epoch
        self.best = best
        self.best_weights = weights
        self._resuming = True

    def on_train_begin(self, logs: Any = None) -> None:
        is_ours = isinstance(self.model, GraphModel)
        usual = self.model.head.objective.monitor if is_ours else "loss"
        self.monitor = self._asked or f"val_{usual}"
        self._weights: dict[str, tf.Variable] = {}
        if not self._resuming:
            self._forget()
        self._resuming = False

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        assert self.monitor
        if self.monitor.startswith("val_") and "val_loss" not in logs:
            return
        check_choice("metric to monitor", self.monitor, logs)
        mode = direction(self.monitor) if self.mode == "auto" else self.mode
        if mode is None:
            raise InputError(
                f"EarlyStopping cannot tell whether {self.monitor!r} should fall or rise: pass "
                'mode="min" or mode="max".'
            )
        sign = -1 if mode == "min" else 1
        score = (sign * logs[self.monitor], -logs.get("val_loss", 0.0))
        if score > self.best and all(map(math.isfinite, score)):
            self.best_epoch = epoch
            self.best = score
            # A subclassed model has no weights before its first step.
            self._weights = self._weights or self._named_weights()
            # Reading shares the buffer; it is copied only when the next step writes.
            self.best_weights = {name: local_value(w) for name, w in self._weights.items()}
        elif self.is_out_of_patience(epoch):
            self.model.stop_training = True

    def is_out_of_patience(self, epoch: int) -> bool:
        """Whether training should end after this `epoch`."""
        return self.patience is not None and epoch - self.best_epoch >= max(self.patience, 1)

    def on_train_end(self, logs: Any = None) -> None:
        if logs and self.best_epoch < 0 and self.monitor not in logs:
            raise InputError(f"EarlyStopping never saw {self.monitor!r}: pass validation_data.")
        self.restore()

    def restore(self) -> None:
        """Gives the model the best weights so far."""
        weights = self._named_weights()
        for name, value in self.best_weights.items():
            weights[name].assign(value)

    def _named_weights(self) -> dict[str, tf.Variable]:
        if isinstance(self.model, GraphModel):
            return self.model.named_weights()
        return {str(number): weight for number, weight in enumerate(self.model.weights)}
