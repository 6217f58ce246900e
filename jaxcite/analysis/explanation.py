"""Why a node got its class: what the prediction loses when a word, or a labelled neighbour, is taken away."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from scipy.special import expit, log_softmax, logit, logsumexp

from jaxcite.analysis.occlusion import Surroundings, rows_without
from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Matrix, Scaler
from jaxcite.data.split import UNLABELLED
from jaxcite.errors import InputError, check_count
from jaxcite.graph.graph import Graph
from jaxcite.nn.traits import traits_of
from jaxcite.results.classified.classification import Classification
from jaxcite.results.classified.ensemble import WORDS
from jaxcite.results.result import Result
from jaxcite.table import Table, percent
from jaxcite.training.inference import Inference

RUNS = 10
NOTHING = 0.005  # In log odds.

# From a graph, each view's scaled features, and the row that each copy gives each training node, or −1.
Predictor = Callable[
    [Graph, Mapping[str, Matrix], Int[np.ndarray, "trained copies"]], Float[np.ndarray, "nodes classes"]
]


class Word(NamedTuple):
    """A word, or another feature. `effect` is what it adds to the log odds of the predicted class."""

    word: str
    effect: float
    confidence_without: float


class Neighbour(NamedTuple):
    """A labelled node that is one or two `steps` away."""

    id: str
    label: str
    steps: int
    title: str
    effect: float
    confidence_without: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """The words and neighbours that moved a prediction most.

    They go from most for it to most against it, each with its `effect` on the log odds and the `confidence_without` it.

    Attributes:
        held_out: For a labelled node of a classification, the class that it was given with its label hidden.
    """

    id: str
    title: str
    label: str | None
    held_out: str | None
    predicted: str
    confidence: float
    words: list[Word]
    neighbours: list[Neighbour]

    def to_dict(self) -> dict[str, Any]:
        lists = {name: [each._asdict() for each in getattr(self, name)] for name in ("words", "neighbours")}
        return vars(self) | lists

    def __str__(self) -> str:
        def effect(each: Word | Neighbour) -> list[str]:
            return ["for" if each.effect > 0 else "against", percent(each.confidence_without)]

        label = "" if self.label is None else f" It is labelled {self.label}."
        if self.held_out is not None:
            label += f" The models learned from that label; with it hidden, they said {self.held_out}."
        head = Table(
            [f"{self.id}  {self.title}".strip()], [[f"{self.predicted}, with confidence {self.confidence:.2%}.{label}"]]
        )
        words = Table(
            ["word or feature", "speaks", "confidence without (%)"], [[each.word, *effect(each)] for each in self.words]
        )
        neighbours = Table(
            ["labelled neighbour", "label", "steps away", "speaks", "confidence without (%)", "title"],
            [[each.id, each.label, str(each.steps), *effect(each), each.title] for each in self.neighbours],
        )
        parts = (
            str(head),
            str(words) if self.words else "No word of its own moved the prediction.",
            str(neighbours) if self.neighbours else "No labelled paper within two steps moved the prediction.",
        )
        return "\n\n".join(parts)

    __repr__ = __str__


def explain(
    result: Result | Classification, node: str | int, *, top: int = 10, encoder: str | Path | None = None
) -> Explanation:
    """The words and the labelled neighbours that moved a node's prediction.

    Each is taken away in turn, and the model is run again on the node's surroundings.

    Args:
        result: From `fit`, `classify` or `load_result`.
        node: The node's id, as typed; or its index, as a number.
        top: How many words, and how many neighbours, to give at most.
        encoder: Where the run's encoder is now, if it has moved or has yet to be downloaded.
    """
    check_count("top", top, 1, 10_000)
    data, row = result.data, result.data.row_of(node)
    on_whole_graph = result.predict()
    predicted, confidence = int(on_whole_graph.classes[row]), float(on_whole_graph.confidence[row])
    if isinstance(result, Classification):
        views, scalers, predictor = _of_ensemble(result)
    else:
        views, scalers, predictor = _of_runs(result, on_whole_graph.temperature)
    if encoder is not None and not any(view.origin.encoder for view in views.values()):
        raise InputError("This run was made without an encoder, and so takes none.")

    around = Surroundings.of(data, row)
    words, changed = rows_without(views, scalers, row, None if encoder is None else str(encoder))
    copies = 1 + len(words) + len(around.labelled)
    scaled = {
        name: _in_copies(scalers[name](view.features, view.blanks)[around.nodes], changed[name], around.centre, copies)
        for name, view in views.items()
    }
    graph = around.copies([None] * (1 + len(words)) + list(around.labelled))
    logs = predictor(graph, scaled, around.rows_in_copies(copies))[around.centre :: len(around.nodes)]
    odds = logs[:, predicted] - logsumexp(np.delete(logs, predicted, axis=1), axis=1)
    effects = (odds[0] - odds[1:]).tolist()

    def without(effect: float) -> tuple[float, float]:
        return effect, float(expit(logit(min(confidence, 1 - 1e-9)) - effect))

    ids, names = data.node_ids, data.class_names
    of_words = [Word(word, *without(effect)) for word, effect in zip(words, effects, strict=False)]
    of_neighbours = [
        Neighbour(ids[other], names[data.labels[other]], steps, data.title_of(other), *without(effect))
        for (other, steps), effect in zip(around.labelled.items(), effects[len(words) :], strict=True)
    ]
    label = None if data.labels[row] == UNLABELLED else names[data.labels[row]]
    held_out = None
    if label is not None and isinstance(result, Classification):
        held_out = names[result.quality.predicted[np.searchsorted(data.labelled, row)]]
    strongest = _strongest(of_words, top), _strongest(of_neighbours, top)
    return Explanation(ids[row], data.title_of(row), label, held_out, names[predicted], confidence, *strongest)


def _strongest(reasons: Sequence[Any], top: int) -> list[Any]:
    moving = sorted((each for each in reasons if abs(each.effect) > NOTHING), key=lambda each: -abs(each.effect))
    return sorted(moving[:top], key=lambda each: -each.effect)


def _in_copies(x: Matrix, changed: Matrix, centre: int, copies: int) -> Matrix:
    """`x` again and again. From the second copy on, its centre's row is one of `changed` for as long as those last."""
    rows = np.tile(np.arange(x.shape[0]), (copies, 1))
    rows[1 : 1 + changed.shape[0], centre] = x.shape[0] + np.arange(changed.shape[0])
    both: Any = np.vstack([x, changed]) if isinstance(x, np.ndarray) else sp.vstack([x, changed], "csr")
    return both[rows.ravel()]


def _of_ensemble(found: Classification) -> tuple[Mapping[str, Dataset], Mapping[str, Scaler], Predictor]:
    def predictor(graph: Graph, scaled: Mapping[str, Matrix], rows: np.ndarray) -> np.ndarray:
        known, (nodes, _) = np.full(graph.num_nodes, UNLABELLED), np.nonzero(rows >= 0)
        known[rows[rows >= 0]] = found.data.labels[nodes]
        return found.ensemble.combine(graph, found.ensemble.each_member(graph, scaled), known)

    return found.views, found.ensemble.scalers, predictor


def _of_runs(result: Result, temperature: float) -> tuple[Mapping[str, Dataset], Mapping[str, Scaler], Predictor]:
    """A few runs of one split, since other splits may have been scaled in other ways."""
    model, runs = result.module, result.sound_runs
    split = int(runs.split[0])
    runs = runs[np.flatnonzero(runs.split == split)[:RUNS]]

    def predictor(graph: Graph, scaled: Mapping[str, Matrix], rows: np.ndarray) -> np.ndarray:
        own = runs
        if not traits_of(model).learns:
            if (rows[result.splits[split].train] < 0).all():  # No label is near, so nothing here can move it.
                return np.zeros((graph.num_nodes, result.data.num_classes))
            own = dataclasses.replace(runs, weights=model.moved(runs.weights, rows))
        logits = Inference(model, graph, result.inference().use, lambda _: scaled[WORDS]).logits(own)
        return logsumexp([log_softmax(each, axis=1) for each in logits], axis=0) / temperature

    return {WORDS: result.data}, {WORDS: result.scalers[split % len(result.scalers)]}, predictor
