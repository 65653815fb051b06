"""`DataSpec`: all that a model needs to know about its data."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn
from google.protobuf import text_format

from tfzoo.errors import InputError, check_choice, local_path
from tfzoo.graphs.batching import first_graph
from tfzoo.graphs.details import Details
from tfzoo.graphs.identities import ID
from tfzoo.graphs.names import NODES
from tfzoo.graphs.structure import edge_set, non_auxiliary


@dataclasses.dataclass(frozen=True)
class Target:
    """What is predicted for each row.

    Attributes:
      kind: "class" (one of `names`), "labels" (any number of them) or "values" (a number each).
      names: One for each output column.
      mean: Of each value over the training rows; models predict deviations from it.
      scale: Its standard deviation there.
      estimate: "mean" or "median", if the data option of that name has chosen what to predict.
      knee: For heavy-tailed values: where `asinh(value / knee)` turns from linear to logarithmic.
        `scale`, and for a median `mean` too, are then those of that function.
      low: The least that is predicted for each value; none if empty.
      high: The most.
      positive: Of two classes, the one that precision and recall are of; by default the last.
      calibration: Of a trained model's logits: a "scale", a "shift" for each class, and the
        "threshold" above which the probability of the `positive` class decides for it.
    """

    kind: str
    names: tuple[str, ...]
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    estimate: str | None = None
    knee: tuple[float, ...] = ()
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    positive: int | None = None
    calibration: Mapping[str, Any] | None = dataclasses.field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_choice("kind of target", self.kind, ("class", "labels", "values"))
        for field in ("names", "mean", "scale", "knee", "low", "high"):
            object.__setattr__(self, field, tuple(getattr(self, field)))


@dataclasses.dataclass(frozen=True)
class DataSpec:
    """The shape of a learning problem, without its data.

    Attributes:
      schema: Of the raw graph, as a user or a request supplies it.
      task: The name of an entry of `tasks.TASKS`, such as "node".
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
    details: Details = dataclasses.field(default_factory=lambda: Details())
    credit: str = ""

    @classmethod
    def from_schema(
        cls,
        schema: "str | os.PathLike[str] | tfgnn.GraphSchema | tfgnn.GraphTensorSpec",
        node_set: str,
        target: Target | Sequence[str],
        *,
        label: str | None = None,
        ids: Mapping[str, Sequence[str] | int] | None = None,
        relations: Mapping[str, Sequence[str]] | None = None,
        reverse_edges: bool = False,
    ) -> "DataSpec":
        """A node task on graphs of any schema.

        Args:
          schema: A schema, the path of its .pbtxt file, or a graph's spec.
          node_set: The nodes to predict for.
          target: What to predict, or just the names of the classes.
          label: The feature of `node_set` that holds it, if any. Models will not read that.
          ids: The node sets to learn embeddings for, by their feature "id" or "#id": its texts,
            or the count of its numbers.
          relations: For each edge set with the feature "relation", the names of its numbers.
          reverse_edges: Whether to give each edge set a reverse.
        """
        schema = read_schema(schema)
        check_choice("node set", node_set, non_auxiliary(schema.node_sets))
        if label is not None:
            check_choice(f"feature of {node_set}", label, schema.node_sets[node_set].features)
            del schema.node_sets[node_set].features[label]
        for name in relations or ():
            check_choice("edge set", name, non_auxiliary(schema.edge_sets))
        steps = [_id_step(schema, *named) for named in (ids or {}).items()]
        return cls(
            schema,
            "node",
            target if isinstance(target, Target) else Target("class", tuple(map(str, target))),
            node_set,
            (*steps, *[{"name": "reverse_edges"}] * reverse_edges),
            {"relations": {k: list(v) for k, v in relations.items()}} if relations else {},
        )

    def to_json(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes."""
        schema = text_format.MessageToString(self.schema)
        # Stored format 1 has only these fields, and a run's fingerprint covers this text.
        always = ("kind", "names", "mean", "scale")
        target = {k: v for k, v in vars(self.target).items() if k in always or v not in (None, ())}
        return {**vars(self), "schema": schema, "target": target}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "DataSpec":
        """The inverse of `to_json`."""
        parsed = {
            "schema": tfgnn.parse_schema(values["schema"]),
            "target": Target(**values["target"]),
            "transforms": tuple(values["transforms"]),
        }
        return cls(**{**values, **parsed})


def read_schema(
    source: "str | os.PathLike[str] | tfgnn.GraphSchema | tfgnn.GraphTensorSpec",
) -> tfgnn.GraphSchema:
    """A checked schema of one's own, from another, from a .pbtxt file or from a graph's spec.

    Args:
      source: The file's path, the schema or the spec.
    """
    if isinstance(source, tfgnn.GraphTensorSpec):
        return tfgnn.create_schema_pb_from_graph_spec(source)
    schema = tfgnn.GraphSchema()
    name = "The schema"
    try:
        if isinstance(source, tfgnn.GraphSchema):
            schema.CopyFrom(source)
        else:
            name = str(source)
            text_format.Parse(local_path(source).read_text(encoding="utf-8-sig"), schema)
    except (OSError, UnicodeError, text_format.ParseError) as error:
        raise InputError(f"Cannot read {name} as a GraphSchema: {error}") from error
    for key, edges in schema.edge_sets.items():
        for end in (edges.source, edges.target):
            check_choice(f"node set at an end of {key!r},", end, schema.node_sets)
    return schema


def _id_step(schema: tfgnn.GraphSchema, node_set: str, ids: Sequence[str] | int) -> dict[str, Any]:
    check_choice("node set", node_set, non_auxiliary(schema.node_sets))
    features = schema.node_sets[node_set].features
    feature = ID if ID in features else f"#{ID}"
    dtype = tf.as_dtype(features[feature].dtype) if feature in features else tf.float32
    if not (dtype.is_integer if isinstance(ids, int) else dtype == tf.string):
        kind = "an integer" if isinstance(ids, int) else "a text"
        raise InputError(f"These ids need {kind} feature {ID!r} or '#{ID}' on {node_set!r}.")
    if not isinstance(ids, int):
        ids = list(dict.fromkeys(map(str, ids)))
    return {"name": "one_hot_ids", "node_set": node_set, "feature": feature, "ids": ids}


def schema_of(graph: tfgnn.GraphTensor) -> tfgnn.GraphSchema:
    """The schema of a graph, or of each of the graphs merged into it.

    Args:
      graph: One graph, or several merged.
    """
    return tfgnn.create_schema_pb_from_graph_spec(first_graph(graph))


def synthetic_graph(schema: tfgnn.GraphSchema) -> tfgnn.GraphTensor:
    """A tiny graph of this schema that holds no real data: rings of three, with plain features.

    Args:
      schema: As from `schema_of`.
    """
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
    values = fill([rows, *(1 if size is None else size for size in spec.shape[1:])], spec.dtype)
    if isinstance(spec, tf.RaggedTensorSpec):
        flat = tf.reshape(values, [rows, *values.shape[1 + spec.ragged_rank :]])
        splits = [tf.range(rows + 1)] * spec.ragged_rank
        return tf.RaggedTensor.from_nested_row_splits(flat, splits)
    return values
