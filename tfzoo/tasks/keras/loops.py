"""Keras's `fit`, `evaluate` and `predict`, made to suit datasets of merged graphs.

Keras makes new iterators for each epoch and each validation, and reads its metrics op by op.
On a small graph that costs several times the step itself.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.errors import InputError
from tfzoo.graphs.datasets import FullBatch
from tfzoo.tasks.keras import keras3
from tfzoo.tasks.keras.calling import direct_by_spec
from tfzoo.tasks.keras.full_batch import FullBatchStep
from tfzoo.tasks.metrics import Totals


class GraphLoops(tf.keras.Model):
    """Each element of a dataset is one replica's batch, `(graph, labels, weights)`."""

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        # Around Keras's attribute tracking, so that none of this is saved.
        self.__dict__["_functions"] = {}
        self._groups_steps = kwargs.get("steps_per_execution") is None

    def _traced(
        self, name: str, function: Callable[..., Any], wrap: Callable[[Any], Any] = lambda f: f
    ) -> Callable[..., Any]:
        if name not in self._functions:
            if self.run_eagerly:
                return function
            # As a partial, it does not count other models' traces towards a retracing warning.
            own = functools.partial(function)
            self._functions[name] = wrap(tf.function(own, autograph=False, reduce_retracing=True))
        return self._functions[name]

    def reset_metrics(self) -> None:
        if not self._functions.get("steps reset"):
            self._reset_metrics()

    def _reset_metrics(self) -> None:
        if "reset" not in self._functions:
            reset = functools.partial(tf.keras.Model.reset_metrics, self)
            if self._has_own_metrics:
                reset = tf.function(reset, autograph=False).get_concrete_function()
            self._functions["reset"] = reset
        self._functions["reset"]()

    def _validate_and_get_metrics_result(self, logs: dict) -> dict:
        # One replica's last step has returned these already.
        logs = self.get_metrics_result() if self._replicas > 1 else logs
        return {name: np.asarray(value).tolist() for name, value in logs.items()}

    def get_metrics_result(self) -> dict[str, tf.Tensor]:
        if tf.inside_function():
            return super().get_metrics_result()
        return self._traced("result", super().get_metrics_result)()

    def make_train_function(self, force: bool = False) -> Callable[..., Any]:
        # A trace that creates variables is made twice, so the optimizer's come first.
        optimizer: Any = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        with self.distribute_strategy.scope():
            build = getattr(optimizer, "_create_all_weights", None) or optimizer.build
            build(self.trainable_variables)
        return super().make_train_function(force)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> tf.keras.callbacks.History:
        keras3.refuse(kwargs.get("callbacks"))
        given = x
        x, kwargs["steps_per_epoch"] = self._endless(x, kwargs.get("steps_per_epoch"))
        if self._groups_steps:
            sees_batches = any(
                c._implements_train_batch_hooks() for c in kwargs.get("callbacks") or ()
            )
            is_plain = isinstance(given, tf.data.Dataset) and not (sees_batches or self.run_eagerly)
            self.steps_per_execution = self.steps_to_group(given) if is_plain else 1
        validation = kwargs.get("validation_data")
        if validation is not None:
            validation = _first_steps(validation, kwargs.get("validation_steps"), self._replicas)
            kwargs["validation_data"], kwargs["validation_steps"] = self._endless(validation)
        function = self._select("train_function", x, kwargs["steps_per_epoch"])
        self._functions["steps reset"] = getattr(function, "resets", False)
        try:
            return super().fit(x, *args, **kwargs)
        finally:
            self._functions.pop("validation", None)
            self._functions.pop("steps reset", None)
            self.__dict__.pop("_eval_data_handler", None)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("_use_cached_eval_dataset"):
            return self._validate(x, kwargs["callbacks"])
        keras3.refuse(kwargs.get("callbacks"))
        x, kwargs["steps"] = self._endless(_first_steps(x, kwargs.get("steps"), self._replicas))
        self._select("test_function", x, kwargs["steps"])
        self._reset_metrics()
        return super().evaluate(x, *args, **kwargs)

    def _select(self, name: str, dataset: Any, steps: int | None) -> Callable[..., Any]:
        """Gives Keras a "train_function" or "test_function" that only sees this element spec.

        Keras would loosen a second spec to fit both. TF-GNN encodes loose and exact sizes
        differently, so that trace could not read its iterator.
        """
        is_plain = not (self.run_eagerly or self.jit_compile or self._has_strategy)
        is_single = int(self._steps_per_execution.numpy()) == 1
        batch = graphs.only_example(dataset) if is_plain and (is_single or steps == 1) else None
        key = (name, repr(dataset.element_spec), bool(batch) or (is_single, steps == 1))
        function, traced_for = self._functions.get(key, (None, None))
        function = function if traced_for is batch else None
        if batch:
            kind = name.removesuffix("_function")
            example = functools.partial(self.needed_part, batch, training=kind == "train")
            function = function or FullBatchStep(self, kind, example)
            function.resets = steps == 1 and self._has_own_metrics
        setattr(self, name, function)
        self._functions[key] = getattr(self, f"make_{name}")(), batch
        return getattr(self, name)

    def needed_part(self, batch: FullBatch, training: bool) -> tuple:
        """An example on which a step gives what it gives on the whole."""
        return batch.example

    def _validate(self, dataset: Any, callbacks: tf.keras.callbacks.CallbackList) -> dict:
        handler = self._eval_data_handler
        if "validation" not in self._functions:
            function = self._select("test_function", dataset, handler.inferred_steps)
            self._functions["validation"] = function, iter(dataset)
        test_function, iterator = self._functions["validation"]
        callbacks.on_test_begin()
        is_one_call = getattr(test_function, "resets", False)
        if not is_one_call:
            self._reset_metrics()
        for step in [0] if is_one_call else handler.steps():
            callbacks.on_test_batch_begin(step)
            logs = test_function(iterator)
            callbacks.on_test_batch_end(0 if is_one_call else step + handler.step_increment, logs)
        logs = self._validate_and_get_metrics_result(logs)
        callbacks.on_test_end(logs)
        return logs

    def predict(self, x: Any, *_: Any, steps: int | None = None, **__: Any) -> np.ndarray:
        """The rows for a GraphTensor, or a list or dataset of them or of examples, less padding.

        It runs on one device and shows no progress.
        """
        batches: Iterable[Any] = [x] if isinstance(x, tfgnn.GraphTensor | tuple) else x
        predict = self._traced("predict", self.predict_step, direct_by_spec)
        results = [
            np.asarray(predict(self.predict_input(batch[0] if isinstance(batch, tuple) else batch)))
            for batch in (batches if steps is None else _first_steps(x, steps, 1))
        ]
        return np.concatenate(results)

    def predict_input(self, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
        """What happens to a graph before the traced part of `predict`."""
        return graph

    def steps_in(self, dataset: tf.data.Dataset) -> int:
        """How many steps one epoch over `dataset` takes."""
        return -(-_batches(dataset) // self._replicas)

    def steps_to_group(self, dataset: tf.data.Dataset) -> int:
        """A good `steps_per_execution`. Progress and signals wait for a group to end."""
        is_sampled = graphs.keys_of(dataset)[0] is not dataset
        return max(min(self.steps_in(dataset), 4 if is_sampled else 32), 1)

    @property
    def _has_own_metrics(self) -> bool:
        """Others may reset state in Python, which a trace would not repeat."""
        return all(isinstance(metric, Totals) for metric in self.metrics)

    @property
    def _has_strategy(self) -> bool:
        return type(self.distribute_strategy).__name__ != "_DefaultDistributionStrategy"

    @property
    def _replicas(self) -> int:
        return self.distribute_strategy.num_replicas_in_sync

    def _endless(self, dataset: Any, steps: int | None = None) -> tuple[Any, int | None]:
        """The dataset repeated, so that one iterator serves all epochs, and an epoch's steps."""
        if isinstance(dataset, tf.distribute.DistributedDataset):
            return dataset, steps
        _check_examples(dataset)
        batches = _batches(dataset)
        is_endless = batches == tf.data.INFINITE_CARDINALITY
        if not batches or (is_endless and steps is None):
            raise InputError(
                "An endless dataset needs a number of steps."
                if batches
                else "The dataset is empty."
            )
        steps = steps or -(-batches // self._replicas)
        if self._replicas > 1:
            share = functools.partial(
                _share, dataset, batches, 0 if is_endless else -batches % self._replicas
            )
            return self.distribute_strategy.distribute_datasets_from_function(share), steps
        example = graphs.only_example(dataset)
        is_ready = example or graphs.keys_of(dataset)[0] is not dataset
        repeated = dataset.repeat() if is_ready else dataset.repeat().prefetch(1)
        repeated.tfzoo_example = example
        return repeated, steps


def local_value(variable: tf.Variable) -> tf.Tensor:
    """A snapshot in the variable's own type, for which no other worker has to take part."""
    # Under mixed precision. A `getattr` that fails would average batch norm's state over workers.
    variable = vars(variable).get("_variable", variable)
    copies = (
        variable.values if isinstance(variable, tf.distribute.DistributedValues) else [variable]
    )
    return copies[0].read_value()


def _batches(dataset: tf.data.Dataset) -> int:
    if dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY:
        return int(dataset.reduce(0, lambda count, _: count + 1))
    return int(dataset.cardinality())


def _check_examples(dataset: Any) -> None:
    spec = getattr(dataset, "element_spec", None)
    if not (isinstance(spec, tuple) and isinstance(spec[0], tfgnn.GraphTensorSpec)):
        raise InputError(
            "Expected a tf.data.Dataset of (graph, labels, weights), such as `data.train`, "
            f"not {type(dataset).__name__}."
        )


def _first_steps(dataset: Any, steps: int | None, replicas: int) -> Any:
    can_take = isinstance(dataset, tf.data.Dataset)
    return dataset.take(steps * replicas) if steps and can_take else dataset


def _share(
    dataset: tf.data.Dataset, batches: int, missing: int, context: tf.distribute.InputContext
) -> tf.data.Dataset:
    """One worker's batches. A strategy cannot split a merged graph, so replicas take whole ones.

    Weightless copies follow the last batch, as a replica left without one would hang.
    """
    keys, example = graphs.keys_of(dataset)

    def copies(number: tf.Tensor, key: tuple) -> tf.data.Dataset:
        count = 1 + missing * tf.cast(number == batches - 1, tf.int64)
        return tf.data.Dataset.range(count).map(lambda copy: (key, copy == 0))

    def weighted(key: tuple, counts: tf.Tensor) -> tuple:
        graph, labels, weights = tf.keras.utils.unpack_x_y_sample_weight(example(*key))
        weights = tf.ones(tf.shape(labels)[:1]) if weights is None else weights
        return graph, labels, weights * tf.cast(counts, weights.dtype)

    unconverted = tf.autograph.experimental.do_not_convert
    filled = keys.enumerate().flat_map(unconverted(copies)).repeat()
    own = filled.shard(context.num_input_pipelines, context.input_pipeline_id)
    return graphs.lean(own.map(unconverted(weighted)).prefetch(1))
