"""`Past`: a database as one model reads it, in training and ever after."""

import dataclasses
import functools
from collections.abc import Mapping

import numpy as np

from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.database import Database
from tfzoo.data.formats.database.encoding import encode
from tfzoo.data.formats.database.keys import follow
from tfzoo.data.formats.database.schema import ROWS, TableSchema
from tfzoo.data.formats.tables import targets
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.sampling.dated import DatedSampler
from tfzoo.data.sampling.dated_plans import EXAMPLES, OWN_ROW
from tfzoo.data.sampling.timelines import DatedTable, Link
from tfzoo.errors import InputError
from tfzoo.graphs import Target
from tfzoo.graphs.details import Dated

# Earlier labels are a table of their own, whose rows come to be `known_after` their example.
LABELS = "--label"


def schema_of(details: Dated) -> dict[str, TableSchema]:
    """The schema of each table that a model reads.

    Args:
      details: Of its spec.
    """
    return {name: TableSchema(**own) for name, own in details["schema"].items()}


def sampled_name(table: str) -> str:
    """What the sampler calls a table, so that a user's own may be called "examples" too.

    Args:
      table: Its name in the database.
    """
    return f"{table}_" if table.rstrip("_") == EXAMPLES else table


class Past:
    """Encodes a database with a model's encoders, and samples it by the model's plan.

    Args:
      database: With the model's schema.
      details: Of the model's spec.
    """

    def __init__(self, database: Database, details: Dated) -> None:
        self.database = database
        self.details = details
        self.home = details["home"]

    @functools.cached_property
    def tables(self) -> dict[str, DatedTable]:
        """All that an example may see some of."""
        database = self.database
        tables = {
            sampled_name(name): self._encoded(
                table, name, database.known_at[name], database.links[name]
            )
            for name, table in database.tables.items()
            if name != ROWS
        }
        if self.details["known_after"] is not None:
            tables[LABELS] = self._labels(self.details["known_after"])
        return tables

    def own_examples(self) -> DatedTable:
        """An example for each row of the table with the label."""
        database = self.database
        times = self._or_now(example_times(database, self.home))
        if self.home == ROWS:
            return self._encoded(database.tables[ROWS], ROWS, times, database.links[ROWS])
        own = self.tables[sampled_name(self.home)]
        keys = {**own.keys, **self._own_row(np.arange(len(times), dtype=np.int32))}
        return dataclasses.replace(own, times=times, keys=keys)

    def new_examples(self, table: Table) -> DatedTable:
        """An example for each row of another table like it. One without a time is as of now.

        Args:
          table: With the keys and the inputs of the table with the label.
        """
        database = self.database
        schema = database.schema[self.home]
        links = database.links_of(table, schema)
        times = np.full(len(table), np.nan)
        if schema.time and table.find(schema.time):
            times = database.read_moments(table, schema.time)
        elif not schema.time:
            times = database.latest_parent(links, len(table), database.times)
        examples = self._encoded(table, self.home, self._or_now(times), links)
        if self.home == ROWS:
            return examples
        rows = np.full(len(table), -1, np.int32)
        if schema.id and table.find(schema.id):
            home = database.tables[self.home]
            rows = follow(table, table.column(schema.id), home, home.column(schema.id))
        return dataclasses.replace(examples, keys={**examples.keys, **self._own_row(rows)})

    def sampler(self, examples: DatedTable) -> DatedSampler:
        """For these examples.

        Args:
          examples: From `own_examples` or `new_examples`.
        """
        details = self.details
        tables = {**self.tables, EXAMPLES: examples}
        return DatedSampler(tables, details["plan"], details["span"], details["node_sets"])

    def _or_now(self, times: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(times), times, self.database.now)

    def _own_row(self, rows: np.ndarray) -> dict[str, Link]:
        return {OWN_ROW: Link(sampled_name(self.home), rows)}

    def _encoded(
        self, table: Table, name: str, times: np.ndarray, links: Mapping[str, Link]
    ) -> DatedTable:
        dates = {}
        for column in self.details["dates"][name]:
            moments = self.database.read_moments(table, column)
            # A bare day may stand for any time on it.
            dates[column] = moments + (moments % clock.DAY == 0) * (clock.DAY - clock.INSTANT)
        keys = {key: Link(sampled_name(parent), rows) for key, (parent, rows) in links.items()}
        return DatedTable(times, *encode(table, self.details["encoders"][name]), dates, keys)

    def _labels(self, delay: float) -> DatedTable:
        database = self.database
        table = database.tables[self.home]
        columns = self.details["label"]
        if not all(map(table.find, columns)):
            raise InputError(
                f"This model reads earlier labels, so {table.name} needs a column {columns[0]!r}, "
                "with the earlier rows. Leave it empty in the rows to predict."
            )
        columns = [table.column(column) for column in columns]
        table = targets.without_marker(table, columns, self.details["unlabelled"])
        is_known = ~targets.unlabelled(
            table, columns, Target("class", tuple(self.details["classes"]))
        )
        is_known &= np.isfinite(example_times(database, self.home))
        times = np.where(is_known, database.known_at[self.home] + delay, np.inf)
        keys = {
            k: Link(sampled_name(v.table), v.rows) for k, v in database.links[self.home].items()
        }
        if self.home != ROWS:
            keys |= self._own_row(np.arange(len(table), dtype=np.int32))
        states, names, _ = encode(table, self.details["encoders"][LABELS])
        return DatedTable(times, states, names, range(len(names)), {}, keys)


def example_times(database: Database, home: str) -> np.ndarray:
    """The `[rows]` times of the table with the label; not finite where a row has none.

    Args:
      database: With that table.
      home: Its name.
    """
    return database.moments.get(home, database.times[home])
