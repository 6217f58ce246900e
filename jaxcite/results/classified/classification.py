"""The outcome of `classify`, as users meet it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Matrix
from jaxcite.data.load import DataLike, load_dataset
from jaxcite.data.matching import features_like, rows_of_same_nodes
from jaxcite.data.pretrained.embedding import embedded_like
from jaxcite.data.split import UNLABELLED
from jaxcite.errors import InputError, some_of
from jaxcite.results.classified.ensemble import EMBEDDINGS, WORDS, Ensemble
from jaxcite.results.classified.quality import Quality
from jaxcite.results.classified.review import ToReview, suspect_labels, worth_labelling
from jaxcite.results.predictions import Predictions
from jaxcite.table import Number, Table, percent

FEW_LABELS = 5


class Considered(NamedTuple):
    """A candidate, with its out-of-fold accuracy and its share of the combination."""

    title: str
    view: str
    penalty: float
    accuracy: float
    share: float


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """Every node's class, and how far to trust it.

    Attributes:
        views: The data set and, with an encoder, the same with embeddings in place of its words.
        predictions: For every node.
        quality: The expected `accuracy` and `macro_f1`, and the `gain_from_graph`, each with its interval.
        considered: Every model that was tried.
        job: What makes two calls the same.
    """

    views: Mapping[str, Dataset]
    ensemble: Ensemble
    predictions: Predictions
    quality: Quality
    considered: Sequence[Considered]
    job: dict[str, Any]
    seconds: float

    @property
    def data(self) -> Dataset:
        return self.views[WORDS]

    @functools.cached_property
    def richest_features(self) -> Matrix:
        """The scaled embeddings if there are any, and else the scaled features."""
        name = EMBEDDINGS if EMBEDDINGS in self.views else WORDS
        return self.ensemble.scalers[name](self.views[name].features, self.views[name].blanks)

    @functools.cached_property
    def review(self) -> list[ToReview]:
        """The suspect labels and then the papers to label next, each in order of priority."""
        suspects = suspect_labels(self.data, self.quality.probabilities)
        return suspects + worth_labelling(self.data, self.richest_features, self.predictions.probabilities)

    @functools.cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers."""
        data, quality = self.data, self.quality
        notes = list(self.views.get(EMBEDDINGS, data).origin.notes)
        if quality.accuracy.low <= quality.majority_rate:
            notes.append(
                "The predictions cannot be shown to be better than giving every paper the commonest class, which is "
                f"right for {quality.majority_rate:.0%}."
            )
        sizes = np.bincount(quality.labels, minlength=data.num_classes)
        if scarce := [data.class_names[index] for index in np.flatnonzero(sizes < FEW_LABELS)]:
            notes.append(f"Under {FEW_LABELS} labels, and so little to learn or to judge by: {some_of(scarce)}.")
        if data.split is not None:
            notes.append("The data's own split is not used: every label is learned from.")
        return notes

    def predict(
        self, data: DataLike | None = None, *, embeddings: bool = False, encoder: str | None = None
    ) -> Predictions:
        """For every node of a grown or different graph. The training papers keep their labels, and no other is read.

        A path is read with the columns and the vocabulary of the training data. `encoder` is needed only where the
        one that was used has moved, or has yet to be downloaded.
        """
        if embeddings:
            raise InputError("A classification combines several models, and so has no one layer of embeddings.")
        if encoder is not None and EMBEDDINGS not in self.views:
            raise InputError("This classification was made without an encoder, and so takes none.")
        if data is None or data is self.data:
            return self.predictions
        views = {WORDS: data if isinstance(data, Dataset) else load_dataset(data, like=self.data)}
        if EMBEDDINGS in self.views:
            views[EMBEDDINGS] = embedded_like(views[WORDS], self.views[EMBEDDINGS], encoder)
        features = {name: features_like(views[name], self.views[name]) for name in views}
        scaled = {name: self.ensemble.scalers[name](*features[name]) for name in views}
        graph, ids = views[WORDS].graph, views[WORDS].node_ids
        rows = rows_of_same_nodes(views[WORDS], features[WORDS][0], self.data)
        known = np.where(rows >= 0, self.data.labels[rows], UNLABELLED)
        of_members = self.ensemble.each_member(graph, scaled)
        return as_predictions(ids, self.data, self.ensemble.combine(graph, of_members, known), of_members)

    def class_table(self) -> Table:
        return self.quality.by_class(self.predictions.classes[self.data.labels == UNLABELLED])

    def confidence_table(self) -> Table:
        return self.quality.by_confidence(self.predictions.confidence[self.data.labels == UNLABELLED])

    def model_table(self) -> Table:
        rows = [
            [
                each.title,
                each.view,
                Number(f"{each.penalty:g}"),
                percent(each.accuracy, ".1f"),
                percent(each.share, ".0f"),
            ]
            for each in self.considered
        ]
        return Table(["model", "reads", "penalty", "accuracy alone (%)", "weight (%)"], rows)

    def to_dict(self) -> dict[str, Any]:
        """All but the predictions and the weights, as plain values."""
        names = "accuracy", "macro_f1", "accuracy_without_graph", "gain_from_graph"
        return {name: getattr(self.quality, name)._asdict() for name in names} | {
            "labelled": len(self.quality.labels),
            "unlabelled": self.quality.unlabelled,
            "majority_rate": self.quality.majority_rate,
            "models": [each._asdict() for each in self.considered],
            "notes": self.notes,
            "seconds": self.seconds,
            "job": self.job,
        }

    def summary(self) -> str:
        """The estimates and the classes, without the notes."""
        quality, gain = self.quality, self.quality.gain_from_graph
        lines = [
            f"{self.data.title}: {len(quality.labels):,} papers with labels, and {quality.unlabelled:,} to classify",
            f"  expected accuracy  {quality.accuracy}",
            f"  expected macro-F1  {quality.macro_f1}",
        ]
        if self.data.graph.num_edges:
            ends = " to ".join(percent(end, "+.1f") for end in (gain.low, gain.high))
            lines.append(f"  the graph adds     {percent(gain.value, '+.1f')} points ({ends})")
        lines.append("In brackets, 95% intervals. They hold if the labelled papers are a fair sample of all.")
        return "\n".join([*lines, "", str(self.class_table())])

    def __str__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__


def as_predictions(
    ids: list[str],
    trained_on: Dataset,
    combined: Float[np.ndarray, "nodes classes"],
    of_members: Sequence[Float[np.ndarray, "nodes classes"]],
) -> Predictions:
    agreeing = np.zeros(len(ids))
    for member in of_members:
        agreeing += member.argmax(axis=1) == combined.argmax(axis=1)
    return Predictions(ids, trained_on.class_names, np.exp(combined), agreeing / max(len(of_members), 1), 1.0, None)
