"""The kinds of chart that the figures share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxcite.results.statistics import Scores

# Okabe and Ito's palette, which most colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#000000")
STYLE: Any = {
    "text.parse_math": False,  # A name with dollar signs in it is not a formula.
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}
WIDTH = 9.0
PANELS_A_ROW = 4
ANNOTATED_CLASSES = 12
LONGEST_LABEL = 32


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    figure: Figure


def panels(count: int = 1, height: float = 3.2) -> tuple[Figure, list[Axes]]:
    """Panels side by side, in rows of the given height."""
    rows = math.ceil(count / PANELS_A_ROW)
    figure = Figure((WIDTH, rows * height), layout="constrained")
    return figure, [figure.add_subplot(rows, math.ceil(count / rows), 1 + index) for index in range(count)]


def colour(index: int, count: int) -> Any:
    return COLOURS[index] if count <= len(COLOURS) else matplotlib.colormaps["turbo"](index / (count - 1))


def short(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"


def legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    figure.legend(handles, list(map(short, labels)), loc="outside right upper", ncols=1 + len(labels) // 20)


def label_x(axes: Axes, labels: Sequence[str]) -> None:
    """Name the places 0, 1, … on the x axis, at a slant if they are crowded."""
    longest = max((len(line) for label in labels for line in short(label).splitlines()), default=0)
    crowded = longest * len(labels) > 125 * axes.get_position().width
    slant: Any = {"rotation": 30 if len(labels) < 20 else 90, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(labels)), list(map(short, labels)), **(slant if crowded else {}))


def bars(axes: Axes, groups: Sequence[str], series: Sequence[Sequence[Scores]], colours: Sequence[Any]) -> list[Any]:
    """Side-by-side bars in percent, with their 95% intervals over runs. Returns a handle for each series."""
    width, handles = 0.8 / len(series), []
    for index, row in enumerate(series):
        means = np.array([scores.mean for scores in row], float)
        highs = np.array([scores.runs_interval and scores.runs_interval[1] for scores in row], float)
        places = np.arange(len(groups)) + (index + 0.5) * width - 0.4
        handles.append(axes.bar(places, 100 * means, width, color=colours[index]))
        axes.errorbar(places, 100 * means, 100 * (highs - means), fmt="none", ecolor="#333333", elinewidth=1)
    label_x(axes, groups)
    axes.set_xlim(-0.6, len(groups) - 0.4)
    axes.grid(axis="y")
    return handles


def strips(axes: Axes, names: Sequence[str], samples: Sequence[np.ndarray], colours: Sequence[Any]) -> None:
    """Every run as a dot, with a line at the mean."""
    for index, values in enumerate(samples):
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(values))
        axes.scatter(index + jitter, values, s=12, color=colours[index], alpha=0.6, linewidths=0)
        if len(values):
            axes.hlines(values.mean(), index - 0.32, index + 0.32, color="black")
    label_x(axes, names)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.grid(axis="y")


def class_matrix(
    values: Float[np.ndarray, "rows columns"], names: Sequence[str], *, signed: bool
) -> tuple[Figure, Axes]:
    """A heat map between classes: of percentages, or of `signed` values around 0."""
    figure, (axes,) = panels(height=float(np.clip(2 + 0.4 * len(names), 3.6, 9)))
    reach = max(np.nan_to_num(np.abs(values)).max(), 0.01) if signed else 100
    image = axes.imshow(
        values, cmap="RdBu_r" if signed else "Blues", vmin=-reach if signed else 0, vmax=reach, aspect="auto"
    )
    figure.colorbar(image, ax=axes)
    label_x(axes, names)
    axes.set_yticks(range(len(names)), list(map(short, names)))
    if len(names) <= ANNOTATED_CLASSES:
        for (row, column), value in np.ndenumerate(values):
            if np.isfinite(value):
                ink = "white" if abs(value) > 0.6 * reach else "black"
                axes.text(
                    column,
                    row,
                    format(value, "+.2f" if signed else ".0f"),
                    ha="center",
                    va="center",
                    color=ink,
                )
    return figure, axes
