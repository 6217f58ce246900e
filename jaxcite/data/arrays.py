"""A data set from arrays in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.encoding import Encoding
from jaxcite.data.origin import Cleaning, Origin
from jaxcite.data.split import UNLABELLED, SplitLike, complete_split, each_split
from jaxcite.errors import InputError
from jaxcite.graph.edge_list import EdgeList
from jaxcite.metrics import MetricName


def from_arrays(
    edges: Any,
    features: Any,
    labels: Any,
    *,
    class_names: Sequence[str] | None = None,
    split: SplitLike | None = None,
    ids: Sequence[Any] | None = None,
    name: str = "my graph",
    weights: Any = None,
    edge_features: Any = None,
    metric: MetricName = "accuracy",
    unlabelled: object = None,
) -> Dataset:
    """A data set from NumPy or SciPy arrays.

    Args:
        edges: A sparse adjacency matrix, or node indices of shape (2, edges) or (edges, 2). The first
            node of an edge, or its row, cites the second.
        features: A dense or sparse matrix with a row for each node, or None.
        labels: Whole numbers with −1 for "predict this", or text with None or "". None if all are to predict.
        class_names: What the numbers in `labels` stand for.
        split: Indices or masks, or a list of splits. Without one, a stratified split is made.
        ids: What predictions call the nodes. By default, their indices.
        name: What output calls it.
        weights: One for each edge. By default a matrix's own values, unless all are 1.
        edge_features: A row for each edge.
        metric: What chooses the epoch and is reported, unless a run names another.
        unlabelled: A further label that means "predict this", such as PyTorch's −100.

    >>> from_arrays([[0, 1], [1, 2]], np.eye(3), ["b", None, "a"]).labels.tolist()
    [1, -1, 0]
    """
    if labels is None and features is not None:
        labels, class_names = np.full(np.shape(features)[0], UNLABELLED), class_names or ("0", "1")
    indices, class_names = _classes(labels, class_names, unlabelled)
    nodes = len(indices)
    if features is not None and np.ndim(features) == 2 and np.shape(features)[0] > nodes:
        raise InputError(
            f"There are {nodes:,} labels for {np.shape(features)[0]:,} rows of features. Give one for each node, "
            f"with {UNLABELLED} or None where it is not known."
        )
    listed = EdgeList.of(edges, nodes, weights, edge_features)
    graph = listed.graph(nodes)
    names = None if ids is None else list(map(str, ids))
    encoding = None
    if features is None:
        features, encoding = sp.eye_array(nodes, format="csr"), Encoding(ids=names or list(map(str, range(nodes))))
    if split is not None:
        split = [complete_split(each, indices) for each in each_split(split, nodes)]
    origin = Origin(Cleaning.of(listed, graph), encoding=encoding)
    return Dataset(name, graph, features, indices, tuple(class_names), split, names, origin, metric=metric)


def _classes(labels: Any, names: Sequence[str] | None, unlabelled: object) -> tuple[np.ndarray, Sequence[str]]:
    values = np.asarray(labels)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1:
        raise InputError(f"There must be one label for each node, not an array of shape {values.shape}.")
    if values.dtype.kind == "f" and (np.nan_to_num(values) % 1 == 0).all():
        values = np.where(np.isnan(values), UNLABELLED, values).astype(int)
    if values.dtype.kind in "iu":
        values = (
            np.where(values.astype(str) == str(unlabelled), UNLABELLED, values) if unlabelled is not None else values
        )
        if values.min(initial=0) < UNLABELLED:
            raise InputError(
                f"Node {values.argmin()} has label {values.min()}. If that means no label, pass "
                f"--unlabelled={values.min()} (unlabelled=), or write {UNLABELLED}."
            )
        if names is not None:
            return values, names
        present = np.unique(values[values != UNLABELLED])
        return np.where(values == UNLABELLED, UNLABELLED, np.searchsorted(present, values)), list(map(str, present))
    texts = [value if isinstance(value, str) else _as_label(value) for value in np.asarray(labels, object).ravel()]
    texts = ["" if unlabelled is not None and text == str(unlabelled) else text for text in texts]
    names = sorted(set(texts) - {""}) if names is None else names
    index_of = {name: index for index, name in enumerate(names)} | {"": UNLABELLED}
    if strangers := set(texts) - index_of.keys():
        raise InputError(f"The label {min(strangers)!r} is not among class_names.")
    return np.array([index_of[text] for text in texts], int), names


def _as_label(value: object) -> str:
    return "" if str(value) in ("None", "nan", "<NA>", "-1", "-1.0") else str(value)
