"""The `jaxcite` command. JAX is imported inside the commands that need it, so that `--help` is instant."""

import dataclasses
import gc
import io
import json as json_format
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Parameter

import jaxcite
from jaxcite.cli.jax_settings import prepare_jax
from jaxcite.cli.options import Overrides, Reading, Sweep, Switch, Trials, keywords
from jaxcite.errors import InputError, check_choice
from jaxcite.table import SUFFIXES, Number, Table

app = App(
    name="jaxcite",
    help="Classify the nodes of citation networks from a few labels, a hundred seeds at a time.",
    help_format="plaintext",
    result_action="return_value",
)


@app.command(sort_key=0)
def info(data: str, /, *, reading: Reading = None, json: Switch = False) -> None:
    """Show a data set's sizes, classes and homophily, and what cleaning did.

    Args:
        data: cora, citeseer, pubmed, synthetic (or synthetic:nodes=5000,signal=0), a folder, or an .npz file.
        json: Print one JSON object instead.
    """
    dataset = jaxcite.load_dataset(data, **keywords(reading))
    summary = dataset.summary()
    counts = "nodes", "edges", "features", "classes", "unlabelled", "isolated"
    rows = [[name, Number(f"{summary[name]:,}")] for name in counts]
    rows += [[f"{part} nodes", Number(f"{count:,}")] for part, count in summary["split"].items()]
    if summary["homophily"] is not None:
        rows.append(["edge homophily", Number(f"{summary['homophily']:.3f}")])
    classes = [[name, Number(f"{size:,}")] for name, size in summary["class_sizes"].items()]
    made = [f"Features: {summary['made_from']}"] if summary["made_from"] else []
    found = [f"{name.replace('_', ' ')} {value!r}" for name, value in summary["columns"].items()]
    made += [f"Read with {', '.join(found)}"] if found else []
    cleaned = [f"Edges: {dataset.origin.cleaning}"] if dataset.origin.cleaning else []
    parts = Table([dataset.title, ""], rows), *cleaned, *made, Table(["class", "nodes"], classes)
    _show(summary if json else "\n\n".join(map(str, parts)), summary["notes"])


@app.command(sort_key=1)
def run(
    model: str,
    data: str,
    /,
    *,
    sweep: Sweep | None = None,
    overrides: Overrides | None = None,
    reading: Reading = None,
    out: Path | None = None,
    overwrite: Switch = False,
    distributed: Switch = False,
    json: Switch = False,
) -> None:
    """Train one model from many seeds.

    Args:
        model: mlp, gcn, gln, gat, agnn, sage (GraphSAGE), sgc, appnp, gcnii, grand or lp (label propagation).
        data: cora, citeseer, pubmed, synthetic, a folder with tables nodes and edges, or an .npz file.
        out: A folder to save the run in. The same command resumes there after a kill.
        overwrite: Replace a run that is already in that folder.
        distributed: Share the runs among the processes of a Slurm, MPI or TPU job.
        json: Print one JSON object instead.
    """
    start = time.perf_counter()
    dataset = jaxcite.load_dataset(data, **keywords(reading))
    loading = time.perf_counter() - start
    prepare_jax(distributed)
    result = jaxcite.fit(model, dataset, out=out, overwrite=overwrite, **keywords(sweep, overrides))
    result = dataclasses.replace(result, seconds=result.seconds | {"load": result.seconds["load"] + loading})
    _show(result.to_dict() if json else result.summary(), result.notes)


@app.command(sort_key=2)
def compare(
    data: str,
    /,
    *,
    models: str = "mlp,gcn,gat,agnn",
    sweep: Sweep | None = None,
    overrides: Overrides | None = None,
    reading: Reading = None,
    scores: Annotated[list[Path] | None, Parameter(negative="")] = None,
    table: Path | None = None,
    differences: Path | None = None,
    out: Path | None = None,
    overwrite: Switch = False,
    distributed: Switch = False,
    json: Switch = False,
) -> None:
    """Train several models on the same seeds and splits, and test their differences.

    Args:
        data: cora, citeseer, pubmed, synthetic, a folder with tables nodes and edges, or an .npz file.
        models: Names with commas between. An override applies to the models that have that setting.
        scores: A CSV file of per-seed test accuracies from elsewhere, as a further row. May be repeated.
        table: Also write the scores to this .md, .tex or .csv file.
        differences: Also write the differences to this .md, .tex or .csv file.
        out: A folder to save the runs in, each under its model's name.
        overwrite: Replace runs that are already there.
        distributed: Share the runs among the processes of a Slurm, MPI or TPU job.
        json: Print one JSON object instead.
    """
    exports = [path for path in (table, differences) if path]
    for path in exports:
        check_choice("table format", path.suffix.lower(), SUFFIXES)
    if len({path.resolve() for path in exports} - {path.resolve() for path in scores or []}) < len(exports):
        raise InputError("--table, --differences and --scores must name different files.")
    outside = jaxcite.read_scores(*scores or [])
    dataset = jaxcite.load_dataset(data, **keywords(reading))
    prepare_jax(distributed)
    names = models.replace(",", " ").split()
    comparison = jaxcite.compare(
        jaxcite.fit_all(names, dataset, out=out, overwrite=overwrite, **keywords(sweep, overrides)), outside
    )
    _show(comparison.to_dict() if json else comparison.summary(), comparison.notes)
    if table:
        comparison.scores_table().save(table)
    if differences:
        comparison.differences_table().save(differences)


@app.command(sort_key=3)
def tune(
    model: str,
    data: str,
    /,
    *,
    vary: Annotated[list[str] | None, Parameter(negative="", consume_multiple=True)] = None,
    trials: Trials | None = None,
    overrides: Overrides | None = None,
    reading: Reading = None,
    out: Path | None = None,
    overwrite: Switch = False,
    json: Switch = False,
) -> None:
    """Search a model's settings on validation nodes, then score the winner once on fresh seeds.

    Args:
        model: A model's name, as for run.
        data: cora, citeseer, pubmed, synthetic, a folder with tables nodes and edges, or an .npz file.
        vary: Settings to search, as a range or a list: lr=0.001..0.1 hidden=16,64. By default, the
            optimiser's numbers and dropout.
        out: A folder for the trials, recipe.toml and the winner's runs. The same command resumes there after a kill.
        overwrite: Replace a search or a run that is already in that folder.
        json: Print one JSON object instead.
    """
    from jaxcite.results.journal import RECIPE

    space = None if vary is None else _space(vary)
    dataset = jaxcite.load_dataset(data, **keywords(reading))
    prepare_jax()
    result = jaxcite.tune(model, dataset, space=space, out=out, overwrite=overwrite, **keywords(trials, overrides))
    _show(result.to_dict() if json else f"{result.search}\n\n{result.summary()}", result.notes)
    hint = f"Use the winner with --recipe {out / RECIPE}" if out else "With --out DIR, the recipe is saved too."
    print(hint, file=sys.stderr)


@app.command(sort_key=4)
def report(
    *runs: Path,
    out: Path = Path("report.html"),
    figures: Path | None = None,
    figure_format: str = "png",
    node: int | None = None,
) -> None:
    """Make one self-contained HTML page of tables and figures from saved runs.

    Args:
        runs: Folders written by the --out of run, compare or tune. Gains are shown over the first run.
        out: The page.
        figures: A folder to save each figure in as well.
        figure_format: png or pdf.
        node: The node whose neighbourhood is drawn.
    """
    prepare_jax()
    results = [result for folder in runs for result in jaxcite.load_results(folder)]
    suffix: Any = figure_format.lower()
    jaxcite.write_report(results, out, figures=figures, figure_format=suffix, node=node)
    print(f"Wrote {out}", file=sys.stderr)


@app.command(sort_key=5)
def predict(
    run: Path,
    data: str | None = None,
    /,
    *,
    reading: Reading = None,
    out: Path = Path("predictions.csv"),
    probabilities: Switch = False,
    embeddings: Switch = False,
) -> None:
    """Write every node's class, as all seeds of a saved run predict it together.

    Args:
        run: A folder written by run --out or tune --out.
        data: A grown or different graph. By default, the one that the run was trained on.
        out: The CSV file.
        probabilities: Add a column for each class.
        embeddings: Add the last hidden layer of the seed that validated best.
    """
    prepare_jax()
    result = jaxcite.load_result(run)
    dataset = result.data if data is None else jaxcite.load_dataset(data, like=result.data, **keywords(reading))
    predictions = result.predict(dataset, embeddings=embeddings)
    predictions.save(out, probabilities=probabilities)
    _note(dataset.origin.notes)
    print(f"Wrote {len(predictions):,} predictions for {dataset.title} to {out}", file=sys.stderr)


def _space(vary: list[str]) -> dict[str, str]:
    space = {}
    for text in vary:
        name, equals, values = text.partition("=")
        key = name.strip().lower().replace("-", "_")
        if not equals or key in space:
            raise InputError(f"--vary takes each setting once, as in lr=0.001..0.1 or hidden=16,64, not {text!r}.")
        space[key] = values
    return space


def _show(output: str | dict[str, Any], notes: Sequence[str] = ()) -> None:
    print(output if isinstance(output, str) else json_format.dumps(output, allow_nan=False))
    _note(notes)


def _note(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def script() -> None:
    """`main` as a process of its own."""
    # Importing JAX and tracing make millions of objects that never become garbage. Searching them
    # for it, along the way and again at exit, would take a quarter of a short command's time.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal without ± or a name's letters still gets the numbers.
        sys.stdout.reconfigure(errors="replace")
    main()
    gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. A user's mistake is one plain message and exit status 2."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, InputError, OSError) as error:
        print(f"jaxcite: {error}", file=sys.stderr)
        raise SystemExit(2) from None
