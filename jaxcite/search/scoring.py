"""Training many trials as a few sweeps, one for each architecture, and scoring them on held-out validation nodes."""

import dataclasses
import json
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from jaxtyping import Int

from jaxcite.data.split import UNLABELLED, Split
from jaxcite.errors import InputError
from jaxcite.jobs.configure import Configuration, Ground
from jaxcite.metrics import METRICS, Answers
from jaxcite.results.search import SearchTrial
from jaxcite.search.entrants import Entrant
from jaxcite.training.held_out import HeldOutTrainer, halves
from jaxcite.training.hooks import Hooks
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import Sweep, compile_sweep, train
from jaxcite.training.workload import Ticket, Workload, check, prepare, ticket

FIRST_SEED = 2**31  # Far from those that `fit` starts at, which so stay fresh for the winner.
FIRST_SEED_OF_FINAL = FIRST_SEED + 2**30
KEPT_WORKLOADS = 64

SeedScores = list[float | None]
"""A score for each seed, or None for one that diverged."""


def without_test_labels(ground: Ground) -> Ground:
    """With no label but those of the one split's training and validation nodes."""
    data, (split,) = ground.data, ground.splits
    labels, known = np.full(data.num_nodes, UNLABELLED), np.r_[split.train, split.val]
    labels[known] = data.labels[known]
    return ground._replace(data=dataclasses.replace(data, labels=labels, split=None))


def in_halves(split: Split, labels: Int[np.ndarray, " nodes"]) -> Split:
    """With its validation nodes in an order whose `halves` share each class evenly."""
    if len(split.val) < 2:
        raise InputError("A search needs two validation nodes or more: one to choose the epoch, and one to score it.")
    shuffled = np.random.default_rng(0).permutation(split.val)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    return dataclasses.replace(split, val=np.r_[by_class[1::2], by_class[::2]])


class Scorer:
    """Scores trials on one split. `on_progress` gets each gain, in runs."""

    def __init__(
        self, entrants: Sequence[Entrant], ground: Ground, hooks: Hooks, on_progress: Callable[[float], None]
    ) -> None:
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._data, self._hooks, self._on_progress = ground.data, hooks, on_progress
        self._split = in_halves(ground.splits[0], ground.data.labels)
        self._metric = METRICS[entrants[0].method.training.metric]
        self._workloads: dict[str, tuple[Workload | None, int]] = {}
        self.seconds = {"compile": 0.0, "train": 0.0}

    def score(self, trials: Sequence[SearchTrial], seeds: int, on_scored: Callable[[], None]) -> None:
        """Give each trial the scores that it lacks of its first `seeds` seeds, all at once when they are in."""

        def record(index: int, scores: SeedScores) -> None:
            trial = trials[index]
            trial.held_out |= not trial.scores
            trial.scores += scores
            on_scored()

        self._run(trials, [range(FIRST_SEED + len(trial.scores), FIRST_SEED + seeds) for trial in trials], record)

    def score_afresh(self, trials: Sequence[SearchTrial], seeds: int) -> list[SeedScores]:
        """Their scores on seeds that no trial has had."""
        found: dict[int, SeedScores] = {}
        self._run(trials, [range(FIRST_SEED_OF_FINAL, FIRST_SEED_OF_FINAL + seeds)] * len(trials), found.__setitem__)
        return [found[index] for index in range(len(trials))]

    def _run(
        self, trials: Sequence[SearchTrial], seeds: Sequence[range], on_trial: Callable[[int, SeedScores], None]
    ) -> None:
        start, groups = time.perf_counter(), dict[str, tuple[Configuration, list[Ticket]]]()
        for index, trial in enumerate(trials):
            if seeds[index]:
                entrant = self._entrants[trial.model]
                chosen = entrant.configured(trial.settings)
                groups.setdefault(_architecture(entrant, chosen, trial.settings), (chosen, []))[1].extend(
                    ticket(0, seed, chosen.model, chosen.settings, entrant.traced, index) for seed in seeds[index]
                )
        work = {self._sweep(key, chosen, len(tickets)): tickets for key, (chosen, tickets) in groups.items()}
        compiled, waiting = time.perf_counter(), dict[int, dict[int, float | None]]()

        def record(tickets: Sequence[Ticket], runs: Runs) -> None:
            for place, run in enumerate(tickets):
                scores, wanted = waiting.setdefault(run.owner, {}), seeds[run.owner]
                scores[run.seed] = None if runs.diverged[place] else self._score(runs, place)
                if len(scores) == len(wanted):
                    on_trial(run.owner, [scores[seed] for seed in wanted])

        if work:
            train(work, self._on_progress, record)
        self.seconds["compile"] += compiled - start
        self.seconds["train"] += time.perf_counter() - compiled

    def _score(self, runs: Runs, run: int) -> float:
        """Half by half, since their answers come from different epochs, whose probabilities do not rank together."""
        scores = []
        for half in halves(len(self._split.val)):
            labels = self._data.labels[self._split.val[half]]
            logs = None if runs.log_probabilities is None else runs.log_probabilities[run, half]
            answers = Answers(labels, runs.predictions[run, half], np.ones(len(labels)), self._data.num_classes, logs)
            scores.append(self._metric.measure(answers).score)
        return round(float(np.mean(scores)), 6)

    def _sweep(self, architecture: str, chosen: Configuration, runs: int) -> Sweep:
        """Planned for the largest group so far. A smaller one is padded, which is quicker than compiling for it."""
        workload, most_runs = self._workloads.pop(architecture, (None, 2))  # Even one run will have others beside it.
        workload, most_runs = workload or self._prepare(chosen), max(most_runs, runs)
        self._workloads[architecture] = workload, most_runs
        if len(self._workloads) > KEPT_WORKLOADS:
            del self._workloads[next(iter(self._workloads))]
        return compile_sweep(workload, most_runs)

    def _prepare(self, chosen: Configuration) -> Workload:
        checked = check(chosen.model, chosen.settings, self._hooks, self._data, [self._split])
        findings = checked.findings._replace(traced=self._entrants[chosen.name].traced)
        return prepare(dataclasses.replace(checked, findings=findings), trainer=HeldOutTrainer)


def _architecture(entrant: Entrant, chosen: Configuration, settings: Mapping[str, object]) -> str:
    """The same for trials that can share a compilation."""
    fixed = {key: value for key, value in settings.items() if key not in (*chosen.settings.traced(), *entrant.traced)}
    return json.dumps([entrant.name, fixed, chosen.settings.consistency > 0], sort_keys=True)
