"""Keras's `fit`, `evaluate` and `predict`, made to suit datasets of merged graphs.

Keras makes new iterators for each epoch and each validation, and reads its metrics op by op.
On a small graph that costs several times the step itself. The shortcuts are for the types in
`graphs.datasets`; any other dataset takes Keras's own path.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import _compat, ops
from tfzoo.errors import InputError
from tfzoo.graphs.datasets import FullBatch, MiniBatches, Pipeline
from tfzoo.graphs.foreign import as_graph, is_one_graph
from tfzoo.tasks.keras import inputs, keras3
from tfzoo.tasks.keras.calling import direct_by_spec
from tfzoo.tasks.keras.full_batch import FullBatchStep
from tfzoo.tasks.metrics import Totals

Callbacks = Sequence[tf.keras.callbacks.Callback] | None


class _Feed(NamedTuple):
    """How Keras reads a dataset.

    Attributes:
      given: The dataset of examples.
      dataset: What Keras gets.
      steps: In an epoch; None if that is found by reading to the end.
      repeats: Whether `dataset` starts over by itself, so that one iterator serves all epochs.
    """

    given: Any
    dataset: Any
    steps: int | None
    repeats: bool = False

    @property
    def has_length(self) -> bool:
        is_dataset = isinstance(self.given, tf.data.Dataset)
        return is_dataset and self.steps != -1 and int(self.given.cardinality()) > 0


class GraphLoops(tf.keras.Model):
    """Each element of a dataset is one replica's batch, `(graph, labels, weights)`."""

    steps_per_execution: Any

    def compile(self, *args: Any, **kwargs: Any) -> None:
        super().compile(*args, **kwargs)
        # Around Keras's attribute tracking, so that none of this is saved.
        self.__dict__["_functions"] = {}
        self._groups_steps = kwargs.get("steps_per_execution") is None

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: int | str = "auto",
        callbacks: Callbacks = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[Any, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Sequence[int] = 1,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> tf.keras.callbacks.History:
        """Trains the model, as in Keras: `model.fit(data.train, epochs=200)`.

        A step's loss is the weighted mean over its rows, `sum(weights * losses) / sum(weights)`.
        Keras divides by the number of rows instead, which would count padding.

        Args:
          x: A dataset of `(graph, labels, weights)` such as `data.train`, each element one
            batch; a list, generator or `tf.keras.utils.Sequence` of such tuples; or one graph.
            The weights may be left out.
          y: If `x` is a graph, a label for each row that the model predicts for it.
          batch_size: Refused. It is an option of the data, which makes the batches.
          epochs: The epoch to stop before.
          verbose: 0 is silent, 1 or "auto" a progress bar, and 2 a line an epoch.
          callbacks: From `tf.keras.callbacks`, or `tfzoo.EarlyStopping`.
          validation_split: Refused. Pass `validation_data=data.validation`.
          validation_data: Like `x`, or one tuple `(graph, labels, weights)`.
          shuffle: Whether a list or a `Sequence` has a new order in each epoch. A dataset keeps
            its own: `data.train` shuffles, and `data.examples(data.split.train)` does not.
          class_weight: `{class: weight}`, which multiplies the weights of the training rows. A
            class is its name, or its number in `data.spec.target.names`. For links, 0 is a
            non-edge and 1 an edge. With several labels a row, it weighs each label's positives.
          sample_weight: If `x` is a graph, a weight for each row.
          initial_epoch: The epoch to start at.
          steps_per_epoch: By default one pass over `x`. Unlike in Keras, a dataset of known
            length starts over when it runs out.
          validation_steps: Validates on only the first so many batches.
          validation_batch_size: Refused, like `batch_size`.
          validation_freq: Validates after every so many epochs, or after those listed.
          max_queue_size: Only the default: to read ahead, pass a dataset with `prefetch`.
          workers: Likewise.
          use_multiprocessing: Likewise.

        Returns:
          A `History`, whose `history` has each metric's value for each epoch.
        """
        keras3.refuse(callbacks)
        _refuse_loader(
            batch_size or validation_batch_size, max_queue_size, workers, use_multiprocessing
        )
        if validation_split:
            raise InputError(
                "validation_split cannot cut a graph: pass validation_data=data.validation."
            )
        dataset = inputs.as_dataset(x, y, sample_weight, shuffle)
        if class_weight:
            dataset = inputs.map_examples(dataset, self.class_weighting(class_weight))
        train = self._feed(dataset, steps_per_epoch)
        validation = _Feed(None, None, None)
        if validation_data is not None:
            parts = validation_data if isinstance(validation_data, tuple) else (validation_data,)
            validation = self._first_steps(inputs.as_dataset(*parts), validation_steps)

        with self._grouping(train, validation, callbacks=callbacks):
            function = self._select("train", train)
            self._functions["steps reset"] = getattr(function, "resets", False)
            self._functions["validation feed"] = validation
            try:
                return super().fit(
                    train.dataset,
                    epochs=epochs,
                    verbose=verbose,
                    callbacks=callbacks,
                    validation_data=validation.dataset,
                    initial_epoch=initial_epoch,
                    steps_per_epoch=train.steps,
                    validation_steps=validation.steps,
                    validation_freq=validation_freq,
                )
            finally:
                for key in ("validation", "validation feed", "steps reset"):
                    self._functions.pop(key, None)
                self.__dict__.pop("_eval_data_handler", None)
                self.train_function = self.test_function = None

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
        return_dict: bool = False,
        *,
        _use_cached_eval_dataset: bool = False,
    ) -> Any:
        """The loss and the metrics, as in Keras: `model.evaluate(data.test, return_dict=True)`.

        Each is a mean over all rows by their weights. The loss leaves out `weight_decay`.

        Args:
          x: As for `fit`, such as `data.test`.
          y: If `x` is a graph, a label for each row that the model predicts for it.
          batch_size: Refused. It is an option of the data, which makes the batches.
          verbose: 0 is silent, 1 or "auto" a progress bar, and 2 one line.
          sample_weight: If `x` is a graph, a weight for each row.
          steps: Reads only the first so many batches.
          callbacks: From `tf.keras.callbacks`.
          max_queue_size: Only the default: to read ahead, pass a dataset with `prefetch`.
          workers: Likewise.
          use_multiprocessing: Likewise.
          return_dict: Whether to return the values by name.
          _use_cached_eval_dataset: Set by Keras's `fit` when it validates.

        Returns:
          A list in the order of `metrics_names`, which starts with the loss; or a dict.
        """
        if _use_cached_eval_dataset:
            return self._validate(self._functions["validation feed"], callbacks)
        keras3.refuse(callbacks)
        _refuse_loader(batch_size, max_queue_size, workers, use_multiprocessing)
        feed = self._first_steps(inputs.as_dataset(x, y, sample_weight), steps)
        with self._grouping(feed, callbacks=callbacks):
            return self._keras_evaluate(
                feed, verbose=verbose, callbacks=callbacks, return_dict=return_dict
            )

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Callbacks = None,
        max_queue_size: int = 10,
        workers: int = 1,
        use_multiprocessing: bool = False,
    ) -> np.ndarray:
        """Logits, or values in the labels' units: `model.predict(data.graph)`.

        It runs on one device, and without XLA.

        Args:
          x: A graph as `as_graph` takes it; or a dataset, list or generator of graphs or examples.
          batch_size: Refused. Each graph or element of `x` is one batch.
          verbose: 1 is a progress bar, and 2 one line. Unlike in Keras, "auto" is silent.
          steps: Reads only the first so many batches.
          callbacks: From `tf.keras.callbacks`.
          max_queue_size: Only the default: to read ahead, pass a dataset with `prefetch`.
          workers: Likewise.
          use_multiprocessing: Likewise.

        Returns:
          `[rows, ...]`, a row for each node, pair or graph that `x` asks for, less padding.
        """
        _refuse_loader(batch_size, max_queue_size, workers, use_multiprocessing)
        batches: Iterable[Any] = [x] if isinstance(x, tuple) or is_one_graph(x) else x
        is_dataset = isinstance(x, tf.data.Dataset)
        if is_dataset and steps is None and x.cardinality() == tf.data.INFINITE_CARDINALITY:
            raise InputError("An endless dataset needs a number of steps.")
        batches = itertools.islice(batches, steps)
        if callbacks or verbose in (1, 2):
            keras3.refuse(callbacks)
            hooks = tf.keras.callbacks.CallbackList(
                callbacks,
                add_progbar=verbose in (1, 2),
                model=self,
                verbose=verbose,
                epochs=1,
                steps=steps,
            )
            results = self._predict_with_hooks(batches, hooks)
        else:
            results = [self.predict_on_batch(batch) for batch in batches]
        if not results:
            raise InputError("The dataset is empty.")
        return np.concatenate(results)

    def train_on_batch(
        self,
        x: tfgnn.GraphTensor,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[Any, float] | None = None,
        reset_metrics: bool = True,
        return_dict: bool = False,
    ) -> Any:
        """One training step: `model.train_on_batch(*next(iter(data.train)))`.

        Args:
          x: A graph.
          y: A label for each row that the model predicts for it.
          sample_weight: A weight for each row.
          class_weight: As for `fit`.
          reset_metrics: False adds this batch to the metrics of those before it.
          return_dict: Whether to return the values by name.

        Returns:
          The loss and the metrics, as `evaluate` does.
        """
        example = inputs.as_example(x, y, sample_weight)
        if class_weight:
            example = self.class_weighting(class_weight)(*example)
        self.build_optimizer()
        return self._on_batch("train", example, reset_metrics, return_dict)

    def test_on_batch(
        self,
        x: tfgnn.GraphTensor,
        y: Any = None,
        sample_weight: Any = None,
        reset_metrics: bool = True,
        return_dict: bool = False,
    ) -> Any:
        """`evaluate` for one batch.

        Args:
          x: A graph.
          y: A label for each row that the model predicts for it.
          sample_weight: A weight for each row.
          reset_metrics: False adds this batch to the metrics of those before it.
          return_dict: Whether to return the values by name.
        """
        example = inputs.as_example(x, y, sample_weight)
        return self._on_batch("test", example, reset_metrics, return_dict)

    def predict_on_batch(self, x: Any) -> np.ndarray:
        """`predict` for one batch.

        Args:
          x: A graph, or an example.
        """
        predict = self._traced("predict", self._predict_here, direct_by_spec)
        graph = x[0] if isinstance(x, tuple) else x
        graph = as_graph(graph) if is_one_graph(graph) else graph
        return np.asarray(predict(self.predict_input(graph)))

    def predict_input(self, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
        """What happens to a graph before the traced part of `predict`."""
        return graph

    def class_weighting(self, class_weight: Mapping[Any, float]) -> Callable[..., tuple]:
        """A function from an example to the same with these weights multiplied in."""
        raise NotImplementedError

    def needed_part(self, batch: FullBatch, training: bool) -> tuple:
        """An example on which a step gives what it gives on the whole."""
        return batch.example

    def steps_in(self, dataset: tf.data.Dataset) -> int:
        """How many steps one epoch over `dataset` takes."""
        return -(-inputs.count_batches(dataset) // self._replicas)

    def steps_to_group(self, dataset: tf.data.Dataset) -> int:
        """A good `steps_per_execution`. Progress and signals wait for a group to end."""
        return max(min(self.steps_in(dataset), 4 if isinstance(dataset, MiniBatches) else 32), 1)

    def build_optimizer(self) -> None:
        """Creates the optimizer's variables. A trace that has to do so is made twice."""
        optimizer: Any = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        with self.distribute_strategy.scope():
            build = getattr(optimizer, "_create_all_weights", None) or optimizer.build
            build(self.trainable_variables)

    def make_train_function(self, force: bool = False) -> Callable[..., Any]:
        self.build_optimizer()
        return super().make_train_function(force)

    def reset_metrics(self) -> None:
        if not self._functions.get("steps reset"):
            self._reset_metrics()

    def get_metrics_result(self) -> dict[str, tf.Tensor]:
        if tf.inside_function():
            return super().get_metrics_result()
        return self._traced("result", super().get_metrics_result)()

    def _traced(
        self, name: str, function: Callable[..., Any], wrap: Callable[[Any], Any] = lambda f: f
    ) -> Callable[..., Any]:
        if self.run_eagerly:
            return function
        if name not in self._functions:
            # As a partial, it does not count other models' traces towards a retracing warning.
            own = functools.partial(function)
            self._functions[name] = wrap(tf.function(own, autograph=False, reduce_retracing=True))
        return self._functions[name]

    def _predict_here(self, graph: tfgnn.GraphTensor) -> tf.Tensor:
        with ops.never_saved():
            return self.predict_step(graph)

    def _predict_with_hooks(
        self, batches: Iterable[Any], hooks: tf.keras.callbacks.CallbackList
    ) -> list[np.ndarray]:
        results = []
        hooks.on_predict_begin()
        for step, batch in enumerate(batches):
            hooks.on_predict_batch_begin(step)
            results.append(self.predict_on_batch(batch))
            self._predict_counter.assign(step + 1)
            hooks.on_predict_batch_end(step, {"outputs": results[-1]})
        hooks.on_predict_end()
        return results

    def _on_batch(self, kind: str, example: tuple, resets: bool, return_dict: bool) -> Any:
        """Keras's own would slice the graph. Every replica takes this batch: the mean is equal."""
        step = functools.partial(getattr(self, f"{kind}_step"))
        step = tf.function(step, autograph=False, jit_compile=True) if self.jit_compile else step

        def run(example: tuple) -> None:
            self.distribute_strategy.run(step, args=(example,))

        if not self.run_eagerly:
            spec = inputs.any_size(example)
            traced = tf.function(functools.partial(run), [spec], autograph=False)
            run = self._functions.setdefault((kind, repr(spec)), traced)
        if resets:
            self._reset_metrics()
        run(example)
        logs = _numbers(self.get_metrics_result())
        return logs if return_dict else list(logs.values())

    def _reset_metrics(self) -> None:
        if "reset" not in self._functions:
            reset = functools.partial(tf.keras.Model.reset_metrics, self)
            if self._has_own_metrics:
                reset = tf.function(reset, autograph=False).get_concrete_function()
            self._functions["reset"] = reset
        self._functions["reset"]()

    def _validate_and_get_metrics_result(self, logs: dict) -> dict:
        # One replica's last step has returned these already.
        return _numbers(self.get_metrics_result() if self._replicas > 1 else logs)

    def _feed(self, dataset: Any, steps: int | None) -> _Feed:
        if not isinstance(dataset, tf.data.Dataset):
            return _Feed(dataset, dataset, steps, repeats=True)
        batches = int(dataset.cardinality())
        if batches == tf.data.INFINITE_CARDINALITY and steps is None:
            raise InputError("An endless dataset needs a number of steps.")
        is_grouped = not self._groups_steps and int(self.steps_per_execution.numpy()) > 1
        if steps is None and (self._replicas > 1 or is_grouped):
            batches = inputs.count_batches(dataset)
        if not batches:
            raise InputError("The dataset is empty.")
        epoch = steps if steps is not None or batches < 0 else -(-batches // self._replicas)
        source = dataset.with_known_sizes() if isinstance(dataset, FullBatch) else dataset
        if self._replicas > 1:
            missing = -batches % self._replicas if batches > 0 else 0
            share = functools.partial(inputs.share, source, batches, missing)
            shared = self.distribute_strategy.distribute_datasets_from_function(share)
            return _Feed(dataset, shared, epoch, repeats=True)
        is_counted = dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY and batches > 0
        if is_counted or (batches > 0 and steps != -1 and (steps or isinstance(dataset, Pipeline))):
            reads_ahead = type(dataset) is Pipeline
            repeated = source.repeat().prefetch(1) if reads_ahead else source.repeat()
            return _Feed(dataset, repeated, epoch, repeats=True)
        return _Feed(dataset, dataset, epoch)

    def _first_steps(self, dataset: Any, steps: int | None) -> _Feed:
        """Validation reads the same batches each time."""
        if steps and isinstance(dataset, tf.data.Dataset):
            return self._feed(dataset.take(steps * self._replicas), None)
        return self._feed(dataset, steps)

    @contextlib.contextmanager
    def _grouping(self, feed: _Feed, *others: _Feed, callbacks: Any) -> Iterator[None]:
        """Meanwhile one call takes several steps, if nobody asked otherwise or could tell."""
        if not self._groups_steps:
            yield
            return
        sees_batches = any(map(_compat.sees_batches, callbacks or ()))
        is_known = all(part.given is None or part.has_length for part in (feed, *others))
        is_plain = is_known and not (sees_batches or self.run_eagerly)
        before = int(self.steps_per_execution.numpy())
        self.steps_per_execution = self.steps_to_group(feed.given) if is_plain else 1
        try:
            yield
        finally:
            self.steps_per_execution = before

    def _select(self, kind: str, feed: _Feed) -> Callable[..., Any]:
        """Gives Keras a "train" or "test" function that only sees this element spec.

        Keras would loosen a second spec to fit both. TF-GNN encodes loose and exact sizes
        differently, so that trace could not read its iterator.
        """
        name = f"{kind}_function"
        is_plain = not (self.run_eagerly or self.jit_compile or self._has_strategy)
        is_single = self.steps_per_execution.numpy() == 1 and not self.autotune_steps_per_execution
        is_full_batch = isinstance(feed.given, FullBatch) and feed.repeats
        is_fast = is_full_batch and is_plain and (is_single or feed.steps == 1)
        batch = feed.given if is_fast else None
        form = batch is not None or (is_single, feed.steps == 1, self.run_eagerly)
        key = (name, repr(feed.dataset.element_spec), form)
        function, traced_for = self._functions.get(key, (None, None))
        function = function if traced_for is batch else None
        if batch is not None:
            example = functools.partial(self.needed_part, batch, training=kind == "train")
            function = function or FullBatchStep(self, kind, example)
            function.resets = feed.steps == 1 and self._has_own_metrics
        setattr(self, name, function)
        self._functions[key] = getattr(self, f"make_{name}")(), batch
        return getattr(self, name)

    def _keras_evaluate(self, feed: _Feed, **options: Any) -> Any:
        self._select("test", feed)
        self._reset_metrics()
        try:
            return super().evaluate(feed.dataset, steps=feed.steps, **options)
        finally:
            self.test_function = None

    def _validate(self, feed: _Feed, callbacks: tf.keras.callbacks.CallbackList) -> dict:
        if not feed.repeats:
            return self._keras_evaluate(
                feed, callbacks=callbacks, return_dict=True, _use_cached_eval_dataset=True
            )
        handler = self._eval_data_handler
        if "validation" not in self._functions:
            self._functions["validation"] = self._select("test", feed), iter(feed.dataset)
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


def local_value(variable: tf.Variable) -> tf.Tensor:
    """A snapshot in the variable's own type, for which no other worker has to take part.

    Args:
      variable: Of a model or an optimizer, under any strategy and precision.
    """
    # Under mixed precision. A `getattr` that fails would average batch norm's state over workers.
    variable = vars(variable).get("_variable", variable)
    copies = (
        variable.values if isinstance(variable, tf.distribute.DistributedValues) else [variable]
    )
    return copies[0].read_value()


def _numbers(logs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in logs.items()}


def _refuse_loader(batch_size: int | None, queue: int, workers: int, processes: bool) -> None:
    if batch_size is not None:
        raise InputError(
            "The data makes the batches, so batch_size cannot be set here. Give it to the data, "
            "as in `tfzoo.load_dataset(name, batch_size=32)`, or to its sampler."
        )
    if (queue, workers, processes) != (10, 1, False):
        raise InputError(
            "max_queue_size, workers and use_multiprocessing cannot be set. To read ahead or in "
            "parallel, pass a tf.data.Dataset with `prefetch` or `num_parallel_calls`."
        )
