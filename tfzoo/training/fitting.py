"""Training as a config says, in memory. Runs, searches and benchmarks all come through here."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf
from ml_collections import ConfigDict

from tfzoo import data as datasets
from tfzoo import evaluation, graphs, models, serving, tasks
from tfzoo.errors import InputError, ignoring_unused
from tfzoo.evaluation.calibration import fit_calibration
from tfzoo.serving.stored import read_manifest
from tfzoo.tasks.edge_features import as_stored
from tfzoo.tasks.heads.link import is_recommendation
from tfzoo.training import migrations, sources, table_defaults
from tfzoo.training.config import plain
from tfzoo.training.workdir import PathLike

_OPTIMIZERS = {
    "adam": tf.keras.optimizers.legacy.Adam,
    "rmsprop": tf.keras.optimizers.legacy.RMSprop,
    "sgd": tf.keras.optimizers.legacy.SGD,
}
# On fewer validation rows, the best accuracy is often a lucky epoch near the start.
_FEW_ROWS = 100
_TABLE_MODELS = ("auto", "tabular")
# Steps of full-batch training to each validation, where the config leaves that open.
_VALIDATE_EVERY = 4
# For more items than this, a recommender has vectors of half the width, to spare memory.
_MANY_ITEMS = 30_000


def data_options(config: ConfigDict) -> dict[str, Any]:
    """The arguments of `load_dataset`: `config.data`, and what follows from the model."""
    options = plain(config.data)
    model = plain(config.model)
    if sampler := options.get("sampler"):
        sampler = sampler if isinstance(sampler, dict) else {"name": sampler}
        if config.train.pretrained:
            stored = read_manifest(config.train.pretrained)["model"]
            model = {**stored["options"], **model, "name": stored["model"]}
        hops = None if "fanouts" in sampler else tasks.model_hops(**model)
        options["sampler"] = {"hops": hops, **sampler} if hops else sampler
    form = datasets.FORMATS.get(options["name"])
    reads_columns = form and any(flag.name == "known_labels" for flag in form.training_flags)
    if not reads_columns:
        return options
    if config.train.pretrained:
        return {**serving.table_options(config.train.pretrained), **options}
    if options.get("format_version") != 1:
        entry = models.entries().get(model["name"])
        conv = entry and entry.conv(model)
        if conv and conv.edge_features:
            options.setdefault("edge_features", True)
        if model["name"] in _TABLE_MODELS:
            options.setdefault("known_labels", "auto")
    return options


def load_data(config: ConfigDict, data_dir: PathLike | None = None) -> datasets.Data:
    """The data that `config.data` names.

    Args:
      config: From `recipe` or `load_config`.
      data_dir: See `load_dataset`.
    """
    options = data_options(config)
    with ignoring_unused(options.pop(migrations.IGNORE_UNUSED, False)):
        data = datasets.load_dataset(data_dir=data_dir, **options)
    if config.train.pretrained:
        data = serving.for_pretrained(config.train.pretrained, data)
    # XLA compiles anew for each shape.
    needs_padding = config.train.xla and isinstance(data, datasets.GraphData)
    return datasets.adapt(data, padded=True) if needs_padding else data


def fingerprint(data: datasets.Data, record: Mapping[str, Any] | None) -> str:
    """The data's, as the release that wrote this run's `record` took it."""
    if data.spec.target.calibration:
        data = dataclasses.replace(data, spec=_with_calibration(data.spec, None))
    return data.fingerprint(record.get("format_version") if record else None)


def chosen_model(
    config: ConfigDict, data: datasets.Data, record: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`config.model` with the defaults for this data; for a stored run, those that it had."""
    if record and "chosen_model" in record:
        return record["chosen_model"]
    if record:
        options = chosen_model(config, data)
        return as_stored(options["name"], options)
    options = plain(config.model)
    is_tables = {"tables", "dated"} & data.spec.details.keys()
    if config.train.pretrained or not (is_tables or options["name"] == "auto"):
        return options
    if table_defaults.is_for(data.spec) and options["name"] in _TABLE_MODELS:
        return {**table_defaults.table_model(data), **options, "name": "tabular"}
    if is_recommendation(data.spec) and options["name"] in ("auto", "recommender"):
        items = data.graph.node_sets[data.spec.details["relation"]["target"]].total_size
        narrower = {"embedding_units": 128} if items > _MANY_ITEMS else {}
        return {**narrower, **options, "name": "recommender"}
    return sources.model_options(options, data.spec, models.entries())


def build_model(
    config: ConfigDict, data: datasets.Data, seed: int = 0, chosen: Mapping[str, Any] | None = None
) -> tasks.GraphModel:
    """A new compiled model, by default the `chosen_model`. It sets the random seeds."""
    train = plain(config.train)
    if train["calibrate"] and data.spec.target.kind != "class":
        raise InputError("train.calibrate is for a task with one class a row.")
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
    rate = model.options["learning_rate"]
    steps = model.steps_in(examples)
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


def early_stopping(
    config: ConfigDict, data: datasets.Data, record: Mapping[str, Any] | None = None
) -> tasks.EarlyStopping:
    """The callback that chooses the epoch; for a stored run, as its release did."""
    monitor = config.train.monitor
    patience = config.train.patience
    steps = len(data.split.train) / (data.batch_size or math.inf)
    is_tables = {"tables", "dated"} & data.spec.details.keys()
    if is_tables and len(data.split.validation) < _FEW_ROWS:
        monitor = monitor or "loss"
    if record and record["format_version"] == 1 and data.spec.target.kind == "class":
        monitor = monitor or "accuracy"
    if config.train.schedule == "plateau":
        steps = steps or int(data.train.cardinality())
        patience = patience or max(
            90 if steps <= 1 else 30 if steps < 50 else 6, 3 * _validate_every(config, data)
        )
    elif is_tables:
        patience = patience or (40 if steps < 50 else 5)
    return tasks.EarlyStopping(monitor and f"val_{monitor.removeprefix('val_')}", patience)


def _validate_every(config: ConfigDict, data: datasets.Data) -> int:
    return config.train.validate_every or (1 if data.batch_size else _VALIDATE_EVERY)


class _HalveOnPlateau(tf.keras.callbacks.Callback):
    """Halves the learning rate whenever half the patience passes without a better epoch."""

    def __init__(
        self, stopping: tasks.EarlyStopping, history: Sequence[Mapping[str, float]]
    ) -> None:
        super().__init__()
        self._stopping = stopping
        self._history = history

    def on_train_begin(self, logs: Any = None) -> None:
        self._best = -math.inf
        self._since = 0
        # A run that is continued gets to the rate that it had.
        for epoch, earlier in enumerate(self._history):
            self.on_epoch_end(epoch, earlier)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        monitor = str(self._stopping.monitor)
        if monitor not in logs:
            return
        score = -logs[monitor] if tasks.lower_is_better(monitor) else logs[monitor]
        if score > self._best:
            self._best = score
            self._since = epoch
        elif 2 * (epoch - self._since) >= (self._stopping.patience or math.inf):
            self._since = epoch
            rate = self.model.optimizer.learning_rate
            rate.assign(tasks.local_value(rate) / 2)


def fit(
    config: ConfigDict,
    data: datasets.Data,
    model: tasks.GraphModel,
    callbacks: Sequence[tf.keras.callbacks.Callback],
    history: Sequence[Mapping[str, float]] = (),
) -> None:
    """Keras's `fit`, validating as often as the config says and after the last epoch.

    Args:
      config: Whose `train` section is followed.
      data: To train on.
      model: From `build_model`.
      callbacks: The first is the `early_stopping`, if there is one.
      history: The logs of the epochs that are done.
    """
    epochs = config.train.epochs
    every = _validate_every(config, data)
    if config.train.schedule == "plateau":
        callbacks = [*callbacks, _HalveOnPlateau(callbacks[0], list(history))]
    model.fit(
        data.train,
        validation_data=data.validation,
        validation_freq=[*range(every, epochs, every), epochs] if every > 1 else 1,
        epochs=epochs,
        initial_epoch=len(history),
        callbacks=[StopOnNonFiniteLoss(), *callbacks],
        verbose=0,
    )


def fit_again(
    config: ConfigDict,
    data: datasets.Data,
    model: tasks.GraphModel,
    stopping: tasks.EarlyStopping,
    history: Sequence[Mapping[str, float]],
    done: int,
    callbacks: Sequence[tf.keras.callbacks.Callback],
) -> None:
    """Trains without validation, for the epochs of an earlier `fit` and at its learning rates.

    Args:
      config: That fit's.
      data: To train on.
      model: From `build_model`.
      stopping: That fit's `early_stopping`, with its monitor.
      history: That fit's logs.
      done: How many of the epochs `model` has had.
      callbacks: For Keras.
    """
    if config.train.schedule == "plateau":
        halving = _HalveOnPlateau(stopping, history[:done])
        halving.set_model(model)
        replay = tf.keras.callbacks.LambdaCallback(
            on_train_begin=halving.on_train_begin,
            on_epoch_end=lambda epoch, _: halving.on_epoch_end(epoch, history[epoch]),
        )
        callbacks = [*callbacks, replay]
    callbacks = [StopOnNonFiniteLoss(), *callbacks]
    model.fit(data.train, epochs=len(history), initial_epoch=done, callbacks=callbacks, verbose=0)


def calibrated(
    config: ConfigDict, data: datasets.Data, model: tasks.GraphModel
) -> tasks.GraphModel:
    """A copy with probabilities and a threshold that are fitted on validation, if it should be.

    By default that is for classes in tables, unless class weights tilt them on purpose.
    """
    wanted = config.train.calibrate
    objective = model.head.objective
    if not isinstance(objective, tasks.objectives.OneClass):
        return model
    if wanted is None:
        wanted = table_defaults.is_for(data.spec) or "dated" in data.spec.details
        wanted = wanted and getattr(data, "class_weight", None) is None
    if not wanted:
        return model
    rows = evaluation.scorecards(data, model, ["validation"])["validation"].rows
    assert rows
    calibration = fit_calibration(rows, objective.positive if objective.width == 2 else None)
    with tasks.precision("float32"):
        result = tasks.GraphModel(
            model.name, _with_calibration(model.spec, calibration), model.options
        )
    weights = model.named_weights()
    for name, weight in result.named_weights().items():
        weight.assign(tasks.local_value(weights[name]))
    return result


def _with_calibration(
    spec: graphs.DataSpec, calibration: Mapping[str, Any] | None
) -> graphs.DataSpec:
    return dataclasses.replace(
        spec, target=dataclasses.replace(spec.target, calibration=calibration)
    )


def fit_model(
    config: ConfigDict,
    data: datasets.Data,
    seed: int = 0,
    callbacks: Sequence[tf.keras.callbacks.Callback] = (),
) -> tasks.GraphModel:
    """A model with the weights of its best epoch on the validation data. It writes no files.

    Args:
      config: From `recipe` or `load_config`.
      data: From `load_data`.
      seed: For the weights, dropout and shuffling.
      callbacks: Further Keras callbacks.
    """
    model = build_model(config, data, seed)
    fit(config, data, model, [early_stopping(config, data), *callbacks])
    return model
