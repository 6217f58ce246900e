"""The tables of docs/benchmarks.md, and that of the training settings."""

import jaxcite
from experiments.accuracy import benchmarks, published
from experiments.harness import read_cells
from experiments.tables.cells import measured, percent
from jaxcite import Number, Table


def registry() -> Table:
    """Data sets with the same makers share a row."""
    listed, names = jaxcite.benchmarks(), dict[tuple[str, str], list[str]]()
    for row in listed.rows:
        cells = dict(zip(listed.columns, row, strict=True))
        names.setdefault((cells["splits"], cells["credit"]), []).append(cells["name"])
    return Table(["Names", "Splits", "Credit"], [[", ".join(each), *shared] for shared, each in names.items()])


def beside_published() -> Table:
    cells = read_cells("benchmarks")
    rerun = [
        (name, f"resgnn, {conv}", cells[f"luo {conv} {name}"], quoted)
        for name, figures in published.LUO.items()
        for conv, (quoted, _) in zip(published.LUO_CONVOLUTIONS, figures, strict=True)
        if f"luo {conv} {name}" in cells
    ]
    rerun += [(name, "gcn", cells[f"shchur {name}"], quoted) for name, quoted in published.SHCHUR.items()]
    rows = [[name, model, Number(cell["runs"]), measured(cell), Number(quoted)] for name, model, cell, quoted in rerun]
    return Table(["Data", "Model", "Runs", "jaxcite", "Published"], rows)


def under_default() -> Table:
    cells, rows = read_cells("benchmarks"), []
    for name in benchmarks.NAMES:
        ours = [cells[f"default {model} {name}"] for model in benchmarks.DEFAULT_MODELS]
        rows.append([name, Number(ours[0]["runs"]), *(percent(cell["mean"], ".1f") for cell in ours)])
    return Table(["Data", "Runs", *benchmarks.DEFAULT_MODELS], rows)


def training_settings() -> Table:
    return jaxcite.training_settings()
