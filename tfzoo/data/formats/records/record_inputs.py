"""What a model reads of a user's records, and how that becomes states."""

import copy
from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.records.record_format import SEED_EDGES
from tfzoo.data.formats.tables.encoders import fit_step
from tfzoo.data.problems.typed_features import column_kind
from tfzoo.graphs.transforms.record_features import as_columns


def readable_schema(stored: tfgnn.GraphSchema, label: str) -> tfgnn.GraphSchema:
    """What a model may read: each set's states, or else its features of fixed shape but for ids.

    Args:
      stored: Of the records.
      label: The feature to take out.
    """

    def is_readable(key: str, feature: tfgnn.Feature) -> bool:
        sizes = [dimension.size for dimension in feature.shape.dim]
        is_text = feature.dtype == tf.string.as_datatype_enum
        return not key.startswith("#") and all(n == 1 if is_text else n > 0 for n in sizes)

    def copy_features(old: Any, new: Any, others: bool = True) -> None:
        keys = set(old.features) - {label}
        chosen = keys - graphs.without_states(dict.fromkeys(keys)).keys()
        if others and not chosen:
            chosen = {key for key in keys if is_readable(key, old.features[key])}
        for key in chosen | (keys & {graphs.WEIGHT} if hasattr(old, "source") else set()):
            new.features[key].CopyFrom(old.features[key])

    inputs = tfgnn.GraphSchema()
    copy_features(stored.context, inputs.context, others=False)
    for name in graphs.non_auxiliary(stored.node_sets):
        copy_features(stored.node_sets[name], inputs.node_sets[name])
    for name in graphs.non_auxiliary(stored.edge_sets):
        old = stored.edge_sets[name]
        new = inputs.edge_sets[name]
        new.source = old.source
        new.target = old.target
        copy_features(old, new)
    return inputs


def with_seeds(
    inputs: tfgnn.GraphSchema, stored: tfgnn.GraphSchema, wanted: bool
) -> tfgnn.GraphSchema:
    """A copy of `inputs` that also parses the stored readout of the seeds, if that is `wanted`.

    Args:
      inputs: What a model reads.
      stored: The records' schema.
      wanted: Whether rows are seeds.
    """
    schema = copy.deepcopy(inputs)
    if wanted and SEED_EDGES in stored.edge_sets:
        schema.node_sets.get_or_create(graphs.READOUT)
        edges = schema.edge_sets[SEED_EDGES]
        edges.source = stored.edge_sets[SEED_EDGES].source
        edges.target = graphs.READOUT
    return schema


def encoding_steps(graph: tfgnn.GraphTensor) -> list[Mapping[str, Any]]:
    """Makes states, fitted on this sample, for each set that has none.

    Args:
      graph: Some training records, merged.
    """

    kinds = {}
    for name in graphs.non_auxiliary([*graph.node_sets, *graph.edge_sets]):
        is_nodes = name in graph.node_sets
        piece = (graph.node_sets if is_nodes else graph.edge_sets)[name]
        own = {k: x for k, x in piece.features.items() if is_nodes or k != graphs.WEIGHT}
        if not graphs.has_states(piece) and (own or is_nodes):
            kinds[name] = {key: column_kind(x) for key, x in sorted(own.items())}
    graph = as_columns(graph, kinds)
    steps = []
    for name, chosen in kinds.items():
        role, piece = (
            ("node_set", graph.node_sets)
            if name in graph.node_sets
            else ("edge_set", graph.edge_sets)
        )
        columns = {key: piece[name][key] for key in chosen if len(piece[name][key])}
        steps.append({"name": "encode_columns", role: name, **fit_step(columns, chosen)})
    return [{"name": "as_columns", "kinds": kinds}, *steps] if kinds else []
