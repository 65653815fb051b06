"""The dated sampler: for each example a tree of its own, of rows strictly before its time.

A node's state is its row's columns, those of the rows that its keys point to, their ages, and exact
counts and recency-weighted means of the earlier rows that point to any of them. The latest of those
rows are the node's neighbours.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.sampling.dated_plans import EXAMPLES, Place, pruned
from tfzoo.data.sampling.timelines import DatedTable, Timeline, latest

# Means are of at most so many rows: near an example, and further from it.
_NEAR_ROWS = 64
_FAR_ROWS = 16
# In rows. One further mean halves a row's weight with its age.
_HALF_LIVES = (2, 6, 24)
# The rest are shares of the span of time that training covers.
_HALF_LIFE = 1 / 256
_WINDOWS = np.array([1 / 16, 1 / 64, 1 / 256, 1 / 1024])
_AGE_UNIT = 1e-6
# A mean is drawn towards zero, as by this much of a further row.
_PRIOR_WEIGHT = 0.5


class Nodes(NamedTuple):
    """One node set of a sample.

    Args:
      states: `[nodes, width]`.
      receivers: `[nodes]`, ascending: the node that each sends to, one step nearer the example.
      rows: `[nodes]` positions in their table.
    """

    states: np.ndarray
    receivers: np.ndarray
    rows: np.ndarray


Sample: TypeAlias = dict[str, Nodes]


class _Block(NamedTuple):
    values: np.ndarray
    names: Sequence[str]
    # Ages and counts are still to be standardised, and may be NaN.
    is_raw: bool = False


@dataclasses.dataclass
class _Walk:
    """What one pass through the plan has found."""

    blocks: dict[str, list[_Block]] = dataclasses.field(default_factory=dict)
    nodes: dict[str, tuple[np.ndarray, np.ndarray]] = dataclasses.field(default_factory=dict)
    sets: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    used: set[int] = dataclasses.field(default_factory=set)


@dataclasses.dataclass(frozen=True, eq=False)
class DatedSampler:
    """Draws the latest rows, so that the same example always gets the same sample.

    Args:
      tables: By name, with `EXAMPLES`. An example's time is that of its row there.
      plan: From `make_plan`.
      span: How long a time the training examples cover. It sets the scale of ages and windows.
      node_sets: From `fitted`: each one's "table", the set that it "sends_to", the "columns" that
        it keeps with their "names", and how those are scaled.
      is_blind: Whether every history is empty, for the baseline from an example's own columns.
    """

    tables: Mapping[str, DatedTable]
    plan: Place
    span: float
    node_sets: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    is_blind: bool = False
    _timelines: dict[tuple[str, ...], Timeline] = dataclasses.field(default_factory=dict)

    def fitted(self, rows: np.ndarray) -> "DatedSampler":
        """With scaled ages and counts, and without the inputs that never vary.

        Args:
          rows: Some training examples.
        """
        sampler = dataclasses.replace(self, plan=pruned(self.plan, self._walk(rows).used))
        walk = sampler._walk(rows)
        sets = {name: own | _scaling(walk.blocks[name]) for name, own in walk.sets.items()}
        return dataclasses.replace(sampler, node_sets=sets)

    def sample(self, rows: np.ndarray) -> Sample:
        """The trees of some examples, side by side.

        Args:
          rows: Positions in `EXAMPLES`.
        """
        walk = self._walk(rows)
        return {
            name: Nodes(_scaled(walk.blocks.pop(name), own), *walk.nodes[name])
            for name, own in self.node_sets.items()
        }

    def take(self, sample: Sample, examples: np.ndarray) -> Sample:
        """The trees of some of a sample's examples.

        Args:
          sample: From `sample` or `joined`.
          examples: Positions among its examples.
        """
        chosen = {EXAMPLES: examples}
        taken = {}
        for name, own in self.node_sets.items():
            receivers = np.arange(len(examples))
            if name != EXAMPLES:
                wanted = chosen[own["sends_to"]].astype(np.int32)
                start, end = (np.searchsorted(sample[name].receivers, wanted + k) for k in (0, 1))
                _, receivers, ranks, _ = latest(start, end, np.iinfo(np.int32).max)
                chosen[name] = start[receivers] + ranks
            states, _, rows = sample[name]
            taken[name] = Nodes(
                states[chosen[name]], receivers.astype(np.int32), rows[chosen[name]]
            )
        return taken

    def joined(self, samples: Sequence[Sample]) -> Sample:
        """Several samples as one.

        Args:
          samples: At least one.
        """
        result = {}
        for name, own in self.node_sets.items():
            sizes = [len(sample[own["sends_to"]].rows) for sample in samples]
            starts = np.cumsum([0, *sizes[:-1]]).tolist()
            parts = [
                sample[name]._replace(receivers=sample[name].receivers + start)
                for sample, start in zip(samples, starts, strict=True)
            ]
            result[name] = Nodes(*map(np.concatenate, zip(*parts, strict=True)))
        return result

    def graph(self, sample: Mapping[str, Sequence[Any]]) -> tfgnn.GraphTensor:
        """A sample as a model takes it. An edge set has the name of the nodes that send along it.

        Args:
          sample: By node set, the states and the receivers, as arrays or tensors.
        """
        node_sets = {}
        edge_sets = {}
        for name, own in self.node_sets.items():
            states = tf.ensure_shape(sample[name][0], [None, len(own["columns"])])
            sizes = tf.shape(states)[:1]
            features = {tfgnn.HIDDEN_STATE: states}
            node_sets[name] = tfgnn.NodeSet.from_fields(sizes=sizes, features=features)
            if name != EXAMPLES:
                receivers = (own["sends_to"], tf.ensure_shape(sample[name][1], [None]))
                edge_sets[name] = graphs.edge_set((name, tf.range(sizes[0])), receivers)
        return tfgnn.GraphTensor.from_pieces(node_sets=node_sets, edge_sets=edge_sets)

    def _walk(self, rows: np.ndarray) -> _Walk:
        walk = _Walk()
        times = self.tables[EXAMPLES].times[rows]
        self._add(walk, EXAMPLES, EXAMPLES, self.plan, rows, times, np.arange(len(rows)))
        return walk

    def _add(
        self,
        walk: _Walk,
        name: str,
        sends_to: str,
        place: Place,
        rows: np.ndarray,
        times: np.ndarray,
        receivers: np.ndarray,
    ) -> None:
        walk.sets[name] = {"table": place["table"], "sends_to": sends_to}
        walk.nodes[name] = (receivers.astype(np.int32), rows)
        walk.blocks[name] = [
            _Block(np.ones((len(rows), 1), np.float32), ["constant"]),
            *self._describe(walk, name, place, rows, times, ""),
        ]

    def _describe(
        self, walk: _Walk, name: str, place: Place, rows: np.ndarray, times: np.ndarray, path: str
    ) -> Iterator[_Block]:
        """The inputs that these rows give the nodes of `name`. A negative row gives none."""
        table = self.tables[place["table"]]
        if not place.get("is_own"):
            yield from self._columns(table, rows, times, path)
        parents = {}
        for key, joined in place["joins"].items():
            found = _gathered(table.keys[key].rows, rows, -1)
            exists = _gathered(self.tables[joined["table"]].times, found, np.inf) < times
            parents[key] = np.where(exists | joined.get("is_own", False), found, -1)
            step = f"{key}." if key else ""
            yield from self._describe(walk, name, joined, parents[key], times, path + step)
        for history in place["histories"]:
            owners = [parents[key] for key in history["of"]] if "of" in history else [rows]
            yield from self._history(walk, name, history, owners, times, path)

    def _columns(
        self, table: DatedTable, rows: np.ndarray, times: np.ndarray, path: str
    ) -> Iterator[_Block]:
        yield _Block(_gathered(table.states, rows, 0), [path + own for own in table.names])
        yield _Block((rows >= 0)[:, None].astype(np.float32), [f"{path}exists"])
        dates = {"age": table.times} | {f"age of {k}": v for k, v in table.dates.items()}
        ages = [self._ages(times, _gathered(own, rows, np.nan)) for own in dates.values()]
        yield _Block(np.stack(ages, axis=1), [path + own for own in dates], is_raw=True)
        # A date that still lies ahead tells of the future, so it looks like an empty cell.
        is_past = ~np.isnan(np.stack(ages, axis=1)[:, 1:])
        yield _Block(is_past.astype(np.float32), [path + own for own in table.dates])

    def _history(
        self,
        walk: _Walk,
        name: str,
        history: Mapping[str, Any],
        owners: Sequence[np.ndarray],
        times: np.ndarray,
        path: str,
    ) -> Iterator[_Block]:
        table = self.tables[history["table"]]
        line = self._timeline(history["table"], history["keys"])
        groups = np.full(len(times), -1) if self.is_blind else line.groups(owners)
        windows = self.span * _WINDOWS if history["is_full"] else np.zeros(0)
        start, ends = line.before(groups, times - np.append(0, windows)[:, None])
        end = ends[0]
        if (end > start).any():
            walk.used.add(id(history))
        title = f"{path}{history['table']}({', '.join(history['keys'])})"
        counts = np.log1p(np.stack([end - start, *(end - ends[1:])], axis=1))
        yield _Block(counts, [f"count of {title}"] * counts.shape[1], is_raw=True)
        yield _Block((end > start)[:, None].astype(np.float32), [f"count of {title}"])
        marks = [end - 1, np.maximum(end - 4, start), start][: 3 if history["is_full"] else 1]
        moments = [_gathered(line.times, np.where(end > start, at, -1), np.nan) for at in marks]
        ages = np.stack([self._ages(times, own) for own in moments], axis=1)
        yield _Block(ages, [f"age of {title}"] * len(marks), is_raw=True)
        yield from self._means(table, line, (start, end), times, history["is_full"], title)
        if "node_set" in history:
            _, receivers, _, places = latest(start, end, history["fanout"])
            found = (history["place"], line.rows[places], times[receivers], receivers)
            self._add(walk, history["node_set"], name, *found)

    def _means(
        self,
        table: DatedTable,
        line: Timeline,
        spans: tuple[np.ndarray, np.ndarray],
        times: np.ndarray,
        is_full: bool,
        title: str,
    ) -> Iterator[_Block]:
        states = table.states if is_full else table.brief_states
        if not states.shape[1]:
            return
        names = table.names if is_full else [table.names[column] for column in table.brief]
        counts, owners, ranks, places = latest(*spans, _NEAR_ROWS if is_full else _FAR_ROWS)
        halvings = [ranks / rows for rows in (_HALF_LIVES if is_full else _HALF_LIVES[1:2])]
        if is_full:
            halvings.append((times[owners] - line.times[places]) / (self.span * _HALF_LIFE))
        where = (line.rows[places], np.append(0, np.cumsum(counts)))
        for own in halvings:
            weights = np.exp2(-np.minimum(own, 60))
            weights /= np.bincount(owners, weights, len(times))[owners] + _PRIOR_WEIGHT
            shape = (len(times), len(states))
            matrix = scipy.sparse.csr_array((weights.astype(np.float32), *where), shape)
            yield _Block(matrix @ states, [f"{title}.{column}" for column in names])

    def _timeline(self, table: str, keys: Sequence[str]) -> Timeline:
        if (table, *keys) not in self._timelines:
            own = self.tables[table]
            self._timelines[table, *keys] = Timeline([own.keys[k].rows for k in keys], own.times)
        return self._timelines[table, *keys]

    def _ages(self, times: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """On a logarithmic scale; NaN unless the moment lies before the time."""
        ages = (times - moments) / (self.span * _AGE_UNIT)
        return np.log1p(np.where((ages > 0) & (ages < np.inf), ages, np.nan))


def _gathered(values: np.ndarray, rows: np.ndarray, filling: float) -> np.ndarray:
    if not len(values):
        return np.full((len(rows), *values.shape[1:]), filling, values.dtype)
    found = values[np.maximum(rows, 0)]
    found[rows < 0] = filling
    return found


def _scaling(blocks: Sequence[_Block]) -> dict[str, list[Any]]:
    x = np.ma.masked_invalid(np.concatenate([b.values for b in blocks], axis=1, dtype=np.float32))
    names = [name for block in blocks for name in block.names]
    is_raw = np.array([block.is_raw for block in blocks for _ in block.names])
    low = x.min(axis=0).filled(0)
    high = x.max(axis=0).filled(0)
    # A weight that training never moved would only add noise once its input came to life.
    columns = np.append(0, np.flatnonzero(high > low))
    raw = columns[is_raw[columns]]
    return {
        "columns": columns.tolist(),
        "names": [names[column] for column in columns],
        "raw": np.flatnonzero(is_raw[columns]).tolist(),
        "low": low[raw].tolist(),
        "high": high[raw].tolist(),
        "mean": x[:, raw].mean(axis=0).tolist(),
        "scale": np.maximum(x[:, raw].std(axis=0), 0.25).tolist(),
    }


def _scaled(blocks: Sequence[_Block], scaling: Mapping[str, Any]) -> np.ndarray:
    x = np.concatenate([block.values for block in blocks], axis=1, dtype=np.float32)
    x = x.take(scaling["columns"], axis=1)
    # Counts and ages grow past all that training saw, and a model cannot be trusted out there.
    raw = np.clip(x[:, scaling["raw"]], scaling["low"], scaling["high"])
    x[:, scaling["raw"]] = np.nan_to_num((raw - scaling["mean"]) / scaling["scale"])
    return x
