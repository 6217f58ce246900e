"""Reading the pickles that data sets come in, without running any code that they name."""

import collections
import pickle
import warnings
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from jaxcite.errors import InputError

# The function is private and has moved, but an array's own pickle always names it.
_RECONSTRUCT = np.empty(0).__reduce__()[0]
_ALLOWED = {
    ("__builtin__", "list"): list,
    ("collections", "defaultdict"): collections.defaultdict,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy.core.multiarray", "_reconstruct"): _RECONSTRUCT,
    ("numpy._core.multiarray", "_reconstruct"): _RECONSTRUCT,
    ("scipy.sparse.csr", "csr_matrix"): sp.csr_matrix,
    ("scipy.sparse._csr", "csr_matrix"): sp.csr_matrix,
}


def read_pickle(name: str, file: IO[bytes]) -> Any:
    """Unpickle lists, arrays and sparse matrices, and refuse any other kind of object before importing it."""

    class AllowList(pickle.Unpickler):
        def find_class(self, module: str, kind: str) -> Any:
            if (module, kind) not in _ALLOWED:
                raise InputError(f"{name} names {module}.{kind}, which no data set needs; it was not read.")
            return _ALLOWED[module, kind]

    with warnings.catch_warnings(action="ignore"):  # NumPy frowns on Python 2's way of writing a dtype.
        return AllowList(file, encoding="latin1").load()
