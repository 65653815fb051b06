"""The further columns of a table of molecules, such as a solvent or a temperature.

Most further columns are other measurements of the molecule, which give the label away and are not
at hand for a new one. So a column is used unasked only if the table shows it to be a condition of
the experiment: the same molecules come back under several of its values.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf
import tensorflow_gnn as tfgnn

from tfzoo import graphs
from tfzoo.data.formats.tables import features
from tfzoo.data.formats.tables.kinds import COLUMN_KINDS, guess_kind
from tfzoo.data.formats.tables.layout import FORMAT_VERSION, SetLayout
from tfzoo.data.formats.tables.reading import Table
from tfzoo.data.formats.tables.targets import Labels, listing
from tfzoo.errors import InputError

_NO_CONDITION = "may be another measurement; --features uses it"
# A rank correlation with the label from which a column is that label in other units.
_SAME_ORDER = 0.98
_FEW_KNOWN = 0.1


def choose(
    table: Table,
    smiles: str,
    taken: Collection[str],
    asked: Sequence[str] | None,
    labels: Labels,
) -> tuple[dict[str, str], list[str]]:
    """The kind of each column to use, and lines that name every further column.

    Args:
      table: Of molecules.
      smiles: Its column of SMILES.
      taken: The columns that are for something else.
      asked: Those that the user chose; None for the conditions.
      labels: Of the rows.
    """
    for column in asked or ():
        if column in taken:
            raise InputError(
                f"{table.name}: {column!r} is for something else, so it is no feature."
            )
    kinds = {}
    said: dict[str, list[str]] = {}
    for column in [name for name in table.columns if name not in taken]:
        kind = guess_kind(table, column, FORMAT_VERSION)
        if asked is not None and column not in asked:
            kind = "not in --features"
        elif asked is not None and kind not in COLUMN_KINDS:
            raise InputError(f"{table.name}: {column!r} cannot be a feature ({kind}).")
        elif asked is None and kind in COLUMN_KINDS:
            kind = kind if _is_condition(table, column, smiles, labels) else _NO_CONDITION
        if kind in COLUMN_KINDS:
            kinds[column] = kind
        said.setdefault(kind if column in kinds else f"left out ({kind})", []).append(column)
    return kinds, [f"{kind}: {listing(names)}" for kind, names in said.items()]


def _is_condition(table: Table, column: str, smiles: str, labels: Labels) -> bool:
    cells = table.text(column)
    by_molecule = cells[cells != ""].groupby(table.text(smiles))
    varies = by_molecule.nunique() > 1
    is_repeated = table.text(smiles).value_counts() > 1
    # An experiment's settings recur, and what it measures seldom does.
    recurs = cells.nunique() <= len(cells) / 2
    if not (recurs and varies.sum() >= max(is_repeated.sum() / 2, len(is_repeated) / 10)):
        return False
    return not _follows_label(table, column, labels)


def _follows_label(table: Table, column: str, labels: Labels) -> bool:
    """Whether the column is the label over again, or the bin that it falls in."""
    cells = table.text(column).to_numpy()[labels.known]
    numbers = pd.Series(table.try_numbers(column)[0][labels.known])
    truth = pd.DataFrame(labels.values[labels.known])
    for _, own in truth.items():
        if own.nunique() < 2:
            continue
        if labels.kind != "values" and (own.groupby(cells).nunique() <= 1).all():
            return True
        spans = own.groupby(cells).agg(["min", "max"]).dropna().sort_values("min").to_numpy()
        if (spans[1:, 0] > spans[:-1, 1]).all():
            return True
        if numbers.nunique() > 1 and abs(numbers.corr(own, "spearman")) > _SAME_ORDER:
            return True
    return False


def with_columns(
    graph: tfgnn.GraphTensor, table: Table, kinds: Mapping[str, str]
) -> tfgnn.GraphTensor:
    """The merged molecules, with the raw values of these columns in their context.

    Args:
      graph: A molecule for each row of `table`.
      table: With all the columns of `kinds`.
      kinds: As `choose` gives them.
    """
    if not kinds:
        return graph
    return graphs.with_features(graph, context=SetLayout({}, dict(kinds)).features(table))


def encoding_step(
    graph: tfgnn.GraphTensor, kinds: Mapping[str, str], train: np.ndarray
) -> dict[str, Any]:
    """The step that encodes the context of `with_columns`, fitted on the `train` molecules.

    Args:
      graph: From `with_columns`.
      kinds: As `choose` gives them.
      train: Molecule numbers.
    """
    seen = _as_nodes(graph, train)
    step = features.encoding_step(
        seen, graphs.NODES, SetLayout({}, dict(kinds)), None, FORMAT_VERSION
    )
    return {"name": "encode_context", "step": step}


def check_known(graph: tfgnn.GraphTensor, steps: Sequence[Mapping[str, Any]], name: str) -> None:
    """Raises if a column of the table `name` holds hardly any value that `steps` were fitted on.

    Args:
      graph: From `with_columns`.
      steps: The model's transforms.
      name: For the message.
    """
    fitted = [step["step"] for step in steps if step["name"] == "encode_context"]
    rows = _as_nodes(graph, np.arange(graph.num_components))
    for column, share in features.known_shares(rows, graphs.NODES, fitted).items():
        # Missing cells are no sign of another spelling.
        if share < _FEW_KNOWN and _is_text(graph.context[column]):
            raise InputError(
                f"{name}, column {column!r}: training knew {share:.0%} of these values. Spell them "
                "as in training, or give --allow_unknown."
            )


def _is_text(values: tf.Tensor) -> bool:
    return values.dtype == tf.string and bool(tf.reduce_any(values != ""))


def _as_nodes(graph: tfgnn.GraphTensor, rows: np.ndarray) -> tfgnn.GraphTensor:
    """A node for each of these molecules, with its columns."""
    columns = {name: tf.gather(values, rows) for name, values in graph.context.features.items()}
    nodes = tfgnn.NodeSet.from_fields(sizes=[len(rows)], features=columns)
    return tfgnn.GraphTensor.from_pieces(node_sets={graphs.NODES: nodes})
