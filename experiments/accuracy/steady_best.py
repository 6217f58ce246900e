"""A second round for recipe `best`, on validation nodes alone and with many more seeds.

It is for the three winners under which some seeds collapse. Each runs with and without a warm-up of the
consistency loss, and so do GRAND's published settings.
"""

from typing import Any

import numpy as np

import jaxcite
from experiments.accuracy.search_best import START
from experiments.harness import QUICK, Experiment, read_cells

CELLS = ("grand cora", "grand citeseer", "gat citeseer")
SEEDS, WARMUPS = 20, [0, 100]
TIE = 0.001
# The searches' rule, since validation accuracies compare only if they are chosen alike.
PUBLISHED = {"recipe": "paper", "selection": "accuracy", "window": 10}


def candidates(model: str, data: str) -> dict[str, dict[str, Any]]:
    winner = {"recipe": START, **read_cells("search_best")[f"{model} {data}"]["winner"]}
    return {"winner": winner} | ({"published": PUBLISHED} if model == "grand" else {})


def validate(model: str, data: str, quick: bool) -> list[dict[str, Any]]:
    rows = []
    for name, options in candidates(model, data).items():
        options = options | (QUICK if quick else {"seeds": SEEDS})
        for trial in jaxcite.find_recipe(model, data, space={"consistency_warmup": WARMUPS}, **options).trials:
            rows.append({"candidate": name, **trial.settings, "mean": trial.score, "worst": np.min(trial.scores)})
    return rows


def chosen(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The highest mean. A tie goes to the warm-up, since twenty seeds can miss a rare collapse."""
    return max(rows, key=lambda row: row["mean"] + TIE * bool(row["consistency_warmup"]))


def main() -> None:
    experiment = Experiment("steady_best", __doc__)
    for name in CELLS[-1:] if experiment.quick else CELLS:
        experiment.cell(name, validate, *name.split(), experiment.quick)


if __name__ == "__main__":
    main()
