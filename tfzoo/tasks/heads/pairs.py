"""What the tasks on pairs of nodes share."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.errors import check_at_least
from tfzoo.graphs.edge_rows import SOURCE, TARGET
from tfzoo.graphs.readout import without_virtual
from tfzoo.tasks.heads.base import Head


@dataclasses.dataclass(frozen=True)
class Relation:
    """The edge set that a task is about. It travels in `DataSpec.details`.

    Args:
      edge_set: Its name.
      source: The node set that its edges leave.
      target: The node set that they reach.
      undirected: A pair means the same either way round.
    """

    edge_set: str
    source: str
    target: str
    undirected: bool

    @classmethod
    def of(cls, spec: graphs.DataSpec) -> "Relation":
        """The one in a spec.

        Args:
          spec: Of a task on pairs.
        """
        return cls(**spec.details["relation"])

    def readout(self, source: Any, target: Any) -> dict[str, tuple[str, Any]]:
        """What `graphs.with_readout` takes to ask for these pairs.

        Args:
          source: `[pairs]` node numbers.
          target: `[pairs]` node numbers.
        """
        return {SOURCE: (self.source, source), TARGET: (self.target, target)}


class PairHead(Head):
    """Reads the final states of the two ends of each pair.

    Args:
      spec: With a `Relation`.
      embedding_units: The width of those states.
      **kwargs: For the Keras layer.
    """

    readout_keys: ClassVar[tuple[str, ...]] = (SOURCE, TARGET)
    defaults: ClassVar[Mapping[str, Any]] = {"learning_rate": 0.01, "dropout": 0.2}

    def __init__(self, spec: graphs.DataSpec, *, embedding_units: int, **kwargs: Any) -> None:
        super().__init__(spec, **kwargs)
        check_at_least(1, embedding_units=embedding_units)
        self.relation = Relation.of(spec)
        self.backbone_units = embedding_units

    def readout_sets(self) -> dict[str, str]:
        return {SOURCE: self.relation.source, TARGET: self.relation.target}

    def embeddings(self, encoded: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The `states` of the user's own sources and targets, without virtual nodes.

        Args:
          encoded: A backbone's result.
        """
        sides = zip(self.readout_sets().values(), self.states(encoded), strict=True)
        u, v = (without_virtual(encoded.node_sets[name], x) for name, x in sides)
        return u, v

    def states(self, graph: tfgnn.GraphTensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The `[nodes, width]` states of all sources and of all targets.

        Args:
          graph: A backbone's result.
        """
        sources, targets = (graph.node_sets[name] for name in self.readout_sets().values())
        return sources[tfgnn.HIDDEN_STATE], targets[tfgnn.HIDDEN_STATE]
