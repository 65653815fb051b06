"""Pairs of node numbers as single numbers, which sort and compare in one pass."""

from typing import Any

import numpy as np
import tensorflow as tf


def edge_keys(source: Any, target: Any) -> Any:
    """One int64 for each pair, in the order of targets and then of sources. Arrays give arrays.

    Args:
      source: `[edges]`.
      target: `[edges]`.
    """
    wide = tf.cast if tf.is_tensor(source) else np.asarray
    dtype = tf.int64 if tf.is_tensor(source) else np.int64
    return wide(target, dtype) * 2**32 + wide(source, dtype)
