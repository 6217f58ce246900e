"""The tables of docs/results.md on the stronger models and on recipe `best`, from the result files."""

from collections.abc import Iterator
from typing import Any

from experiments.accuracy import published, steady_best, stronger_models
from experiments.accuracy.search_best import MODELS
from experiments.harness import DATASETS, TITLES, read_cells
from experiments.tables.cells import MISSING, measured, percent
from jaxcite import Number, Table

AIMS = {"gcn": (82.5, 71.3, 80.0), "agnn": (84.1, 72.7, 80.9), "grand": (85.0, 75.0, 81.5)}


def under_paper(model: str, data: str) -> dict[str, Any]:
    """The score on the public split with the published settings."""
    if model in stronger_models.SEEDS:
        return read_cells("stronger_models")[f"{model} {data}"]
    return read_cells("public_split")[f"paper {model} {data}"]


def quoted(model: str, data: str) -> float:
    return (published.PUBLIC | published.STRONGER)[model][DATASETS.index(data)]


def _twelve_cells() -> Iterator[tuple[list[str], str, str]]:
    return (([TITLES[data], model.upper()], model, data) for data in DATASETS for model in MODELS)


def headline_accuracy() -> Table:
    scores = read_cells("score_best")

    def cell(model: str, data: str) -> Number:
        paper, best = under_paper(model, data)["mean"], scores[f"public {model} {data}"]["mean"]
        return Number(f"{quoted(model, data)} / {100 * paper:.1f} / {100 * best:.1f}")

    rows = [[model.upper(), *(cell(model, data) for data in DATASETS)] for model in MODELS]
    return Table(["Published / paper / best", *TITLES.values()], rows)


def stronger() -> Table:
    rows = []
    for model, counts in stronger_models.SEEDS.items():
        for data in counts:
            cell, figure = under_paper(model, data), quoted(model, data)
            figures = cell["runs"], measured(cell), figure, f"{100 * cell['mean'] - figure:+.2f}"
            rows.append([model.upper(), TITLES[data], *map(Number, figures)])
    return Table(["Model", "Data", "Seeds", "jaxcite", "Published", "Gap"], rows)


def best_on_public_split() -> Table:
    scores, rows = read_cells("score_best"), []
    for names, model, data in _twelve_cells():
        cell = scores[f"public {model} {data}"]
        aim = AIMS[model][DATASETS.index(data)] if model in AIMS else None
        figures = cell["runs"], measured(cell), quoted(model, data), aim or MISSING
        met = MISSING if aim is None else "yes" if 100 * cell["mean"] >= aim else "no"
        rows.append([*names, *map(Number, figures), met, percent(cell["ensemble"], ".1f")])
    return Table(["Data", "Model", "Seeds", "best", "Published", "Aim", "Met", "Ensemble"], rows)


def best_on_validation() -> Table:
    searches, scores, rows = read_cells("search_best"), read_cells("score_best"), []
    for names, model, data in _twelve_cells():
        search = searches[f"{model} {data}"]
        means = search["validation"], scores[f"public {model} {data}"]["val"], under_paper(model, data)["val"]
        rows.append([*names, Number(len(search["trials"])), *map(percent, means)])
    return Table(["Data", "Model", "Trials", "Winner, in the search", "Winner, fresh seeds", "paper"], rows)


def best_on_balanced_splits() -> Table:
    scores, rows = read_cells("score_best"), []
    for names, model, data in _twelve_cells():
        cell = scores[f"balanced {model} {data}"]
        on_public = scores[f"public {model} {data}"]["mean"] - under_paper(model, data)["mean"]
        figures = measured(cell["best"]), measured(cell["paper"]), measured(cell["gain"], "+.2f")
        rows.append([*names, Number(cell["best"]["runs"]), *figures, percent(on_public, "+.2f")])
    return Table(["Data", "Model", "Splits", "best", "paper", "Gain", "Gain on the public split"], rows)


def second_round() -> Table:
    rows = []
    for name, candidates in read_cells("steady_best").items():
        model, data = name.split()
        for row in candidates:
            figures = Number(row["consistency_warmup"]), percent(row["mean"]), percent(row["worst"], ".1f")
            chosen = "yes" if row is steady_best.chosen(candidates) else ""
            rows.append([TITLES[data], model.upper(), row["candidate"], *figures, chosen])
    return Table(["Data", "Model", "Settings", "Warm-up", "Validation", "Worst seed", "Chosen"], rows)
