"""Node embeddings that are learned without labels."""

from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops
from tfzoo.errors import check_at_least
from tfzoo.graphs.edge_rows import asked_pairs
from tfzoo.ops.pairs import pair_dots
from tfzoo.tasks import metrics, objectives
from tfzoo.tasks.heads.base import Head
from tfzoo.tasks.registry import TASKS, Task


class Nearness(objectives.ManyLabels):
    """Training judges a logit for each pair; an export answers with embeddings."""

    monitor = "loss"

    def metrics(self) -> list[tf.keras.metrics.Metric]:
        return [metrics.Ranking("auc")]

    def decode(self, outputs: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"embeddings": outputs}


class UnsupervisedHead(Head):
    """An embedding for each seed, or for every node; or their dot products, if pairs are asked for.

    Args:
      spec: From `unsupervised_data`.
      embedding_units: The width of an embedding, whose length is one.
      **kwargs: For the Keras layer.
    """

    readout_keys = (graphs.SEED,)
    defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.01}

    def __init__(
        self,
        spec: graphs.DataSpec,
        *,
        embedding_units: int = 64,
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, **kwargs)
        check_at_least(1, embedding_units=embedding_units)
        self.backbone_units = embedding_units
        self.objective = Nearness(spec.target)

    @tf.autograph.experimental.do_not_convert
    def call(self, graph: tfgnn.GraphTensor, training: bool | None = None) -> tf.Tensor:
        # Without the unit length, the weight of the negatives drives every embedding to zero.
        z = ops.normalize_rows(graph.node_sets[self.spec.node_set][tfgnn.HIDDEN_STATE])
        if pairs := asked_pairs(graph):
            return pair_dots(z, pairs[0], z, pairs[1])[:, None]
        seeds = graphs.readout_nodes(graph, graphs.SEED)
        return z if seeds is None else ops.gather(z, seeds)


TASKS["unsupervised"] = Task(
    UnsupervisedHead,
    has_labels=False,
    rows="node",
    default_model={"name": "gcn"},
    scores="tfzoo.evaluation.embeddings:scores",
    baselines="tfzoo.evaluation.embeddings:baselines",
    outputs="tfzoo.evaluation.embeddings:outputs",
    output_files=("embeddings.parquet",),
)
