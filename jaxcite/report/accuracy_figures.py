"""Figures of scores and learning, for results on one data set."""

from collections.abc import Iterator

import numpy as np

from jaxcite import analysis
from jaxcite.analysis.accuracy import Group
from jaxcite.analysis.differences import are_paired
from jaxcite.metrics import METRICS
from jaxcite.report import charts
from jaxcite.report.charts import Chart
from jaxcite.results.result import Result
from jaxcite.results.statistics import Scores

Results = dict[str, Result]

CURVES = {
    "train_loss": ("training loss", 1),
    "val_loss": ("validation loss", 1),
    "val_accuracy": ("validation accuracy (%)", 100),
    "val_score": ("validation metric (%)", 100),
    "test_score": ("test metric (%)", 100),
    "test_accuracy": ("test accuracy (%)", 100),
}


def across_models(results: Results, scores: dict[str, Scores], metric: str) -> Iterator[Chart]:
    colours = {name: charts.colour(index, len(results)) for index, name in enumerate(results)}
    yield _seeds({name: scores[name] for name in results}, metric, colours)
    yield _curves(results, colours)
    by_class = {name: analysis.accuracy_by_class(result) for name, result in results.items()}
    yield _groups("by-class", "Accuracy by class", by_class, colours, "test accuracy (%)")
    by_degree = {name: analysis.accuracy_by_degree(result) for name, result in results.items()}
    yield _groups("by-degree", "Accuracy by degree", by_degree, colours, "test accuracy (%)")
    (first, baseline), *others = results.items()
    gains = {name: analysis.gain_by_degree(each, baseline) for name, each in others if are_paired(each, baseline)}
    if gains:
        yield _groups("gain", f"Gain over {first}, by degree", gains, colours, "gain in test accuracy (points)")


def confusion(result: Result) -> Chart:
    counts = analysis.confusion_matrix(result)
    totals = counts.sum(axis=1, keepdims=True)
    shares = 100 * counts / np.where(totals, totals, np.nan)
    figure, axes = charts.class_matrix(shares, result.data.class_names, signed=False)
    axes.set(xlabel="predicted class", ylabel="true class")
    return Chart("confusion", "Confusion matrix", "Percent of each true class's test nodes, over all runs.", figure)


def _seeds(scores: dict[str, Scores], metric: str, colours: dict[str, str]) -> Chart:
    figure, (axes,) = charts.panels()
    samples = [100 * each.finite for each in scores.values()]
    charts.strips(axes, list(scores), samples, list(colours.values()))
    axes.set_ylabel(f"test {METRICS[metric].title} (%)")
    return Chart("seeds", "Every run", "A dot is one run; the line is the mean.", figure)


def _curves(results: Results, colours: dict[str, str]) -> Chart:
    shown = [curve for curve in CURVES if any(curve in result.runs.curves for result in results.values())]
    figure, all_axes = charts.panels(len(shown))
    lines = {}
    for axes, curve in zip(all_axes, shown, strict=True):
        label, unit = CURVES[curve]
        for name, result in results.items():
            if curve in (runs := result.sound_runs).curves:
                values = unit * runs.curves[curve][:, : int(np.median(runs.epochs))]
                low, middle, high = np.nanpercentile(values, [10, 50, 90], axis=0)
                epochs = 1 + np.arange(len(middle))
                axes.fill_between(epochs, low, high, color=colours[name], alpha=0.2, linewidth=0)
                (lines[name],) = axes.plot(epochs, middle, color=colours[name], linewidth=1)
        axes.set(xlabel="epoch", ylabel=label)
        axes.grid()
    charts.legend(figure, list(lines.values()), list(lines))
    caption = "The median run, in a band from the 10th to the 90th percentile, until half of the runs have stopped."
    return Chart("curves", "Learning curves", caption, figure)


def _groups(name: str, title: str, models: dict[str, dict[str, Group]], colours: dict[str, str], label: str) -> Chart:
    figure, (axes,) = charts.panels(height=3.6)
    groups = [f"{group} ({nodes:.0f})" for group, (nodes, _) in next(iter(models.values())).items()]
    series = [[group.scores for group in each.values()] for each in models.values()]
    charts.legend(figure, charts.bars(axes, groups, series, [colours[model] for model in models]), list(models))
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_ylabel(label)
    caption = "Lines are 95% intervals over runs. In brackets, the test nodes: a small group says little."
    return Chart(name, title, caption, figure)
