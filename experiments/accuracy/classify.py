"""`classify` on real graphs whose labels are hidden: beside a linear SVM, and what it says of itself put to the test.

`--part` chooses among the questions, so that two cores can take one each. To time the encoders, first empty jaxcite's
cache of embeddings.
"""

import dataclasses
import time
import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import jaxcite
from experiments.accuracy.own_graphs import calibration_error
from experiments.harness import OTHER_DATA, Experiment

ARXIV, CORA_TEXT = "arxiv-titles", "cora-text"
# The share of the labels that is kept. The portfolio was settled on other graphs.
GRAPHS = {
    "cora-ml": 0.1,
    "amazon-photo": 0.1,
    "coauthor-cs": 0.1,
    "actor": 0.1,
    "wisconsin": 0.5,
    "chameleon-filtered": 0.5,
    ARXIV: 0.1,
}
DRAWS_OF_SMALL_GRAPHS = 5
ENCODER, ENCODER_SHARES = "Xenova/all-MiniLM-L6-v2", (0.01, 0.1)
ENCODERS = (
    ENCODER,
    "sentence-transformers/all-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)
# For each number of labels, the graph and the draws.
COVERAGE = {30: ("cora", 20), 3000: ("pubmed", 10)}
FLIPPED = 0.05
FIRST_LABELS, ADDED, SUGGESTION_DRAWS, SUGGESTION_GRAPHS = 70, 50, 3, (CORA_TEXT, "citeseer")
EXPLAINED, WORDS, NEIGHBOURS = 20, 3, 2


def load(name: str) -> jaxcite.Dataset:
    return jaxcite.load_dataset(OTHER_DATA / name if name in (ARXIV, CORA_TEXT) else name)


def with_labels_of(data: jaxcite.Dataset, nodes: np.ndarray) -> jaxcite.Dataset:
    return dataclasses.replace(
        data, labels=np.where(np.isin(np.arange(data.num_nodes), nodes), data.labels, -1), split=None
    )


def drawn(data: jaxcite.Dataset, count: float, draw: int) -> np.ndarray:
    """So many labelled nodes or, below 1, that share of them."""
    return np.random.default_rng(draw).permutation(data.labelled)[
        : round(count * len(data.labelled) if count < 1 else count)
    ]


def classified(
    experiment: Experiment, data: jaxcite.Dataset, known: np.ndarray, **options: Any
) -> jaxcite.Classification:
    return jaxcite.classify(with_labels_of(data, known), minutes=0.01 if experiment.quick else None, **options)


def judged(experiment: Experiment, data: jaxcite.Dataset, known: np.ndarray, **options: Any) -> dict[str, Any]:
    start, found = time.perf_counter(), classified(experiment, data, known, **options)
    hidden = np.setdiff1d(data.labelled, known)
    right = found.predictions.classes[hidden] == data.labels[hidden]
    return {
        "labels": len(known),
        "accuracy": right.mean(),
        "expected": found.quality.accuracy,
        "calibration": calibration_error(found.predictions.confidence[hidden], right),
        "seconds": time.perf_counter() - start,
    }


def svm_accuracy(data: jaxcite.Dataset, known: np.ndarray) -> float:
    """On unit rows of X, of ÂX or of both, with C of 0.1 or 1: chosen by 3-fold cross-validation, then refitted."""
    x = sp.csr_array(data.features)
    own, around = normalize(x), normalize(data.graph.propagation @ x)
    forms, hidden = [own, around, sp.hstack([own, around], "csr")], np.setdiff1d(data.labelled, known)
    for form in forms:
        form.indices, form.indptr = sp.safely_cast_index_arrays(form, np.int32)
    with warnings.catch_warnings(action="ignore"):  # Of classes with fewer members than folds.
        fits = [
            GridSearchCV(LinearSVC(random_state=0), {"C": [0.1, 1]}, cv=3).fit(form[known], data.labels[known])
            for form in forms
        ]
    best = int(np.argmax([fit.best_score_ for fit in fits]))
    return fits[best].score(forms[best][hidden], data.labels[hidden])


def beside_svm(experiment: Experiment, name: str, share: float, draw: int) -> dict[str, Any]:
    data = load(name)
    known = drawn(data, share, draw)
    return judged(experiment, data, known) | {"svm": svm_accuracy(data, known)}


def on_a_draw(experiment: Experiment, name: str, count: float, draw: int, **options: Any) -> dict[str, Any]:
    data = load(name)
    return judged(experiment, data, drawn(data, count, draw), **options)


def suspects(experiment: Experiment) -> dict[str, float]:
    data, rng = load(CORA_TEXT), np.random.default_rng(0)
    flipped, labels = drawn(data, FLIPPED, 0), data.labels.copy()
    labels[flipped] = (labels[flipped] + rng.integers(1, data.num_classes, len(flipped))) % data.num_classes
    first = classified(experiment, dataclasses.replace(data, labels=labels), data.labelled).review[: len(flipped)]
    return {"flipped": len(flipped), "found": np.isin([data.row_of(row.id) for row in first], flipped).mean()}


def suggestions(experiment: Experiment, name: str, draw: int) -> dict[str, float]:
    """Both are judged on the nodes that neither has labelled."""
    data = load(name)
    known, at_random = np.split(drawn(data, FIRST_LABELS + ADDED, draw), [FIRST_LABELS])
    listed = [data.row_of(row.id) for row in classified(experiment, data, known).review if row.reason == "label next"]
    added = {"suggested": np.array(listed)[data.labels[listed] >= 0][:ADDED], "random": at_random}
    rest = np.setdiff1d(data.labelled, np.concatenate([known, *added.values()]))
    found = {way: classified(experiment, data, np.r_[known, nodes]) for way, nodes in added.items()}
    return {way: (each.predictions.classes == data.labels)[rest].mean() for way, each in found.items()}


def explanations(experiment: Experiment) -> dict[str, float]:
    """The fall in confidence on the whole graph, without what `explain` names, and without as many others."""
    data, rng, falls = load(CORA_TEXT), np.random.default_rng(0), []
    found = classified(experiment, data, known := drawn(data, 0.3, 0))
    data, vocabulary = found.data, found.data.encoding.vocabulary
    for node in rng.permutation(np.setdiff1d(np.arange(data.num_nodes), known))[: 1 if experiment.quick else EXPLAINED]:
        explanation = jaxcite.explain(found, int(node))
        words = [vocabulary.index(each.word) for each in explanation.words if each.effect > 0][:WORDS]
        near = [data.row_of(each.id) for each in explanation.neighbours if each.effect > 0][:NEIGHBOURS]
        order, within = data.graph.receptive_field(np.array([node]), 2)
        other_words = rng.permutation(np.setdiff1d(data.features[[node]].indices, words))[: len(words)]
        others = rng.permutation(np.setdiff1d(np.intersect1d(order[: within[-1]], known), near))[: len(near)]
        falls.append([fall_without(found, node, *each) for each in ((words, near), (other_words, others))])
    return dict(zip(("named", "others"), np.mean(falls, axis=0).tolist(), strict=True)) | {"nodes": len(falls)}


def fall_without(found: jaxcite.Classification, node: int, words: Any, neighbours: Any) -> float:
    data, features = found.data, found.data.features.tolil()
    features[node, words] = 0
    edges = np.array([data.graph.senders, data.graph.receivers])
    changed = data.with_features(features.tocsr()).with_edges(edges[:, ~np.isin(edges, neighbours).any(axis=0)])
    return (
        found.predictions.confidence[node] - found.predict(changed).probabilities[node, found.predictions.classes[node]]
    )


def encoder_by_itself(name: str) -> dict[str, float]:
    """A linear SVM's cross-validated accuracy on the embeddings of some arXiv titles; and titles a second."""
    whole = load(ARXIV)
    nodes = drawn(whole, 2500, 0).tolist()
    titles = list(map(whole.title_of, nodes))
    table = {"id": nodes, "title": titles, "label": [whole.class_names[each] for each in whole.labels[nodes]]}
    jaxcite.from_frames({key: values[:50] for key, values in table.items()}, encoder=name)  # Any download.
    start, data = time.perf_counter(), jaxcite.from_frames(table, encoder=name)
    rate = (len(nodes) - 50) / (time.perf_counter() - start)
    with warnings.catch_warnings(action="ignore"):
        fit = GridSearchCV(LinearSVC(), {"C": [0.3, 1]}, cv=3).fit(
            normalize(data.features - data.features.mean(0)), data.labels
        )
    return {"accuracy": fit.best_score_, "rate": rate}


def draws_of(name: str) -> range:
    return range(DRAWS_OF_SMALL_GRAPHS if GRAPHS[name] == 0.5 else 1)


def main() -> None:
    parts = ["baseline", "encoder", "coverage", "review"]
    option = {"choices": parts, "required": True}
    experiment = Experiment(lambda args: f"classify_{args.part}", __doc__, part=option)
    part, some = experiment.args.part, slice(1 if experiment.quick else None)
    if part == "baseline":
        for name, share in list(GRAPHS.items())[some]:
            for draw in draws_of(name):
                experiment.cell(f"{name} {draw}", beside_svm, experiment, name, share, draw)
    elif part == "encoder":
        for name in ENCODERS[some]:
            experiment.cell(name, encoder_by_itself, name)
        for share in ENCODER_SHARES[some]:
            experiment.cell(f"{share} with", on_a_draw, experiment, ARXIV, share, 0, encoder=ENCODER)
        experiment.cell(f"{ENCODER_SHARES[0]} without", on_a_draw, experiment, ARXIV, ENCODER_SHARES[0], 0)
    elif part == "coverage":
        for count, (name, draws) in list(COVERAGE.items())[some]:
            for draw in range(draws)[some]:
                experiment.cell(f"{count} {draw}", on_a_draw, experiment, name, count, draw)
    else:
        experiment.cell("suspects", suspects, experiment)
        experiment.cell("explanations", explanations, experiment)
        for name in SUGGESTION_GRAPHS[some]:
            for draw in range(SUGGESTION_DRAWS)[some]:
                experiment.cell(f"{name} {draw}", suggestions, experiment, name, draw)


if __name__ == "__main__":
    main()
