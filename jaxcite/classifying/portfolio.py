"""Which candidates to try. Their cost is estimated and not timed, so the same input always gets the same ones."""

import itertools
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from flax import linen

from jaxcite.data.dataset import Dataset
from jaxcite.jobs.models import build, model_class
from jaxcite.results.classified.linear import OWN, PROPAGATED
from jaxcite.training.settings import Settings

CORES = 2
SECONDS_TO_COMPILE, SECONDS_AROUND = 3, 8
ALWAYS = 2
MOST_SEEDS = 5
EDGES_A_MINUTE = 60_000
# Seconds on one core: for a number that is gathered along a stored entry, an operation of a dense product, and a
# number in an array that is read and written a few times.
GATHERED, MULTIPLIED, PASSED_OVER = 1.2e-10, 1e-11, 4e-9
SOLVED = 2e-8  # For an SVM, by stored entry and class.


class Network(NamedTuple):
    module: linen.Module
    settings: Settings
    seed: int


@dataclass(frozen=True)
class Candidate:
    """A `network`, or else a linear SVM on some `forms` of the features.

    Attributes:
        kind: Candidates of one kind and view are trained together.
        view: The name of the features that it reads.
        seconds: An estimate for one of its runs, on two cores.
    """

    kind: str
    title: str
    view: str
    penalty: float
    reads_edges: bool
    seconds: float
    network: Network | None
    forms: tuple[str, ...]


def usual_minutes(data: Dataset) -> float:
    """One at Cora's size, and five from arXiv's on."""
    return float(np.clip((data.graph.num_edges + data.num_nodes) / EDGES_A_MINUTE, 1, 5))


def candidates(views: Mapping[str, Dataset], runs_each: int, minutes: float) -> list[Candidate]:
    """As many as fit into so many minutes on two cores. Time beyond the usual goes to further seeds."""
    seeds = int(np.clip(minutes / usual_minutes(next(iter(views.values()))), 1, MOST_SEEDS))
    chosen: list[Candidate] = []
    left = 60 * minutes - SECONDS_AROUND
    for place, candidate in _in_order(views, seeds):
        seconds = runs_each * candidate.seconds
        if candidate.network and not any((each.kind, each.view) == (candidate.kind, candidate.view) for each in chosen):
            seconds += SECONDS_TO_COMPILE
        if seconds <= left or place < ALWAYS:
            chosen.append(candidate)
            left -= seconds
    return chosen


def _in_order(views: Mapping[str, Dataset], seeds: int) -> Iterator[tuple[int, Candidate]]:
    portfolio = tomllib.loads(resources.files(__package__).joinpath("portfolio.toml").read_text(encoding="utf-8"))
    for seed, (place, entry), (view, data) in itertools.product(
        range(seeds), enumerate(portfolio["order"]["candidates"]), views.items()
    ):
        kind = portfolio["kind"][entry["kind"]]
        forms, penalty = tuple(kind.get("forms", ())), entry["penalty"]
        reads_edges = "messages" in kind or PROPAGATED in forms
        if (forms and seed > 0) or (reads_edges and not data.graph.num_edges):
            continue
        if forms:
            network, seconds = None, SOLVED * data.num_classes * _entries_of_labelled(data, forms)
        else:
            network = _network(kind, penalty, seed, data)
            seconds = kind["epochs"] * _seconds_an_epoch(network.module, kind.get("messages"), data) / CORES
        yield place, Candidate(entry["kind"], kind["title"], view, penalty, reads_edges, seconds, network, forms)


def _network(kind: dict[str, Any], penalty: float, seed: int, data: Dataset) -> Network:
    settings = Settings(
        epochs=kind["epochs"],
        lr=kind["lr"],
        lr_schedule="cosine",
        decay=penalty / len(data.labelled),
        decay_kind="coupled",
        decay_on="all-but-norms",
        selection="last",
        scaling="auto",
    )
    return Network(build(model_class(kind["model"]), data.num_classes, kind["fields"]), settings, seed)


def _entries_of_labelled(data: Dataset, forms: tuple[str, ...]) -> float:
    a_row = data.features.size / data.num_nodes  # The size of a sparse matrix is that of its stored entries.
    propagated = np.minimum(a_row * (1 + data.graph.degrees[data.labelled]), data.num_features).sum()
    return float(sum(a_row * len(data.labelled) if form == OWN else propagated for form in forms))


def _seconds_an_epoch(module: Any, messages: str | None, data: Dataset) -> float:
    width = module.hidden
    share = 1 if messages else len(data.labelled) / data.num_nodes
    passes = 2 if getattr(module, "hops", None) is not None else 3  # Uncropped, validation is a whole pass too.
    x: Any = data.features
    on_features = x.nnz * (max(width, 16) + 16) * GATHERED if sp.issparse(x) else x.size * (2 * width + 50) * MULTIPLIED
    seconds = share * (passes * on_features + data.num_nodes * width * PASSED_OVER)
    if messages:
        sent = max(getattr(module, messages), 8)
        a_hop = 2 * (data.graph.num_edges + data.num_nodes) * 2 * GATHERED + data.num_nodes * PASSED_OVER / 4
        seconds += passes * module.layers * sent * a_hop
    return seconds + data.num_features * width * PASSED_OVER
