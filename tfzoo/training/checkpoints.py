"""Saving a run as it goes, so that the same command continues it after a kill."""

import contextlib
import json
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfzoo import _versions, tasks
from tfzoo.errors import InputError, check_format
from tfzoo.training import strategies

FORMAT_VERSION = 1
_TENSORS = "variables"
_PROGRESS = "progress.json"
# The one before the newest is there in case the newest is damaged.
_KEPT = 2


class _DamagedError(Exception):
    """A checkpoint cannot be read."""


class Checkpoints(tf.keras.callbacks.Callback):
    """Keeps the newest weights, optimizer state, history and best epoch in `folder`.

    Attributes:
      history: The logs of each finished epoch.
    """

    def __init__(
        self,
        folder: Path,
        model: tasks.GraphModel,
        stopping: tasks.EarlyStopping,
        seconds: float,
    ) -> None:
        super().__init__()
        self._supports_tf_logs = True
        self.folder = folder
        self.model = model
        self.stopping = stopping
        self.seconds = seconds
        self.is_chief = strategies.is_chief(model.distribute_strategy)
        stopping.set_model(model)
        self.history: list[dict[str, float]] = []
        self._saved_at = time.monotonic()
        self._signal = 0

    def _variables(self) -> dict[str, tf.Variable]:
        self.model.make_train_function()
        optimizer: Any = getattr(self.model.optimizer, "inner_optimizer", self.model.optimizer)
        variables = {"optimizer/iterations": optimizer.iterations}
        for name, weight in self.model.named_weights().items():
            variables[f"weights/{name}"] = weight
            for slot in optimizer.get_slot_names() if weight.trainable else ():
                variables[f"optimizer/{slot}/{name}"] = optimizer.get_slot(weight, slot)
        return variables

    def save(self) -> None:
        """Adds a checkpoint, and only then removes the oldest."""
        self._saved_at = time.monotonic()
        tensors = {name: tasks.local_value(v) for name, v in self._variables().items()}
        is_finite = (
            tf.reduce_all(tf.math.is_finite(tf.cast(t, tf.float32))) for t in tensors.values()
        )
        if not (self.is_chief and all(is_finite)):
            return
        tensors.update({f"best/{name}": t for name, t in self.stopping.best_weights.items()})
        progress = {
            "format_version": FORMAT_VERSION,
            "history": self.history,
            "best_epoch": self.stopping.best_epoch,
            "best": self.stopping.best,
        }
        with _versions.new_version(self.folder) as draft:
            tf.raw_ops.SaveV2(
                prefix=str(draft / _TENSORS),
                tensor_names=list(tensors),
                shape_and_slices=[""] * len(tensors),
                tensors=list(tensors.values()),
            )
            (draft / _PROGRESS).write_text(json.dumps(progress))
        for older in _versions.versions(self.folder)[:-_KEPT]:
            shutil.rmtree(older)

    def restore(self) -> bool:
        """Continues from the newest checkpoint that is whole, if there is any checkpoint."""
        saved = _versions.versions(self.folder)
        for folder in reversed(saved):
            try:
                self._restore(folder)
            except _DamagedError as error:
                if folder == saved[0]:
                    raise InputError(
                        f"{error}, and there is no earlier checkpoint. Remove {self.folder} to "
                        "start again."
                    ) from error
                print(f"{error}; going on from the checkpoint before.", flush=True)
            else:
                return True
        return False

    def _restore(self, folder: Path) -> None:
        variables = self._variables()
        try:
            progress = json.loads((folder / _PROGRESS).read_text())
        except (FileNotFoundError, ValueError) as error:
            raise _DamagedError(f"{folder / _PROGRESS} is damaged") from error
        check_format(folder, progress["format_version"], FORMAT_VERSION)
        names = self.model.named_weights() if progress["best_epoch"] >= 0 else ()
        try:
            reader = tf.train.load_checkpoint(str(folder / _TENSORS))
            values = {name: reader.get_tensor(name) for name in variables}
            best = {name: reader.get_tensor(f"best/{name}") for name in names}
        # The reader turns TensorFlow's statuses into several of Python's own errors.
        except (tf.errors.OpError, ValueError, IndexError, RuntimeError) as error:
            raise _DamagedError(f"{folder / _TENSORS}.* is damaged") from error
        for name, variable in variables.items():
            variable.assign(values[name])
        self.stopping.resume(progress["best_epoch"], tuple(progress["best"]), best)
        self.history = progress["history"]

    @contextlib.contextmanager
    def saving_on_signals(self) -> Iterator[None]:
        """Meanwhile SIGTERM and Ctrl-C wait for the step, save, and then end the process."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGTERM, signal.SIGINT) if is_main else ()
        before = {number: signal.signal(number, self._note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        self._save_if_due()

    def _note(self, number: int, frame: Any) -> None:
        self._signal = number
        # A second signal does not wait.
        signal.signal(number, signal.SIG_DFL)

    def _save_if_due(self) -> None:
        # All workers stop after the same step, whichever of them was told to.
        number = strategies.highest(self.model.distribute_strategy, self._signal)
        if number or time.monotonic() - self._saved_at >= self.seconds:
            self.save()
        if number:
            strategies.highest(self.model.distribute_strategy, 0)
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        # An epoch that is cut short starts again, from the weights that it had reached.
        if batch + 1 < self.params["steps"]:
            self._save_if_due()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.history.append({name: float(value) for name, value in logs.items()})
        if self.model.stop_training or epoch + 1 == self.params["epochs"]:
            self.save()
        self._save_if_due()
