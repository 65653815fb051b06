"""Which two columns of an edge table are an edge's ends."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence

import pandas as pd

from tfzoo.data.formats.tables import numerals, times
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.reading import Table
from tfzoo.errors import InputError

ENDS = ("source", "target")
USUAL_NAMES = {
    "source": ("source", "src", "from", "source_id", "src_id", "from_id", "head", "start"),
    "target": ("target", "dst", "to", "target_id", "dst_id", "to_id", "tail", "end", "dest"),
}

_USUAL = {
    "source": "(source|src|from|head|start|origin)(node|vertex)?(id)?",
    "target": "(target|dst|to|tail|end|dest|destination)(node|vertex)?(id)?",
}
_ROW_NUMBER = r"unnamed\d+|edgeid|index"
_SAMPLE_ROWS = 20_000
_MOST_CANDIDATES = 20


@dataclasses.dataclass(eq=False)
class End:
    """What is known of the nodes at one end.

    Attributes:
      node_type: Theirs.
      ids: The id column of their table, under its name; None without a table.
    """

    node_type: str
    ids: pd.Series | None

    @functools.cached_property
    def _plain_ids(self) -> pd.Series | None:
        return None if self.ids is None else one_spelling(self.ids)

    def is_in(self, cells: pd.Series) -> bool | None:
        """Whether nearly all cells are ids of these nodes; None if nothing tells.

        Args:
          cells: Text, in one spelling.
        """
        if self._plain_ids is None or not len(cells):
            return None
        return bool(cells.isin(self._plain_ids[self._plain_ids.isin(cells)]).mean() >= 0.9)

    def is_named_by(self, column: str) -> bool:
        """Whether a column is named after the type or its id column, as `customer_id` is.

        Args:
          column: Its name.
        """
        own = _letters(self.node_type)
        stems = "|".join({own, own.removesuffix("s"), own.removesuffix("es"), own[:-3] + "y"})
        id_name = "id" if self.ids is None else _letters(str(self.ids.name))
        is_key = _letters(column) == id_name != "id"
        return is_key or bool(re.fullmatch(f"({stems})(id|key|no|code)?", _letters(column)))


def find_ends(
    table: Table, ends: Mapping[str, End], given: Mapping[str, str], reserved: Collection[str]
) -> dict[str, str]:
    """The "source" and "target" columns: by name, by the ids they hold, or else by position.

    Args:
      table: Of edges.
      ends: The nodes at the "source" and the "target".
      given: The columns that are settled already.
      reserved: Columns that have another use.

    Raises:
      InputError: If other columns could be meant just as well.
    """
    found = dict(given)
    free = [name for name in table.columns if name not in found.values()]
    if len(free) < len(ENDS) - len(found):
        raise InputError(
            f"{table.name} needs a source and a target column; it has {table.columns}."
        )
    free = _without(free, reserved, len(ENDS) - len(found))
    sample = dataclasses.replace(table, frame=table.frame.iloc[:_SAMPLE_ROWS])

    @functools.cache
    def cells(column: str) -> pd.Series:
        text = sample.text(column)
        return one_spelling(text[~text.str.lower().isin(numerals.MISSING)])

    def named(end: str) -> list[str]:
        matches = (name for name in free if re.fullmatch(_USUAL[end], _letters(name)))
        usual = [name for name in matches if not cells(name).str.fullmatch(times.DATE).any()]
        return sorted(usual, key=lambda name: ends[end].is_in(cells(name)) is False)

    usual = {end: names[0] for end in ENDS if end not in found and (names := named(end))}
    if len(found | usual) == len(ENDS):
        return found | usual
    if ends["source"].node_type != ends["target"].node_type:
        for end in [end for end in ENDS if end not in found]:
            own = [name for name in free if ends[end].is_named_by(name)]
            own = [name for name in own if ends[end].is_in(cells(name)) is not False]
            if len(own) == 1 and own[0] not in found.values():
                found[end] = own[0]
    row_numbers = [name for name in free if re.fullmatch(_ROW_NUMBER, _letters(name))]
    # Beside a foreign key, "id" may be the other end. Beside two, it is the edge's own.
    row_numbers += [name for name in free if _letters(name) == "id" and not found]
    free = _without(free, row_numbers, len(ENDS) - len(given))
    for end, name in usual.items():
        # A lone "source" far to the right is as likely where a row came from.
        if end not in found and (name in free[:2] or ends[end].is_in(cells(name))):
            found[end] = name
    free = [name for name in free if name not in found.values()][:_MOST_CANDIDATES]
    open_ends = [end for end in ENDS if end not in found]
    if not open_ends:
        return found
    holding = [[n for n in free if ends[end].is_in(cells(n)) is not False] for end in open_ends]
    choices = (names for names in itertools.product(*holding) if len(set(names)) == len(names))
    # If no choice fits, the error about an unknown id will name the first wrong cell.
    picked = next(choices, free[: len(open_ends)])
    found |= dict(zip(open_ends, picked, strict=True))
    others = [n for n in free if n not in picked and any(n in names for names in holding)]
    unproven = [found[end] for end in open_ends if ends[end].ids is None]
    rivals = [n for n in others if _is_rival(n, found, picked, unproven, cells)]
    if rivals:
        raise InputError(
            f"{table.name}: any two of {[*found.values(), *rivals]} could be an edge's ends. Name "
            "them with --source and --target; for one of several tables, as --source=TABLE=COLUMN."
        )
    return found


def _is_rival(
    name: str,
    found: Mapping[str, str],
    picked: Sequence[str],
    unproven: Sequence[str],
    cells: Callable[[str], pd.Series],
) -> bool:
    """Whether a column further right looks as much like an end as those picked by position."""

    def overlap(first: str, second: str) -> float:
        return len({*cells(first)} & {*cells(second)}) / max(
            len({*cells(first), *cells(second)}), 1
        )

    def is_measure(column: str) -> bool:
        return cells(column).str.fullmatch(rf"-?\d*\.\d+|{times.DATE}").mean() > 0.5

    def counts_rows(column: str) -> bool:
        steps = pd.to_numeric(cells(column), errors="coerce").diff()[1:]
        return len(steps) > 4 and (steps == 1).all()

    if is_measure(name):
        return False
    shared = max(overlap(name, column) for column in found.values())
    return (
        bool(re.search(r"(?i:(^|[\W_])id$)|[a-z]I[dD]$", name))
        or shared > max(0.5, 2 * overlap(*found.values()))
        or any(map(is_measure, unproven))
        or (
            counts_rows(picked[0])
            and cells(name).nunique() > max(cells(picked[-1]).nunique() / 4, 5)
        )
    )


def by_position(table: Table, keys: Mapping[str, str | None]) -> dict[str, str]:
    """The ends as stored format 1 took them: by a usual name, or else the first spare columns.

    Args:
      table: Of edges.
      keys: The columns that are settled already.
    """
    found = {end: keys[end] or table.find(*USUAL_NAMES[end]) for end in ENDS}
    unused = [name for name in table.columns if name not in {**keys, **found}.values()]
    row_number = table.find("unnamed 1", "Unnamed: 0", "id", "edge_id")
    spare = iter(_without(unused, [row_number] * (len(unused) > 2), 0))
    return {end: found[end] or next(spare, None) or table.column(end) for end in ENDS}


def name_two_kinds(first: str, second: str) -> bool:
    """Whether two columns are named after different things, as `user_id` and `item_id` are.

    Args:
      first: The source's name.
      second: The target's.
    """
    stems = [re.sub(r"id|\d", "", _letters(name)) for name in (first, second)]
    is_usual = any(re.fullmatch(usual, stem) for usual in _USUAL.values() for stem in stems)
    return not is_usual and min(map(len, stems)) > 2 and stems[0][:3] != stems[1][:3]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _without(names: list[str], unwanted: Collection[str | None], needed: int) -> list[str]:
    """All of `names` if fewer than `needed` would be left."""
    kept = [name for name in names if name not in unwanted]
    return kept if len(kept) >= needed else names
