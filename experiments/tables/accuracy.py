"""The tables of docs/results.md, from the result files."""

from typing import Any

import numpy as np

import jaxcite
from experiments.accuracy import own_graphs, published, tutorial
from experiments.harness import DATASETS, TITLES, read_cells
from experiments.peer.call import MODELS as PYG_MODELS
from experiments.tables.cells import MISSING, measured
from jaxcite import Number, Scores, Table

ALLOWED_GAP = 0.5


def _pyg_scores() -> dict[tuple[str, str], dict[str, Scores]]:
    cells = read_cells("versus_pyg")

    def scores(prefix: str) -> Scores:
        values = np.concatenate([runs for key, runs in cells.items() if key.startswith(prefix)])
        return Scores(values, np.zeros(len(values), int))

    sides = "jaxcite", "pyg"
    return {(m, d): {side: scores(f"{side} {m} {d}") for side in sides} for d in DATASETS for m in PYG_MODELS}


def public_split() -> Table:
    cells, in_pyg, rows = read_cells("public_split"), _pyg_scores(), []
    for index, data in enumerate(DATASETS):
        for model, figures in published.PUBLIC.items():
            ours = [cells[f"{recipe} {model} {data}"] for recipe in ("paper", "default")]
            marked = [Number(measured(c) + " †" * (100 * c["mean"] < figures[index] - ALLOWED_GAP)) for c in ours]
            trained = measured(in_pyg[model, data]["pyg"].to_dict()) if model in PYG_MODELS else MISSING
            quoted = published.IN_PYG.get(model, [MISSING] * 3)[index]
            rows.append([TITLES[data], model.upper(), *marked, *map(Number, (figures[index], trained, quoted))])
    return Table(["Data", "Model", "paper", "default", "Published", "PyG, run here", "PyG, published"], rows)


def free_beta() -> Table:
    cells = read_cells("public_split")
    rows = [
        [label, *(Number(f"{measured(c := cells[f'{key} agnn {d}'])} ({100 * c['val']:.2f})") for d in DATASETS)]
        for label, key in (("L2 on all weights", "paper"), ("L2 on all but β", "free-beta"))
    ]
    return Table(["AGNN: test (validation)", *TITLES.values()], rows)


def _against_paper(cell: dict[str, Any], mean: float, stderr: float) -> list[str]:
    gap, allowed = 100 * cell["mean"] - mean, ALLOWED_GAP + 2 * np.hypot(100 * cell["stderr"], stderr)
    figures = cell["runs"], measured(cell), f"{mean} ± {stderr:.2f}", f"{gap:+.2f}", f"{allowed:.2f}"
    return [*map(Number, figures), "yes" if abs(gap) <= allowed else "no"]


AGAINST_PAPER = ["Runs", "jaxcite", "Published", "Gap", "Allowed", "Within"]


def random_splits() -> Table:
    cells = read_cells("protocols")
    rows = [
        [TITLES[data], model.upper(), *_against_paper(cells[f"random {model} {data}"], *figures[index])]
        for index, data in enumerate(DATASETS)
        for model, figures in published.RANDOM.items()
    ]
    return Table(["Data", "Model", *AGAINST_PAPER], rows)


def kfold() -> Table:
    cells = read_cells("protocols")
    rows = [
        [
            Number(folds),
            model.upper(),
            *_against_paper(cells[f"{folds}-fold {model}"], *figure),
            measured(cells[f"{folds}-fold held-out {model}"]),
        ]
        for folds, models in published.KFOLD.items()
        for model, figure in models.items()
    ]
    return Table(["Folds", "Model", *AGAINST_PAPER, "Epoch chosen on held-out nodes"], rows)


def versus_pyg() -> Table:
    rows = []
    for (model, data), sides in _pyg_scores().items():
        (gap,) = jaxcite.compare(sides).differences
        sign = 100 if gap.first == "jaxcite" else -100
        low, high = sorted(sign * end for end in gap.interval or ())
        scores = [Number(f"{measured(each.to_dict())} ({len(each.finite)})") for each in sides.values()]
        difference = f"{sign * (gap.mean or 0):+.2f}", f"{low:+.2f} to {high:+.2f}"
        rows.append([TITLES[data], model.upper(), *scores, *map(Number, difference)])
    return Table(["Data", "Model", "jaxcite (seeds)", "PyG (seeds)", "Difference", "95% interval"], rows)


def agnn_depth() -> Table:
    cells = read_cells("agnn_attention")
    rows = [
        [
            TITLES[data],
            *(Number(f"{measured(cells[f'depth {n} {data}'])} ({x:.2f})") for n, x in enumerate(figures, 1)),
        ]
        for data, figures in zip(DATASETS, published.BY_DEPTH, strict=True)
    ]
    return Table(["Steps", *"12345"], rows)


def agnn_attention() -> Table:
    def column(index: int, cell: dict[str, Any]) -> dict[str, str]:
        return {
            "Seeds": str(cell["learned"]["runs"]),
            "Accuracy, β learned": measured(cell["learned"]),
            "Accuracy, every β = 0": measured(cell["uniform"]),
            "Gain from attention": f"{100 * cell['gain']:+.2f}",
            "… 95% interval over seeds": " to ".join(f"{100 * end:+.2f}" for end in cell["gain_interval"]),
            "… 95% margin from the test nodes": f"± {100 * cell['node_margin']:.2f}",
            "Mean β, step by step": ", ".join(f"{beta:.2f}" for beta in cell["betas"]),
            "Relevance within each class": " ".join(f"{value:.3f}" for value in cell["diagonal"]),
            "… published": " ".join(f"{value:.3f}" for value in published.RELEVANCE_DIAGONALS[index]),
            "Negative cells between classes": f"{cell['negative_elsewhere']:.0%}",
            "Same class, top 100 (published)": f"{cell['top']:.0%} ({published.SAME_CLASS_TOP[index]}%)",
            "Same class, bottom 100 (published)": f"{cell['bottom']:.0%} ({published.SAME_CLASS_BOTTOM[index]}%)",
            "Same class, all edges": f"{cell['base_rate']:.0%}",
        }

    cells = read_cells("agnn_attention")
    columns = [column(index, cells[f"attention {data}"]) for index, data in enumerate(DATASETS)]
    return Table(["", *TITLES.values()], [[name, *(each[name] for each in columns)] for name in columns[0]])


def tutorial_scores() -> Table:
    cells = read_cells("tutorial")

    def row(label: str, scores: list[dict[str, Any] | None]) -> list[str]:
        runs = next(each["runs"] for each in scores if each)
        return [label, Number(runs), *(measured(each) if each else Number(MISSING) for each in scores)]

    def models(prefix: str) -> list[dict[str, Any] | None]:
        return [cells[f"{prefix} {model}"] for model in tutorial.MODELS]

    rows = [
        row("Cora", models("cora")),
        row("Cora, three layers", [None, cells["three layers"], None]),
        row("Cora with random words", [None, cells["random features"]["words"], None]),
        row("Cora with Gaussian features", [None, cells["random features"]["gaussian"], None]),
        row("The tutorial's synthetic graph", models("synthetic")),
        *(row(f"Synthetic with signal, homophily={h}", models(f"homophily {h}")) for h in tutorial.HOMOPHILIES),
    ]
    return Table(["Data", "Seeds", "MLP", "GCN", "GAT"], rows)


def tutorial_degrees() -> Table:
    cells = read_cells("tutorial")
    degrees, attention = cells["degrees"], cells["attention"][-1]["by_degree"]
    rows = [
        [
            bucket,
            Number(f"{group['nodes']:.0f}"),
            measured(group),
            *(measured(degrees[gain][bucket], "+.2f") for gain in ("gcn over mlp", "gat over gcn")),
            Number("{relevance:+.3f} ({relevance_std:.3f})".format(**attention[bucket])),
        ]
        for bucket, group in degrees["gcn"].items()
    ]
    return Table(["Degree", "Test nodes", "GCN", "GCN − MLP", "GAT − GCN", "GAT's relevance (spread)"], rows)


def tutorial_attention() -> Table:
    rows = [
        [Number(index), *(Number("{mean:+.4f} ± {stderr:.4f}".format(**layer[kind])) for kind in ("same", "other"))]
        for index, layer in enumerate(read_cells("tutorial")["attention"], 1)
    ]
    return Table(["GAT layer", "Relevance, same class", "Relevance, other class"], rows)


def tutorial_sensitivity() -> Table:
    cells = read_cells("tutorial")
    rows = [
        [
            f"{model.upper()}, lr × {factor}",
            *(Number(f"{100 * cells[f'sensitivity {model}'][f'{factor} {rate}']:.1f}") for rate in tutorial.DROPOUTS),
        ]
        for model in ("gcn", "gat")
        for factor in tutorial.LEARNING_RATE_FACTORS
    ]
    return Table(["", *(f"Dropout {rate}" for rate in tutorial.DROPOUTS)], rows)


def unseen_nodes() -> Table:
    cells = read_cells("own_graphs")
    rows = [
        [label, *(measured(cells[f"{mode} {model}"]) for model in own_graphs.INDUCTIVE_MODELS)]
        for mode, label in (("transductive", "Test nodes in the graph"), ("inductive", "Test nodes hidden in training"))
    ]
    return Table(["Cora", "GCN", "GAT", "GraphSAGE"], rows)


def ensembles() -> Table:
    cells = read_cells("own_graphs")
    names = {
        "single": "GCN, mean accuracy of a seed",
        "ensemble": "Accuracy of the ensemble",
        "raw confidence": "Mean confidence, as trained",
        "confidence": "Mean confidence, calibrated",
        "raw error": "Calibration error, as trained",
        "error": "Calibration error, calibrated",
        "lp": "Label propagation's accuracy",
    }
    rows = [
        [label, *(Number(f"{100 * cells[f'ensemble {d}'][key]:.1f}") for d in DATASETS)] for key, label in names.items()
    ]
    return Table(["Test nodes, %", *TITLES.values()], rows)
