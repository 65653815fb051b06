"""Training as a config says, in memory. Runs, searches and benchmarks all come through here."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
from ml_collections import ConfigDict

from tfzoo import data as datasets
from tfzoo import models, serving, tasks
from tfzoo.errors import InputError
from tfzoo.serving.stored import read_manifest
from tfzoo.training import sources
from tfzoo.training.config import plain
from tfzoo.training.workdir import PathLike

_OPTIMIZERS = {
    "adam": tf.keras.optimizers.legacy.Adam,
    "rmsprop": tf.keras.optimizers.legacy.RMSprop,
    "sgd": tf.keras.optimizers.legacy.SGD,
}
# On fewer validation rows, the best accuracy is often a lucky epoch near the start.
_FEW_ROWS = 100


def data_options(config: ConfigDict) -> dict[str, Any]:
    """The arguments of `load_dataset`: `config.data`, and what follows from the model."""
    options, model = plain(config.data), plain(config.model)
    if sampler := options.get("sampler"):
        sampler = sampler if isinstance(sampler, dict) else {"name": sampler}
        if config.train.pretrained:
            stored = read_manifest(config.train.pretrained)["model"]
            model = {**stored["options"], **model, "name": stored["model"]}
        hops = None if "fanouts" in sampler else tasks.model_hops(**model)
        options["sampler"] = {"hops": hops, **sampler} if hops else sampler
    if config.train.pretrained and options["name"] == "tables":
        options = {**serving.table_options(config.train.pretrained), **options}
    return options


def load_data(config: ConfigDict, data_dir: PathLike | None = None) -> datasets.Data:
    """The data that `config.data` names."""
    data = datasets.load_dataset(data_dir=data_dir, **data_options(config))
    if config.train.pretrained:
        data = serving.for_pretrained(config.train.pretrained, data)
    # XLA compiles anew for each shape.
    needs_padding = config.train.xla and isinstance(data, datasets.GraphData)
    return datasets.adapt(data, padded=True) if needs_padding else data


def fingerprint(data: datasets.Data, record: Mapping[str, Any] | None) -> str:
    """The data's, as the release that wrote this run's `record` took it."""
    return data.fingerprint(record.get("format_version") if record else None)


def chosen_model(
    config: ConfigDict, data: datasets.Data, record: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`config.model` with the defaults for this data; for a stored run, those that it had."""
    options = plain(config.model)
    if record and "chosen_model" in record:
        return record["chosen_model"]
    if config.train.pretrained or not ("tables" in data.spec.details or options["name"] == "auto"):
        return options
    return sources.model_options(options, data.spec, models.entries())


def build_model(
    config: ConfigDict, data: datasets.Data, seed: int = 0, chosen: Mapping[str, Any] | None = None
) -> tasks.GraphModel:
    """A new compiled model, by default the `chosen_model`. It sets the random seeds."""
    train = plain(config.train)
    tf.keras.utils.set_random_seed(seed)
    rates = {key: train[key] for key in ("learning_rate", "weight_decay") if train[key] is not None}
    precision = train["precision"]
    options = dict(chosen or chosen_model(config, data))
    with tasks.precision(precision if precision == "float32" else f"mixed_{precision}"):
        if train["pretrained"]:
            del options["name"]
            model, _ = serving.transfer(train["pretrained"], data, **{**options, **rates})
        else:
            model = tasks.create_model(data=data, **{**options, **rates})
    examples = data.train
    rate, steps = model.options["learning_rate"], model.steps_in(examples)
    if train["schedule"] == "cosine":
        rate = tf.keras.optimizers.schedules.CosineDecay(rate, train["epochs"] * steps)
    model.compile(
        _OPTIMIZERS[train["optimizer"]](rate, global_clipnorm=train["clip_norm"] or None),
        steps_per_execution=train["steps_per_execution"] or model.steps_to_group(examples),
        jit_compile=train["xla"],
    )
    return model


class StopOnNonFiniteLoss(tf.keras.callbacks.Callback):
    """Unlike Keras's TerminateOnNaN it raises, so that nothing is saved or exported after it."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError(
                f"The loss became {logs['loss']} in epoch {epoch + 1}. "
                "Lower train.learning_rate, or set train.clip_norm."
            )


def early_stopping(config: ConfigDict, data: datasets.Data) -> tasks.EarlyStopping:
    """The callback that chooses the epoch."""
    monitor, patience = config.train.monitor, config.train.patience
    if "tables" in data.spec.details:
        monitor = monitor or ("loss" if len(data.split.validation) < _FEW_ROWS else None)
        steps = len(data.split.train) / (data.batch_size or math.inf)
        patience = patience or (40 if steps < 50 else 5)
    return tasks.EarlyStopping(monitor and f"val_{monitor.removeprefix('val_')}", patience)


def fit(
    config: ConfigDict,
    data: datasets.Data,
    model: tasks.GraphModel,
    callbacks: Sequence[tf.keras.callbacks.Callback],
    initial_epoch: int = 0,
) -> None:
    """Keras's `fit`, validating as often as the config says and after the last epoch."""
    epochs, every = config.train.epochs, config.train.validate_every
    model.fit(
        data.train,
        validation_data=data.validation,
        validation_freq=[*range(every, epochs, every), epochs] if every > 1 else 1,
        epochs=epochs,
        initial_epoch=initial_epoch,
        callbacks=[StopOnNonFiniteLoss(), *callbacks],
        verbose=0,
    )


def fit_model(
    config: ConfigDict,
    data: datasets.Data,
    seed: int = 0,
    callbacks: Sequence[tf.keras.callbacks.Callback] = (),
) -> tasks.GraphModel:
    """A model with the weights of its best epoch on the validation data. It writes no files."""
    model = build_model(config, data, seed)
    fit(config, data, model, [early_stopping(config, data), *callbacks])
    return model
