"""What a `DataSpec` holds for one task or one format alone. It is stored as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict


class TableLayout(TypedDict):
    """A table's key columns by what they are for, and the kind of each feature column."""

    keys: dict[str, str]
    roles: dict[str, str]


class PairRelation(TypedDict):
    """The edge set that an edge or link task is about, and the node sets at its ends."""

    edge_set: str
    source: str
    target: str
    undirected: bool


class Molecules(TypedDict):
    """The version of the atom and bond features, the column of SMILES, and further ones' kinds."""

    format_version: int
    column: str
    features: NotRequired[dict[str, str]]


class Dated(TypedDict):
    """How a dated model reads a database. An export's client samples and encodes by it."""

    # By table, the fields of a `TableSchema`; the table with the label; and how that was read.
    schema: Mapping[str, Any]
    home: str
    label: Sequence[str]
    classes: Sequence[str]
    unlabelled: str | None
    known_after: float | None
    are_dates: bool | None
    # By table, the fitted encoders, and the columns that give only an age.
    encoders: Mapping[str, Any]
    dates: Mapping[str, Sequence[str]]
    # The fields of the `DatedSampler`.
    span: float
    plan: dict[str, Any]
    node_sets: Mapping[str, Any]
    # The layouts, if it was given as node and edge tables.
    edge_tables: Mapping[str, Any] | None


class Details(TypedDict, total=False):
    """The keys of `DataSpec.details`. A format or a task from outside may add its own."""

    # Tables: by node type or "source:name:target", and the label's columns.
    tables: Mapping[str, TableLayout]
    label: Sequence[str]
    # The columns that gave the split.
    split: Sequence[str]
    # Since stored format 2: the share of known cells by table and feature, and what means no label.
    tables_version: int
    known: Mapping[str, Mapping[str, float]]
    unlabelled: str | None
    # Other formats: features by set, a schema as text, and how molecules were read.
    tu: Mapping[str, Any]
    records: str
    smiles: Molecules
    # Databases and dated rows.
    dated: Dated
    # Edge and link tasks.
    relation: PairRelation
    # Typed edges: each edge set's relations, those that occur, and the triples, packed.
    relations: Mapping[str, Sequence[str]]
    occurring: Mapping[str, Any]
    triples: str
    held_out: str
    # Forecasts: steps read and scored, the clock, the sensors' edges, and how files were read.
    steps: int
    scored_steps: int
    timeline: Mapping[str, Any]
    edges: Mapping[str, Sequence[float]]
    readings_table: Mapping[str, Any]
    edges_table: Mapping[str, Any]
    # The fields of a `Skeleton`.
    skeleton: Mapping[str, Any]
