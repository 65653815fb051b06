"""A table of molecules: one SMILES string and its labels a row."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo import graphs
from tfzoo.data.formats.smiles import chemistry
from tfzoo.data.formats.tables import targets
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.writing import prediction_frame
from tfzoo.data.problems.graph import BATCH_SIZE, GraphData, answer_in_batches, graph_data
from tfzoo.errors import InputError, check_format

# A drug-like molecule's graph takes about 7 kB.
MAX_MOLECULES = 1_000_000
_SMILES_COLUMNS = ("smiles", "canonical_smiles", "isomeric_smiles", "smile", "mol")
_ID_COLUMNS = ("id", "mol_id", "compound_id", "molecule_id", "name")


def from_smiles_table(
    path: Source,
    label: str | Sequence[str] | None = None,
    *,
    smiles: str | None = None,
    split: str | None = None,
    kind: str | None = None,
    batch_size: int = BATCH_SIZE,
    seed: int = 0,
) -> GraphData:
    """A graph task on molecules. Rows that RDKit cannot parse are left out, with a warning.

    Args:
      path: A file or a DataFrame.
      label: One column or several, which may have empty cells. It can be left out if there is
        only one column that it could be.
      smiles: The column of SMILES strings, if it has another name than that.
      split: "scaffold", "random", or a column that says train, validation or test. By default
        such a column if there is one, and else by scaffold.
      kind: "class", "labels" or "values"; by default as the labels look.
      batch_size: Molecules in a step.
      seed: For a random split.
    """
    table = read_table(path, "the molecules")
    column = _smiles_column(table, smiles)
    parts = [name for name in table.columns if targets.is_split_column(table, name)]
    split = split or next(iter(parts), "scaffold")
    columns = _label_columns(table, label, {column, split, *parts})
    split_column = None if split in ("scaffold", "random") else table.column(split)
    # Faults in the labels show before the slow parsing.
    kind = targets.read_labels(table, columns, kind).kind
    molecules = _parsed(table, column, scaffolds=split == "scaffold")
    table = dataclasses.replace(table, frame=table.frame[molecules.is_parsed])
    labels = targets.read_labels(table, columns, kind)
    if split == "scaffold":
        rows = np.flatnonzero(labels.known)
        chosen = chemistry.scaffold_split(rows, [molecules.scaffolds[row] for row in rows])
    else:
        chosen = targets.read_split(table, split_column, labels, seed)
    data = graph_data(
        molecules.graph,
        labels.values,
        chosen,
        kind=labels.kind,
        names=labels.names,
        batch_size=batch_size,
        details={"smiles": {"format_version": chemistry.FORMAT_VERSION, "column": column}},
    )
    notes = (f"label {', '.join(columns[:8])}: {labels.describe()}", f"split: {split}")
    return dataclasses.replace(data, ids=table.text(column).to_numpy(), notes=notes)


def _smiles_column(table: Table, given: str | None, *others: str) -> str:
    if len(table) > MAX_MOLECULES:
        raise InputError(f"{table.name} has more than the limit of {MAX_MOLECULES:,} molecules.")
    return table.column(given) if given else table.column(*others, *_SMILES_COLUMNS)


def _label_columns(table: Table, label: str | Sequence[str] | None, taken: set[str]) -> list[str]:
    if label is not None:
        is_one = isinstance(label, int) or (isinstance(label, str) and table.find(label))
        names = [label] if is_one else label.split(",") if isinstance(label, str) else label
        return [table.column(str(name).strip()) for name in names]
    taken = taken | {str(table.find(name)) for name in _ID_COLUMNS}
    others = [name for name in table.columns if name not in taken]
    found = table.find("label", "target") or (others[0] if len(others) == 1 else None)
    if found is None:
        raise InputError(f"Name the label among the columns of {table.name}: {others[:20]}.")
    return [found]


def _parsed(table: Table, column: str, scaffolds: bool = False) -> chemistry.Molecules:
    chemistry.rdkit("Chem")
    try:
        molecules = chemistry.read_smiles(table.text(column), scaffolds=scaffolds)
    except InputError as error:
        raise InputError(f"{table.name}, column {column!r}: {error}") from error
    failed = table.text(column)[~molecules.is_parsed]
    if len(failed):
        shown = ", ".join(f"row {row} {text[:30]!r}" for row, text in failed.iloc[:20].items())
        warnings.warn(
            f"{table.name}: RDKit cannot parse {len(failed):,} of {len(table):,} SMILES, which are "
            f"left out: {shown}{', ...' * (len(failed) > 20)}.",
            stacklevel=3,
        )
    return molecules


def predict_molecules(
    spec: graphs.DataSpec, answer: Callable[..., Any], path: Source, smiles: str | None = None
) -> pd.DataFrame:
    """A row for each of the table's; one that cannot be parsed has no prediction."""
    if "smiles" not in spec.details:
        raise InputError("This model was not trained on SMILES.")
    check_format("The model", spec.details["smiles"]["format_version"], chemistry.FORMAT_VERSION)
    table = read_table(path, "the molecules")
    column = _smiles_column(table, smiles, spec.details["smiles"]["column"])
    molecules = _parsed(table, column)
    frame = prediction_frame(spec.target, answer_in_batches(answer, molecules.graph), {})
    frame = frame.set_axis(np.flatnonzero(molecules.is_parsed)).reindex(range(len(table)))
    names = dict.fromkeys(filter(None, [table.find(*_ID_COLUMNS), column]))
    return pd.DataFrame({name: table.text(name).to_numpy() for name in names}).join(frame)
