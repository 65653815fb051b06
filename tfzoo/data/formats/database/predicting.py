"""Predictions of a dated model, each from what lies before its own time."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import pandas as pd

from tfzoo import graphs
from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.data import naming_columns
from tfzoo.data.formats.database.database import Database, dangling
from tfzoo.data.formats.database.dating import date_columns
from tfzoo.data.formats.database.edge_tables import as_database, table_name
from tfzoo.data.formats.database.past import Past, schema_of
from tfzoo.data.formats.database.schema import ROWS
from tfzoo.data.formats.database.sources import DatabaseSource, read_database
from tfzoo.data.formats.tables import FORMAT_VERSION, targets
from tfzoo.data.formats.tables.layout import Choice, Sources, Tables
from tfzoo.data.formats.tables.predicting import Answer
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.writing import prediction_frame
from tfzoo.data.sampling.dated import DatedSampler
from tfzoo.errors import InputError

_BATCH = 1024


def predict_database(
    spec: graphs.DataSpec, answer: Answer, path: DatabaseSource, *, rows: "Source | None" = None
) -> pd.DataFrame:
    """A row for each of `rows`, in order.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a graph.
      path: The database, as for `from_database`.
      rows: Keys, and times unless they are as of the database's last. For a label in a table:
        ids of its rows, or new rows like them; by default all that it has.
    """
    details = spec.details.get("dated")
    if not details or details["edge_tables"]:
        raise InputError("This model was not trained on a database: give the files that it reads.")
    if rows is None and details["home"] == ROWS:
        raise InputError("Say what to predict with --rows: a file of keys and times.")
    schema = schema_of(details)
    tables = read_database(path, schema.keys() - {ROWS}, [rows]).tables
    asked = None if rows is None else read_table(rows, "the rows")
    if asked is not None and details["home"] == ROWS:
        # It is part of the past only for its earlier labels, and else needs no column of times.
        columns = [*schema[ROWS].keys, *filter(None, [schema[ROWS].time])]
        empty = Table(asked.name, pd.DataFrame(columns=columns, dtype="str"))
        tables[ROWS] = empty if details["known_after"] is None else asked
    return _predictions(
        spec, answer, Past(Database(tables, schema, details["are_dates"]), details), asked
    )


def predict_edge_tables(
    spec: graphs.DataSpec,
    answer: Answer,
    edges: Sources,
    nodes: "Sources | None",
    pairs: "Source | None",
    only_unlabelled: bool,
    columns: Mapping[str, Choice],
) -> pd.DataFrame:
    """A row for each node or edge of the table with the label, or for each of `pairs`.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a graph.
      edges: The edge tables.
      nodes: The node tables.
      pairs: New edges to score, as of their own times or else of the tables' last.
      only_unlabelled: Leaves out the rows that have a label.
      columns: Key columns that have other names now, which a dated model refuses.
    """
    details = spec.details["dated"]
    if not details["edge_tables"]:
        raise InputError("This model was trained on a database: give that with --database.")
    if columns:
        raise InputError(f"A dated model finds {next(iter(columns))} under its name in training.")
    tables = Tables(nodes, edges, details["edge_tables"], FORMAT_VERSION)
    schema = schema_of(details)
    home = details["home"]
    if pairs is not None and home not in map(table_name, tables.edges):
        raise InputError("pairs is for edge and link models, and this has its label on nodes.")
    asked = None if pairs is None else read_table(pairs, "the pairs")
    ids: dict[str, pd.Series] = {}
    for key, (kind, _) in schema[home].keys.items() if asked is not None else ():
        assert asked is not None
        ids[kind] = pd.concat([ids.get(kind), asked.text(asked.column(key))])
    named = as_database(tables, ids)
    frame = _predictions(
        spec, answer, Past(Database(named, schema, details["are_dates"]), details), asked
    )
    if only_unlabelled:
        table = named[home] if asked is None else asked
        labels = list(filter(None, map(table.find, details["label"])))
        table = targets.without_marker(table, labels, details["unlabelled"])
        frame = frame[targets.unlabelled(table, labels, spec.target)]
    return frame


def _predictions(
    spec: graphs.DataSpec, answer: Answer, past: Past, asked: Table | None
) -> pd.DataFrame:
    database = past.database
    home = database.tables[past.home]
    schema = database.schema[past.home]
    needed = [*schema.keys, *schema.features]
    if asked is None:
        examples = past.own_examples()
        rows = np.arange(len(home))
    elif schema.id and asked.find(schema.id) and not all(map(asked.find, needed)):
        examples = past.own_examples()
        rows = asked.positions(
            asked.column(schema.id), home.unique_ids(home.column(schema.id)), home.name
        )
        if schema.time and asked.find(schema.time):
            raise InputError(f"{asked.name} names rows of {home.name}, which have their own times.")
    else:
        examples = past.new_examples(asked)
        rows = np.arange(len(asked))
        _report(past, asked)
    names = naming_columns(past, home if asked is None else asked)
    outputs = answers(answer, past.sampler(examples), rows)
    return prediction_frame(spec.target, outputs, dict(names.items()))


def _report(past: Past, asked: Table) -> None:
    database = past.database
    schema = database.schema[past.home]
    for line in dangling(asked, database.links_of(asked, schema)):
        print(f"{asked.name}: {line}")
    if schema.time and not asked.find(schema.time):
        others = date_columns(asked, dataclasses.replace(schema, time=None))
        if others:
            raise InputError(f"{asked.name}: call its times {schema.time!r}, not {others[0]!r}.")
        now = clock.shown(database.now, bool(database.are_dates))
        print(f"{asked.name} has no column {schema.time!r}, so its rows are as of {now}.")


def answers(answer: Answer, sampler: DatedSampler, rows: np.ndarray) -> dict[str, np.ndarray]:
    """A model's named outputs for some examples, a mini-batch at a time.

    Args:
      answer: Gives them for a graph.
      sampler: Of the examples.
      rows: Their positions.
    """
    batches = np.array_split(rows, len(rows) // _BATCH + 1)
    parts = [answer(sampler.graph(sampler.sample(batch))) for batch in batches]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
