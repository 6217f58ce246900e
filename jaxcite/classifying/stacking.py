"""Weighing the candidates by their out-of-fold predictions, in a way that can itself be checked out of fold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.optimize import minimize
from scipy.special import log_softmax

from jaxcite.classifying.folds import Folds
from jaxcite.data.dataset import Dataset
from jaxcite.data.split import UNLABELLED
from jaxcite.results.classified.pooling import class_prior, evidence, from_surroundings, pooled
from jaxcite.results.predictions import softened

PULL = 2.0  # Towards the starting weights, in nats. It decides with a few labels, and vanishes with many.
USUAL_SPREAD = 2.0
NEGLIGIBLE = 0.02
MOST_CELLS = 5_000_000


class Stacked(NamedTuple):
    """
    Attributes:
        weights: Of each source, and last of the classes' prior; fitted on all labelled nodes.
        held_out: Each labelled node's log probabilities, from the models and weights fitted without its fold.
    """

    weights: Float[np.ndarray, " sources"]
    held_out: Float[np.ndarray, "labelled classes"]


def out_of_fold(runs: Float[np.ndarray, "runs nodes classes"], folds: Folds) -> Float[np.ndarray, "labelled classes"]:
    return runs[folds.fold, folds.nodes]


def stack_models(
    tried: Sequence[Float[np.ndarray, "runs nodes classes"]], data: Dataset, folds: Folds
) -> tuple[Stacked, list[Float[np.ndarray, " sources"]]]:
    """The first round, which starts from equal weights. Also gives the weights that each fold is judged by."""
    sources = np.stack([evidence(out_of_fold(runs, folds)) for runs in tried])
    spread = np.maximum(sources.std(axis=2).mean(axis=1), 1e-3) / USUAL_SPREAD
    start = np.full(len(tried), 0.5 / len(tried))
    return _stack(sources, spread, start, data, folds)


def stack_surroundings(
    tried: Sequence[Float[np.ndarray, "runs nodes classes"]],
    of_folds: Sequence[Float[np.ndarray, " sources"]],
    data: Dataset,
    folds: Folds,
) -> Stacked:
    """The second round, which starts from the first's verdict alone and may add what a node's surroundings say."""
    rows = []
    for fold, weights in enumerate(of_folds):
        used = np.flatnonzero(weights[:-1]).tolist()
        known = np.full(data.num_nodes, UNLABELLED)
        known[folds.known(fold)] = data.labels[folds.known(fold)]
        members = (tried[index][fold] for index in used)
        around = from_surroundings(data.graph, members, weights[[*used, -1]], class_prior(data), known)
        rows.append(np.stack(around)[:, folds.nodes[folds.fold == fold]])
    sources = np.concatenate(rows, axis=1)[:, np.argsort(np.argsort(folds.fold, kind="stable"))]
    return _stack(sources, np.ones(len(sources)), np.eye(len(sources))[0], data, folds)[0]


def _stack(
    sources: Float[np.ndarray, "sources labelled classes"],
    spread: Float[np.ndarray, " sources"],
    start: Float[np.ndarray, " sources"],
    data: Dataset,
    folds: Folds,
) -> tuple[Stacked, list[np.ndarray]]:
    labels, prior = data.labels[folds.nodes], class_prior(data)
    scaled = np.concatenate([sources / spread[:, None, None], np.broadcast_to(prior, sources[:1].shape)])

    def fitted(without: int) -> np.ndarray:
        rows = np.flatnonzero(folds.fold != without)
        rows = rows[:: 1 + len(rows) * scaled[:, 0].size // MOST_CELLS]
        return _likeliest_weights(scaled[:, rows], labels[rows], np.r_[start, 0]) / np.r_[spread, 1]

    of_folds, held_out = list(map(fitted, range(folds.number))), np.zeros(sources.shape[1:])
    for fold, weights in enumerate(of_folds):
        held_out[folds.fold == fold] = pooled(sources[:, folds.fold == fold], weights, prior)
    return Stacked(fitted(folds.number), held_out), of_folds


def _likeliest_weights(
    sources: Float[np.ndarray, "sources nodes classes"],
    labels: Int[np.ndarray, " nodes"],
    start: Float[np.ndarray, " sources"],
) -> Float[np.ndarray, " sources"]:
    """Those with the least cross-entropy, near `start`. Only the last, the prior's, may be negative."""
    flat, targets = sources.reshape(len(sources), -1), softened(labels, sources.shape[2], len(labels))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, away = log_softmax((weights @ flat).reshape(targets.shape), axis=1), weights - start
        value = -(targets * logs).sum() + PULL * away @ away
        return value / len(labels), (flat @ (np.exp(logs) - targets).ravel() + 2 * PULL * away) / len(labels)

    bounds = [*[(0, None)] * (len(start) - 1), (None, None)]
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x
    return np.where(np.abs(weights) < NEGLIGIBLE * weights[:-1].max(), 0, weights)
