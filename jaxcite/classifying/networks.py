"""Training the networks of one kind on every fold and on all labels, as one sweep."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxcite.classifying.folds import Folds, Tried
from jaxcite.classifying.portfolio import Candidate
from jaxcite.data.dataset import Dataset
from jaxcite.data.split import Split
from jaxcite.training.hooks import Hooks
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import compile_sweep, train
from jaxcite.training.workload import Ticket, check, prepare, ticket


def cross_validate(
    candidates: Sequence[Candidate],
    data: Dataset,
    folds: Folds,
    on_progress: Callable[[float], None],
    on_tried: Callable[[int, Tried], None],
) -> None:
    """Train candidates of one kind. `on_tried` gets each one's place among them, as soon as all its runs are in."""
    # No epoch is chosen, so a training node stands in for the validation nodes, and costs next to nothing.
    cheapest = (nodes[[data.graph.degrees[nodes].argmin()]] for nodes in map(folds.known, range(folds.number + 1)))
    splits = [Split(folds.known(fold), stand_in, stand_in) for fold, stand_in in enumerate(cheapest)]
    networks: list[Any] = [each.network for each in candidates]
    checked = check(networks[0].module, networks[0].settings, Hooks(), data, splits)
    tickets = [
        ticket(fold, each.seed, each.module, each.settings, checked.findings.traced, place)
        for place, each in enumerate(networks)
        for fold in range(len(splits))
    ]
    finished: dict[int, dict[int, Runs]] = {place: {} for place in range(len(candidates))}

    def keep(batch: Sequence[Ticket], runs: Runs) -> None:
        for index, run in enumerate(batch):
            own = finished[run.owner]
            own[run.split] = runs[index]
            if len(own) == len(splits):
                logs = np.stack([own[fold].log_probabilities for fold in range(len(splits))])  # type: ignore[misc]
                on_tried(run.owner, Tried(logs, finished.pop(run.owner)[folds.number].weights))

    sweep = compile_sweep(prepare(checked, probabilities=True), len(tickets))
    train({sweep: tickets}, on_progress, keep)
