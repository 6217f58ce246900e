"""Training many trials as a few sweeps, one for each architecture, and scoring them on held-out validation nodes.

The validation nodes are cut in two. On even seeds the first half chooses the epoch and the second gives the score, and
on odd seeds they change places. So a trial gains nothing from a curve that swings, whose highest point is luck.
"""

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
from jaxcite.results.statistics import Scores
from jaxcite.search.entrants import Entrant
from jaxcite.training.hooks import Hooks
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import Sweep, compile_sweep, train
from jaxcite.training.workload import Ticket, Workload, check, prepare, ticket

FIRST_SEED = 2**31  # Far from those that `fit` starts at, which so stay fresh for the winner.
FIRST_SEED_OF_FINAL = FIRST_SEED + 2**30
KEPT_WORKLOADS = 64


def without_test_labels(ground: Ground) -> Ground:
    """With no label but those of the one split's training and validation nodes."""
    data, (split,) = ground.data, ground.splits
    labels, known = np.full(data.num_nodes, UNLABELLED), np.r_[split.train, split.val]
    labels[known] = data.labels[known]
    return ground._replace(data=dataclasses.replace(data, labels=labels, split=None))


def halves(split: Split, labels: Int[np.ndarray, " nodes"]) -> list[Split]:
    """Two splits whose `val` and `test` are halves of this one's `val`, class by class. An odd node always tests."""
    if len(split.val) < 2:
        raise InputError("A search needs two validation nodes or more: one to choose the epoch, and one to score it.")
    shuffled = np.random.default_rng(0).permutation(split.val)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    choosers = (np.sort(by_class[start::2][: len(by_class) // 2]) for start in (0, 1))
    return [Split(split.train, nodes, np.setdiff1d(split.val, nodes)) for nodes in choosers]


class Scorer:
    """Scores trials on one split. `on_progress` gets each gain, in runs."""

    def __init__(
        self, entrants: Sequence[Entrant], ground: Ground, hooks: Hooks, on_progress: Callable[[float], None]
    ) -> None:
        self._entrants = {entrant.name: entrant for entrant in entrants}
        self._data, (self._split,), self._hooks, self._on_progress = ground.data, ground.splits, hooks, on_progress
        self._halves, self._metric = halves(self._split, self._data.labels), METRICS[entrants[0].method.training.metric]
        self._workloads: dict[str, tuple[Workload | None, int]] = {}
        self.seconds = {"compile": 0.0, "train": 0.0}

    def score(self, trials: Sequence[SearchTrial], seeds: int, on_scored: Callable[[], None]) -> None:
        """Give each trial the scores that it lacks of its first `seeds` seeds, all at once when they are in."""

        def record(index: int, scores: Scores) -> None:
            trial = trials[index]
            trial.held_out |= not trial.scores
            trial.scores += as_list(scores)
            on_scored()

        self._run(trials, [range(FIRST_SEED + len(trial.scores), FIRST_SEED + seeds) for trial in trials], record)

    def score_afresh(self, trials: Sequence[SearchTrial], seeds: int) -> list[Scores]:
        """Their scores on seeds that no trial has had."""
        found: dict[int, Scores] = {}
        self._run(trials, [range(FIRST_SEED_OF_FINAL, FIRST_SEED_OF_FINAL + seeds)] * len(trials), found.__setitem__)
        return [found[index] for index in range(len(trials))]

    def _run(
        self, trials: Sequence[SearchTrial], seeds: Sequence[range], on_trial: Callable[[int, Scores], None]
    ) -> None:
        start, groups = time.perf_counter(), dict[str, tuple[Configuration, list[Ticket]]]()
        for index, trial in enumerate(trials):
            if seeds[index]:
                entrant = self._entrants[trial.model]
                chosen = entrant.configured(trial.settings)
                groups.setdefault(_architecture(entrant, chosen, trial.settings), (chosen, []))[1].extend(
                    ticket(seed % 2, seed, chosen.model, chosen.settings, entrant.traced, index)
                    for seed in seeds[index]
                )
        work = {self._sweep(key, chosen, len(tickets)): tickets for key, (chosen, tickets) in groups.items()}
        compiled, waiting = time.perf_counter(), dict[int, dict[int, Answers | None]]()

        def record(tickets: Sequence[Ticket], runs: Runs) -> None:
            for place, run in enumerate(tickets):
                answers, wanted = waiting.setdefault(run.owner, {}), seeds[run.owner]
                answers[run.seed] = self._answers(runs, place)
                if len(answers) == len(wanted):
                    in_order, half = [answers.pop(seed) for seed in wanted], np.array(wanted) % 2
                    on_trial(
                        run.owner, Scores.measured(self._metric, in_order, half, self._halves, self._data.num_nodes)
                    )

        if work:
            train(work, self._on_progress, record)
        self.seconds["compile"] += compiled - start
        self.seconds["train"] += time.perf_counter() - compiled

    def _answers(self, runs: Runs, run: int) -> Answers | None:
        if runs.diverged[run]:
            return None
        nodes = self._halves[runs.split[run]].test
        logs = None if runs.log_probabilities is None else runs.log_probabilities[run, nodes]
        data = self._data
        return Answers(data.labels[nodes], runs.predictions[run, nodes], np.ones(len(nodes)), data.num_classes, logs)

    def _sweep(self, architecture: str, chosen: Configuration, runs: int) -> Sweep:
        """Planned for the largest group so far. A smaller one is padded, which is quicker than compiling for it."""
        workload, most_runs = self._workloads.pop(architecture, (None, 2))  # Even one run will have others beside it.
        workload, most_runs = workload or self._prepare(chosen), max(most_runs, runs)
        self._workloads[architecture] = workload, most_runs
        if len(self._workloads) > KEPT_WORKLOADS:
            del self._workloads[next(iter(self._workloads))]
        return compile_sweep(workload, most_runs)

    def _prepare(self, chosen: Configuration) -> Workload:
        data, hidden = self._data, self._split.test
        if chosen.settings.inductive:  # Scores come from predictions, which would otherwise see the test nodes.
            data = dataclasses.replace(data, graph=data.graph.without_edges_of(hidden))
        splits = [dataclasses.replace(half, test=hidden) for half in self._halves]
        checked = check(chosen.model, chosen.settings, self._hooks, data, splits)
        findings = checked.findings._replace(traced=self._entrants[chosen.name].traced)
        return prepare(dataclasses.replace(checked, findings=findings))


def as_list(scores: Scores) -> list[float | None]:
    return [None if np.isnan(score) else round(score, 6) for score in scores.per_seed.tolist()]


def _architecture(entrant: Entrant, chosen: Configuration, settings: Mapping[str, object]) -> str:
    """The same for trials that can share a compilation."""
    fixed = {key: value for key, value in settings.items() if key not in (*chosen.settings.traced(), *entrant.traced)}
    return json.dumps([entrant.name, fixed, chosen.settings.consistency > 0], sort_keys=True)
