"""The README's figure: each paper's accuracy, beside what its settings and recipe `best` score in jaxcite."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from experiments.accuracy.search_best import MODELS
from experiments.harness import DATASETS, TITLES
from experiments.tables.best import quoted, under_best, under_paper
from experiments.tables.cells import model_title

COLOURS = ("#0072B2", "#E69F00")
STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "jaxcite",
}


def draw(path: Path) -> None:
    places = np.arange(len(MODELS))
    with matplotlib.rc_context(STYLE):
        figure = Figure((9, 2.7), layout="constrained")
        all_axes = figure.subplots(1, len(DATASETS))
        for axes, data in zip(all_axes, DATASETS, strict=True):
            figures = [quoted(model, data) or np.nan for model in MODELS]
            handles = [axes.hlines(figures, places - 0.35, places + 0.35, "black")]
            paper = [under_paper(model, data) for model in MODELS]
            best = [under_best(model, data) for model in MODELS]
            for shift, cells, colour in zip((-0.14, 0.14), (paper, best), COLOURS, strict=True):
                means, margins = 100 * np.array([(cell["mean"], 2 * cell["stderr"]) for cell in cells]).T
                handles.append(axes.errorbar(places + shift, means, margins, fmt="o", markersize=5, color=colour))
            axes.set_xticks(places, list(map(model_title, MODELS)))
            axes.set_title(TITLES[data])
            axes.grid(axis="y")
        all_axes[0].set_ylabel("test accuracy (%)")
        labels = ["published", "recipe paper, ± 2 standard errors", "recipe best, ± 2 standard errors"]
        figure.legend(handles, labels, loc="outside lower center", ncols=3)
        figure.savefig(path, metadata={"Date": None})
