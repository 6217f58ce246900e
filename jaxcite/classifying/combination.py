"""From what the candidates said on every fold to one classification."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxcite.classifying.folds import Folds, Tried
from jaxcite.classifying.portfolio import Candidate
from jaxcite.classifying.stacking import out_of_fold, stack_models, stack_surroundings
from jaxcite.data.dataset import Dataset
from jaxcite.data.matching import first_copies
from jaxcite.data.scaling import fit_scaler
from jaxcite.results.classified.classification import Classification, Considered, as_predictions
from jaxcite.results.classified.ensemble import WORDS, Ensemble, Member
from jaxcite.results.classified.pooling import class_prior
from jaxcite.results.classified.quality import Quality


def combine(
    chosen: Sequence[Candidate],
    tried: Sequence[Tried],
    views: Mapping[str, Dataset],
    folds: Folds,
    job: dict[str, Any],
    start: float,
) -> Classification:
    """`start` is when the work began, by `time.perf_counter`."""
    data, labels = views[WORDS], views[WORDS].labels[folds.nodes]
    logs = [each.log_probabilities for each in tried]
    first, of_folds = stack_models(logs, data, folds)
    second = stack_surroundings(logs, of_folds, data, folds)
    reading_no_edge = [each for each, model in zip(logs, chosen, strict=True) if not model.reads_edges]
    without_graph = stack_models(reading_no_edge, data, folds)[0] if data.graph.num_edges else second
    judged = np.exp(second.held_out), without_graph.held_out.argmax(axis=1)
    counts = folds.number, data.num_nodes - len(labels), len(np.unique(first_copies(data, folds.nodes)))
    quality = Quality(data.class_names, labels, *judged, *counts)

    used = np.flatnonzero(first.weights[:-1]).tolist()
    modules = [None if each.network is None else each.network.module for each in chosen]
    members = [Member(chosen[place].view, modules[place], tried[place].weights) for place in used]
    scalers = {name: fit_scaler(view, "auto") for name, view in views.items()}
    ensemble = Ensemble(members, scalers, class_prior(data), first.weights[[*used, -1]], second.weights)
    on_all_labels = [logs[place][-1] for place in used]
    combined = ensemble.combine(data.graph, on_all_labels, data.labels)

    considered = []
    for candidate, runs, weight in zip(chosen, logs, first.weights[:-1].tolist(), strict=True):
        accuracy = float((out_of_fold(runs, folds).argmax(axis=1) == labels).mean())
        share = weight / first.weights[:-1].sum() if weight else 0
        considered.append(Considered(candidate.title, candidate.view, candidate.penalty, accuracy, float(share)))
    predictions = as_predictions(data.node_ids, data, combined, on_all_labels)
    return Classification(views, ensemble, predictions, quality, considered, job, time.perf_counter() - start)
