"""`DataSpec`: all that a model needs to know about its data."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn
from google.protobuf import text_format

from tfzoo.errors import check_choice
from tfzoo.graphs.names import NODES
from tfzoo.graphs.structure import edge_set


@dataclasses.dataclass(frozen=True)
class Target:
    """What is predicted for each row.

    Attributes:
      kind: "class" (one of `names`), "labels" (any number of them) or "values" (a number each).
      names: One for each output column.
      mean: Of each value over the training rows; models predict deviations from it.
      scale: Its standard deviation there.
    """

    kind: str
    names: tuple[str, ...]
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        check_choice("kind of target", self.kind, ("class", "labels", "values"))
        for field in ("names", "mean", "scale"):
            object.__setattr__(self, field, tuple(getattr(self, field)))


@dataclasses.dataclass(frozen=True)
class DataSpec:
    """The shape of a learning problem, without its data.

    Attributes:
      schema: Of the raw graph, as a user or a request supplies it.
      task: The name of a head in `tasks.HEADS`, such as "node".
      target: What is predicted.
      node_set: The nodes that predictions are about.
      transforms: The steps of `graphs.preprocess`, each `{"name": ..., **options}`.
      details: JSON that only one task or one source of data reads.
      credit: Whom the data is from, for the model card.
    """

    schema: tfgnn.GraphSchema
    task: str
    target: Target
    node_set: str = NODES
    transforms: tuple[Mapping[str, Any], ...] = ()
    details: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    credit: str = ""

    def to_json(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes."""
        schema = text_format.MessageToString(self.schema)
        return {**vars(self), "schema": schema, "target": dataclasses.asdict(self.target)}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "DataSpec":
        """The inverse of `to_json`."""
        parsed = {
            "schema": tfgnn.parse_schema(values["schema"]),
            "target": Target(**values["target"]),
            "transforms": tuple(values["transforms"]),
        }
        return cls(**{**values, **parsed})


def schema_of(graph: tfgnn.GraphTensor) -> tfgnn.GraphSchema:
    """The schema of a graph, or of each of the graphs merged into it."""
    return tfgnn.create_schema_pb_from_graph_spec(graph)


def synthetic_graph(schema: tfgnn.GraphSchema) -> tfgnn.GraphTensor:
    """A tiny graph of this schema that holds no real data: rings of three, with plain features."""
    spec = tfgnn.create_graph_spec_from_schema_pb(schema)
    size = 3

    def features(piece: Any, rows: int) -> tfgnn.Fields:
        return {name: _plain(feature, rows) for name, feature in piece.features_spec.items()}

    node_sets = {
        name: tfgnn.NodeSet.from_fields(sizes=[size], features=features(piece, size))
        for name, piece in spec.node_sets_spec.items()
    }
    edge_sets = {
        name: edge_set(
            (piece.adjacency_spec.source_name, tf.constant(np.roll(range(size), 1), tf.int32)),
            (piece.adjacency_spec.target_name, tf.range(size)),
            features(piece, size),
        )
        for name, piece in spec.edge_sets_spec.items()
    }
    context = tfgnn.Context.from_fields(sizes=[1], features=features(spec.context_spec, 1))
    return tfgnn.GraphTensor.from_pieces(context, node_sets, edge_sets)


def _plain(spec: tfgnn.FieldSpec, rows: int) -> tfgnn.Field:
    # Zero is a valid id, and one a valid weight.
    fill = tf.ones if spec.dtype.is_floating else tf.zeros
    values = fill([rows, *(size or 1 for size in spec.shape[1:])], spec.dtype)
    if isinstance(spec, tf.RaggedTensorSpec):
        return tf.RaggedTensor.from_row_splits(values[:, 0], tf.range(rows + 1))
    return values
