"""From a database whose keys and times are known to `DatedData`."""

import collections
import dataclasses
import datetime
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.stats

from tfzoo import graphs
from tfzoo.data.base import Data
from tfzoo.data.formats.database import clock
from tfzoo.data.formats.database.data import DatedData
from tfzoo.data.formats.database.database import Database, dangling
from tfzoo.data.formats.database.encoding import fit_encoders, stray_cells
from tfzoo.data.formats.database.past import LABELS, Past, example_times, sampled_name
from tfzoo.data.formats.database.schema import IGNORE, ROWS
from tfzoo.data.formats.tables import leaks, targets
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS, guess_kind
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.keyed_splits import id_hashes
from tfzoo.data.labels import encode_labels
from tfzoo.data.registry import adapt
from tfzoo.data.sampling import dated_plans
from tfzoo.data.sampling.dated import DatedSampler
from tfzoo.data.sampling.dated_plans import EXAMPLES, FANOUTS
from tfzoo.data.splits import Split
from tfzoo.errors import InputError, check_at_least, check_choice, check_options
from tfzoo.graphs.details import Dated

_HELD_OUT = 0.15
# Encoders are fitted on at most so many rows, and the sampler on so many examples.
_FITTED_ROWS = 100_000
_FITTED_EXAMPLES = 4096
# A key to a table without times that has at most so many rows is also a category.
_FEW_ROWS = 1000
# Below this many training examples, mini-batches are small.
_MANY_EXAMPLES = 100_000
_ADAPTERS = ("class_weight", "sampler")


@dataclasses.dataclass(frozen=True)
class Question:
    """What the user asks to have predicted; see `from_database` for each field."""

    home: str
    label: Sequence[str]
    kind: str | None = None
    unlabelled: str | int | None = None
    split: str | None = None
    known_after: str | float | datetime.timedelta | None = None
    sample_weight: Any = None
    estimate: str | None = None
    seed: int = 0


def dated_data(
    database: Database,
    question: Question,
    remarks: Sequence[str] = (),
    edge_tables: Mapping[str, Any] | None = None,
    **options: Any,
) -> Data:
    """Reads the labels, splits by time, and fits all inputs on what lies before validation.

    Args:
      database: Its schema gets the uses of the columns that have none yet.
      question: What to predict.
      remarks: To print with the schema.
      edge_tables: For node and edge tables, how they were read.
      **options: `class_weight`, and a `sampler` with `fanouts` and `batch_size`.
    """
    options = {key: value for key, value in options.items() if value is not None}
    check_options("dated data", options, _ADAPTERS)
    builder = _Builder(database, question)
    fanouts, batch_size = _sampling(options.pop("sampler", {}), len(builder.split.train))
    details = builder.details(edge_tables)
    past = Past(database, details)
    sampler = builder.fitted_sampler(past, fanouts)
    # Through JSON, so that they equal those of a stored model.
    details = json.loads(
        json.dumps({**details, "plan": sampler.plan, "node_sets": sampler.node_sets})
    )
    past.details = details
    labels = builder.labels
    train = builder.split.train
    target, encoded = encode_labels(labels.values, train, labels.kind, labels.names)
    if target.kind == "class" and len(target.names) == 2:
        target = dataclasses.replace(target, positive=int(np.mean(encoded[train] == 0) >= 1 / 3))
    schema = graphs.schema_of(sampler.graph(sampler.sample(train[:2])))
    data = DatedData(
        spec=graphs.DataSpec(schema, "dated", target, EXAMPLES, details={"dated": details}),
        graph=database.graph(),
        labels=encoded,
        split=builder.split,
        batch_size=batch_size,
        notes=(*builder.notes(sampler), *remarks),
        past=past,
        dated_sampler=sampler,
    )
    estimate = question.estimate or "auto"
    return adapt(data, sample_weight=builder.sample_weight, estimate=estimate, **options)


def _sampling(option: Any, examples: int) -> tuple[Sequence[int], int]:
    given: Any = {"name": option} if isinstance(option, str) else option
    if not isinstance(given, Mapping):
        raise InputError("For dated rows, sampler is a dict of `fanouts` and `batch_size`.")
    # A config adds the model's hops, which a tree of any depth serves.
    check_options("dated sampler", given, ("name", "fanouts", "batch_size", "hops"))
    check_choice("sampler for dated rows", given.get("name", "auto"), ("auto", "neighbors"))
    fanouts = given.get("fanouts", FANOUTS)
    if not isinstance(fanouts, list | tuple) or not 0 < len(fanouts) <= len(FANOUTS):
        raise InputError(f"For dated rows, fanouts are one or two numbers, not {fanouts!r}.")
    for fanout in fanouts:
        check_at_least(0, fanout=fanout)
    usual = int(np.clip(examples // 16, 16, 256)) if examples < _MANY_EXAMPLES else 1024
    return fanouts, given.get("batch_size", usual)


class _Builder:
    def __init__(self, database: Database, question: Question) -> None:
        self.database = database
        self.question = question
        self.home = home = question.home
        self.is_dated = home in database.dated
        self.times = example_times(database, home)
        self.remarks: dict[str, list[str]] = collections.defaultdict(list)
        self.reasons: dict[tuple[str, str], str] = {}
        table = database.tables[home]
        schema = database.schema[home]
        if not self.is_dated and database.dated:
            raise InputError(
                f"The rows of {table.name} have no time, so nothing tells what each may see. Name "
                "its column of times in --time too, or give labels and their times as --rows."
            )
        if not self.is_dated and question.known_after is not None:
            raise InputError("known_after needs times: name their column with --time.")
        for column in question.label:
            if column in (schema.id, schema.time, *schema.keys):
                raise InputError(f"{table.name}: the label {column!r} is also a key or the time.")
        self.unlabelled = None if question.unlabelled is None else str(question.unlabelled)
        self.labelled = targets.without_marker(table, question.label, self.unlabelled, True)
        self.labels = targets.read_labels(self.labelled, question.label, question.kind)
        schema.uses.update(dict.fromkeys(question.label, "label"))
        self.sample_weight = question.sample_weight
        if isinstance(self.sample_weight, str):
            schema.uses[table.column(self.sample_weight)] = "weight"
            self.sample_weight = table.numbers(table.column(self.sample_weight))
        taken = set(table.columns) - set(schema.spare(table))
        parts = targets.split_columns(table, question.split, taken, masks=True)
        schema.uses.update(dict.fromkeys(parts, "split"))
        self.split = self._split(table, parts)
        self.cutoff = np.inf
        if self.is_dated:
            last = np.nextafter(self.times[self.split.train].max(), np.inf)
            self.cutoff = max(self.times[self.split.validation].min(), last)
        for name, moments in database.moments.items():
            early = moments[moments < self.cutoff]
            is_daily = database.are_dates and len(early) and not (early % clock.DAY).any()
            database.schema[name].by_day = bool(is_daily and name != ROWS)

    def _split(self, table: Table, columns: Sequence[str]) -> Split:
        if not self.is_dated:
            own = self.database.schema[self.home]
            column = table.find(*filter(None, [own.id, *own.keys]))
            keys = id_hashes(table.text(column)) if column else None
            return targets.read_split(table, columns, self.labels, self.question.seed, keys)
        if self.question.seed:
            raise InputError("seed draws a split at random, and dated rows are split by time.")
        times = self.times
        if (is_undated := self.labels.known & ~np.isfinite(times)).any():
            self.remarks[self.home].append(
                f"{is_undated.sum():,} labelled rows have no time, and are no examples."
            )
        parts = targets.read_parts(table, columns) if columns else np.zeros(len(table), int)
        parts = np.where(self.labels.known & ~is_undated, parts, -1)
        cuts = [] if (parts == 1).any() else [1] if columns else [2, 1]
        size = _HELD_OUT * (parts == 0).sum()
        for part in cuts:
            moments, counts = np.unique(times[parts == 0], return_counts=True)
            if len(moments) <= part:
                raise InputError(
                    f"The labelled rows of {table.name} have too few different times to split by. "
                    "Add labels for earlier times, or a column of train, validation and test."
                )
            later = np.cumsum(counts[::-1])[::-1]
            first = part + np.argmin(abs(later[part:] - size))
            parts[(parts == 0) & (times >= moments[first])] = part
        return Split.from_numbers(parts)

    def _early(self, name: str) -> tuple[Table, np.ndarray]:
        """Some of a table's rows from before validation, and their positions."""
        table = self.database.tables[name]
        rows = np.flatnonzero(self.database.times[name] < self.cutoff)
        rows = _at_most(rows, _FITTED_ROWS)
        return dataclasses.replace(table, frame=table.frame.iloc[rows]), rows

    def details(self, edge_tables: Mapping[str, Any] | None) -> Dated:
        database = self.database
        encoders = {}
        dates = {}
        for name, schema in database.schema.items():
            early, rows = self._early(name)
            for column in schema.spare(early):
                self._choose(name, column, early, rows)
            kinds = schema.features
            dates[name] = [c for c, kind in kinds.items() if kind == "date" and self.is_dated]
            kinds = {column: kind for column, kind in kinds.items() if column not in dates[name]}
            for key, (parent, _) in schema.keys.items() if name != ROWS else ():
                is_few = len(database.tables[parent]) <= _FEW_ROWS and key != schema.id
                if is_few and parent not in database.dated and not edge_tables:
                    kinds[key] = "category"
            encoders[name] = fit_encoders(early, kinds)
        self._find_entity_leaks()
        delay = self.question.known_after
        if delay is not None:
            delay = clock.read_delay(delay, bool(database.are_dates))
            rows = _at_most(self.split.train, _FITTED_ROWS)
            seen = dataclasses.replace(self.labelled, frame=self.labelled.frame.iloc[rows])
            kind = "category" if self.labels.kind == "class" else "number"
            encoders[LABELS] = fit_encoders(seen, dict.fromkeys(self.labels.columns, kind), True)
        seen_times = self.times[self.split.train]
        span = float(np.ptp(seen_times)) if self.is_dated else 0.0
        return {
            "schema": {name: dataclasses.asdict(own) for name, own in database.schema.items()},
            "home": self.home,
            "label": list(self.labels.columns),
            "classes": self.labels.names if self.labels.kind == "class" else [],
            "unlabelled": self.unlabelled,
            "known_after": delay,
            "are_dates": database.are_dates,
            "encoders": encoders,
            "dates": dates,
            "span": span or (365 * clock.DAY if database.are_dates else 1.0),
            "plan": {},
            "node_sets": {},
            "edge_tables": edge_tables,
        }

    def _choose(self, name: str, column: str, early: Table, rows: np.ndarray) -> None:
        if name == ROWS:
            kind = "only the database gives inputs"
        elif self.is_dated and clock.holds_dates(early, column):
            kind = "date" if self.database.are_dates else "a date, and the times are numbers"
        else:
            kind = guess_kind(early, column) if len(early) else "empty before validation"
        times = self.database.times[name][rows]
        if kind == "number" and _tells_time(early.try_numbers(column)[0], times):
            kind = "tells the time"
        if name == self.home and kind in ("number", "category", "text"):
            table = self.database.tables[name]
            leak = leaks.find_leak(table, column, kind == "number", self.labels)
            kind = "repeats the label" if leak == "copy" else kind
            if leak == "decides":
                self._name_leak(name, column)
        self.database.schema[name].uses[column] = kind if kind in COLUMN_KINDS else IGNORE
        self.reasons[name, column] = kind

    def _find_entity_leaks(self) -> None:
        """A column that is overwritten as things change, such as a status, tells the future."""
        examples = _at_most(self.split.train, _FITTED_ROWS)
        for parent, rows in self.database.links[self.home].values():
            found = examples[rows[examples] >= 0]
            table = self.database.tables[parent]
            joined = dataclasses.replace(table, frame=table.frame.iloc[rows[found]])
            labels = dataclasses.replace(self.labels, values=self.labels.values[found])
            for column, kind in self.database.schema[parent].features.items() if len(found) else ():
                is_simple = kind in ("number", "category")
                if is_simple and leaks.find_leak(joined, column, kind == "number", labels):
                    self._name_leak(parent, column)

    def _name_leak(self, name: str, column: str) -> None:
        self.remarks[name].append(
            f"{column} alone decides the label. Unless it is known when you predict, give "
            f"--ignore={column}."
        )

    def fitted_sampler(self, past: Past, fanouts: Sequence[int]) -> DatedSampler:
        tables = {**past.tables, EXAMPLES: past.own_examples()}
        keys = {k: {key: link.table for key, link in v.keys.items()} for k, v in tables.items()}
        # A row and its label are one event, so only the one that tells more becomes a node.
        summarized = []
        if LABELS in tables and self.home != ROWS:
            home = sampled_name(self.home)
            summarized.append(LABELS if tables[home].names else home)
        plan = dated_plans.make_plan(keys, summarized, fanouts)
        sampler = DatedSampler(tables, plan, past.details["span"])
        return sampler.fitted(_at_most(self.split.train, _FITTED_EXAMPLES))

    def notes(self, sampler: DatedSampler) -> list[str]:
        database = self.database
        lines = [line for name in database.schema for line in self._table_notes(name)]
        read = dated_plans.tables_read(sampler.plan)
        if unread := [name for name in database.schema if sampled_name(name) not in {*read, ROWS}]:
            lines.append(
                f"Not read: {targets.listing(unread)}. They are too many keys away, or no training "
                "example has an earlier row there."
            )
        if not any(dated_plans.histories(sampler.plan)):
            lines.append("No example has an earlier row, so the model reads only its own columns.")
        if not self.is_dated:
            return [*lines, "Nothing is dated: every row is visible, and the split is at random."]
        ranges = {
            part: " to ".join(
                clock.shown(end(self.times[rows]), bool(database.are_dates))
                for end in (np.min, np.max)
            )
            for part, rows in vars(self.split).items()
            if len(rows)
        }
        lines.append(f"Examples by time: {'; '.join(f'{k} {v}' for k, v in ranges.items())}.")
        held_out = np.concatenate([self.split.validation, self.split.test])
        if self.times[held_out].min() < self.times[self.split.train].max():
            lines.append("The split column trains on times after some that it holds out.")
        delay = self.question.known_after
        labels = "no label" if delay is None else f"a label once it is more than {delay} old"
        return [*lines, f"Each sees the rows strictly before its own time, and {labels}."]

    def _table_notes(self, name: str) -> list[str]:
        database = self.database
        table = database.tables[name]
        schema = database.schema[name]
        said: dict[str, list[str]] = collections.defaultdict(list)
        said["id"] += filter(None, [schema.id])
        said["key"] += [f"{key} -> {parent}" for key, (parent, _) in schema.keys.items()]
        inherited = [
            key for key, link in database.links[name].items() if link.table in database.dated
        ]
        if schema.time:
            said["time"].append(schema.time + " (known when its day is over)" * schema.by_day)
        elif database.dated:
            said["time"].append(
                f"that of {' or '.join(inherited)}" if inherited else "none, so always visible"
            )
        for column, use in schema.uses.items():
            use = (
                f"left out ({self.reasons.get((name, column), 'as asked')})"
                if use == IGNORE
                else use
            )
            said[f"label ({self.labels.describe()})" if use == "label" else use].append(column)
        lines = [f"{use}: {targets.listing(columns)}" for use, columns in said.items() if columns]
        lines += [*dangling(table, database.links[name]), *dict.fromkeys(self.remarks[name])]
        for column in [column for column, kind in schema.features.items() if kind == "number"]:
            if (is_stray := stray_cells(table, column)).any():
                word = table.text(column)[is_stray].iloc[0]
                lines.append(f"{column} has {is_stray.sum():,} cells like {word!r}, read as empty.")
        for word, time in (("always", -np.inf), ("never", np.inf)):
            count = (database.times[name] == time).sum()
            if count and name in database.dated - {ROWS}:
                lines.append(f"{count:,} rows have no time, and are {word} visible.")
        return [f"{table.name}: {len(table):,} rows", *(f"  {line}" for line in lines)]


def _at_most(rows: np.ndarray, count: int) -> np.ndarray:
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


def _tells_time(values: np.ndarray, times: np.ndarray) -> bool:
    """Whether a column is the time by another name, such as a year: later values are all new."""
    is_known = np.isfinite(values) & np.isfinite(times)
    if min(len(np.unique(own[is_known])) for own in (values, times)) < 3 or is_known.sum() < 20:
        return False
    return bool(scipy.stats.spearmanr(values[is_known], times[is_known]).statistic > 0.98)
