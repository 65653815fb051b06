"""A table of molecules: one SMILES string and its labels a row."""

import dataclasses
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tfzoo import graphs
from tfzoo.data.formats.smiles import chemistry, conditions
from tfzoo.data.formats.tables import targets
from tfzoo.data.formats.tables.reading import Source, Table, read_table
from tfzoo.data.formats.tables.writing import prediction_frame
from tfzoo.data.problems.graph import BATCH_SIZE, GraphData, answer_in_batches, graph_data
from tfzoo.data.problems.weights import ClassWeight
from tfzoo.data.splits import check_no_seed
from tfzoo.errors import InputError, check_choice, check_format
from tfzoo.graphs.details import Molecules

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
    unlabelled: str | int | None = None,
    features: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] = (),
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    version: int = chemistry.FORMAT_VERSION,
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
        such a column or masks such as `train_mask`, and else by scaffold.
      kind: "class", "labels" or "values"; by default as the labels look.
      unlabelled: What marks a row without a label besides an empty cell, such as -1.
      features: Further columns for the model to read. By default those under whose values the
        same molecules come back, as with a solvent or a temperature.
      ignore: Columns to leave out.
      class_weight: "balanced", or a weight by class; see `LabelledData.weighted`.
      sample_weight: A column, or a weight for each row of the table.
      version: Of the features. The first tells no mirror images apart, and reads no other column.
      batch_size: Molecules in a step.
      seed: For a split that is drawn.

    Example:
      >>> table = pd.DataFrame({"smiles": [n * "C" for n in range(1, 7)], "odd": [1, 0] * 3})
      >>> tfzoo.data.from_smiles_table(table, "odd", split="random").spec.target.names
      ('0', '1')
    """
    check_choice("version", version, range(1, chemistry.FORMAT_VERSION + 1))
    if version == 1 and features:
        raise InputError("Version 1 of the molecule features reads no further column.")
    table = read_table(path, "the molecules")
    column = _smiles_column(table, smiles)
    ignored = _columns(table, ignore)
    weight_columns = _columns(table, sample_weight if isinstance(sample_weight, str) else ())
    named = {column, *ignored, *weight_columns, *_columns(table, () if label is None else label)}
    is_drawn = split in ("scaffold", "random")
    own_parts = targets.split_columns(table, None if is_drawn else split, named, masks=version > 1)
    parts = [] if is_drawn else own_parts
    split = ", ".join(parts) or split or "scaffold"
    taken = {column, *own_parts, *ignored, *weight_columns}
    taken.update(name for name in table.columns if targets.is_split_column(table, name))
    columns = _label_columns(table, label, taken)
    if clash := sorted({*ignored, *weight_columns} & {column, *parts, *columns}):
        raise InputError(f"{table.name}: {clash[0]!r} is given for two things.")
    # Faults in the labels and options show before the slow parsing.
    marker = None if unlabelled is None else str(unlabelled)
    table = targets.without_marker(table, columns, marker, required=True)
    labels = targets.read_labels(table, columns, kind, format_version=version)
    if version > 1 and split == "scaffold":
        check_no_seed(seed, "molecules are split by scaffold unless --split=random")
    if version > 1 and parts and (targets.read_parts(table, parts) == 1).any():
        check_no_seed(seed, f"the column {parts[0]!r} settles that")
    asked = [] if version == 1 else None if features is None else _columns(table, features)
    kinds, lines = conditions.choose(table, column, {*taken, *columns}, asked, labels)
    if weight_columns:
        sample_weight = table.numbers(weight_columns[0])
    if sample_weight is not None and len(sample_weight) != len(table):
        raise InputError(f"There are {len(sample_weight)} sample weights for {len(table)} rows.")
    molecules = _parsed(table, column, version, scaffolds=split == "scaffold")
    table = dataclasses.replace(table, frame=table.frame[molecules.is_parsed])
    labels = targets.read_labels(table, columns, labels.kind, format_version=version)
    if split == "scaffold":
        rows = np.flatnonzero(labels.known)
        chosen = chemistry.scaffold_split(rows, [molecules.scaffolds[row] for row in rows])
    else:
        chosen = targets.read_split(table, parts, labels, seed)
    graph = conditions.with_columns(molecules.graph, table, kinds)
    details: Molecules = {"format_version": version, "column": column}
    steps: list[dict[str, Any]] = []
    if version > 1:
        steps.append({"name": "append_feature", "feature": chemistry.ISOMER})
    if kinds:
        details["features"] = kinds
        steps.append(conditions.encoding_step(graph, kinds, chosen.train))
    data = graph_data(
        graph,
        labels.values,
        chosen,
        kind=labels.kind,
        names=labels.names,
        batch_size=batch_size,
        transforms=tuple(steps),
        details={"smiles": details},
    )
    notes = [f"label {', '.join(columns[:8])}: {labels.describe()}", f"split: {split}", *lines]
    for what, names in (("left out (as asked)", ignored), ("sample weight", weight_columns)):
        notes += [f"{what}: {targets.listing(names)}"] if names else []
    data = dataclasses.replace(data, ids=table.text(column).to_numpy(), notes=tuple(notes))
    weights = None if sample_weight is None else np.asarray(sample_weight)[molecules.is_parsed]
    return data.weighted(class_weight, weights)


def _columns(table: Table, given: str | Sequence[str]) -> list[str]:
    """The table's spelling of one name, or of several in a list or with commas."""
    is_one = isinstance(given, int) or (isinstance(given, str) and table.find(given))
    names = [given] if is_one else given.split(",") if isinstance(given, str) else given
    return [table.column(str(name).strip()) for name in names if name != ""]


def _smiles_column(table: Table, given: str | None, *others: str) -> str:
    if len(table) > MAX_MOLECULES:
        raise InputError(f"{table.name} has more than the limit of {MAX_MOLECULES:,} molecules.")
    return table.column(given) if given else table.column(*others, *_SMILES_COLUMNS)


def _label_columns(table: Table, label: str | Sequence[str] | None, taken: set[str]) -> list[str]:
    if label is not None:
        return _columns(table, label)
    taken = taken | {str(table.find(name)) for name in _ID_COLUMNS}
    others = [name for name in table.columns if name not in taken]
    found = table.find("label", "target") or (others[0] if len(others) == 1 else None)
    if found is None:
        raise InputError(f"Give --label, among the columns of {table.name}: {others[:20]}.")
    return [found]


def _parsed(
    table: Table, column: str, version: int, scaffolds: bool = False
) -> chemistry.Molecules:
    chemistry.rdkit("Chem")
    try:
        molecules = chemistry.read_smiles(table.text(column), scaffolds=scaffolds, version=version)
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
    spec: graphs.DataSpec,
    answer: Callable[..., Any],
    path: Source,
    smiles: str | None = None,
    allow_unknown: bool = False,
) -> pd.DataFrame:
    """A row for each of the table's; one that cannot be parsed has no prediction.

    Args:
      spec: The model's.
      answer: Gives its named outputs for a raw graph.
      path: A file or a DataFrame, with any further columns that the model reads.
      smiles: The column of SMILES strings, if it has another name than in training.
      allow_unknown: Goes on even if a further column holds hardly any value that training knew.
    """
    if "smiles" not in spec.details:
        raise InputError("This model was not trained on SMILES.")
    check_format("The model", spec.details["smiles"]["format_version"], chemistry.FORMAT_VERSION)
    table = read_table(path, "the molecules")
    column = _smiles_column(table, smiles, spec.details["smiles"]["column"])
    kinds = spec.details["smiles"].get("features", {})
    further = [table.column(name) for name in kinds]
    molecules = _parsed(table, column, spec.details["smiles"]["format_version"])
    parsed = dataclasses.replace(table, frame=table.frame[molecules.is_parsed])
    graph = conditions.with_columns(molecules.graph, parsed, kinds)
    if not allow_unknown:
        conditions.check_known(graph, spec.transforms, table.name)
    frame = prediction_frame(spec.target, answer_in_batches(answer, graph), {})
    frame = frame.set_axis(np.flatnonzero(molecules.is_parsed)).reindex(range(len(table)))
    names = dict.fromkeys(filter(None, [table.find(*_ID_COLUMNS), column, *further]))
    return pd.DataFrame({name: table.text(name).to_numpy() for name in names}).join(frame)
