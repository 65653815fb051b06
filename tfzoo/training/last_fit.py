"""Training a recommender anew on all links, once validation has said for how long."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from tfzoo import tasks
from tfzoo.data import Data, LinkData
from tfzoo.tasks.heads.link import LAST_FIT, is_recommendation
from tfzoo.training import fitting
from tfzoo.training import workdir as files
from tfzoo.training.checkpoints import Checkpoints


def model_to_export(
    config: ConfigDict,
    data: Data,
    model: tasks.GraphModel,
    folder: Path,
    history: Sequence[Mapping[str, float]],
    *,
    saves: bool,
) -> tasks.GraphModel:
    """`model` itself; or for a recommendation task, one that has learned the held-out links too.

    That one is trained for as many epochs as the best of `history` had, at the same rates. It has
    checkpoints of its own, so the run's stay those of the model that can be scored.

    Args:
      config: The run's.
      data: What it trained on.
      model: With the weights of its best epoch.
      folder: The workdir. A last fit that was begun there goes on.
      history: Each epoch's logs.
      saves: Whether to write checkpoints, which only the run itself may.
    """
    if not (isinstance(data, LinkData) and is_recommendation(data.spec)):
        return model
    record = files.read_run(folder)
    stopping = fitting.early_stopping(config, data, record)
    stopping.monitor = stopping.monitor or f"val_{model.head.objective.monitor}"
    epochs = _best_epoch(history, stopping.monitor) + 1
    everything = data.with_all_links()
    last = fitting.build_model(config, everything, record["seed"], record["chosen_model"])
    saver = Checkpoints(
        folder / LAST_FIT, last, tasks.EarlyStopping(), config.train.checkpoint_seconds
    )
    saver.restore()
    if len(saver.history) < epochs:
        links = len(everything.split.train)
        print(f"A last fit on all {links:,} links, for {epochs} epochs.", flush=True)
        callbacks: list[Any] = [saver] * saves
        with saver.saving_on_signals() if saves else contextlib.nullcontext():
            done = len(saver.history)
            fitting.fit_again(config, everything, last, stopping, history[:epochs], done, callbacks)
    return last


def _best_epoch(history: Sequence[Mapping[str, float]], monitor: str) -> int:
    """As `EarlyStopping` chose it; the last, if none was validated."""
    sign = -1 if tasks.lower_is_better(monitor) else 1
    scores = {
        epoch: (sign * logs[monitor], -logs["val_loss"])
        for epoch, logs in enumerate(history)
        if monitor in logs
    }
    return max(scores, key=scores.__getitem__, default=len(history) - 1)
