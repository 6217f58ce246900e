"""Columns that must not be features, because they would give the labels away."""

import numpy as np
import polars as pl
import scipy.sparse as sp
from jaxtyping import Int

from jaxcite.data.split import UNLABELLED
from jaxcite.data.tables.encoder import is_prose, is_text
from jaxcite.data.tables.table_file import plain_name

NODES_A_VALUE = 2  # With fewer, a column fits any labels by chance.
UNLABELLED_TO_JUDGE = 5
NEARLY, LARGELY = 0.9, 0.6


def likeness(column: pl.Series, labels: Int[np.ndarray, " nodes"], written_labels: pl.Series) -> float:
    """How far, on the labelled nodes, the column tells the label or the label tells the column: from 0 to 1."""
    labelled = labels != UNLABELLED
    values = column.filter(labelled)
    if not labelled.any():
        return 0.0
    if is_prose(column):  # Few titles may well go with the classes, so only the label itself counts.
        same = values.str.to_lowercase() == written_labels.filter(labelled).str.to_lowercase()
        return float(same.sum()) / max(len(values), 1)
    if values.n_unique() > len(values) / NODES_A_VALUE + 1:
        return 0.0
    codes, classes = values.rank("dense").fill_null(0).to_numpy().astype(np.int64), labels[labelled]
    if not values.has_nulls():
        return _likeness(codes, classes)
    # A blank may be a gap in a copy, or may itself mark a class.
    return max(_likeness(codes[codes > 0], classes[codes > 0]), _likeness(codes, classes))


def is_copy(column: pl.Series, alike: float, labels: Int[np.ndarray, " nodes"], label_names: tuple[str, ...]) -> bool:
    """Whether a column with that `likeness` was made from the labels, and is not just a very good measurement."""
    if alike < LARGELY:
        return False
    words = plain_name(column.name).split("_")
    elsewhere = column.filter(labels == UNLABELLED)
    says_nothing_elsewhere = len(elsewhere) >= UNLABELLED_TO_JUDGE and elsewhere.n_unique() == 1
    if says_nothing_elsewhere or not set(words).isdisjoint(label_names):
        return True
    numbers_the_classes = 2 < column.drop_nulls().n_unique() <= len(np.unique(labels)) + 1
    return alike >= NEARLY and (is_text(column) or numbers_the_classes)


def _likeness(codes: Int[np.ndarray, " nodes"], classes: Int[np.ndarray, " nodes"]) -> float:
    distinct = len(np.unique(codes))
    if not 2 <= distinct <= len(codes) / NODES_A_VALUE or len(np.unique(classes)) < 2:
        return 0.0
    pairs = sp.csr_array((np.ones(len(codes), int), (codes, classes)))
    if pairs.nnz in (distinct, len(np.unique(classes))):
        return 1.0
    return max(_errors_spared(pairs), _errors_spared(pairs.T.tocsr()))


def _errors_spared(pairs: sp.csr_array) -> float:
    """The share of wrong guesses at the column that knowing the row spares, if a row's first node is a wrong one."""
    commonest = pairs.max(axis=1).toarray()
    right, total = np.maximum(commonest - 1, 0).sum(), pairs.sum()
    blind = pairs.sum(axis=0).max()
    return float((right - blind) / (total - blind))
