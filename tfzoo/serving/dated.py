"""`by_id` for a dated model, from results that were computed once, when it was exported."""

from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, ops, tasks
from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.data import DatedData
from tfzoo.data.formats.database.predicting import answers
from tfzoo.data.formats.database.schema import ROWS
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.sampling.dated import DatedSampler
from tfzoo.errors import InputError
from tfzoo.serving import by_id
from tfzoo.serving.named_graphs import NamedGraph
from tfzoo.serving.signatures import Signature
from tfzoo.serving.stored_graphs import StoredGraph


def held_results(
    model: tasks.GraphModel, data: Any
) -> tuple[dict[str, Signature], StoredGraph, dict[str, Any]]:
    """The signature, what it reads, and the manifest's entry for that.

    Args:
      model: The float32 copy that is being exported.
      data: The `DatedData` whose entities, or labelled table's rows, are to be answered for.
    """
    if not isinstance(data, DatedData):
        raise InputError(
            "A dated model is exported with the files or the database that it was trained on, as "
            "they are now: name no others."
        )
    ids, sampler, as_of = _examples(data.for_model(model.spec))

    @tf.function(autograph=False, reduce_retracing=True)
    def outputs(graph: tfgnn.GraphTensor) -> tf.Tensor:
        with ops.forward_only():
            return model(graph, training=False)

    rows = np.flatnonzero(ids != "")
    found = answers(lambda graph: {"": outputs(graph).numpy()}, sampler, rows)[""]
    name = model.spec.node_set
    nodes = {name: tfgnn.NodeSet.from_fields(sizes=[len(rows)])}
    graph = tfgnn.GraphTensor.from_pieces(node_sets=nodes)
    stored = StoredGraph(NamedGraph(graph, {name: ids[rows]}))
    entry = {
        "nodes": len(rows),
        "edges": 0,
        "as_of": as_of,
        "new_node_obstacle": "the export holds results, and not the rows that they come from",
    }
    return {by_id.BY_ID: by_id.of_results(model, stored, tf.constant(found))}, stored, entry


def _examples(data: DatedData) -> tuple[np.ndarray, DatedSampler, str]:
    past = data.past
    database = past.database
    schema = database.schema[past.home]
    if past.home != ROWS and schema.id:
        table = database.tables[past.home]
        ids = table.text(table.column(schema.id))
        return ids.to_numpy(object), data.dated_sampler, "its row's own time"
    if past.home != ROWS or len(schema.keys) != 1:
        raise InputError(
            "with_graph answers for one id, and this dated model's examples are pairs, or rows "
            "without an id. Export it without, and ask it with `tfzoo predict --server`."
        )
    ((key, (parent, column)),) = schema.keys.items()
    table = database.tables[parent]
    ids = table.text(table.column(column))
    sampler = past.sampler(past.new_examples(Table(table.name, ids.to_frame(key), ",")))
    return ids.to_numpy(object), sampler, clock.shown(database.now, bool(database.are_dates))


def id_column(spec: graphs.DataSpec) -> str:
    """What the user calls the ids that `by_id` takes.

    Args:
      spec: Of a dated model.
    """
    details = spec.details["dated"]
    schema = details["schema"][details["home"]]
    return schema["id"] or next(iter(schema["keys"]))
