"""Which keys the dated sampler follows from an example. A plan is JSON, kept with the model."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

EXAMPLES = "examples"
# The key from an example or a label to the row that it is about.
OWN_ROW = ""
FANOUTS = (6, 4)

# A kind of row on the way from an example: its "table", the place that each key "joins" to it, and
# its "histories". A history has the rows of a "table" whose "keys" point to the place's own row, or
# to the rows that the keys "of" it name. If it has a "node_set", the latest "fanout" of them become
# nodes, each at that history's own "place".
Place: TypeAlias = dict[str, Any]
# By table and key column, the table that it points to.
Keys: TypeAlias = Mapping[str, Mapping[str, str]]


class _Planner:
    def __init__(self, keys: Keys, summarized: Collection[str], fanouts: Sequence[int]) -> None:
        self._keys = keys
        self._summarized = summarized
        self._fanouts = fanouts
        self._names = {EXAMPLES}

    def place(self, table: str, hop: int, joined: int = 0, via: Collection[str] = ()) -> Place:
        """A row that is `hop` histories, and then `joined` keys, away from an example."""
        keys = {k: v for k, v in self._keys[table].items() if k not in via and joined < 2}
        is_near = joined <= (hop == 0)
        has_past = hop == 0 or (hop == 1 and joined < 2)
        children = [
            (child, [key])
            for child, own in self._keys.items()
            for key, parent in own.items()
            if parent == table and child != EXAMPLES and has_past
        ]
        return {
            "table": table,
            "joins": {key: self.place(parent, hop, joined + 1) for key, parent in keys.items()},
            "histories": [self.history(*child, hop, is_near) for child in children],
        }

    def history(self, table: str, keys: list[str], hop: int, is_near: bool) -> dict[str, Any]:
        history = {"table": table, "keys": keys, "is_full": is_near and hop == 0}
        fanout = self._fanouts[hop] if hop < len(self._fanouts) else 0
        if not (is_near and fanout) or table in self._summarized:
            return history
        stem = re.sub(r"[^A-Za-z0-9]+", "_", f"{table} by {keys[0]}").strip("_")
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        name = next(own for own in itertools.chain([stem], numbered) if own not in self._names)
        self._names.add(name)
        place = self.place(table, hop + 1, via=keys)
        return {**history, "node_set": name, "fanout": fanout, "place": place}

    def between(self) -> Iterator[dict[str, Any]]:
        """The histories of each pair that an example names, such as a customer and a product."""
        own = self._keys[EXAMPLES]
        for ours in itertools.combinations(own, 2):
            for table, keys in self._keys.items():
                for theirs in itertools.permutations(keys if table != EXAMPLES else (), 2):
                    if [keys[key] for key in theirs] == [own[key] for key in ours]:
                        yield {**self.history(table, list(theirs), 0, False), "of": list(ours)}


def make_plan(keys: Keys, summarized: Collection[str], fanouts: Sequence[int]) -> Place:
    """The examples' place.

    Args:
      keys: Of all tables, and of `EXAMPLES`.
      summarized: The tables whose rows are only counted and averaged, and become no nodes.
      fanouts: How many of a history's latest rows become nodes, at the first and the second hop.
    """
    planner = _Planner(keys, summarized, fanouts)
    plan = {**planner.place(EXAMPLES, 0), "histories": list(planner.between())}
    if OWN_ROW in plan["joins"]:
        # The example has that row's columns and keys already, and wants only its histories.
        plan["joins"][OWN_ROW].update(joins={}, is_own=True)
    return plan


def histories(place: Place) -> Iterator[dict[str, Any]]:
    """All that lie below a place, each before those below it.

    Args:
      place: Of a plan.
    """
    for joined in place["joins"].values():
        yield from histories(joined)
    for history in place["histories"]:
        yield history
        if "place" in history:
            yield from histories(history["place"])


def tables_read(place: Place) -> set[str]:
    """The tables that a place takes anything from.

    Args:
      place: Of a plan.
    """
    below = [
        *place["joins"].values(),
        *(own["place"] for own in place["histories"] if "place" in own),
    ]
    own = {place["table"], *(history["table"] for history in place["histories"])}
    return own.union(*map(tables_read, below))


def pruned(place: Place, is_used: Collection[int]) -> Place:
    """A plan without some of its histories.

    Args:
      place: Of a plan.
      is_used: The `id` of each history to keep.
    """
    kept = [history for history in place["histories"] if id(history) in is_used]
    return {
        **place,
        "joins": {key: pruned(joined, is_used) for key, joined in place["joins"].items()},
        "histories": [
            {**own, "place": pruned(own["place"], is_used)} if "place" in own else own
            for own in kept
        ],
    }
