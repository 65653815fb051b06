"""Reads the pickles that old data sets come in, without letting them run code."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from tfzoo.errors import InputError


class _StoredCsr:
    """Takes a pickled matrix's attributes, which are checked before SciPy's C code sees them."""

    def matrix(self) -> scipy.sparse.csr_array:
        state = vars(self)
        parts = (state["data"], state["indices"], state["indptr"])
        matrix = scipy.sparse.csr_array(parts, shape=state["_shape"])
        matrix.check_format(full_check=True)
        return matrix


_RECONSTRUCT = np.zeros(0).__reduce__()[0]
_ALLOWED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy.core.multiarray", "_reconstruct"): _RECONSTRUCT,
    ("numpy._core.multiarray", "_reconstruct"): _RECONSTRUCT,
    ("scipy.sparse.csr", "csr_matrix"): _StoredCsr,
    ("scipy.sparse._csr", "csr_matrix"): _StoredCsr,
    ("collections", "defaultdict"): collections.defaultdict,
    ("__builtin__", "list"): list,
    ("builtins", "list"): list,
    # How Python 3 writes bytes in the old protocols.
    ("_codecs", "encode"): lambda text, _: text.encode("latin1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not data")
        return _ALLOWED[module, name]


def read_pickle(path: Path) -> Any:
    """Plain containers, NumPy arrays and CSR matrices only."""
    try:
        with path.open("rb") as file:
            value = _Unpickler(file, encoding="latin1").load()
        return value.matrix() if isinstance(value, _StoredCsr) else value
    except (pickle.UnpicklingError, EOFError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
