"""The tables of docs/benchmarks.md, and those that say how jaxcite behaves."""

from collections.abc import Iterator
from statistics import mean
from typing import Any

import jaxcite
from experiments.accuracy import benchmarks, published
from experiments.harness import read_cells
from experiments.tables.cells import MISSING, measured, percent
from jaxcite import Number, Table

ALLOWED_FROM_LUO, ALLOWED_FROM_SHCHUR = 0.7, 1.0


def registry() -> Table:
    return jaxcite.benchmarks()


def _beside(cell: dict[str, Any] | None, quoted: float, shown: str, allowed: float) -> list[str]:
    if cell is None:
        return [Number(MISSING), Number("not run"), Number(shown), Number(MISSING), Number(MISSING), MISSING]
    gap, allowed = 100 * cell["mean"] - quoted, allowed + 200 * cell["stderr"]
    figures = cell["runs"], measured(cell), shown, f"{gap:+.2f}", f"{allowed:.2f}"
    return [*map(Number, figures), "yes" if abs(gap) <= allowed else "no"]


def _published_rows() -> Iterator[list[str]]:
    cells = read_cells("benchmarks")
    for name, figures in published.LUO.items():
        for conv, (quoted, std) in zip(published.LUO_CONVOLUTIONS, figures, strict=True):
            ours = _beside(cells.get(f"luo {conv} {name}"), quoted, f"{quoted:.2f} ({std:.2f})", ALLOWED_FROM_LUO)
            yield ["Luo", name, f"resgnn, {conv}", *ours]
    for name, quoted in published.SHCHUR.items():
        yield ["Shchur", name, "gcn", *_beside(cells.get(f"shchur {name}"), quoted, str(quoted), ALLOWED_FROM_SHCHUR)]


def beside_published() -> Table:
    columns = ["Protocol", "Data", "Model", "Runs", "jaxcite", "Published", "Gap", "Allowed", "Within"]
    return Table(columns, list(_published_rows()))


def under_default() -> Table:
    cells, rows, gaps = read_cells("benchmarks"), [], []
    for name in benchmarks.NAMES:
        ours = [cells[f"default {model} {name}"] for model in benchmarks.DEFAULT_MODELS]
        quoted = published.LUO[name][0][0] if name in published.LUO else None
        if quoted is not None:
            gaps.append(100 * cells[f"default resgnn {name}"]["mean"] - quoted)
        scores = (measured(cell, ".1f", ".1f") for cell in ours)
        rows.append([name, Number(ours[0]["runs"]), *scores, Number(MISSING if quoted is None else f"{gaps[-1]:+.1f}")])
    rows.append(["Mean", *[Number("")] * (1 + len(benchmarks.DEFAULT_MODELS)), Number(f"{mean(gaps):+.1f}")])
    return Table(["Data", "Runs", *benchmarks.DEFAULT_MODELS, "resgnn less Luo's GCN"], rows)


def with_direction() -> Table:
    cells, rows = read_cells("benchmarks"), []
    for name in benchmarks.DIRECTED:
        without, directed = cells[f"default gcn {name}"], cells[f"directed gcn {name}"]
        gain, validation = percent(directed["mean"] - without["mean"], "+.2f"), percent(without["val"])
        rows.append([name, Number(without["runs"]), validation, measured(without), measured(directed), gain])
    return Table(["GCN", "Runs", "Validation, undirected", "Test, undirected", "Test, directed", "Gain"], rows)


def outside_references() -> Table:
    rows = []
    for cell in read_cells("outside_references").values():
        leaving = 1 - cell["references"]["matched"] / cell["references"]["listed"]
        gain = Number(
            f"{percent(cell['gain'], '+.1f')} ({' to '.join(percent(end, '.1f') for end in cell['interval'])})"
        )
        scores = (
            percent(score, ".1f") for score in (cell["logistic"], cell["inside"]["mean"], cell["outside"]["mean"])
        )
        rows.append([Number(f"{cell['nodes']:,}"), percent(leaving, ".0f"), *scores, gain])
    columns = ["Papers", "% of references leave", "Logistic regression", "GCN without them", "GCN with them"]
    return Table([*columns, "Gain (95% interval)"], rows)


def training_settings() -> Table:
    return jaxcite.training_settings()


def coverage() -> Table:
    keys = "false alarms", "false alarms over runs", "covered", "covered over runs"
    rows = [[name, *(percent(cell[key], ".1f") for key in keys)] for name, cell in read_cells("coverage").items()]
    return Table(["% of worlds", "p below 0.05", "… over runs alone", "Interval covers", "… over runs alone"], rows)
