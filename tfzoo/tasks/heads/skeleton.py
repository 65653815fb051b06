"""Predictions for sequences of a skeleton's poses."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.tasks.heads.base import Head
from tfzoo.tasks.registry import TASKS, Task


class SkeletonHead(Head):
    """A row for each sequence."""

    defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.003, "weight_decay": 1e-4}

    def __init__(self, spec: graphs.DataSpec, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        self.backbone_units = self.objective.width

    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        return graph.context[tfgnn.HIDDEN_STATE]


TASKS["skeleton"] = Task(SkeletonHead)
