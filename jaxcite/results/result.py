"""The outcome of a sweep, as users meet it."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxcite.data.dataset import Dataset
from jaxcite.data.load import DataLike, load_dataset
from jaxcite.metrics import METRICS
from jaxcite.results.disk.storage import write_run
from jaxcite.results.doubts import doubts, majority_score
from jaxcite.results.predictions import Predictions, predict
from jaxcite.results.search import Search
from jaxcite.results.trained import Trained
from jaxcite.table import Table, percent
from jaxcite.training.inference import Attention


@dataclass(frozen=True, eq=False, repr=False)
class Result(Trained):
    """Every run of one model on one data set. See `Trained` for its runs, data and scores.

    Attributes:
        seconds: Time taken to `load` and lay out the data, to `compile` and to `train`.
        versions: The libraries and the device.
        recipe_notes: Where the recipe went beyond its source.
        search: The search that chose these settings, if the result is from `tune`.
    """

    seconds: dict[str, float]
    versions: dict[str, str]
    recipe_notes: tuple[str, ...]
    search: Search | None = None

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        """The model, recipe, protocol and every setting, as plain values."""
        return self.job.flat()

    @property
    def fingerprints(self) -> dict[str, str]:
        return self.job.fingerprints

    @property
    def majority_rate(self) -> float:
        """The share of the test nodes that their commonest class has."""
        return majority_score(self, "accuracy")

    @functools.cached_property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers."""
        return [*self.data.origin.notes, *self.recipe_notes, *doubts(self)]

    def predict(
        self, data: DataLike | None = None, *, embeddings: bool = False, encoder: str | None = None
    ) -> Predictions:
        """The runs' joint prediction for every node of the training graph, or of `data`.

        A path is read with the columns, vocabulary and classes of the training data. `encoder` is needed only where the
        one that was used has moved, or has yet to be downloaded.
        """
        if not isinstance(data, Dataset):
            reading: dict[str, Any] = {} if encoder is None else {"encoder": encoder}
            data = self.data if data is None else load_dataset(data, like=self.data, **reading)
        return predict(self, data, embeddings=embeddings)

    def attention(self, run: int = 0) -> list[Attention]:
        """One run's attention weights, edge by edge, for each layer. A directed run has two a layer."""
        return next(self.inference().attention(self.runs[[run]]))

    def all_attention(self) -> Iterator[list[Attention]]:
        """`attention` for each of `sound_runs` in turn."""
        return self.inference().attention(self.sound_runs)

    def to_dict(self) -> dict[str, Any]:
        """All but the curves, weights and predictions, as plain values."""
        scores = "test_score", "val_score", "test_accuracy", "val_accuracy"
        per_run = "seed", "split", "best_epoch", "epochs", "diverged"
        return {
            "metric": self.metric,
            **{name: getattr(self, name).to_dict() for name in scores},
            "majority_rate": self.majority_rate,
            "runs": {name: getattr(self.runs, name).tolist() for name in per_run},
            "notes": self.notes,
            "seconds": self.seconds,
            "config": self.config,
            "fingerprints": self.fingerprints,
            "versions": self.versions,
        } | ({"search": self.search.to_dict()} if self.search else {})

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the result, with its data, for `load_result`. Another run there is replaced only if asked."""
        write_run(Path(folder), self, self.to_dict() | {"recipe_notes": self.recipe_notes}, overwrite=overwrite)

    def heading(self) -> str:
        """The data, the splits and the recipe."""
        training = self.job.method.training
        uses = [name for name in ("weighted", "directed", "inductive") if getattr(training, name)]
        uses += [f"own {name}" for name in self.job.method.code if name != "model"]
        recipe = f"{self.job.recipe}, tuned" if self.search else self.job.recipe
        if self.job.protocol.only_split is not None:
            uses.insert(0, f"split {self.job.protocol.only_split} alone")
        return ", ".join([self.data.title, self._protocol(), *uses, f"recipe {recipe} ({training.decay_kind} decay)"])

    def summary(self) -> str:
        """The scores and the time, without the notes."""
        figures = self._figures()
        width = max(map(len, figures))
        return "\n".join([f"{self.name} on {self.heading()}", *(f"  {k:<{width}}  {v}" for k, v in figures.items())])

    def __str__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return Table([self.name, ""], list(self._figures().items()), self.heading(), self.notes)._repr_html_()

    def _protocol(self) -> str:
        protocol, count = self.job.protocol, self.job.repeats.seeds
        seeds = "1 seed" if count == 1 else f"{count} seeds"
        if protocol.split == "kfold":
            return f"{protocol.splits} × {protocol.folds}-fold, {seeds} a fold"
        kind: str = protocol.split
        if kind == "public" and not self.data.has_published_splits:
            kind = "stratified" if self.data.split is None else "given"
        each = f" of {protocol.train_per_class} a class" if protocol.train_per_class else ""
        if protocol.splits == 1:
            return f"{kind} split{each}, {seeds}"
        return f"{protocol.splits} {kind} splits{each}, {seeds} each"

    def _figures(self) -> dict[str, str]:
        test, title = self.test_score, METRICS[self.metric].title
        figures = {f"test {title}": str(test)}
        if test.stderr is not None:
            over = "over seeds" if test.on_one_split else "over splits"
            figures[over] = f"± {percent(test.stderr)} standard error; standard deviation {percent(test.std)}"
        if test.std_between_splits is not None:
            splits, seeds = percent(test.std_between_splits), percent(test.std_between_seeds)
            figures["test spread"] = f"{splits} between splits, {seeds} between seeds"
        if test.mean is not None:
            if self.metric != "accuracy":
                figures["test accuracy"] = f"{self.test_accuracy.mean:.2%}"
            figures["majority rate"] = f"{self.majority_rate:.2%}"
            figures[f"validation {title}"] = f"{self.val_score.mean:.2%}"
        return figures | {"seconds": ", ".join(f"{step} {seconds:.1f}" for step, seconds in self.seconds.items())}
