"""Finding the keys of a database, and following them."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from tfzoo.data.formats.database.schema import ROWS, TableSchema
from tfzoo.data.formats.database.sources import Contents
from tfzoo.data.formats.tables import numerals
from tfzoo.data.formats.tables.ids import one_spelling
from tfzoo.data.formats.tables.reading import Table

# In place of a row's position.
EMPTY = -1
DANGLING = -2

_ID_NAME = r"(?i:(^|[\W_])(id|key|uuid|code|no|number|sk|ref)$|^id[\W_])|[a-z]I[dD]$"
_ENDINGS = ("id", "key", "uuid", "code", "no", "number", "sk", "ref")
_SAMPLE_ROWS = 500


def follow(table: Table, column: str, parent: Table, referred: str) -> np.ndarray:
    """The `[rows]` positions that a key points to, or `EMPTY` or `DANGLING`.

    Args:
      table: With the key.
      column: The key's.
      parent: The table that it points to.
      referred: The column there, whose values must not repeat.
    """
    cells = table.frame[column]
    known = parent.frame[referred]
    is_plain = all(pd.api.types.is_integer_dtype(own) for own in (cells, known))
    if is_plain and known.is_unique and not known.hasnans:
        found = pd.Index(known).get_indexer(cells)
        missing = np.where(cells.isna(), EMPTY, DANGLING)
        return np.where(found < 0, missing, found).astype(np.int32)
    rows = np.flatnonzero(parent.text(referred) != "")
    named = Table(parent.name, parent.frame[[referred]].iloc[rows], parent.delimiter)
    ids = named.unique_ids(referred)
    codes, texts = pd.factorize(table.text(column))
    found = ids.get_indexer(texts)
    if (found < 0).any() and (plain := one_spelling(ids.astype("str"))).is_unique:
        found[found < 0] = plain.get_indexer(one_spelling(texts[found < 0]))
    missing = np.where(texts.str.lower().isin(numerals.MISSING), EMPTY, DANGLING)
    return np.where(found < 0, missing, np.append(rows, 0)[found]).astype(np.int32)[codes]


def find_keys(
    contents: Contents, taken: Mapping[str, Collection[str]]
) -> tuple[dict[str, TableSchema], list[str]]:
    """Each table's id and keys, and remarks on those that cannot be followed.

    They are the declared ones. A table that declares none has those whose names and values fit.

    Args:
      contents: The database, perhaps with `ROWS`.
      taken: By table, the columns that have another use.
    """
    tables = contents.tables
    schema = {name: TableSchema() for name in tables}
    for name in tables.keys() - {ROWS}:
        declared = contents.ids.get(name) or []
        guess = _find_id(name, tables[name], taken.get(name, ()))
        schema[name].id = declared[0] if len(declared) == 1 else guess
    remarks = []
    by_lower = {name.lower(): name for name in tables}
    for name, columns, parent, referred in contents.keys:
        parent = parent if parent in tables else by_lower.get(parent.lower(), "")
        referred = referred or contents.ids.get(parent, [])
        if len(columns) == len(referred) == 1 and parent:
            if columns[0] not in taken.get(name, ()):
                schema[name].keys[columns[0]] = [parent, tables[parent].column(referred[0])]
        else:
            remarks.append(
                f"The key ({', '.join(columns)}) of {name} is not followed: it has several "
                "columns, or points to another schema."
            )
    for name, table in tables.items():
        if schema[name].keys:
            continue
        for column in [own for own in table.columns if own not in taken.get(name, ())]:
            if found := _find_parent(name, column, tables, schema):
                schema[name].keys[column] = [found, str(schema[found].id)]
    return schema, remarks


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _stems(table: str) -> set[str]:
    """What one row of a table may be called: "categories" gives "category"."""
    name = _plain(re.sub(r"(?i)^(dim|fact|fct|tbl|stg|raw)_|_(dataset|table|data)$", "", table))
    singulars = (name.removesuffix("s"), name.removesuffix("es"), re.sub("ies$", "y", name))
    return {name, *singulars, *(["person"] if name == "people" else [])} - {""}


def _own_names(table: str) -> set[str]:
    stems = _stems(table)
    return {stem + ending for stem in stems for ending in _ENDINGS} | {f"id{s}" for s in stems}


def _find_id(name: str, table: Table, taken: Collection[str]) -> str | None:
    columns = [column for column in table.columns if column not in taken]
    named = [c for c in columns if _plain(c) == "id" or _plain(c) in _own_names(name)]
    named.sort(key=lambda column: not _plain(column).endswith("id"))
    # A repeat in a column of this name is a mistake, which following a key to it will show.
    if named and _plain(named[0]).endswith("id"):
        return named[0]
    for column in [*named, *columns[:1]]:
        cells = table.frame[column]
        is_named = column in named or re.search(_ID_NAME, column) or _plain(column) in _stems(name)
        is_text = not table.delimiter and pd.api.types.is_string_dtype(cells)
        is_text = is_text or bool(table.delimiter and cells[:100].str.match(r"[^\W\d]").all())
        if (is_named or is_text) and cells.dtype != object and cells.is_unique:
            return column
    return None


def _find_parent(
    name: str, column: str, tables: Mapping[str, Table], schema: Mapping[str, TableSchema]
) -> str | None:
    table = tables[name]
    if table.frame[column].dtype == object and any(map(np.ndim, table.frame[column][:100])):
        return None
    sample = Table(
        table.name, table.frame[[column]][:: len(table) // _SAMPLE_ROWS + 1], table.delimiter
    )
    text = sample.text(column)
    text = text[~text.str.lower().isin(numerals.MISSING)]
    # Small numbers fit any table's ids, so only a name can vouch for them.
    is_telling = text.nunique() > 3 and text.str.contains("[A-Za-z]").all()
    fits = {}
    for parent, own in schema.items():
        if not own.id or not len(text):
            continue
        ids = tables[parent].frame[own.id]
        fit = _name_fit(column, parent, own.id)
        if column == schema[name].id:
            # Of two tables with one id, the one that it is named after is the parent.
            is_owner = _plain(column) in _own_names(name) or parent == name
            fit = fit if fit > 2 and not is_owner else 0
        elif not fit:
            is_alike = is_telling and bool(re.search("[A-Za-z]", str(ids[:3].tolist())))
            fit = 0.5 * bool(is_alike or (name == ROWS and re.search(_ID_NAME, column)))
        if not fit:
            continue
        if pd.api.types.is_numeric_dtype(ids):
            share = pd.to_numeric(text, errors="coerce").isin(ids).mean()
        else:
            known = tables[parent].text(own.id)
            spellings = (text, one_spelling(text), text + ".0")
            share = max(cells.isin(known[known.isin(cells)]).mean() for cells in spellings)
        if share >= (0.95 if fit < 1 else 0.5 if fit < 3 else 0.05):
            fits[parent] = fit
    best = [parent for parent, fit in fits.items() if fit == max(fits.values())]
    return best[0] if len(best) == 1 else None


def _name_fit(column: str, parent: str, id: str) -> float:
    """3 for `customer_id`, 2 for the name of the parent's id, 1 for `first_customer_id`."""
    plain = _plain(column)
    names = _own_names(parent)
    if plain in names or plain in _stems(parent):
        return 3
    is_specific = _plain(id) not in _ENDINGS
    if plain == _plain(id) and is_specific:
        return 2
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+", column)
    tails = {_plain("".join(words[start:])) for start in range(1, len(words))}
    return int(bool(tails & (names | {_plain(id)} if is_specific else names)))
