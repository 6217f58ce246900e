"""Training many trials as a few sweeps, one for each architecture, and scoring them on validation."""

import dataclasses
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxcite.data.split import UNLABELLED
from jaxcite.jobs.configure import Configuration, Ground
from jaxcite.results.search import SearchTrial
from jaxcite.training.hooks import Hooks
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import Sweep, compile_sweep, train
from jaxcite.training.workload import Ticket, Workload, check, prepare, ticket

FIRST_SEED = 2**31  # Far from those that `fit` starts at, which so stay fresh for the winner.
KEPT_WORKLOADS = 64

Configure = Callable[[dict[str, Any]], Configuration]


def without_test_labels(ground: Ground) -> Ground:
    """With no label but those of the one split's training and validation nodes."""
    data, (split,) = ground.data, ground.splits
    labels, known = np.full(data.num_nodes, UNLABELLED), np.r_[split.train, split.val]
    labels[known] = data.labels[known]
    return ground._replace(data=dataclasses.replace(data, labels=labels, split=None))


class Scorer:
    """Scores trials on one split.

    Args:
        configure: From a trial's settings to its module and its training settings.
        traced: The module's fields that trials may differ in and still share a compilation.
    """

    def __init__(self, configure: Configure, ground: Ground, hooks: Hooks, traced: Sequence[str]) -> None:
        self._configure, self._ground, self._hooks, self._traced = configure, ground, hooks, traced
        self._workloads: dict[str, tuple[Workload | None, int]] = {}
        self.seconds = {"compile": 0.0, "train": 0.0}

    def score(
        self,
        trials: Sequence[SearchTrial],
        seeds: int,
        on_progress: Callable[[float], None],
        on_scored: Callable[[], None],
    ) -> None:
        """Give each trial the scores that it lacks of its first `seeds` seeds, all at once when they are in."""
        start, groups = time.perf_counter(), dict[str, tuple[Configuration, list[Ticket]]]()
        lacking = {index: trial for index, trial in enumerate(trials) if len(trial.scores) < seeds}
        for index, trial in lacking.items():
            chosen = self._configure(trial.settings)
            fixed = {
                key: value
                for key, value in trial.settings.items()
                if key not in (*chosen.settings.traced(), *self._traced)
            }
            architecture = json.dumps([fixed, chosen.settings.consistency > 0], sort_keys=True)
            groups.setdefault(architecture, (chosen, []))[1].extend(
                ticket(0, FIRST_SEED + seed, chosen.model, chosen.settings, self._traced, index)
                for seed in range(len(trial.scores), seeds)
            )
        work = {self._sweep(key, chosen, len(tickets)): tickets for key, (chosen, tickets) in groups.items()}
        compiled, waiting = time.perf_counter(), {index: dict[int, float | None]() for index in lacking}

        def record(tickets: Sequence[Ticket], runs: Runs) -> None:
            kept = runs.score_curve("val")[np.arange(len(runs)), runs.best_epoch - 1]
            for run, score, diverged in zip(tickets, kept.tolist(), runs.diverged, strict=True):
                trial, scores = trials[run.owner], waiting[run.owner]
                scores[run.seed] = None if diverged else round(score, 6)
                if len(trial.scores) + len(scores) == seeds:
                    trial.scores += [scores[seed] for seed in sorted(scores)]
                    on_scored()

        if work:
            train(work, on_progress, record)
        self.seconds["compile"] += compiled - start
        self.seconds["train"] += time.perf_counter() - compiled

    def _sweep(self, architecture: str, chosen: Configuration, runs: int) -> Sweep:
        """Planned for the largest group so far. A smaller one is padded, which is quicker than compiling for it."""
        workload, most_runs = self._workloads.pop(architecture, (None, 2))  # Even one run will have others beside it.
        if workload is None:
            checked = check(chosen.model, chosen.settings, self._hooks, self._ground.data, self._ground.splits)
            checked = dataclasses.replace(checked, findings=checked.findings._replace(traced=tuple(self._traced)))
            workload = prepare(checked)
        most_runs = max(most_runs, runs)
        self._workloads[architecture] = workload, most_runs
        if len(self._workloads) > KEPT_WORKLOADS:
            del self._workloads[next(iter(self._workloads))]
        return compile_sweep(workload, most_runs)
