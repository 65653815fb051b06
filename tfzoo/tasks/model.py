"""A backbone and a task's head as one Keras model."""

import contextlib
import copy
import fnmatch
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import _compat, graphs, models, ops
from tfzoo.errors import InputError, check_options, choose, parameter_names
from tfzoo.graphs.datasets import FullBatch
from tfzoo.graphs.names import IS_PREPROCESSED
from tfzoo.layers.base import deserialized, serialized
from tfzoo.models import custom
from tfzoo.tasks import edge_features
from tfzoo.tasks.keras import adapters, inputs, keras3
from tfzoo.tasks.keras.adapters import spread
from tfzoo.tasks.keras.loops import GraphLoops, local_value
from tfzoo.tasks.metrics import WeightedMean
from tfzoo.tasks.registry import TASKS

_CUSTOM = "custom"
_TRAINING_DEFAULTS = {"learning_rate": 1e-3, "weight_decay": 0.0}


def create_model(name: str | tf.keras.layers.Layer, data: Any, **options: Any) -> "GraphModel":
    """A built and compiled Keras model, with the head, loss and metrics of the data's task.

    Args:
      name: A model of `tfzoo list`, or a Keras layer or model of your own from GraphTensor to
        GraphTensor. That takes the options `hops` and `sparse`: see `models.Custom`.
      data: From `load_dataset` or the like, or just its `DataSpec`.
      **options: Of the backbone (`units`, `depth`, `dropout`, ...), its convolution or the head;
        `learning_rate`, for Adam; and `weight_decay`, an L2 penalty on all matrices or a mapping
        from patterns of `named_weights()` to penalties. A model that can read the data's edge
        features does so, and one that cannot warns, unless `use_edge_features` is False.

    Example:
      >>> data = tfzoo.load_dataset("karate")
      >>> tfzoo.create_model("gcn", data, units=8).predict(data.graph).shape
      (34, 2)
    """
    if not isinstance(name, str):
        keras3.refuse(name)
        if not isinstance(name, tf.keras.layers.Layer):
            raise InputError(
                f"create_model takes a name or a Keras layer, such as `MyLayer()`, not {name}."
            )
        options["layer"] = name
        name = _CUSTOM
    spec = getattr(data, "spec", data)
    if not isinstance(spec, graphs.DataSpec):
        raise InputError(f"create_model needs data with labels, not a {type(data).__name__}.")
    if name == _CUSTOM:
        model = GraphModel(name, spec, options)
    else:
        is_given = edge_features.has_edge_features(spec)
        entry = choose("model", name, models.entries())
        model = GraphModel(name, spec, edge_features.with_default(entry, options, is_given))
        edge_features.check(model, options, is_given)
    if spec is not data:
        data.check_model(model)
        if start_from := getattr(model.backbone, "start_from", None):
            start_from(data.preprocessed)
    return model


def model_hops(name: str, task: str = "node", **options: Any) -> int | None:
    """How many hops a model reads, and so how deep its sampler must go, before there is data.

    Args:
      name: A model of `tfzoo list`, or "auto" for the task's default.
      task: A name in `TASKS`.
      **options: As for `create_model`.

    Returns:
      The backbone's `hops`: None if it is not local, so that it cannot be sampled.

    Example:
      >>> tfzoo.tasks.model_hops("gin"), tfzoo.tasks.model_hops("sage", depth=1)
      (3, 1)
    """
    record = choose("task", task, TASKS)
    if name == _CUSTOM:
        return options.get("hops")
    if name == "auto":
        options = {**record.default_model, **options}
        name = options.pop("name")
    entry = choose("model", name, models.entries())
    if entry.tasks is not None and task not in entry.tasks:
        return None
    defaults = {k: v for k, v in record.head.defaults.items() if k not in entry.preset}
    known = entry.option_names(options)
    chosen = {key: value for key, value in {**defaults, **options}.items() if key in known}
    # A backbone makes no weights before it sees a graph.
    spec = graphs.DataSpec(tfgnn.GraphSchema(), task, graphs.Target("values", ("value",)))
    return getattr(entry.create(None, spec, **chosen), "hops", None)


@contextlib.contextmanager
def precision(policy: str) -> Iterator[None]:
    """Models made meanwhile take this Keras policy.

    Args:
      policy: Such as "mixed_float16".
    """
    before = tf.keras.mixed_precision.global_policy()
    tf.keras.mixed_precision.set_global_policy(policy)
    try:
        yield
    finally:
        tf.keras.mixed_precision.set_global_policy(before)


@tf.keras.saving.register_keras_serializable("tfzoo")
class GraphModel(GraphLoops):
    """GraphTensor in, one float32 row for each thing to predict out: logits, or values.

    `create_model` makes one.

    Args:
      model: The name of its backbone.
      spec: Of the data.
      options: Those of `create_model`.

    Attributes:
      backbone: A layer from GraphTensor to GraphTensor.
      head: Turns the backbone's graph into rows, and has the `objective`.
    """

    def __init__(self, model: str, spec: graphs.DataSpec, options: Mapping[str, Any]) -> None:
        super().__init__(name=model)
        is_custom = model == _CUSTOM and "layer" in options
        entry = custom.ENTRY if is_custom else choose("model", model, models.entries())
        head = choose("task", spec.task, TASKS).head
        if entry.tasks is not None and spec.task not in entry.tasks:
            served = " and ".join(sorted(entry.tasks))
            raise InputError(f"{model!r} serves {served} tasks, and this is a {spec.task} task.")
        for_head = parameter_names(head) - {"spec"}
        for_backbone = entry.option_names(options) - (for_head - head.shared_options)
        known = for_head | for_backbone | _TRAINING_DEFAULTS.keys()
        check_options(model, options, known)
        keras3.refuse(options)
        defaults = {k: v for k, v in head.defaults.items() if k in known and k not in entry.preset}
        options = {**_TRAINING_DEFAULTS, **defaults, **entry.defaults, **options}
        self.__dict__.update(spec=spec, options=options, entry=entry)

        # Keras wraps the dicts that a layer keeps, in place, after which JSON refuses them.
        spec = copy.deepcopy(spec)
        self.head = head(spec, **{k: options[k] for k in for_head & options.keys()})
        chosen = {k: options[k] for k in for_backbone & options.keys()}
        self.backbone = entry.create(self.head.backbone_units, spec, **chosen)
        # Keras traces this call again to save a folder, so steps that run in SciPy come before it.
        self(self.predict_input(self.head.example()))
        self.compile()

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        raw = self.head(self.encode(graph, training), training=training)
        return self.head.objective.outputs(tf.cast(raw, tf.float32))

    def encode(self, graph: tfgnn.GraphTensor, training: bool | None = False) -> tfgnn.GraphTensor:
        """The backbone's result, for a raw or a preprocessed graph."""
        return self.backbone(graphs.preprocess(graph, self.spec.transforms), training=training)

    def named_weights(self) -> dict[str, tf.Variable]:
        """The weights by their path of attributes, such as "backbone.convs.0.kernel"."""
        own = {id(weight) for weight in self.backbone.weights + self.head.weights}
        paths = {id(weight): path for path, weight in sorted(self.get_weight_paths().items())[::-1]}
        return {paths[id(weight)]: weight for weight in self.weights if id(weight) in own}

    def compile(
        self,
        optimizer: Any = None,
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool | None = None,
        steps_per_execution: int | str | None = None,
        jit_compile: bool | None = None,
        **kwargs: Any,
    ) -> None:
        """Replaces what you pass, and keeps the rest. A new model is compiled already.

        The model's outputs are logits, but Keras's own losses and metrics get what they expect:
        probabilities unless they have `from_logits=True`, one-hot labels if they are
        categorical, and one column for two classes if they are binary. So "acc", "AUC",
        `Precision()` and "binary_crossentropy" work as they are. A function or class of your own
        gets the labels and the logits.

        Args:
          optimizer: From `tf.keras.optimizers`, or its name. At first it is Adam with the
            `learning_rate` of `create_model`. One that is kept keeps its state.
          loss: From `tf.keras.losses`, its name, or a function `(labels, outputs)` with a value
            for each row. At first the task's own. A `Loss` object's `reduction` is not read:
            the loss is always the weighted mean.
          metrics: Reported beside the task's own. Unlike in Keras they count each row by its
            weight, so padding and unknown labels do not count. `[]` removes earlier ones.
          loss_weights: One number, which multiplies the loss.
          weighted_metrics: The same as `metrics`.
          run_eagerly: Runs each step op by op, for debugging.
          steps_per_execution: Steps in one call of the traced function. By default several,
            unless a callback looks at batches.
          jit_compile: Whether XLA compiles the steps of `fit` and `evaluate`.
          **kwargs: For `tf.keras.Model.compile`.
        """
        passed = {
            "loss": loss,
            "metrics": metrics,
            "loss_weights": loss_weights,
            "weighted_metrics": weighted_metrics,
            "run_eagerly": run_eagerly,
            "steps_per_execution": steps_per_execution,
            "jit_compile": jit_compile,
        }
        given = dict(vars(self).get("_given", {}))
        given.update({key: value for key, value in passed.items() if value is not None})
        rate = getattr(optimizer, "_hyper", {}).get("learning_rate")
        keras3.refuse(optimizer, rate, passed)
        # Keras loads a folder's optimizer state into this model, and then passes a new optimizer.
        loaded = self._optimizer_state() if kwargs.get("from_serialized") else {}
        objective = self.head.objective
        row_loss: Callable[..., tf.Tensor] = objective.loss
        if "loss" in given:
            row_loss = adapters.row_loss(_only("loss", given["loss"]), objective)
        scale = float(_only("loss_weights", given.get("loss_weights", 1)))
        with self.distribute_strategy.scope():
            own = {metric.name: metric for metric in [WeightedMean("loss"), *objective.metrics()]}
            asked = {
                key: [metric for metric in tf.nest.flatten(given[key]) if metric not in list(own)]
                for key in given.keys() & {"metrics", "weighted_metrics"}
            }
            of_graphs = self.head.validation_metrics()
            added = [adapters.RowMetric(metric, objective) for metric in tf.nest.flatten(asked)]
            # The legacy class updates a weight with one fused kernel, the newer with a dozen ops.
            optimizer = optimizer or self.optimizer
            optimizer = optimizer or tf.keras.optimizers.legacy.Adam(self.options["learning_rate"])
            optimizer = tf.keras.optimizers.get(optimizer)
            # Keras only saves this loss and these metrics: the steps below apply them.
            super().compile(optimizer, **{"weighted_metrics": [], **given, **asked}, **kwargs)
        names = [row.metric.name for row in added]
        if "loss" in names or len(set(names)) < len(names):
            raise InputError(f"Each metric needs a name of its own, not {['loss', *names]}.")
        self.__dict__.update(
            _given=given,
            _row_metrics=[metric for name, metric in own.items() if name not in names],
            _added_metrics=added,
            _validation_metrics=of_graphs,
            _row_loss=row_loss if scale == 1 else lambda *pair: scale * row_loss(*pair),
            _decays=self._weight_decays(),
        )
        self.load_own_variables(loaded)

    def class_weighting(self, class_weight: Mapping[Any, float]) -> Callable[..., tuple]:
        weigh = self.head.objective.class_weights(class_weight)

        def weighted(*example: Any) -> tuple:
            graph, labels, weights = inputs.as_example(*example)
            factors = weigh(labels)
            if weights.shape.rank == 1 and factors.shape[1:] == [1]:
                factors = factors[:, 0]
            return graph, labels, spread(weights, factors) * factors

        return weighted

    @property
    def metrics(self) -> list[tf.keras.metrics.Metric]:
        # A SavedModel needs none: `compile` makes them anew when it is loaded.
        if _compat.is_saving():
            return []
        added = [row.metric for row in vars(self).get("_added_metrics", [])]
        own = (vars(self).get(name, []) for name in ("_row_metrics", "_validation_metrics"))
        return [*itertools.chain(*own), *added]

    def _weight_decays(self) -> list[tuple[tf.Variable, float]]:
        decay = self.options["weight_decay"]
        rates = decay if isinstance(decay, Mapping) else {"*": decay}
        matrices = {name: w for name, w in self.named_weights().items() if w.shape.rank > 1}
        chosen = {}
        for pattern, rate in rates.items():
            names = fnmatch.filter(matrices, pattern)
            if not names and pattern != "*":
                raise InputError(f"weight_decay: {pattern!r} matches none of {sorted(matrices)}.")
            chosen.update(dict.fromkeys(names, rate))
        return [(matrices[name], rate) for name, rate in chosen.items() if rate]

    @tf.autograph.experimental.do_not_convert
    def train_step(self, data: tuple) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            total, weight = self._measure(data, training=True)
            if self._replicas > 1:
                all_weight = tf.distribute.get_replica_context().all_reduce("SUM", weight)
            else:
                all_weight = weight
            loss = tf.math.divide_no_nan(total, all_weight)
            for matrix, rate in self._decays:
                loss += rate / self._replicas * tf.nn.l2_loss(matrix)
        # Nothing differentiates this backward pass.
        with ops.forward_only():
            self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
        left_out = {metric.name for metric in self._validation_metrics}
        return {k: v for k, v in self.get_metrics_result().items() if k not in left_out}

    @tf.autograph.experimental.do_not_convert
    def test_step(self, data: tuple) -> dict[str, tf.Tensor]:
        with ops.forward_only():
            self._measure(data, training=False)
            graph, labels, weights = tf.keras.utils.unpack_x_y_sample_weight(data)
            for metric in self._validation_metrics:
                metric.update_state(labels, self.encode(graph), weights)
        return self.get_metrics_result()

    def needed_part(self, batch: FullBatch, training: bool) -> tuple:
        is_raw = self.spec.transforms and IS_PREPROCESSED not in batch.example[0].context.features
        is_plain = (
            type(self.backbone) is models.Stack
            and TASKS[self.spec.task].reads_rows_alone
            and not is_raw
        )
        hops = self.backbone.hops_read(training) if is_plain else None
        return batch.within(hops) if batch.within and hops else batch.example

    def _measure(self, data: tuple, training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        """Updates the metrics, and returns this replica's weighted loss and its weight."""
        graph, labels, weights = tf.keras.utils.unpack_x_y_sample_weight(data)
        graph = self.head.training_input(graph, labels, weights) if training else graph
        outputs = self(graph, training=training)
        weights = tf.ones(tf.shape(outputs)[:1]) if weights is None else weights
        weights = tf.cast(weights, tf.float32)
        is_real = self.head.real_rows(graph)
        if is_real is not None:
            weights *= ops.segment.broadcastable(tf.cast(is_real, tf.float32), weights)

        losses = self._row_loss(labels, outputs)
        loss_weights = spread(weights, losses)
        # Layers' own losses count once over all replicas, by each one's share of the weight.
        for extra in self.losses:
            losses += tf.cast(extra, tf.float32)
        _update(self._row_metrics, losses, labels, outputs, weights)
        for metric in self._added_metrics:
            metric.update(labels, outputs, weights)
        total = tf.reduce_sum(tf.math.multiply_no_nan(losses, loss_weights))
        return total, tf.reduce_sum(loss_weights)

    def score_outputs(self, outputs: Any, labels: Any, weights: Any) -> dict[str, float]:
        """What `evaluate` would report, for outputs that are at hand."""
        outputs, labels, weights = map(tf.convert_to_tensor, (outputs, labels, weights))
        metrics = [WeightedMean("loss"), *self.head.objective.metrics()]
        _update(metrics, self._row_loss(labels, outputs), labels, outputs, weights)
        return {metric.name: float(metric.result()) for metric in metrics}

    def plain_copy(self) -> "GraphModel":
        """The same model in float32 on one device, however it was trained."""
        options = dict(self.options)
        with precision("float32"):
            if isinstance(self.backbone, models.Custom):
                layer = self.backbone.layer
                parts = (layer, *layer.submodules)
                is_mixed = any("16" in str(getattr(part, "compute_dtype", "")) for part in parts)
                # A layer that is plain already is shared, so it needs no config.
                options["layer"] = (
                    custom.copy_of(layer) if is_mixed or self._has_strategy else layer
                )
            plain = GraphModel(self.name, self.spec, options)
        weights = self.named_weights()
        for name, weight in plain.named_weights().items():
            weight.assign(local_value(weights[name]))
        return plain

    def predict_input(self, graph: tfgnn.GraphTensor) -> tfgnn.GraphTensor:
        if not isinstance(graph, tfgnn.GraphTensor):
            raise InputError(f"predict takes GraphTensors, not a {type(graph).__name__}.")
        steps = self.spec.transforms
        return graphs.preprocess(graph, steps) if graphs.host_steps(steps) else graph

    def predict_step(self, data: Any) -> tf.Tensor:
        graph = data[0] if isinstance(data, tuple) else data
        with ops.forward_only():
            outputs = self(graph, training=False)
            is_real = self.head.real_rows(graph)
        return outputs if is_real is None else tf.boolean_mask(outputs, is_real)

    def get_config(self) -> dict[str, Any]:
        options = serialized({key: value for key, value in self.options.items() if key != "layer"})
        if isinstance(self.backbone, models.Custom):
            options.update(layer=custom.layer_config(self.backbone.layer), hops=self.backbone.hops)
        return {"model": self.name, "spec": self.spec.to_json(), "options": options}

    @classmethod
    def from_config(cls, config: Mapping[str, Any], custom_objects: Any = None) -> "GraphModel":
        options = {
            key: custom.layer_from_config(value) if key == "layer" else deserialized(value)
            for key, value in config["options"].items()
        }
        return cls(config["model"], graphs.DataSpec.from_json(config["spec"]), options)

    def get_build_config(self) -> None:
        """The constructor builds."""

    def compile_from_config(self, config: Mapping[str, Any]) -> None:
        self.compile(**tf.keras.saving.deserialize_keras_object(dict(config)))
        self.build_optimizer()

    def save_own_variables(self, store: Any) -> None:
        for name, variable in self._optimizer_state().items():
            store[name] = local_value(variable).numpy()

    def load_own_variables(self, store: Any) -> None:
        if len(store.keys()):
            self.build_optimizer()
        for name, variable in self._optimizer_state().items():
            if name in store.keys():  # noqa: SIM118
                variable.assign(store[name][...])

    def _optimizer_state(self) -> dict[str, tf.Variable]:
        """That of a legacy optimizer, which Keras leaves out of its files."""
        optimizer = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        if not isinstance(optimizer, tf.keras.optimizers.legacy.Optimizer):
            return {}
        kind = type(optimizer).__name__
        state = {f"{kind} iterations": optimizer.iterations}
        for name, weight in self.named_weights().items():
            for slot in optimizer.get_slot_names():
                # A weight that was never trained has no slots.
                with contextlib.suppress(KeyError):
                    state[f"{kind} {slot} {name}"] = optimizer.get_slot(weight, slot)
        return state


def _only(argument: str, value: Any) -> Any:
    values = tf.nest.flatten(value)
    if len(values) != 1:
        raise InputError(f"The model has one output, so {argument} takes one value, not {value}.")
    return values[0]


def _update(
    metrics: list, losses: tf.Tensor, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor
) -> None:
    loss_metric, *others = metrics
    loss_metric.update_state(losses, losses, spread(weights, losses))
    for metric in others:
        metric.update_state(labels, outputs, spread(weights, labels))
