"""The tables on searching, GRAND and GRAND+, from the result files."""

from collections.abc import Callable
from statistics import mean
from typing import Any

from experiments.accuracy import published, stronger_models
from experiments.accuracy.search_best import MODELS
from experiments.harness import DATASETS, TITLES, read_cells
from experiments.tables.cells import MISSING, measured, model_title, percent
from jaxcite import Number, Table


def under_paper(model: str, data: str) -> dict[str, Any]:
    """The score on the public split with the published settings, which is empty if it was not run."""
    if model in stronger_models.SEEDS:
        return read_cells("stronger_models").get(f"{model} {data}", {})
    return read_cells("public_split")[f"paper {model} {data}"]


def under_best(model: str, data: str) -> dict[str, Any]:
    return under_paper(model, data) if _keeps_paper(model, data) else read_cells("score_best")[f"public {model} {data}"]


def quoted(model: str, data: str) -> float | None:
    figures = (published.PUBLIC | published.STRONGER).get(model)
    return None if figures is None else figures[DATASETS.index(data)]


def _keeps_paper(model: str, data: str) -> bool:
    return read_cells("search_best")[f"{model} {data}"]["published"]


def _by_model_and_data(corner: str, cell: Callable[[str, str], str]) -> Table:
    rows = [[model_title(model), *(Number(cell(model, data)) for data in DATASETS)] for model in MODELS]
    return Table([corner, *TITLES.values()], rows)


def headline_accuracy() -> Table:
    def cell(model: str, data: str) -> str:
        scores = (percent(under(model, data)["mean"], ".1f") for under in (under_paper, under_best))
        return " / ".join([str(quoted(model, data) or MISSING), *scores])

    return _by_model_and_data("Published / paper / best", cell)


def best_on_public_split() -> Table:
    searches = read_cells("search_best")

    def cell(model: str, data: str) -> str:
        leads = model == max(MODELS, key=lambda each: searches[f"{each} {data}"]["validation"])
        return ("paper" if _keeps_paper(model, data) else measured(under_best(model, data))) + (" ★" if leads else "")

    return _by_model_and_data("Model", cell)


def best_on_balanced_splits() -> Table:
    cells = read_cells("score_best")

    def cell(model: str, data: str) -> str:
        return (
            MISSING if _keeps_paper(model, data) else measured(cells[f"balanced {model} {data}"]["gain"], "+.1f", ".1f")
        )

    return _by_model_and_data("Model", cell)


def grand_orders() -> Table:
    def cell(order: str, data: str) -> str:
        return measured(read_cells("grand_orders").get(f"{order} {data}") or under_paper("grand", data))

    rows = [[TITLES[data], cell("authors", data), cell("cheap", data)] for data in ("cora", "pubmed")]
    return Table(["", "Authors' order", "Cheap order"], rows)


def noisy_steps() -> Table:
    rows = [
        [
            f"{TITLES[name.split()[1]]}, {name.split()[0]}",
            Number(cell["gcn"]["runs"]),
            *(measured(cell[model], ".1f", ".1f") for model in ("gcn", "grand-plus")),
            percent(cell["from_choice"], "+.1f"),
        ]
        for name, cell in read_cells("noisy_steps").items()
    ]
    return Table(["Splits", "Runs", "GCN", "GRAND+", "From the choice"], rows)


def tuning() -> Table:
    cells, sides = read_cells("tuning"), ("earlier", "today")
    gains = {name: [cell[side]["mean"] - cell["untuned"]["mean"] for side in sides] for name, cell in cells.items()}
    rows = [
        [name, percent(cells[name]["untuned"]["mean"], ".1f"), *(percent(gain, "+.1f") for gain in pair)]
        for name, pair in gains.items()
    ]
    means = (percent(mean(column), "+.2f") for column in zip(*gains.values(), strict=True))
    return Table(["", "Untuned", "Best trial", "tune"], [*rows, ["Mean", Number(""), *means]])
