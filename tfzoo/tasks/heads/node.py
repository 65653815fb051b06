"""Predictions for nodes."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.tasks.heads.base import Head
from tfzoo.tasks.registry import TASKS, Task


class NodeHead(Head):
    """A row for each seed node, or for every node of a graph that names no seeds.

    Args:
      spec: From `node_data`.
      **kwargs: For the Keras layer.
    """

    readout_keys = (graphs.SEED,)
    defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.01, "weight_decay": 5e-4}

    def __init__(self, spec: graphs.DataSpec, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        self.backbone_units = self.objective.width

    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        scores = graph.node_sets[self.spec.node_set][tfgnn.HIDDEN_STATE]
        seeds = graphs.readout_nodes(graph, graphs.SEED)
        return scores if seeds is None else ops.gather(scores, seeds)


TASKS["node"] = Task(
    NodeHead,
    rows="node",
    default_model={
        "name": "sage",
        "units": 64,
        "dropout": 0.5,
        "input_dropout": 0.2,
        "weight_decay": 1e-5,
    },
    baselines="tfzoo.evaluation.propagation:node_baselines",
    reads_rows_alone=True,
    explainable=True,
)
