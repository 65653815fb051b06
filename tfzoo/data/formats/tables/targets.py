"""Labels and splits from a table's columns."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from tfzoo.data.formats.tables import FORMAT_VERSION, numerals
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.layout import Tables
from tfzoo.data.formats.tables.reading import Table, with_truth_as_numbers
from tfzoo.data.keyed_splits import draw_parts
from tfzoo.data.labels import is_labelled
from tfzoo.data.splits import PARTS, Split, random_split
from tfzoo.errors import InputError, check_choice
from tfzoo.graphs import DataSpec, Target

MAX_CLASSES = 10_000
_CLASS_NAME = r"(?i)class|label|categ|type|group|cluster|community|topic|^y$"
_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), 1),
    **dict.fromkeys(("test", "testing"), 2),
    **dict.fromkeys((*numerals.MISSING, "predict", "unlabeled", "unlabelled"), -1),
}
_MASK = r"(?i)(?:is[ _-]?|mask[ _-]?)?(train(?:ing)?|val|valid|validation|dev|test)(?:[ _-]?mask)?"
_BOOLEANS = ("true", "false", "yes", "no", "0", "1", "0.0", "1.0", "")


@dataclasses.dataclass(frozen=True)
class Labels:
    """Class numbers with -1 for none, or a table of numbers with NaN.

    Attributes:
      values: `[rows]` for classes, and else `[rows, columns]`.
      kind: "class", "labels" or "values".
      names: Of the classes, or else of the columns.
      columns: Those that were read.
    """

    values: np.ndarray
    kind: str
    names: list[str]
    columns: list[str]

    @property
    def known(self) -> np.ndarray:
        """Which rows have a label."""
        return self.values >= 0 if self.kind == "class" else is_labelled(self.values)

    def describe(self) -> str:
        """In a few words."""
        if self.kind != "class":
            return {"labels": "yes-or-no labels", "values": "numbers to regress"}[self.kind]
        return f"{len(self.names)} classes: {listing(self.names)}"


def listing(names: Sequence[str], most: int = 12) -> str:
    """With commas, and cut short.

    Args:
      names: To list.
      most: How many are shown.
    """
    return ", ".join(names[:most]) + f", and {len(names) - most:,} more" * (len(names) > most)


def read_labels(
    table: Table, columns: Sequence[str], kind: str | None, *, format_version: int = FORMAT_VERSION
) -> Labels:
    """One column of classes or numbers, or several of numbers or of yes and no.

    Args:
      table: With a row for each label.
      columns: Their exact names.
      kind: "class", "labels" or "values"; by default as the cells look.
      format_version: With 1, what can be read two ways is classes, and is not refused.
    """
    check_choice("kind of label", kind, (None, "class", "labels", "values"))
    if len(columns) == 1 and kind in (None, "class"):
        (column,) = columns
        text = table.text(column)
        values, is_other = table.try_numbers(column)
        is_other = is_other | ((text == "\\N").to_numpy() & (format_version == 1))
        is_numeric = not is_other.any() and not text.str.fullmatch(r"0\d+").any()
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if is_numeric or (len(distinct) > 20 and is_other.mean() < 0.1 and not kind):
            table.numbers(column)
        # Counts thin out into single values, whatever their column is called.
        has_tail = format_version > 1 and len(distinct) > 20 and np.mean(counts == 1) > 0.25
        is_named_class = bool(re.search(_CLASS_NAME, column)) and not has_tail
        most = min(200 if is_named_class else 20, _most_classes((~np.isnan(values)).sum()))
        are_codes = len(distinct) <= most and (distinct == distinct.round()).all()
        are_small = len(distinct) <= 2 or np.ptp(distinct) <= 50 or is_named_class
        if kind or not is_numeric or (are_codes and are_small):
            if not kind and format_version > 1:
                _check_meant_as_classes(table, column, values, is_other)
            return _classes(table, column, values if is_numeric else None, format_version)
    elif kind == "class":
        raise InputError(f"Classes take one label column, not {list(columns)}.")
    numeric = with_truth_as_numbers(table, columns)
    values = np.stack([numeric.numbers(column) for column in columns], axis=1)
    is_other = ~np.isin(values, (0, 1)) & ~np.isnan(values)
    if kind == "labels" and is_other.any():
        row, column = np.argwhere(is_other)[0]
        table.fail(columns[column], row, "is neither 0 nor 1.")
    return Labels(
        values, kind or ("values" if is_other.any() else "labels"), list(columns), list(columns)
    )


def _most_classes(labelled: int) -> float:
    return min(MAX_CLASSES, max(0.9 * labelled, 10))


def _check_meant_as_classes(
    table: Table, column: str, values: np.ndarray, is_other: np.ndarray
) -> None:
    distinct = np.unique(values[~np.isnan(values)])
    are_measures = len(distinct) > 20 or (len(distinct) > 2 and (distinct % 1).any())
    if (
        are_measures
        and is_other.any()
        and table.text(column)[is_other].nunique() < 2 * len(distinct)
    ):
        problem = "is not a number like the others. Mend such cells, or give --kind=class."
        table.fail(column, is_other, problem)
    if not is_other.any() and len(distinct) > 2 and distinct[0] < 0 <= distinct[1]:
        problem = (
            "may be a class, or mark a row without a label. Give --kind=class, or else empty those "
            f"cells (with node and edge tables, --unlabelled={distinct[0]:g} does that)."
        )
        table.fail(column, values == distinct[0], problem)


def without_marker(
    table: Table, columns: Sequence[str], marker: str | None, required: bool = False
) -> Table:
    """The table with empty cells in place of what marks a row without a label.

    Args:
      table: With the labels.
      columns: Theirs.
      marker: Such as "-1" or "unknown"; None changes nothing.
      required: Whether it is an error if no cell has the marker.
    """
    if marker is None:
        return table
    texts = {column: table.text(column) for column in columns}
    plain = one_spelling(pd.Index([marker.strip().lower()]))[0]
    is_marked = {name: one_spelling(text.str.lower()) == plain for name, text in texts.items()}
    if required and not any(rows.any() for rows in is_marked.values()):
        raise InputError(f"{table.name}: unlabelled is {marker!r}, and no label is that.")
    cells = {name: text.mask(is_marked[name], "") for name, text in texts.items()}
    return dataclasses.replace(table, frame=table.frame.assign(**cells))


def _classes(table: Table, column: str, numbers: np.ndarray | None, format_version: int) -> Labels:
    text = table.text(column)
    if numbers is None:
        keys = _class_keys(text, format_version)
    else:
        keys = pd.Series(numbers, text.index)
        text = text.str.replace(r"\.0*$", "", regex=True)
    codes, found = pd.factorize(keys, sort=True)
    place = f"{table.name}, column {column!r}"
    labelled = (codes >= 0).sum()
    if not labelled:
        raise InputError(f"{place}: no row has a label.")
    if len(found) == 1:
        table.fail(column, codes >= 0, "is the only class, so there is nothing to learn.")
    if len(found) > _most_classes(labelled):
        if table.try_numbers(column)[1].mean() < 0.1:
            # Names the stray cell among what were meant as numbers.
            table.numbers(column)
        raise InputError(f"{place}: {len(found):,} classes are too many for {labelled:,} labels.")
    # A class is named by its most common spelling.
    spellings = pd.DataFrame({"code": codes, "text": text.to_numpy()})[codes >= 0].value_counts()
    names = spellings.reset_index().drop_duplicates("code").sort_values("code")["text"]
    return Labels(codes, "class", names.tolist(), [column])


def _class_keys(text: pd.Series, format_version: int) -> pd.Series:
    """Equal for all spellings of a class, and missing where a cell names none."""
    keys = text.str.casefold()
    if not keys.str.isascii().all():
        keys = keys.groupby(keys.str.normalize("NFKC").to_numpy()).transform("min")
    # "None" can be a class; so can "NA" among other two-letter codes, and "-" beside "+".
    are_codes = text[text != ""].str.fullmatch("[A-Z]{2}").all()
    is_class = {"none": True, "na": are_codes, "-": (keys == "+").any()}
    is_class["\\n"] = format_version == 1
    return keys.mask(keys.isin([word for word in numerals.MISSING if not is_class.get(word)]))


def unlabelled(table: Table, columns: Iterable[str], target: Target) -> np.ndarray:
    """Which rows have no label in any of these columns.

    Args:
      table: To predict for.
      columns: Its label columns.
      target: The model's. A word that is one of its classes is a label.
    """
    classes = {name.casefold() for name in target.names if target.kind == "class"}
    is_missing = np.ones(len(table), bool)
    for column in columns:
        is_missing &= (
            table.text(column).str.casefold().isin(set(numerals.MISSING) - classes).to_numpy()
        )
    return is_missing


def row_for_each_graph(tables: Tables, table: Table, columns: Sequence[str]) -> Table:
    """These columns for each graph in turn, from a table of graphs or from its nodes' rows.

    Args:
      tables: Of the graphs.
      table: Their node table, or one with a row a graph.
      columns: Which must be the same in all of a graph's rows.
    """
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
    """Whether it says train or test, and nothing that is not a part.

    Args:
      table: Whose column it is.
      column: Its exact name.
    """
    if pd.api.types.is_numeric_dtype(table.frame[column]):
        return False
    cells = table.text(column)
    if not set(cells[:1000].str.lower()) <= _PARTS.keys():
        return False
    # "valid" or "dev" alone is some other column's value.
    return any(_PARTS.get(cell.lower()) in (0, 2) for cell in cells.unique())


def split_columns(
    table: Table, given: str | None, taken: Collection[str], masks: bool
) -> list[str]:
    """The column of parts, or else the masks of the parts, or else none.

    Args:
      table: With a row for each label or link.
      given: The user's choice. One mask stands for all.
      taken: Columns that have another use.
      masks: Whether columns such as `train_mask` and `is_test` count.
    """
    spare = [name for name in table.columns if name not in taken]
    found = [name for name in spare if masks and _mask_part(table, name) is not None]
    if given:
        return found if table.column(given) in found else [table.column(given)]
    named = [name for name in spare if is_split_column(table, name)][:1]
    # A lone "valid" or "test" is some other flag.
    parts = {_mask_part(table, name) for name in found}
    is_plain = any(re.search("(?i)mask|is.?t", name) for name in found)
    return named or (found if is_plain or (0 in parts and len(parts) > 1) else [])


def _mask_part(table: Table, column: str) -> int | None:
    match = re.fullmatch(_MASK, column)
    if match and table.text(column).str.lower().isin(_BOOLEANS).all():
        return _PARTS[match[1].lower()]
    return None


def read_parts(table: Table, columns: Sequence[str]) -> np.ndarray:
    """Each row's place in `PARTS`, with -1 for none.

    Args:
      table: With a row for each label or link.
      columns: As `split_columns` gives them.
    """
    masks = {column: _mask_part(table, column) for column in columns}
    if None in masks.values():
        named = table.text(columns[0]).str.lower().map(_PARTS)
        if named.isna().any():
            table.fail(columns[0], named.isna(), f"is none of {', '.join(PARTS)}.")
        return named.to_numpy(int)
    parts = np.full(len(table), -1)
    for column, part in masks.items():
        is_marked = with_truth_as_numbers(table, [column]).numbers(column) == 1
        if (is_twice := is_marked & (parts >= 0)).any():
            table.fail(column, is_twice, "marks a row that another mask has too.")
        parts[is_marked] = part
    # Without a training mask the other rows train, and with that alone they are the test.
    rest = 0 if 0 not in masks.values() else 2 if len(masks) == 1 else -1
    return np.where(parts < 0, rest, parts)


def read_split(
    table: Table,
    column: str | Sequence[str] | None,
    labels: Labels,
    seed: int,
    keys: np.ndarray | None = None,
) -> Split:
    """The labelled rows as a column assigns them, or else 60 / 20 / 20 % of each class.

    Args:
      table: With a row for each label.
      column: Of parts, or several masks. If it marks no validation rows, they are drawn.
      labels: Of these rows.
      seed: For what is drawn.
      keys: `[rows]` hashes of ids, for `draw_parts`. Without them, a draw goes by position.
    """
    columns = [column] if isinstance(column, str) else column
    parts = read_parts(table, columns) if columns else np.zeros(len(table), int)
    parts = np.where(labels.known, parts, -1)
    rows = np.flatnonzero(parts == 0)
    if not (len(rows) and (parts == 1).any()):
        if len(rows if keys is None else np.unique(keys[rows])) < 4:
            raise InputError(f"{table.name} has {len(rows)} labelled rows to train on: too few.")
        fractions = (0.2, 0 if columns else 0.2)
        classes = labels.values[rows] if labels.kind == "class" else None
        if keys is None:
            drawn = random_split(np.arange(len(rows)), fractions, classes=classes, seed=seed)
            parts[rows] = drawn.numbers(len(rows))
        else:
            parts[rows] = draw_parts(keys[rows], fractions, classes, seed)
    return Split.from_numbers(parts)


def known_labels(table: Table, spec: DataSpec) -> tuple[np.ndarray, np.ndarray]:
    """A later table's labels as a model knows them, and the rows whose labels it may read.

    Those are all, less the rows that the split column of training holds out.

    Args:
      table: Of the labelled nodes. It need not have the label.
      spec: The model's.
    """
    column = table.find(spec.details["label"][0])
    is_class = spec.target.kind == "class"
    if column is None:
        return np.full(len(table), -1 if is_class else np.nan), np.arange(0)
    table = without_marker(table, [column], spec.details.get("unlabelled"))
    if is_class:
        names = pd.Series(spec.target.names, dtype="str")
        keys = (
            pd.concat([names, table.text(column)])
            .str.casefold()
            .str.replace(r"\.0*$", "", regex=True)
        )
        labels = pd.Index(keys.iloc[: len(names)]).get_indexer(keys.iloc[len(names) :])
    else:
        labels = table.numbers(column)
    parts = [name for name in map(table.find, spec.details.get("split", ())) if name]
    return labels, np.flatnonzero(read_parts(table, parts) < 1 if parts else np.ones(len(table)))
