"""Labels and splits from a table's columns."""

import dataclasses
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables import numerals
from tfzoo.data.formats.tables.layout import Tables
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.labels import is_labelled
from tfzoo.data.splits import PARTS, Split, random_split
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs import Target

MAX_CLASSES = 10_000
_CLASS_NAME = r"(?i)class|label|categ|type|group|cluster|community|topic|^y$"
_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys((*numerals.MISSING, "predict", "unlabeled", "unlabelled"), -1),
}
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclasses.dataclass(frozen=True)
class Labels:
    """Class numbers with -1 for none, or a table of numbers with NaN."""

    values: np.ndarray
    kind: str
    names: list[str]
    columns: list[str]

    @property
    def known(self) -> np.ndarray:
        return self.values >= 0 if self.kind == "class" else is_labelled(self.values)

    def describe(self) -> str:
        if self.kind != "class":
            return {"labels": "yes-or-no labels", "values": "numbers to regress"}[self.kind]
        return f"{len(self.names)} classes: {listing(self.names)}"


def listing(names: Sequence[str], most: int = 12) -> str:
    """With commas, and cut short."""
    return ", ".join(names[:most]) + f", and {len(names) - most:,} more" * (len(names) > most)


def read_labels(table: Table, columns: Sequence[str], kind: str | None) -> Labels:
    """One column of classes or numbers, or several of numbers or of yes and no."""
    check_choice("kind of label", kind, (None, "class", "labels", "values"))
    if len(columns) == 1 and kind in (None, "class"):
        (column,) = columns
        values, is_other = table.try_numbers(column)
        is_numeric = not is_other.any() and not table.text(column).str.fullmatch(r"0\d+").any()
        distinct = np.unique(values[~np.isnan(values)])
        if is_numeric or (len(distinct) > 20 and is_other.mean() < 0.1 and not kind):
            table.numbers(column)
        most = 200 if re.search(_CLASS_NAME, column) else 20
        are_codes = len(distinct) <= most and (distinct == distinct.round()).all()
        are_small = len(distinct) <= 2 or np.ptp(distinct) <= 50 or most > 20
        if kind or not is_numeric or (are_codes and are_small):
            return _classes(table, column, values if is_numeric else None)
    elif kind == "class":
        raise InputError(f"Classes take one label column, not {list(columns)}.")
    frame = table.frame[list(columns)].copy()
    for column in columns:
        text = table.text(column).str.lower()
        if text.isin(list(_TRUTH)).any():
            frame[column] = text.replace(_TRUTH)
    numeric = dataclasses.replace(table, frame=frame)
    values = np.stack([numeric.numbers(column) for column in columns], axis=1)
    is_other = ~np.isin(values, (0, 1)) & ~np.isnan(values)
    if kind == "labels" and is_other.any():
        row, column = np.argwhere(is_other)[0]
        table.fail(columns[column], row, "is neither 0 nor 1.")
    return Labels(
        values, kind or ("values" if is_other.any() else "labels"), list(columns), list(columns)
    )


def _classes(table: Table, column: str, numbers: np.ndarray | None) -> Labels:
    text = table.text(column)
    if numbers is None:
        keys = _class_keys(text)
    else:
        keys = pd.Series(numbers, text.index)
        text = text.str.replace(r"\.0*$", "", regex=True)
    codes, found = pd.factorize(keys, sort=True)
    place, labelled = f"{table.name}, column {column!r}", (codes >= 0).sum()
    if not labelled:
        raise InputError(f"{place}: no row has a label.")
    if len(found) == 1:
        table.fail(column, codes >= 0, "is the only class, so there is nothing to learn.")
    if len(found) > min(MAX_CLASSES, max(0.9 * labelled, 10)):
        if table.try_numbers(column)[1].mean() < 0.1:
            # Names the stray cell among what were meant as numbers.
            table.numbers(column)
        raise InputError(f"{place}: {len(found):,} classes are too many for {labelled:,} labels.")
    # A class is named by its most common spelling.
    spellings = pd.DataFrame({"code": codes, "text": text.to_numpy()})[codes >= 0].value_counts()
    names = spellings.reset_index().drop_duplicates("code").sort_values("code")["text"]
    return Labels(codes, "class", names.tolist(), [column])


def _class_keys(text: pd.Series) -> pd.Series:
    """Equal for all spellings of a class, and missing where a cell names none."""
    keys = text.str.casefold()
    if not keys.str.isascii().all():
        keys = keys.groupby(keys.str.normalize("NFKC").to_numpy()).transform("min")
    # "None" can be a class; so can "NA" among other two-letter codes, and "-" beside "+".
    are_codes = text[text != ""].str.fullmatch("[A-Z]{2}").all()
    is_class = {"none": True, "na": are_codes, "-": (keys == "+").any()}
    return keys.mask(keys.isin([word for word in numerals.MISSING if not is_class.get(word)]))


def unlabelled(table: Table, columns: Iterable[str], target: Target) -> np.ndarray:
    """Which rows have no label in any of these columns, for a model of this target."""
    classes = {name.casefold() for name in target.names if target.kind == "class"}
    is_missing = np.ones(len(table), bool)
    for column in columns:
        is_missing &= (
            table.text(column).str.casefold().isin(set(numerals.MISSING) - classes).to_numpy()
        )
    return is_missing


def row_for_each_graph(tables: Tables, table: Table, columns: Sequence[str]) -> Table:
    """These columns for each graph in turn, from a table of graphs or from its nodes' rows."""
    kind, nodes = next(iter(tables.nodes.items()))
    owner, _ = tables.graph_numbers(kind)
    if table is not nodes:
        key = table.column(tables.layouts[kind].keys["graph"], "id", table.columns[0])
        rows = nodes.positions(
            tables.layouts[kind].keys["graph"], table.unique_ids(key), table.name
        )
        first = np.unique(owner, return_index=True)[1]
        return dataclasses.replace(table, frame=table.frame.iloc[rows[first]])
    cells = {}
    for column in columns:
        text = table.text(column)
        cells[column] = text.mask(text == "").groupby(owner).first().fillna("").to_numpy()
        is_other = (text != "") & (
            text.str.casefold()
            != pd.Series(cells[column], dtype="str").str.casefold().to_numpy()[owner]
        )
        if is_other.any():
            table.fail(column, is_other, "differs from the other rows of its graph.")
    index = table.frame.index[np.unique(owner, return_index=True)[1]]
    return Table(table.name, pd.DataFrame(cells, index, dtype="str"), table.delimiter or ",")


def is_split_column(table: Table, column: str) -> bool:
    """Whether it says train or test, and nothing that is not a part."""
    if pd.api.types.is_numeric_dtype(table.frame[column]):
        return False
    cells = table.text(column)
    if not set(cells[:1000].str.lower()) <= _PARTS.keys():
        return False
    # "valid" or "dev" alone is some other column's value.
    return any(_PARTS.get(cell.lower()) in (0, 2) for cell in cells.unique())


def read_split(table: Table, column: str | None, labels: Labels, seed: int) -> Split:
    """The labelled rows as a column assigns them, or else 60 / 20 / 20 % by `seed`."""

    def drawn(rows: np.ndarray, fractions: tuple[float, float]) -> Split:
        if len(rows) < 4:
            raise InputError(f"{table.name} has {len(rows)} labelled rows to train on: too few.")
        classes = labels.values[rows] if labels.kind == "class" else None
        return random_split(rows, fractions, classes=classes, seed=seed)

    if column is None:
        return drawn(np.flatnonzero(labels.known), (0.2, 0.2))
    part = table.text(column).str.lower().map(_PARTS)
    if part.isna().any():
        table.fail(column, part.isna(), f"is none of {', '.join(PARTS)}.")
    train, validation, test = (np.flatnonzero((part == k) & labels.known) for k in range(3))
    if len(validation) and len(train):
        return Split(train, validation, test)
    return dataclasses.replace(drawn(train, (0.2, 0)), test=test)
