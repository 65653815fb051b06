"""What a run shows while it trains."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
import tqdm


def describe(scores: Mapping[str, float]) -> str:
    """Such as "accuracy 0.8150, macro_f1 0.8060"."""
    return ", ".join(f"{name} {value:.4f}" for name, value in scores.items() if name != "loss")


class Progress(tf.keras.callbacks.Callback):
    """A bar over the epochs on a terminal, and now and then a line in a log."""

    def __init__(self, initial_epoch: int = 0) -> None:
        super().__init__()
        self._initial_epoch = initial_epoch

    def on_train_begin(self, logs: Any = None) -> None:
        # A limit this high is not meant to be reached.
        self._total = self.params["epochs"] if self.params["epochs"] < 10_000 else None
        self._bar = tqdm.tqdm(
            total=self._total, initial=self._initial_epoch, unit="epoch", disable=None
        )
        self._every = max(self._total // 10, 1) if self._total else 20

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        shown = ("loss", "val_loss", f"val_{self.model.head.objective.monitor}")
        text = ", ".join(
            f"{name} {logs[name]:.4f}" for name in dict.fromkeys(shown) if name in logs
        )
        self._bar.set_postfix_str(text, refresh=False)
        self._bar.update()
        if self._bar.disable and (epoch + 1) % self._every == 0:
            print(
                f"epoch {epoch + 1}{f'/{self._total}' if self._total else ''}: {text}", flush=True
            )

    def on_train_end(self, logs: Any = None) -> None:
        self._bar.close()


class Scalars(tf.keras.callbacks.Callback):
    """TensorBoard logs with one write an epoch; Keras's callback costs more than a small step."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def on_train_begin(self, logs: Any = None) -> None:
        self._writer = tf.summary.create_file_writer(str(self._folder), flush_millis=5000)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        summary = tf.compat.v1.Summary()
        for name, value in logs.items():
            part = "validation" if name.startswith("val_") else "train"
            summary.value.add(tag=f"{name.removeprefix('val_')}/{part}", simple_value=value)
        with self._writer.as_default():
            tf.summary.experimental.write_raw_pb(summary.SerializeToString(), epoch + 1)

    def on_train_end(self, logs: Any = None) -> None:
        self._writer.close()
