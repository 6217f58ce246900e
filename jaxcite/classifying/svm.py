"""The linear candidates. scikit-learn solves them in a few passes, where Adam would need thousands of steps."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Int

from jaxcite.classifying.folds import Folds, Tried
from jaxcite.classifying.portfolio import Candidate
from jaxcite.data.dataset import Dataset
from jaxcite.data.scaling import scaled_features
from jaxcite.results.classified.linear import Forms

TOLERANCE, MOST_PASSES = 0.1, 200  # LIBLINEAR's own tolerance.


def cross_validate(
    candidates: Sequence[Candidate],
    data: Dataset,
    folds: Folds,
    on_progress: Callable[[float], None],
    on_tried: Callable[[int, Tried], None],
) -> None:
    """As `networks.cross_validate`."""
    forms, names = Forms(data.graph, scaled_features(data, "auto")), candidates[0].forms
    x = sp.hstack([sp.csr_array(forms.rows(name, folds.nodes)) for name in names], "csr", np.float64)
    x.indices, x.indptr = sp.safely_cast_index_arrays(x, np.int32)
    for place, candidate in enumerate(candidates):
        logs = []
        for fold in range(folds.number + 1):
            fitted = _fit(x[folds.fold != fold], data.labels[folds.known(fold)], data.num_classes, candidate.penalty)
            weights = dict(zip(names, np.split(fitted[:-1], len(names)), strict=True)) | {"bias": fitted[-1]}
            logs.append(forms.log_probabilities(weights))
            on_progress(1)
        on_tried(place, Tried(np.stack(logs), weights))


def _fit(x: Any, labels: Int[np.ndarray, " known"], classes: int, penalty: float) -> np.ndarray:
    """A column of weights for each class, with the bias last. A class without labels is outside every margin."""
    from sklearn.svm import LinearSVC

    weights, present = np.zeros((x.shape[1] + 1, classes), np.float32), np.unique(labels)
    weights[-1] = np.where(np.isin(np.arange(classes), present), 1, -1)
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore"):  # A rough fit is enough.
            svm = LinearSVC(C=1 / penalty, dual=True, tol=TOLERANCE, max_iter=MOST_PASSES, random_state=0).fit(
                x, labels
            )
        found = np.vstack([svm.coef_.T, svm.intercept_])
        weights[:, present] = found if len(present) > 2 else found * [-1, 1]
    return weights
