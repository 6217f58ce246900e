"""The outcome of a sweep."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flax import linen

from jaxcite.data.dataset import Dataset, Split
from jaxcite.data.load import load_dataset
from jaxcite.data.planetoid import CLASS_NAMES
from jaxcite.data.scaling import scale
from jaxcite.data.splits import fingerprints
from jaxcite.errors import InputError
from jaxcite.results import storage
from jaxcite.results.predictions import Predictions, predict
from jaxcite.results.search import Search
from jaxcite.results.statistics import Scores, percent
from jaxcite.training.inference import Attention, attention_of_runs
from jaxcite.training.runs import Runs

FAR_BELOW = 0.1  # Validation accuracy this far under the median marks a run that never got going.
NAMED_RUNS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Every run of one model on one data set.

    Attributes:
        config: The model, recipe, protocol and every setting, as plain values.
        data: The data set.
        splits: The splits, which `runs.split` indexes.
        runs: Each run's seed, best epoch, curves, weights and predictions.
        model: The module. A loaded result has a user's own module only if `load_result` was given it.
        seconds: Time taken to `load` and lay out the data, to `compile` and to `train`.
        versions: The libraries and the device.
        recipe_notes: Where the recipe went beyond its source.
        search: The search that chose these settings, if the result is from `tune`.
    """

    config: dict[str, Any]
    data: Dataset
    splits: tuple[Split, ...]
    runs: Runs
    model: linen.Module | None
    seconds: dict[str, float]
    versions: dict[str, str]
    recipe_notes: tuple[str, ...]
    search: Search | None = None

    @property
    def name(self) -> str:
        return self.config["model"]

    @functools.cached_property
    def test_accuracy(self) -> Scores:
        return self._accuracy("test")

    @functools.cached_property
    def val_accuracy(self) -> Scores:
        return self._accuracy(self.validating_part)

    @property
    def validating_part(self) -> str:
        """The part of each split that chose the epoch."""
        return "test" if self.config["select_on_reported_fold"] else "val"

    @functools.cached_property
    def fingerprints(self) -> dict[str, str]:
        return fingerprints(self.data, self.splits)

    @property
    def sound_runs(self) -> Runs:
        """The runs that did not diverge."""
        if self.runs.diverged.all():
            raise InputError(f"Every run of {self.name} diverged, so there is nothing to go on.")
        return self.runs[~self.runs.diverged] if self.runs.diverged.any() else self.runs

    @property
    def notes(self) -> list[str]:
        """What a reader must know to trust the numbers."""
        notes = [*self.data.origin.notes, *self.recipe_notes]
        if self.config["select_on_reported_fold"]:
            notes.append("The epoch was chosen on the reported fold, as in the AGNN paper, so the score is optimistic.")
        if self.runs.diverged.any():
            notes.append(
                f"{self._name_runs(self.runs.diverged)} diverged: the loss stopped being finite. They are left "
                "out of every statistic. Try a lower learning rate."
            )
        if (typical := self.val_accuracy.median) is not None:
            cut_short = self.runs.epochs < np.median(self.runs.epochs) / 4
            astray = ~self.runs.diverged & (cut_short | (self.val_accuracy.per_seed < typical - FAR_BELOW))
            if astray.any():
                notes.append(
                    f"{self._name_runs(astray)} stopped far earlier, or validated far lower, than the rest. They "
                    f"are kept in the mean; the median test accuracy is {self.test_accuracy.median:.2%}."
                )
        return notes

    @property
    def module(self) -> linen.Module:
        if self.model is None:
            raise InputError(
                f"{self.name} is your own module. Pass it in, from Python: load_result(folder, model=...)."
            )
        return self.model

    def predict(self, data: Dataset | str | Path | None = None, *, embeddings: bool = False) -> Predictions:
        """The runs' joint prediction for every node of the training graph, or of `data`.

        A path is read with the columns, vocabulary and classes of the training data.
        """
        if not isinstance(data, Dataset):
            data = self.data if data is None else load_dataset(data, like=self.data)
        return predict(self, data, embeddings=embeddings)

    def attention(self, run: int = 0) -> list[Attention]:
        """One run's attention weights, edge by edge, for each layer."""
        return next(self._attention_of(self.runs[[run]]))

    def all_attention(self) -> Iterator[list[Attention]]:
        """`attention` for each of `sound_runs` in turn."""
        return self._attention_of(self.sound_runs)

    def to_dict(self) -> dict[str, Any]:
        """All but the curves, weights and predictions, as plain values."""
        per_run = "seed", "split", "best_epoch", "epochs", "diverged"
        return {
            "test_accuracy": self.test_accuracy.to_dict(),
            "val_accuracy": self.val_accuracy.to_dict(),
            "runs": {name: getattr(self.runs, name).tolist() for name in per_run},
            "notes": self.notes,
            "seconds": self.seconds,
            "config": self.config,
            "fingerprints": self.fingerprints,
            "versions": self.versions,
        } | ({"search": self.search.to_dict()} if self.search else {})

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the result, with its data, for `load_result`. Another run there is replaced only if asked."""
        record = self.to_dict() | {"recipe_notes": self.recipe_notes}
        storage.write_run(Path(folder), record, self.data, self.splits, self.runs, overwrite=overwrite)

    def heading(self) -> str:
        config, seeds = self.config, f"{self.config['seeds']} seed{'s' * (self.config['seeds'] != 1)}"
        own = "public" if self.data.name in CLASS_NAMES else "its own" if self.data.split else "stratified"
        protocol = {
            "public": f"{own} split, {seeds}",
            "kfold": f"{config['splits']} × {config['folds']}-fold, {seeds} a fold",
        }.get(config["split"], f"{config['splits']} {config['split']} splits, {seeds} each")
        protocol += ", inductive" * config["inductive"]
        recipe = config["recipe"] + ", tuned" * (self.search is not None)
        return f"{self.data.title}, {protocol}, recipe {recipe} ({config['decay_kind']} decay)"

    def __str__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__

    def summary(self) -> str:
        """The scores and the time, without the notes."""
        test = self.test_accuracy
        lines = {"test accuracy": str(test), "validation accuracy": str(self.val_accuracy)}
        spreads = {"splits": test.std_between_splits, "seeds": test.std_between_seeds}
        if not test.on_one_split:
            known = [f"{percent(std)} between {unit}" for unit, std in spreads.items() if std is not None]
            lines["test spread"] = (
                ", ".join(known) or "that of splits and seeds together; two seeds a split would part them"
            )
        lines["seconds"] = ", ".join(f"{step} {seconds:.1f}" for step, seconds in self.seconds.items())
        return "\n".join([f"{self.name} on {self.heading()}", *(f"  {k:<20} {v}" for k, v in lines.items())])

    def _accuracy(self, part: str) -> Scores:
        nodes = [getattr(self.splits[split], part) for split in self.runs.split]
        scores = [(row[n] == self.data.labels[n]).mean() for row, n in zip(self.runs.predictions, nodes, strict=True)]
        return Scores(np.where(self.runs.diverged, np.nan, scores), self.runs.split)

    def _name_runs(self, chosen: np.ndarray) -> str:
        names = [
            f"seed {seed}" + (f" of split {split}" if len(self.splits) > 1 else "")
            for split, seed in zip(self.runs.split[chosen], self.runs.seed[chosen], strict=True)
        ]
        listed = ", ".join(names[:NAMED_RUNS]) + (", …" if len(names) > NAMED_RUNS else "")
        return f"{len(names)} of {len(self.runs)} runs ({listed})"

    def _attention_of(self, runs: Runs) -> Iterator[list[Attention]]:
        return attention_of_runs(self.module, runs, self.data.graph, scale(self.data.features, self.config["scaling"]))
