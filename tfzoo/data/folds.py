"""Cross-validation in which the test fold never chooses the epoch."""

import json
from pathlib import Path

import numpy as np

from tfzoo.data.splits import Split, random_split
from tfzoo.errors import InputError, check_at_least, check_choice


def k_fold(
    rows: np.ndarray,
    fold: int,
    folds: int = 10,
    *,
    classes: np.ndarray | None = None,
    seed: int = 0,
) -> Split:
    """Tests on one of `folds` parts of `rows`, and validates on a tenth of the others.

    Args:
      rows: The row numbers to split.
      fold: Which part is the test, from 0.
      folds: How many parts there are.
      classes: One for each of `rows`. Each part then has its share of every class.
      seed: For the draw; keep it the same for all folds.

    Example:
      >>> len(tfzoo.data.k_fold(np.arange(20), fold=0, folds=5).test)
      4
    """
    check_at_least(2, folds=folds)
    check_choice("fold", fold, range(folds))
    rows = np.asarray(rows)
    if len(rows) < max(folds, 4):
        raise InputError(f"{len(rows)} labelled rows are too few for {folds} folds.")
    classes = np.zeros(len(rows), int) if classes is None else np.asarray(classes)
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), classes))
    test = order[fold::folds]
    rest = np.delete(order, np.s_[fold::folds])
    inner = random_split(rows[rest], (0.1, 0), classes=classes[rest], seed=seed + fold)
    return Split(inner.train, inner.validation, np.sort(rows[test]))


def read_folds(path: Path) -> list[Split]:
    """The splits of a JSON file as Errica et al. 2020 publish them.

    Args:
      path: The file.
    """
    try:
        return [
            Split(inner["train"], inner["validation"], fold["test"])
            for fold in json.loads(path.read_text(encoding="utf-8"))
            for inner in fold["model_selection"][:1]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} holds no list of folds: {error}") from error
