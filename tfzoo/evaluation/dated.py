"""What is asked of a dated model: the schema that it read, and why it gave one prediction."""

import csv
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs, tasks
from tfzoo.data.base import Data
from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.data import DatedData
from tfzoo.data.formats.database.past import LABELS, sampled_name, schema_of
from tfzoo.data.formats.database.schema import ROWS, schema_frame
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.sampling.dated import DatedSampler
from tfzoo.data.sampling.dated_plans import EXAMPLES
from tfzoo.errors import InputError


def schema_file(data: Data, model: tasks.GraphModel) -> dict[str, pd.DataFrame]:
    """The file that a user corrects, and passes back as `--schema`.

    Args:
      data: Of a dated task.
      model: Trained.
    """
    details = data.spec.details["dated"]
    return {} if details["edge_tables"] else {"schema.csv": schema_frame(schema_of(details))}


def one_example(
    spec: graphs.DataSpec, data: Any, name: Any
) -> tuple[tfgnn.GraphTensor, Mapping[str, np.ndarray]]:
    """The sample of one example, and by node set what its nodes are called.

    Args:
      spec: The model's.
      data: Its `DatedData`.
      name: The example's id, or else its keys, and perhaps its time: a list, or a line of CSV.
    """
    if not isinstance(data, DatedData):
        raise InputError(
            "A dated model is explained on its data: give its run's folder and no tables, or in "
            "Python what from_database or from_tables returned."
        )
    data = data.for_model(spec)
    cells = list(map(str, name)) if isinstance(name, list | tuple) else None
    cells = cells or next(csv.reader([str(name)], skipinitialspace=True))
    sampler, row = _find(data, cells)
    sample = sampler.sample(np.array([row]))
    database = data.past.database
    moment = sampler.tables[EXAMPLES].times[row]
    when = f" at {clock.shown(moment, bool(database.are_dates))}" if database.dated else ""
    keys = cells[: len(data.names().columns) - bool(database.schema[data.past.home].time)]
    names = {EXAMPLES: np.array([",".join(keys) + when], object)}
    tables = {sampled_name(own): own for own in database.tables} | {LABELS: data.past.home}
    for node_set in sampler.node_sets.keys() - {EXAMPLES}:
        own = tables[sampler.node_sets[node_set]["table"]]
        table = database.tables[own]
        some = Table(table.name, table.frame.iloc[sample[node_set].rows], table.delimiter)
        column = database.schema[own].id
        texts = some.text(some.column(column)) if column else "row " + some.frame.index.astype(str)
        names[node_set] = f"{own.lstrip('-')}:" + np.asarray(texts, object)
    seed = {graphs.SEED: (EXAMPLES, tf.constant([0]))}
    return graphs.with_readout(sampler.graph(sample), seed), names


def _find(data: DatedData, cells: list[str]) -> tuple[DatedSampler, int]:
    """An entity is explained as of any time, by default now. Of a table's rows, the latest."""
    past = data.past
    known = data.names()
    time = past.database.schema[past.home].time
    keys = [column for column in known.columns if column != time]
    if not len(keys) <= len(cells) <= len(known.columns):
        raise InputError(f"Name the example by {','.join(known.columns)}, not by {cells}.")
    asked = Table("the example", pd.DataFrame([cells], columns=known.columns[: len(cells)]), ",")
    if past.home == ROWS:
        examples = past.new_examples(asked)
        for key, (parent, rows) in examples.keys.items():
            if rows[0] < 0:
                asked.fail(asked.column(key), 0, f"is not an id of {parent}.")
        return past.sampler(examples), 0
    times = data.dated_sampler.tables[EXAMPLES].times
    is_match = np.ones(len(known), bool)
    for key in keys:
        is_match &= one_spelling(known[key]) == one_spelling(asked.text(key)).iloc[0]
    if len(cells) > len(keys):
        is_match &= times == past.database.read_moments(asked, str(time))[0]
    if not is_match.any():
        raise InputError(f"{past.database.tables[past.home].name} has no row {','.join(cells)}.")
    return data.dated_sampler, int(np.argmax(np.where(is_match, times, -np.inf)))
