"""A score against a swept value, with a line for each model."""

import io
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from jaxcite.errors import InputError, check_choice
from jaxcite.metrics import METRICS, MetricName
from jaxcite.outputs import write_output
from jaxcite.report import charts
from jaxcite.results.result import Result

LOGARITHMIC_SPAN = 50
TICKED_VALUES = 10


def plot_scores(
    results: Iterable[Result] | Mapping[Any, Any],
    against: str,
    out: str | Path | None = None,
    *,
    metric: MetricName | None = None,
    overwrite: bool = False,
) -> Figure:
    """Draw the mean test score against a value, in a band of one standard deviation over runs.

    Args:
        results: A list, in which the setting `against` varies. Or a dict from each value to a result, or to
            what `fit_all` gave for it.
        against: That setting, or what to call the dict's values.
        out: A .png, .pdf or .svg file to save the figure as.
        metric: By default, the first result's.
        overwrite: Whether to replace a file that jaxcite did not write.
    """
    if out is not None:
        check_choice("suffix for a figure", Path(out).suffix.lower(), (".png", ".pdf", ".svg"))
    points = list(_points(results, against))
    if not points:
        raise InputError("There are no results to draw.")
    chosen = metric or points[0][2].metric
    on_one_data_set = len({result.data.lineage for *_, result in points}) == 1 or isinstance(results, Mapping)
    lines: dict[str, dict[Any, Any]] = {}
    for name, value, result in points:
        line = lines.setdefault(name if on_one_data_set else f"{name} on {result.data.title}", {})
        if value in line:
            raise InputError(
                f"{name} has two results at {against} = {value}. Name them apart, in a dict for each value."
            )
        line[value] = result.score(chosen)

    with matplotlib.rc_context(charts.STYLE):
        figure = _draw(lines, against, f"test {METRICS[chosen].title} (%)")
        if out is not None:
            figure.savefig(image := io.BytesIO(), format=Path(out).suffix.lower()[1:], dpi=200)
            write_output(Path(out), image.getvalue(), overwrite=overwrite)
    return figure


def _points(results: Iterable[Result] | Mapping[Any, Any], against: str) -> Iterator[tuple[str, Any, Result]]:
    """Each result, with its line's name and its value."""
    if not isinstance(results, Mapping):
        for result in results:
            check_choice("setting", against, result.config)
            value = result.config[against]
            yield result.name, value if isinstance(value, Real) else str(value), result
        return
    for value, given in results.items():
        if isinstance(given, Mapping):
            yield from ((name, value, result) for name, result in given.items())
        else:
            yield from ((result.name, value, result) for result in ([given] if isinstance(given, Result) else given))


def _draw(lines: dict[str, dict[Any, Any]], x_label: str, y_label: str) -> Figure:
    figure = Figure((5, 3.2), layout="constrained")
    axes, values = figure.add_subplot(), list(dict.fromkeys(value for line in lines.values() for value in line))
    is_numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in values)
    places = {value: value if is_numeric else index for index, value in enumerate(values)}
    handles = []
    for index, line in enumerate(lines.values()):
        order, colour = sorted(line, key=places.__getitem__), charts.colour(index, len(lines))
        mean, std = 100 * np.array([(line[value].mean, line[value].std) for value in order], float).T
        x = [places[value] for value in order]
        axes.fill_between(x, mean - std, mean + std, color=colour, alpha=0.2, linewidth=0)
        handles += axes.plot(x, mean, "o-", color=colour, markersize=3, linewidth=1)
    if not is_numeric:
        charts.label_x(axes, list(map(str, values)))
    elif 0 < LOGARITHMIC_SPAN * min(values) <= max(values):
        axes.set_xscale("log")
    elif len(values) <= TICKED_VALUES:
        axes.set_xticks(values, [f"{value:g}" for value in values])
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid()
    charts.legend(figure, handles, list(lines))
    return figure
