"""Predictions for whole graphs."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, layers, models, ops
from tfzoo.errors import check_at_least, check_rate
from tfzoo.layers.pool.readout import Modes, Readout
from tfzoo.tasks.heads.base import Head
from tfzoo.tasks.registry import TASKS, Task

# A sum over nodes starts many standard deviations off, and what training leaves of that noise
# shows on graphs of other sizes.
_VALUE_SCALE = 0.05


class GraphHead(Head):
    """A row for each graph: a readout, the graph's own states if it has any, and dense layers.

    A backbone that reads out several of its layers leaves the result in the context feature
    `models.EMBEDDING`, which then stands in for the readout here.

    Args:
      spec: Of the data.
      readout: See `layers.Readout`.
      head_layers: Hidden dense layers after the readout.
      head_units: Their width.
      head_dropout: Before the last linear map.
      **kwargs: For the Keras layer.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"dropout": 0.0, "depth": 3, "norm": "batch"}
    shared_options: ClassVar[frozenset[str]] = frozenset({"readout"})

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        readout: Modes = "sum",
        head_layers: int = 1,
        head_units: int = 64,
        head_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, **kwargs)
        check_at_least(0, head_layers=head_layers)
        check_rate(head_dropout=head_dropout)
        policy = self.dtype_policy
        self.dropout = head_dropout
        self.readout = Readout(readout, dtype=policy)
        self.hidden = [layers.Linear(head_units, dtype=policy) for _ in range(head_layers)]
        self.last = layers.Linear(self.objective.width, dtype=policy)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        context = graph.context.features
        x = context.get(models.EMBEDDING)
        if x is None:
            x = self.readout(graph, node_set_name=self.spec.node_set)
        if tfgnn.HIDDEN_STATE in context:
            x = tf.concat([x, tf.cast(context[tfgnn.HIDDEN_STATE], x.dtype)], axis=1)
        for linear in self.hidden:
            x = tf.nn.relu(linear(x))
        x = self.last(ops.dropout(x, self.dropout) if training else x)
        return x * _VALUE_SCALE if self.spec.target.kind == "values" else x


TASKS["graph"] = Task(
    GraphHead,
    rows="graph",
    default_model={"name": "gin"},
    explainable=True,
)
