"""`Database`: tables whose keys and times are known."""

import functools
from collections.abc import Mapping

import numpy as np
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.keys import DANGLING, follow
from tfzoo.data.formats.database.schema import ROWS, TableSchema
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.sampling.timelines import Link
from tfzoo.errors import InputError


class Database:
    """Rows are nodes, and keys are edges.

    Args:
      tables: By name.
      schema: Of those to use. Their ids, keys and times must be settled.
      are_dates: Whether times must be dates, or must be numbers; by default as the first are.

    Attributes:
      links: By table and key.
      moments: By table with a column of times, its `[rows]` values, with NaN for an empty cell.
    """

    def __init__(
        self,
        tables: Mapping[str, Table],
        schema: Mapping[str, TableSchema],
        are_dates: bool | None = None,
    ) -> None:
        self.tables = {name: tables[name] for name in schema}
        self.schema = schema
        self.are_dates = are_dates
        self.links = {name: self.links_of(tables[name], own) for name, own in schema.items()}
        self.moments = {
            name: self.read_moments(tables[name], own.time)
            for name, own in schema.items()
            if own.time
        }

    def links_of(self, table: Table, schema: TableSchema) -> dict[str, Link]:
        """Where each key of a table points.

        Args:
          table: One of the database, or another like it.
          schema: Its own.
        """
        return {
            key: Link(parent, follow(table, table.column(key), own, own.column(referred)))
            for key, (parent, referred) in schema.keys.items()
            for own in [self.tables[parent]]
        }

    def read_moments(self, table: Table, column: str) -> np.ndarray:
        """A column of times, which must be of the same kind as all others.

        Args:
          table: Whose column it is.
          column: Its name.
        """
        moments, are_dates = clock.read_moments(table, table.column(column))
        if self.are_dates is None:
            self.are_dates = are_dates
        if are_dates not in (None, self.are_dates):
            kinds = ("numbers", "dates") if self.are_dates else ("dates", "numbers")
            raise InputError(
                f"{table.name}, column {column!r} holds {kinds[0]}, and the other times are "
                f"{kinds[1]}: write them all alike."
            )
        return moments

    @property
    def dated(self) -> set[str]:
        """The tables that have times, their own or by their keys."""
        dated = set(self.moments)
        for _ in self.schema:
            dated |= {k for k, own in self.links.items() if dated & {v.table for v in own.values()}}
        return dated

    @functools.cached_property
    def times(self) -> dict[str, np.ndarray]:
        """By table, each row's `[rows]` time: its own, or the latest that its keys point to.

        It is -inf for a row with neither, and inf where the row that would tell is missing.
        """
        return self.inherited(self.moments)

    @functools.cached_property
    def known_at(self) -> dict[str, np.ndarray]:
        """As `times`, but a day stands for its last instant, as its rows may be from then."""
        delays = {
            name: self.schema[name].by_day * (clock.DAY - clock.INSTANT) for name in self.moments
        }
        if not any(delays.values()):
            return self.times
        return self.inherited({name: own + delays[name] for name, own in self.moments.items()})

    @functools.cached_property
    def now(self) -> float:
        """The first time at which all rows are known."""
        names = self.dated - {ROWS} or self.dated
        last = [self.known_at[name][np.isfinite(self.known_at[name])] for name in names]
        moment = max((own.max() for own in last if len(own)), default=0.0)
        return float(np.floor(moment) + 1)

    def latest_parent(
        self, links: Mapping[str, Link], count: int, times: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """The `[count]` times that rows take from their keys.

        Args:
          links: Of their table.
          count: How many it has.
          times: Of all tables.
        """
        found = np.full(count, -np.inf)
        for parent, rows in links.values():
            if parent in self.dated:
                # The two that are added stand for a dangling key and an empty one.
                found = np.maximum(found, np.append(times[parent], [np.inf, -np.inf])[rows])
        return found

    def inherited(self, moments: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The times of all tables, as in `times`.

        Args:
          moments: Those of the tables that have their own.
        """
        times = {name: np.full(len(table), -np.inf) for name, table in self.tables.items()}
        times |= {name: np.where(np.isnan(own), -np.inf, own) for name, own in moments.items()}
        heirs = [name for name in times if name not in moments or np.isnan(moments[name]).any()]
        is_settled = False
        while not is_settled:
            is_settled = True
            for name in heirs:
                found = self.latest_parent(self.links[name], len(times[name]), times)
                if name in moments:
                    found = np.where(np.isnan(moments[name]), found, moments[name])
                is_settled &= np.array_equal(found, times[name])
                times[name] = found
        return times

    def graph(self) -> tfgnn.GraphTensor:
        """A node set for each table, with its rows' times, and an edge set for each key."""
        names = [name for name in self.tables if name != ROWS]
        node_sets = {
            name: tfgnn.NodeSet.from_fields(
                sizes=[len(self.tables[name])], features={"time": tf.constant(self.times[name])}
            )
            for name in names
        }
        edge_sets = {}
        for name in names:
            for key, (parent, rows) in self.links[name].items():
                own = np.flatnonzero(rows >= 0).astype(np.int32)
                ends = (name, tf.constant(own)), (parent, tf.constant(rows[own]))
                edge_sets[f"{name}.{key}"] = graphs.edge_set(*ends)
        return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)


def dangling(table: Table, links: Mapping[str, Link]) -> list[str]:
    """A sentence for each key that names rows which do not exist.

    Args:
      table: With the keys.
      links: Its own.
    """
    lines = []
    for key, (parent, rows) in links.items():
        if (is_lost := rows == DANGLING).any():
            lost = Table(table.name, table.frame[is_lost][:1000], table.delimiter)
            some = ", ".join(map(repr, lost.text(table.column(key)).unique()[:3]))
            lines.append(
                f"{key} names no row of {parent} in {is_lost.sum():,} rows, such as {some}; "
                "they get no edge."
            )
    return lines
