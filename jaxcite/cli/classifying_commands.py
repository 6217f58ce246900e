"""The commands for someone who wants papers sorted: `classify` and `explain`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import jaxcite
from jaxcite.cli.flags import Reading, Switch, keywords
from jaxcite.cli.jax_settings import prepare_jax
from jaxcite.cli.printing import show
from jaxcite.cli.saved import one_run


def classify(
    data: str,
    /,
    *,
    out: Path,
    minutes: float | None = None,
    reading: Reading = None,
    largest_component: Switch = False,
    overwrite: Switch = False,
    json: Switch = False,
) -> None:
    """Give every paper a class from a few labels, with no model to choose, and say how far to trust that.

    Args:
        data: An export, a folder of tables, a graph file, or a name that `info` lists.
        out: A folder for predictions.csv, review.csv, report.html and the saved run. The same command resumes there.
        minutes: About how long to train on two cores. By default at most 1 to 5, by the graph's size.
        largest_component: Keep only the largest connected part of the graph.
        overwrite: Replace another run in that folder, and files there that were edited.
        json: Print one JSON object instead.
    """
    prepare_jax()
    found = jaxcite.classify(
        data, minutes=minutes, out=out, overwrite=overwrite, largest_component=largest_component, **keywords(reading)
    )
    show(found.to_dict() if json else found.summary(), found.notes)
    print(f"Wrote predictions.csv, review.csv and report.html to {out}", file=sys.stderr)


def explain(
    run: Path,
    node: Annotated[str, Parameter(name="ID", allow_leading_hyphen=True)],
    /,
    *,
    top: int = 10,
    model: str | None = None,
    encoder: str | None = None,
    json: Switch = False,
) -> None:
    """Show the words and the labelled neighbours that moved a paper's prediction.

    Args:
        run: A folder written by the --out of classify, run or tune.
        node: The paper's id, as in predictions.csv.
        top: How many words, and how many neighbours, to show at most.
        model: Your own module or convolution, as file.py:Class, if the run had one.
        encoder: Where the run's encoder is now, if it has moved or has yet to be downloaded.
        json: Print one JSON object instead.
    """
    prepare_jax()
    explanation = jaxcite.explain(one_run(run, model), node, top=top, encoder=encoder)
    show(explanation.to_dict() if json else str(explanation))
