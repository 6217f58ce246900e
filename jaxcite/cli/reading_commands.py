"""The commands that read a data set or a saved run: `info`, `report` and `predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import jaxcite
from jaxcite.cli.flags import Reading, Switch, keywords
from jaxcite.cli.jax_settings import prepare_jax
from jaxcite.cli.printing import note, show
from jaxcite.cli.saved import one_run
from jaxcite.errors import InputError
from jaxcite.outputs import check_output


def info(
    data: str | None = None, /, *, reading: Reading = None, largest_component: Switch = False, json: Switch = False
) -> None:
    """Show a data set's sizes, classes and homophily, and what cleaning did; or list the benchmarks.

    Args:
        data: A benchmark's name, synthetic (or synthetic:nodes=5000,signal=0), an export, a graph file or a folder.
        largest_component: Keep only the largest connected part of the graph.
        json: Print one JSON object instead.
    """
    if data is None:
        table = jaxcite.benchmarks()
        listed = {row[0]: dict(zip(table.columns[1:], row[1:], strict=True)) for row in table.rows}
        show(listed if json else str(table))
        return
    summary = jaxcite.load_dataset(data, largest_component=largest_component, **keywords(reading)).summary()
    show(summary if json else summary.as_text(), summary["notes"])


def report(
    *runs: Path,
    out: Path = Path("report.html"),
    figures: Path | None = None,
    figure_format: str = "png",
    node: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    overwrite: Switch = False,
) -> None:
    """Make one self-contained HTML page of tables and figures from saved runs.

    Args:
        runs: The --out folders of run, compare or tune, or one of classify. Gains are shown over the first run.
        out: The page.
        figures: A folder to save each figure in as well.
        figure_format: png or pdf.
        node: The id of the node whose neighbourhood is drawn.
        overwrite: Replace a page or a figure that jaxcite did not write, or that was edited since.
    """
    prepare_jax()
    from jaxcite.results.disk.storage import holds_classification  # It imports JAX.

    if len(runs) == 1 and holds_classification(runs[0]):
        results = jaxcite.load_result(runs[0])
    else:
        results = [result for folder in runs for result in jaxcite.load_results(folder)]
    suffix: Any = figure_format.lower()
    jaxcite.write_report(results, out, figures=figures, figure_format=suffix, node=node, overwrite=overwrite)
    print(f"Wrote {out}", file=sys.stderr)


def predict(
    run: Path,
    data: str | None = None,
    /,
    *,
    reading: Reading = None,
    model: str | None = None,
    out: Path = Path("predictions.csv"),
    probabilities: Switch = False,
    embeddings: Switch = False,
    overwrite: Switch = False,
) -> None:
    """Write every node's class, as all seeds of a saved run predict it together.

    Args:
        run: A folder written by the --out of classify, run or tune.
        data: A grown or different graph. By default, the one that the run was trained on.
        model: Your own module or convolution, as file.py:Class, if the run had one. A saved run holds no code.
        out: The CSV file.
        probabilities: Add a column for each class.
        embeddings: Add the last hidden layer of the seed that validated best.
        overwrite: Replace a file that jaxcite did not write, or that was edited since.
    """
    prepare_jax()
    result = one_run(run, model)
    options = keywords(reading)
    # A run's data is encoded as it is read. A classification reads the words, and encodes the text itself.
    encoder = None if result.data.origin.encoder else options.pop("encoder", None)
    if encoder and not isinstance(result, jaxcite.Classification):
        raise InputError(f"{run} was trained without an encoder, and so takes none.")
    dataset = result.data if data is None else jaxcite.load_dataset(data, like=result.data, **options)
    check_output(out, overwrite=overwrite)
    predictions = result.predict(dataset, embeddings=embeddings, encoder=encoder)
    predictions.save(out, probabilities=probabilities, overwrite=overwrite)
    note(dataset.origin.notes)
    if len(dataset.labelled) > len(result.data.labelled):
        note(["This data has more labels than the run had. Predicting reads none of them: train again to use them."])
    print(f"Wrote {len(predictions):,} predictions for {dataset.title} to {out}", file=sys.stderr)
