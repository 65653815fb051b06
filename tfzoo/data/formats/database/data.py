"""`DatedData`: labels for examples that each see only their own past."""

import dataclasses
import functools
import zlib
from collections.abc import Callable

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.formats.database.database import Database
from tfzoo.data.formats.database.past import Past, schema_of
from tfzoo.data.formats.database.schema import ROWS
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.problems.batched import BatchedData
from tfzoo.data.problems.weights import LabelledData
from tfzoo.data.sampling.dated import DatedSampler, Sample
from tfzoo.errors import check_choice

# An example's sample never changes, so up to this size all are drawn just once.
_KEPT_BYTES = 2**30
_CHUNK = 2048


@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DatedData(BatchedData, LabelledData):
    """`graph` is the whole database: a node set for each table, and an edge set for each key.

    A model never sees that, but only the `sample` of each example. `spec.schema` is of those.

    Attributes:
      past: The database as the model reads it.
      dated_sampler: Of the rows of `labels`.
    """

    past: Past
    dated_sampler: DatedSampler

    def sample(self, rows: np.ndarray) -> tfgnn.GraphTensor:
        """The graph for `model.predict`, which then gives a row for each of these examples.

        Args:
          rows: Of `labels`.
        """
        return self.dated_sampler.graph(self.dated_sampler.sample(np.asarray(rows)))

    @functools.cached_property
    def _draw(self) -> Callable[[np.ndarray], Sample]:
        sampler = self.dated_sampler
        rows = np.flatnonzero(self.split.numbers(len(self.labels)) >= 0)
        some = rows[:: len(rows) // 512 + 1]
        size = sum(nodes.states.nbytes for nodes in sampler.sample(some).values())
        if size * len(rows) / len(some) > _KEPT_BYTES:
            return sampler.sample
        chunks = np.array_split(rows, len(rows) // _CHUNK + 1)
        whole = sampler.joined([sampler.sample(chunk) for chunk in chunks])
        places = np.full(len(self.labels), -1)
        places[rows] = np.arange(len(rows))

        def draw(batch: np.ndarray) -> Sample:
            is_kept = (places[batch] >= 0).all()
            return sampler.take(whole, places[batch]) if is_kept else sampler.sample(batch)

        return draw

    def examples(self, rows: np.ndarray, training: bool = False) -> tf.data.Dataset:
        sampler = self.dated_sampler
        draw = self._draw
        labels, weights = map(tf.constant, self.labels_and_weights(rows, training))
        names = list(sampler.node_sets)

        def arrays(batch: np.ndarray) -> list[np.ndarray]:
            sample = draw(rows[batch])
            return [part for name in names for part in sample[name][:2]]

        def example(batch: tf.Tensor) -> tuple:
            kinds = [tf.float32, tf.int32] * len(names)
            flat = tf.numpy_function(arrays, [batch], kinds, stateful=False)
            graph = sampler.graph({name: flat[2 * k : 2 * k + 2] for k, name in enumerate(names)})
            return graph, tf.gather(labels, batch), tf.gather(weights, batch)

        return graphs.MiniBatches(self.batches_of(len(rows), training), example)

    def for_model(self, spec: graphs.DataSpec) -> "DatedData":
        super().for_model(spec)
        data = dataclasses.replace(self, spec=spec)
        details = spec.details["dated"]
        if details == self.past.details:
            return data
        tables = self.past.database.tables
        for name in details["schema"]:
            check_choice("table", name, tables)
        past = Past(Database(tables, schema_of(details), details["are_dates"]), details)
        sampler = past.sampler(past.own_examples())
        return dataclasses.replace(data, past=past, dated_sampler=sampler)

    def names(self) -> pd.DataFrame:
        """The columns that tell the examples apart, as the user wrote them."""
        home = self.past.home
        return naming_columns(self.past, self.past.database.tables[home])

    def row_keys(self) -> np.ndarray | None:
        first, *others = (cells for _, cells in self.names().items())
        return (first.str.cat(others, sep=" ") if others else first).to_numpy(object)

    def without_edges(self) -> Data:
        """An example's own columns, and those of the rows that it names, with no earlier rows."""
        sampler = dataclasses.replace(self.dated_sampler, is_blind=True)
        return dataclasses.replace(self, dated_sampler=sampler)

    def fingerprint(self, format_version: int | None = None) -> str:
        digest = int(super().fingerprint(format_version), 16)
        for table in self.dated_sampler.tables.values():
            links = [link.rows for link in table.keys.values()]
            for part in (table.times, table.states, *table.dates.values(), *links):
                digest = zlib.crc32(part.ravel().view(np.uint8).data, digest)
        return f"{digest:08x}"

    def __repr__(self) -> str:
        parts = " / ".join(f"{len(rows):,}" for rows in vars(self.split).values())
        return "\n".join([*self.notes, f"dated task; train / validation / test: {parts}"])


def naming_columns(past: Past, table: Table) -> pd.DataFrame:
    """A table's id, or else its keys, and its time, as text.

    Args:
      past: Of a model.
      table: The one with the label, or another like it.
    """
    schema = past.database.schema[past.home]
    has_id = past.home != ROWS and schema.id and table.find(schema.id)
    wanted = [*([str(schema.id)] if has_id else schema.keys), *filter(None, [schema.time])]
    found = {column: table.text(column) for column in filter(None, map(table.find, wanted))}
    return pd.DataFrame(found or {"row": table.frame.index.astype("str")}).reset_index(drop=True)
