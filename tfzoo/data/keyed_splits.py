"""Drawn splits that follow the rows' ids, whatever the order of a file."""

from typing import Any

import numpy as np
import pandas as pd

from tfzoo.data.splits import random_split


def id_hashes(ids: Any) -> np.ndarray:
    """A uint64 for each id, which is the same in every process.

    Args:
      ids: `[rows]` texts or numbers.
    """
    codes, distinct = pd.factorize(pd.Index(ids).astype("str"))
    return pd.util.hash_array(distinct.to_numpy(object), categorize=False)[codes]


def pair_hashes(sources: np.ndarray, targets: np.ndarray, unordered: bool) -> np.ndarray:
    """A uint64 for each pair.

    Args:
      sources: `[pairs]` results of `id_hashes`.
      targets: Likewise.
      unordered: Whether a pair is the same either way round.
    """
    return sources + (targets if unordered else pd.util.hash_array(targets))


def draw_parts(
    keys: np.ndarray, fractions: tuple[float, float], classes: np.ndarray | None, seed: int
) -> np.ndarray:
    """Each row's place in `PARTS`. Adding rows moves only the few at the border of a part.

    Args:
      keys: `[rows]` hashes. Rows with the same one stay together.
      fractions: Of the keys, for validation and for test.
      classes: `[rows]`, if each class is to be split in these fractions.
      seed: Another gives another split.
    """
    distinct, group = np.unique(keys, return_inverse=True)
    strata = np.zeros(len(distinct), int)
    if classes is not None:
        np.maximum.at(strata, group, classes)
    sized = random_split(np.arange(len(distinct)), fractions, classes=strata, seed=seed)
    parts = sized.numbers(len(distinct))
    order = np.lexsort((pd.util.hash_array(distinct ^ id_hashes([seed])), strata))
    parts[order] = parts[np.lexsort((parts, strata))]
    return parts[group]
