"""A data set from an .npz file: an adjacency (Shchur et al. 2018), or a list of edges (Platonov et al. 2023)."""

import pickle
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from jaxcite.data.arrays import from_arrays
from jaxcite.data.dataset import Dataset
from jaxcite.data.pickles import read_pickle
from jaxcite.data.split import PARTS, Split
from jaxcite.errors import InputError, check_count, some_of
from jaxcite.graph.graph import MAX_NODES

MAX_UNPACKED_BYTES = 16 * 2**30
DAMAGE = (zipfile.BadZipFile, zlib.error, pickle.UnpicklingError, EOFError, ValueError, KeyError)


def read_npz(name: str, source: Path | IO[bytes], unlabelled: str | None = None) -> Dataset:
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**30} GiB")
            return _dataset(name, _Members(archive), unlabelled)
    except DAMAGE as error:
        raise InputError(f"Cannot read {name} as a data set: {error}") from None


class _Members:
    """An archive's arrays, each read when it is asked for."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.names = [name.removesuffix(".npy") for name in archive.namelist()]

    def first(self, *names: str) -> Any:
        """The first of these that is there, or None."""
        name = next((name for name in names if name in self.names), None)
        if name is None:
            return None
        with self._archive.open(f"{name}.npy") as file:
            is_short = np.lib.format.read_magic(file) == (1, 0)
            read_header = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
            if read_header(file)[2].hasobject:
                return np.asarray(read_pickle(name, file)).tolist()
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)

    def matrix(self, prefix: str, *other_names: str) -> Any:
        """One that is stored as the parts of a CSR matrix, or whole."""
        if f"{prefix}_data" in self.names:
            parts = tuple(self.first(f"{prefix}_{part}") for part in ("data", "indices", "indptr"))
            shape = self.first(f"{prefix}_shape")
            if shape is None or any(part is None for part in parts):
                raise InputError(f"{prefix}_data needs {prefix}_indices, {prefix}_indptr and {prefix}_shape beside it")
            check_count("The number of rows", shape[0], 1, MAX_NODES)
            found = sp.csr_array(parts, tuple(shape))
        else:
            found = self.first(f"{prefix}_matrix", *other_names)
        if sp.issparse(found):
            found.check_format()
        return found


def _dataset(name: str, members: _Members, unlabelled: str | None) -> Dataset:
    edges, labels = members.matrix("adj"), members.first("labels", "node_label", "node_labels", "y")
    if isinstance(edges, np.ndarray):
        edges = sp.csr_array(edges)
    if edges is None:
        edges = members.first("edges", "edge_index")
    if edges is None or labels is None:
        raise InputError(
            "it needs labels and adj_data, adj_indices, adj_indptr and adj_shape; or node_labels and edges. "
            f"It has {some_of(members.names)}"
        )
    split = None
    if "train_masks" in members.names or "train_mask" in members.names:
        masks = (members.first(f"{part}_masks", f"{part}_mask") for part in PARTS)
        split = Split(*(_nodes_first(mask, len(labels)) for mask in masks))
    about = members.first("metadata")
    names = members.first("class_names")
    if names is None and isinstance(about, dict):
        names = about.get("class_names")
    features = members.matrix("attr", "node_attr", "node_features", "x")
    return from_arrays(
        edges,
        features,
        labels,
        class_names=names,
        split=split,
        ids=members.first("node_names"),
        name=name,
        unlabelled=unlabelled,
    )


def _nodes_first(masks: np.ndarray | None, nodes: int) -> np.ndarray:
    if masks is None:
        return np.array([], int)
    return masks.T if masks.shape[-1] == nodes else masks
