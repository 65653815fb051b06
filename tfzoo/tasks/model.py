"""A backbone and a task's head as one Keras model."""

import contextlib
import copy
import fnmatch
from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, models, ops
from tfzoo.errors import InputError, check_options, choose, parameter_names
from tfzoo.graphs.datasets import FullBatch
from tfzoo.graphs.names import IS_PREPROCESSED
from tfzoo.layers.base import deserialized, serialized
from tfzoo.tasks.keras import keras3
from tfzoo.tasks.keras.loops import GraphLoops, local_value
from tfzoo.tasks.metrics import WeightedMean
from tfzoo.tasks.registry import TASKS

_TRAINING_DEFAULTS = {"learning_rate": 1e-3, "weight_decay": 0.0}


def create_model(name: str, data: Any, **options: Any) -> "GraphModel":
    """A built and compiled Keras model, with the head, loss and metrics of the data's task.

    Args:
      name: A model of `tfzoo list`.
      data: From `load_dataset` or the like, or just its `DataSpec`.
      **options: Of the backbone (`units`, `depth`, `dropout`, ...), its convolution or the head;
        `learning_rate`, for Adam; and `weight_decay`, an L2 penalty on all matrices or a mapping
        from patterns of `named_weights()` to penalties.
    """
    spec = getattr(data, "spec", data)
    if not isinstance(spec, graphs.DataSpec):
        raise InputError(f"create_model needs data with labels, not a {type(data).__name__}.")
    model = GraphModel(name, spec, options)
    if spec is not data:
        data.check_model(model)
    return model


@contextlib.contextmanager
def precision(policy: str) -> Iterator[None]:
    """Models made meanwhile take this Keras policy, such as "mixed_float16"."""
    before = tf.keras.mixed_precision.global_policy()
    tf.keras.mixed_precision.set_global_policy(policy)
    try:
        yield
    finally:
        tf.keras.mixed_precision.set_global_policy(before)


@tf.keras.saving.register_keras_serializable("tfzoo")
class GraphModel(GraphLoops):
    """GraphTensor in, one float32 row for each thing to predict out: logits, or values."""

    def __init__(self, model: str, spec: graphs.DataSpec, options: Mapping[str, Any]) -> None:
        super().__init__(name=model)
        entry = choose("model", model, models.entries())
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
        options = {**_TRAINING_DEFAULTS, **defaults, **options}
        self.__dict__.update(spec=spec, options=options, entry=entry)

        # Keras wraps the dicts that a layer keeps, in place, after which JSON refuses them.
        spec = copy.deepcopy(spec)
        self.head = head(spec, **{k: options[k] for k in for_head & options.keys()})
        chosen = {k: options[k] for k in for_backbone & options.keys()}
        self.backbone = entry.create(self.head.backbone_units, spec, **chosen)
        self(self.head.example())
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
        self, optimizer: Any = None, loss: Any = None, metrics: Any = None, **kwargs: Any
    ) -> None:
        """As in Keras, but what is left out stays the task's own, and all metrics are weighted."""
        metrics = tf.nest.flatten([metrics or [], kwargs.pop("weighted_metrics", None) or []])
        rate = getattr(optimizer, "_hyper", {}).get("learning_rate")
        keras3.refuse(optimizer, rate, loss, metrics)
        with self.distribute_strategy.scope():
            # The legacy class updates a weight with one fused kernel, the newer with a dozen ops.
            optimizer = optimizer or tf.keras.optimizers.legacy.Adam(self.options["learning_rate"])
            super().compile(optimizer, weighted_metrics=[], **kwargs)
            chosen = {m.name: m for m in [WeightedMean("loss"), *self.head.objective.metrics()]}
            added = [_metric(m) for m in metrics if not (isinstance(m, str) and m in chosen)]
        chosen.update({metric.name: metric for metric in added})
        loss = self.head.objective.loss if loss is None else tf.keras.losses.get(loss)
        loss = loss.call if isinstance(loss, tf.keras.losses.Loss) else loss
        self.__dict__.update(_row_metrics=list(chosen.values()), _row_loss=loss)
        self.__dict__["_decays"] = self._weight_decays()

    @property
    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return self.__dict__.get("_row_metrics", [])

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
        self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
        return self.get_metrics_result()

    @tf.autograph.experimental.do_not_convert
    def test_step(self, data: tuple) -> dict[str, tf.Tensor]:
        with ops.forward_only():
            self._measure(data, training=False)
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
        weights, is_real = tf.cast(weights, tf.float32), self.head.real_rows(graph)
        if is_real is not None:
            weights *= ops.segment.broadcastable(tf.cast(is_real, tf.float32), weights)

        losses = self._row_loss(labels, outputs)
        loss_weights = _spread(weights, losses)
        # Layers' own losses count once over all replicas, by each one's share of the weight.
        for extra in self.losses:
            losses += tf.cast(extra, tf.float32)
        _update(self.metrics, losses, labels, outputs, weights)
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
        with precision("float32"):
            plain = GraphModel(self.name, self.spec, self.options)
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
            outputs, is_real = self(graph, training=False), self.head.real_rows(graph)
        return outputs if is_real is None else tf.boolean_mask(outputs, is_real)

    def get_config(self) -> dict[str, Any]:
        options = serialized(self.options)
        return {"model": self.name, "spec": self.spec.to_json(), "options": options}

    @classmethod
    def from_config(cls, config: Mapping[str, Any], custom_objects: Any = None) -> "GraphModel":
        options = deserialized(config["options"])
        return cls(config["model"], graphs.DataSpec.from_json(config["spec"]), options)

    def get_build_config(self) -> None:
        """The constructor builds."""

    def get_compile_config(self) -> dict[str, Any]:
        return {"optimizer": tf.keras.optimizers.serialize(self.optimizer, use_legacy_format=False)}

    def compile_from_config(self, config: Mapping[str, Any]) -> None:
        self.compile(tf.keras.saving.deserialize_keras_object(config["optimizer"]))
        self.make_train_function()


def _update(
    metrics: list, losses: tf.Tensor, labels: tf.Tensor, outputs: tf.Tensor, weights: tf.Tensor
) -> None:
    loss_metric, *others = metrics
    loss_metric.update_state(losses, losses, _spread(weights, losses))
    for metric in others:
        metric.update_state(labels, outputs, _spread(weights, labels))


def _metric(metric: Any) -> tf.keras.metrics.Metric:
    metric = tf.keras.metrics.get(metric)
    if isinstance(metric, tf.keras.metrics.Metric):
        return metric
    return tf.keras.metrics.MeanMetricWrapper(metric, name=metric.__name__)


def _spread(weights: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """A weight for each element of `like`."""
    if weights.shape.rank == like.shape.rank:
        return weights
    if weights.shape.rank > like.shape.rank:
        raise InputError("These labels have a weight each, so the loss must keep one value each.")
    return tf.broadcast_to(ops.segment.broadcastable(weights, like), tf.shape(like))
