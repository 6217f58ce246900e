"""The README's figure: each paper's accuracy, beside what its settings and recipe `best` score in jaxcite."""

from pathlib import Path

import matplotlib
import numpy as np

from experiments.accuracy.search_best import MODELS
from experiments.harness import DATASETS, TITLES, read_cells
from experiments.tables.best import quoted, under_paper
from jaxcite.report import charts


def draw(path: Path) -> None:
    scores, places = read_cells("score_best"), np.arange(len(MODELS))
    with matplotlib.rc_context(charts.STYLE | {"svg.fonttype": "none", "svg.hashsalt": "jaxcite"}):
        figure, all_axes = charts.panels(len(DATASETS), height=2.7)
        for axes, data in zip(all_axes, DATASETS, strict=True):
            handles = [axes.hlines([quoted(model, data) for model in MODELS], places - 0.35, places + 0.35, "black")]
            paper = [under_paper(model, data) for model in MODELS]
            best = [scores[f"public {model} {data}"] for model in MODELS]
            for shift, cells, colour in zip((-0.14, 0.14), (paper, best), charts.COLOURS, strict=False):
                means, margins = 100 * np.array([(cell["mean"], 2 * cell["stderr"]) for cell in cells]).T
                handles.append(axes.errorbar(places + shift, means, margins, fmt="o", markersize=5, color=colour))
            axes.set_xticks(places, [model.upper() for model in MODELS])
            axes.set_title(TITLES[data])
            axes.grid(axis="y")
        all_axes[0].set_ylabel("test accuracy (%)")
        labels = ["published", "recipe paper, ± 2 standard errors", "recipe best, ± 2 standard errors"]
        figure.legend(handles, labels, loc="outside lower center", ncols=3)
        figure.savefig(path, metadata={"Date": None})
