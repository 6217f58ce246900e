"""Figures of a hyperparameter search."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullFormatter

from jaxcite.metrics import METRICS
from jaxcite.report import charts
from jaxcite.report.charts import Chart
from jaxcite.results.search import Search

SHOWN_POINTS = 10  # Trials further than this below the best would squeeze the rest into a line.


def of_search(search: Search) -> Iterator[Chart]:
    """Of the trials of the winner's model."""
    search = dataclasses.replace(search, trials=[trial for trial in search.trials if trial.model == search.model])
    if not search.trials:
        return
    figure, all_axes = charts.panels(len(search.space), height=2.8)
    for axes, (key, dimension) in zip(all_axes, search.space.items(), strict=True):
        values = [trial.settings[key] for trial in search.trials]
        if isinstance(dimension, list):
            jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(values))
            _trials(axes, search, jitter + [dimension.index(value) for value in values])
            charts.label_x(axes, list(map(str, dimension)))
            axes.set_xlim(-0.5, len(dimension) - 0.5)
        else:
            _trials(axes, search, values)
            if dimension["log"]:
                axes.set_xscale("log")
                decades = np.log10(dimension["high"] / dimension["low"])
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if decades < 2.5 else (1,)))
                axes.xaxis.set(major_formatter=FormatStrFormatter("%g"), minor_formatter=NullFormatter())
        axes.set_xlabel(charts.short(key))
    figure.supylabel(_score_label(search), fontsize="medium")
    caption = (
        "A dot is one trial, a grey one was pruned, and the star won the final. Trials that diverged or fell far "
        "below are triangles at the bottom. The other settings differ from dot to dot, so read the upper edge."
    )
    yield Chart("sensitivity", "Sensitivity to each setting", caption, figure)

    figure, (axes,) = charts.panels(height=2.8)
    _trials(axes, search, 1 + np.arange(len(search.trials)))
    complete = [np.nan if trial.pruned or trial.score is None else 100 * trial.score for trial in search.trials]
    axes.step(1 + np.arange(len(complete)), np.fmax.accumulate(complete), "k", where="post", linewidth=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="trial", ylabel=_score_label(search))
    yield Chart(
        "search",
        "The search, trial by trial",
        "The line is the best so far. If it still rises at the end, more trials may pay.",
        figure,
    )


def _score_label(search: Search) -> str:
    return f"validation {METRICS[search.metric].title} (%)"


def _trials(axes: Axes, search: Search, places: Any) -> None:
    places, scores = np.asarray(places), 100 * np.array([trial.score or 0 for trial in search.trials])
    floor = scores.max() - SHOWN_POINTS
    colours = np.array(["#aaaaaa" if trial.pruned else charts.COLOURS[0] for trial in search.trials])
    for shown, marker in ((scores >= floor, "o"), (scores < floor, "v")):
        axes.scatter(places[shown], np.maximum(scores, floor)[shown], 14, colours[shown], marker=marker, linewidths=0)
    if (winner := search.place_of(search.winner)) is not None:
        axes.scatter(places[winner], max(scores[winner], floor), 120, charts.COLOURS[3], marker="*", linewidths=0)
    axes.grid(axis="y")
