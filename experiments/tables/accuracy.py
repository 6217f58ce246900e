"""The tables of the published results that are rerun, from the result files."""

from typing import Any

import numpy as np

import jaxcite
from experiments.accuracy import published, stronger_models
from experiments.harness import DATASETS, TITLES, read_cells
from experiments.peer.call import MODELS as PYG_MODELS
from experiments.tables.best import quoted, under_paper
from experiments.tables.cells import MISSING, measured, model_title, percent
from jaxcite import Number, Scores, Table


def _pyg_scores() -> dict[tuple[str, str], dict[str, Scores]]:
    cells = read_cells("versus_pyg")

    def scores(prefix: str) -> Scores:
        values = np.concatenate([runs for key, runs in cells.items() if key.startswith(prefix)])
        return Scores(values, np.zeros(len(values), int))

    sides = "jaxcite", "pyg"
    return {(m, d): {side: scores(f"{side} {m} {d}") for side in sides} for d in DATASETS for m in PYG_MODELS}


def _beside(cell: dict[str, Any], figure: float | None) -> Number:
    return Number(measured(cell) + ("" if figure is None else f" ({figure})"))


def public_split() -> Table:
    rows = []
    for model in (*published.PUBLIC, *stronger_models.SEEDS):
        cells = {data: cell for data in DATASETS if (cell := under_paper(model, data))}
        seeds = sorted({cell["runs"] for cell in cells.values()})
        scores = (_beside(cells[data], quoted(model, data)) if data in cells else Number(MISSING) for data in DATASETS)
        rows.append([model_title(model), Number("–".join(map(str, seeds))), *scores])
    return Table(["Model", "Seeds", *TITLES.values()], rows)


def agnn_protocols() -> Table:
    cells, models = read_cells("protocols"), list(published.RANDOM)
    rows = [
        [
            f"{TITLES[data]}, random",
            *(_beside(cells[f"random {m} {data}"], published.RANDOM[m][index][0]) for m in models),
        ]
        for index, data in enumerate(DATASETS)
    ]
    for folds, figures in published.KFOLD.items():
        rows.append([f"{folds}-fold", *(_beside(cells[f"{folds}-fold {m}"], figures[m][0]) for m in models)])
        rows.append(["… held out", *(measured(cells[f"{folds}-fold held-out {m}"]) for m in models)])
    return Table(["Splits", *map(model_title, models)], rows)


def versus_pyg() -> Table:
    def cell(sides: dict[str, Scores]) -> Number:
        (gap,) = jaxcite.compare(sides).differences
        assert gap.interval is not None
        margin = (gap.interval[1] - gap.interval[0]) / 2
        return Number(f"{percent(sides['jaxcite'].mean)} / {percent(sides['pyg'].mean)} ({percent(margin)})")

    scores = _pyg_scores()
    rows = [[model_title(model), *(cell(scores[model, data]) for data in DATASETS)] for model in PYG_MODELS]
    return Table(["jaxcite / PyG", *TITLES.values()], rows)


def agnn_depth() -> Table:
    cells = read_cells("agnn_attention")
    rows = [
        [
            TITLES[data],
            *(
                Number(f"{percent(cells[f'depth {n} {data}']['mean'], '.1f')} ({x:.1f})")
                for n, x in enumerate(figures, 1)
            ),
        ]
        for data, figures in zip(DATASETS, published.BY_DEPTH, strict=True)
    ]
    return Table(["Steps", *"12345"], rows)


def agnn_attention() -> Table:
    def column(index: int, cell: dict[str, Any]) -> dict[str, str]:
        return {
            "Gain over β = 0, ± that margin": f"{100 * cell['gain']:+.2f} ± {100 * cell['node_margin']:.2f}",
            "Same class, all edges": f"{cell['base_rate']:.0%}",
            "… top 100": f"{cell['top']:.0%} ({published.SAME_CLASS_TOP[index]}%)",
            "… bottom 100": f"{cell['bottom']:.0%} ({published.SAME_CLASS_BOTTOM[index]}%)",
        }

    cells = read_cells("agnn_attention")
    columns = [column(index, cells[f"attention {data}"]) for index, data in enumerate(DATASETS)]
    return Table(["", *TITLES.values()], [[name, *(each[name] for each in columns)] for name in columns[0]])


def tutorial_degrees() -> Table:
    degrees = read_cells("tutorial")["degrees"]
    rows = [
        [
            bucket,
            Number(f"{group['nodes']:.0f}"),
            percent(group["mean"], ".1f"),
            *(percent(degrees[gain][bucket]["mean"], "+.1f") for gain in ("gcn over mlp", "gat over gcn")),
        ]
        for bucket, group in degrees["gcn"].items()
    ]
    return Table(["Degree", "Test nodes", "GCN", "GCN − MLP", "GAT − GCN"], rows)


def ensembles() -> Table:
    cells = read_cells("own_graphs")
    names = {
        "single": "A seed's accuracy",
        "ensemble": "The ensemble's",
        "raw error": "Calibration error, as trained",
        "error": "… calibrated",
    }
    rows = [
        [label, *(Number(f"{100 * cells[f'ensemble {d}'][key]:.1f}") for d in DATASETS)] for key, label in names.items()
    ]
    return Table(["Test nodes, %", *TITLES.values()], rows)
