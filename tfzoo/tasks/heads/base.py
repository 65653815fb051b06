"""What a task adds to a backbone."""

import abc
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers
from tfzoo.tasks import objectives

Tensors: TypeAlias = Mapping[str, tf.Tensor]
# By name: a function of the named inputs, and their specs.
Signatures: TypeAlias = dict[str, tuple[Callable[[Tensors], Tensors], Mapping[str, tf.TensorSpec]]]


class Head(layers.Layer, abc.ABC):
    """Turns a backbone's graph into one row for each thing to predict.

    `create_model` passes a subclass the options that its constructor names.

    Args:
      spec: Of the data.
      **kwargs: For the Keras layer.

    Attributes:
      readout_keys: The `_readout` edge sets that it reads. None means a row for each graph.
      defaults: Options of `create_model` that suit the task, for the models that take them.
      shared_options: Its options that go to the backbone too, if that names them.
      missing_features: The raw features in which the task itself reads NaN as missing.
      backbone_units: The width of the final result, if the backbone should give it.
    """

    readout_keys: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[Mapping[str, Any]] = {}
    shared_options: ClassVar[frozenset[str]] = frozenset()
    missing_features: ClassVar[frozenset[str]] = frozenset()
    backbone_units: int | None = None

    def __init__(self, spec: graphs.DataSpec, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spec = spec
        self.objective = objectives.for_target(spec.target)

    @abc.abstractmethod
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        """The `[rows, ...]` results.

        Args:
          graph: The backbone's result.
          training: Whether dropout is on.
        """

    def training_input(
        self, graph: tfgnn.GraphTensor, labels: tf.Tensor, weights: tf.Tensor | None
    ) -> tfgnn.GraphTensor:
        """What the model reads in a training step, for decoders that are fed the truth.

        Args:
          graph: The batch.
          labels: `[rows, ...]`.
          weights: Of the labels, if they have any.
        """
        return graph

    def validation_metrics(self) -> list[tf.keras.metrics.Metric]:
        """New metrics that training leaves out, which get the backbone's graph for outputs."""
        return []

    def real_rows(self, graph: tfgnn.GraphTensor) -> tf.Tensor | None:
        """Which of the rows for this input are not padding; None for all.

        Args:
          graph: The model's input.
        """
        if not self.readout_keys:
            return graphs.real_mask(graph)
        rows = graphs.READOUT if graphs.READOUT in graph.node_sets else self.spec.node_set
        return graphs.real_mask(graph, graph.node_sets[rows])

    def readout_sets(self) -> dict[str, str]:
        """The node set that each readout key points into."""
        return dict.fromkeys(self.readout_keys, self.spec.node_set)

    def example(self) -> tfgnn.GraphTensor:
        """A tiny raw graph that the model can be built on."""
        graph = graphs.synthetic_graph(self.spec.schema)
        first = {key: (name, tf.constant([0])) for key, name in self.readout_sets().items()}
        return graphs.with_readout(graph, first) if first else graph

    def infer(self, model: tf.keras.Model, graph: tfgnn.GraphTensor) -> tf.Tensor:
        """The model's `[rows, ...]` outputs, as an export computes them.

        Args:
          model: The float32 copy that is being exported.
          graph: A preprocessed request.
        """
        return model(graph, training=False)

    def extra_signatures(self, model: tf.keras.Model, request: Any) -> Signatures:
        """More signatures for the export: name -> (function of a dict of tensors, their specs).

        Args:
          model: The float32 copy that is being exported.
          request: A `serving.Request` for one bare graph; see its `specs` and `to_graph`.
        """
        return {}

    def example_inputs(self) -> Tensors:
        """A valid value for each input of `extra_signatures` that zeros would not do for."""
        return {}
