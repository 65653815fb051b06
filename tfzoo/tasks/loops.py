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

from tfzoo import graphs, ops
from tfzoo.errors import InputError
from tfzoo.tasks import keras3


class GraphLoops(tf.keras.Model):
    """Each element of a dataset is one replica's batch, `(graph, labels, weights)`."""

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        # Around Keras's attribute tracking, so that none of this is saved.
        self.__dict__["_functions"] = {}

    def _traced(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        if name not in self._functions:
            if self.run_eagerly:
                return function
            # As a partial, it does not count other models' traces towards a retracing warning.
            function = functools.partial(function)
            self._functions[name] = tf.function(function, autograph=False, reduce_retracing=True)
        return self._functions[name]

    def reset_metrics(self) -> None:
        if "reset" not in self._functions:
            reset = tf.function(functools.partial(super().reset_metrics), autograph=False)
            self._functions["reset"] = reset.get_concrete_function()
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
        x, kwargs["steps_per_epoch"] = self._endless(x, kwargs.get("steps_per_epoch"))
        validation = kwargs.get("validation_data")
        if validation is not None:
            validation = _first_steps(validation, kwargs.get("validation_steps"), self._replicas)
            kwargs["validation_data"], kwargs["validation_steps"] = self._endless(validation)
        self._select("train_function", x)
        try:
            return super().fit(x, *args, **kwargs)
        finally:
            self._functions.pop("validation", None)
            self.__dict__.pop("_eval_data_handler", None)

    def evaluate(self, x: Any = None, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("_use_cached_eval_dataset"):
            return self._validate(x, kwargs["callbacks"])
        keras3.refuse(kwargs.get("callbacks"))
        x, kwargs["steps"] = self._endless(_first_steps(x, kwargs.get("steps"), self._replicas))
        self._select("test_function", x)
        return super().evaluate(x, *args, **kwargs)

    def _select(self, name: str, dataset: Any) -> Callable[..., Any]:
        """Gives Keras a "train_function" or "test_function" that only sees this element spec.

        Keras would loosen a second spec to fit both. TF-GNN encodes loose and exact sizes
        differently, so that trace could not read its iterator.
        """
        is_plain = not (self.run_eagerly or self.jit_compile or self._has_strategy)
        example = (
            graphs.only_example(dataset) if is_plain and self.steps_per_execution == 1 else None
        )
        key = (name, repr(dataset.element_spec))
        function, traced_for = self._functions.get(key, (None, None))
        setattr(self, name, function if traced_for is example else None)
        if example and getattr(self, name) is None:
            setattr(self, name, self._full_batch_function(name.removesuffix("_function"), example))
        self._functions[key] = getattr(self, f"make_{name}")(), example
        return getattr(self, name)

    def _full_batch_function(self, kind: str, example: tuple) -> Callable[..., Any]:
        def step() -> dict[str, tf.Tensor]:
            getattr(self, f"_{kind}_counter").assign_add(1)
            return ops.with_constant_input(getattr(self, f"{kind}_step"), example)

        traced = functools.cache(
            tf.function(functools.partial(step), autograph=False).get_concrete_function
        )
        return lambda iterator: traced()()

    def _validate(self, dataset: Any, callbacks: tf.keras.callbacks.CallbackList) -> dict:
        if "validation" not in self._functions:
            self._functions["validation"] = self._select("test_function", dataset), iter(dataset)
        test_function, iterator = self._functions["validation"]
        handler = self._eval_data_handler
        callbacks.on_test_begin()
        self.reset_metrics()
        for step in handler.steps():
            callbacks.on_test_batch_begin(step)
            logs = test_function(iterator)
            callbacks.on_test_batch_end(step + handler.step_increment, logs)
        logs = self._validate_and_get_metrics_result(logs)
        callbacks.on_test_end(logs)
        return logs

    def predict(self, x: Any, *_: Any, steps: int | None = None, **__: Any) -> np.ndarray:
        """The rows for a GraphTensor, or a list or dataset of them or of examples, less padding.

        It runs on one device and shows no progress.
        """
        batches: Iterable[Any] = [x] if isinstance(x, tfgnn.GraphTensor | tuple) else x
        predict = self._traced("predict", self.predict_step)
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
        if batches == tf.data.INFINITE_CARDINALITY:
            if steps is None:
                raise InputError("An endless dataset needs a number of steps.")
        else:
            if not batches:
                raise InputError("The dataset is empty.")
            missing = -batches % self._replicas
            example = graphs.only_example(dataset)
            dataset = _with_filler(dataset, batches, missing).repeat()
            dataset.tfzoo_example = example
            steps = steps or (batches + missing) // self._replicas
        if self._replicas == 1:
            return dataset, steps
        # A strategy cannot split a merged graph, so replicas take whole elements in turn.
        shards = self.distribute_strategy.distribute_datasets_from_function(
            lambda context: dataset.shard(context.num_input_pipelines, context.input_pipeline_id)
        )
        return shards, steps


def local_value(variable: tf.Variable) -> tf.Tensor:
    """A snapshot in the variable's own type, for which no other worker has to take part."""
    variable = getattr(variable, "_variable", variable)  # Under mixed precision.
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


def _with_filler(dataset: tf.data.Dataset, batches: int, missing: int) -> tf.data.Dataset:
    """Follows the last batch with weightless copies: a replica left without one would hang."""
    if not missing:
        return dataset

    def copies(number: tf.Tensor, example: tuple) -> tf.data.Dataset:
        graph, labels, weights = tf.keras.utils.unpack_x_y_sample_weight(example)
        weights = tf.ones(tf.shape(labels)[:1]) if weights is None else weights
        count = 1 + missing * tf.cast(number == batches - 1, tf.int64)
        return tf.data.Dataset.range(count).map(
            lambda copy: (graph, labels, weights * tf.cast(copy == 0, weights.dtype))
        )

    return dataset.enumerate().flat_map(copies)
