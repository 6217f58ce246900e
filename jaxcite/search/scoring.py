"""Training many trials as a few sweeps, one for each architecture, and scoring them on validation."""

import dataclasses
import functools
import json
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from jaxcite.data.dataset import UNLABELLED, Dataset, Split
from jaxcite.data.scaling import scale
from jaxcite.recipes.configure import Configuration
from jaxcite.results.search import SearchTrial
from jaxcite.training.model_check import check_model
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import Job, Sweep, traced_numbers, train

FIRST_SEED = 2**31  # Far from those that `fit` starts at, which so stay fresh for the winner.
KEPT_SWEEPS = 64

Configure = Callable[[dict[str, Any]], Configuration]


def without_test_labels(data: Dataset, split: Split) -> Dataset:
    """`data` with no label but those of the training and validation nodes."""
    labels, known = np.full(data.num_nodes, UNLABELLED), np.r_[split.train, split.val]
    labels[known] = data.labels[known]
    return dataclasses.replace(data, labels=labels, split=None)


class Scorer:
    """Scores trials on one split.

    Args:
        configure: From a trial's settings to its module and its training settings.
        traced: The module's fields that trials may differ in and still share a compilation.
    """

    def __init__(self, configure: Configure, data: Dataset, split: Split, traced: Collection[str]) -> None:
        self._configure, self._data, self._split, self._traced = configure, data, split, traced
        self._features = functools.cache(functools.partial(scale, data.features))
        self._sweeps: dict[str, Sweep] = {}
        self.seconds = {"compile": 0.0, "train": 0.0}

    def score(
        self,
        trials: Sequence[SearchTrial],
        seeds: int,
        on_progress: Callable[[float], None],
        on_scored: Callable[[], None],
    ) -> None:
        """Give each trial the scores that it lacks of its first `seeds` seeds, all at once when they are in."""
        start, groups = time.perf_counter(), dict[str, tuple[Configuration, list[Job]]]()
        lacking = {index: trial for index, trial in enumerate(trials) if len(trial.scores) < seeds}
        for index, trial in lacking.items():
            chosen = self._configure(trial.settings)
            numbers = traced_numbers(chosen.model, chosen.settings, self._traced)
            fixed = {key: value for key, value in trial.settings.items() if key not in numbers}
            architecture = json.dumps([fixed, chosen.settings.consistency > 0], sort_keys=True)
            jobs = groups.setdefault(architecture, (chosen, []))[1]
            jobs += [Job(0, FIRST_SEED + seed, numbers, index) for seed in range(len(trial.scores), seeds)]
        work = {self._sweep(key, chosen, len(jobs)): jobs for key, (chosen, jobs) in groups.items()}
        compiled, waiting = time.perf_counter(), {index: dict[int, float | None]() for index in lacking}

        def record(jobs: Sequence[Job], runs: Runs) -> None:
            kept = runs.curves["val_accuracy"][np.arange(len(runs)), runs.best_epoch - 1]
            for job, accuracy, diverged in zip(jobs, kept.tolist(), runs.diverged, strict=True):
                trial, scores = trials[job.owner], waiting[job.owner]
                scores[job.seed] = None if diverged else round(accuracy, 6)
                if len(trial.scores) + len(scores) == seeds:
                    trial.scores += [scores[seed] for seed in sorted(scores)]
                    on_scored()

        if work:
            train(work, on_progress, record)
        self.seconds["compile"] += compiled - start
        self.seconds["train"] += time.perf_counter() - compiled

    def _sweep(self, architecture: str, chosen: Configuration, runs: int) -> Sweep:
        if (sweep := self._sweeps.pop(architecture, None)) is None:
            features = self._features(chosen.settings.scaling)
            check_model(chosen.model, self._data, features, self._split.train)
            sweep = Sweep(chosen.model, chosen.settings, self._data, features, [self._split], traced=self._traced)
            sweep.compile(max(runs, 2))  # Even one run will have others beside it.
        self._sweeps[architecture] = sweep
        if len(self._sweeps) > KEPT_SWEEPS:
            del self._sweeps[next(iter(self._sweeps))]
        return sweep
