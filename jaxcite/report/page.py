"""One self-contained HTML page from one or more results."""

import base64
import io
import json
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Literal, get_args

import matplotlib

from jaxcite import analysis
from jaxcite.analysis.comparison import KEY, Comparison
from jaxcite.analysis.grid import ComparisonGrid, Entries, by_data_set
from jaxcite.errors import InputError, check_choice
from jaxcite.metrics import MetricName
from jaxcite.outputs import check_output, write_output
from jaxcite.report import accuracy_figures, attention_figures, charts, search_figures
from jaxcite.report.charts import Chart
from jaxcite.report.classification_page import classification_page
from jaxcite.report.frame import framed
from jaxcite.results.classified.classification import Classification
from jaxcite.results.result import Result
from jaxcite.results.tuned_splits import TunedSplits
from jaxcite.table import Table

FigureFormat = Literal["png", "pdf"]

DOTS_PER_INCH = 130
MAX_CLASSES = 200


def write_report(
    results: Result | TunedSplits | Entries | Classification,
    out: str | Path,
    *,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "png",
    node: str | int | None = None,
    metric: MetricName | None = None,
    overwrite: bool = False,
) -> None:
    """Write the tables and figures of some results as one page, with a section for each data set.

    Args:
        results: As for `compare`. Gains are shown over the first result on each data set. A classification
            gets its own kind of page.
        out: The HTML file.
        figures: A folder to save each figure in as well.
        figure_format: `png` or `pdf`.
        node: The id, or as a number the index, of the node whose neighbourhood is drawn.
            By default, one that the model gets right
            where the first result does not.
        metric: As for `compare`.
        overwrite: Whether to replace a page or a figure that jaxcite did not write, or that was edited since.
    """
    check_choice("figure format", figure_format, get_args(FigureFormat))
    out = Path(out)
    check_choice("suffix for a report", out.suffix.lower(), (".html", ".htm"))
    check_output(out, overwrite=overwrite)
    if isinstance(results, Classification):
        if figures or node is not None or metric:
            raise InputError("The report of a classification takes no figures, node or metric. `explain` shows a node.")
        return write_output(out, classification_page(results).encode(), overwrite=overwrite)
    groups = by_data_set([results] if isinstance(results, Result | TunedSplits) else results)
    comparisons = {title: Comparison.of(group, metric) for title, group in groups.items()}
    for result in (each for comparison in comparisons.values() for each in comparison.results.values()):
        if result.data.num_classes > MAX_CLASSES:
            raise InputError(f"A report draws at most {MAX_CLASSES} classes, not {result.data.num_classes:,}.")

    gallery = _Gallery(Path(figures) if figures else None, figure_format)
    parts = [ComparisonGrid(comparisons).scores_table().to_html()] if len(comparisons) > 1 else []
    with matplotlib.rc_context(charts.STYLE):
        parts += [part for title, each in comparisons.items() for part in _section(title, each, gallery, node)]
    files = gallery.files | {out: framed("jaxcite report", "\n".join(parts)).encode()}
    for path in files:
        check_output(path, overwrite=overwrite)
    for path, content in files.items():
        write_output(path, content, overwrite=overwrite)


class _Gallery:
    """Turns charts into HTML, and into numbered `files` if there is a folder for them."""

    def __init__(self, folder: Path | None, suffix: str) -> None:
        self._folder, self._suffix, self._count = folder, suffix, 0
        self.files: dict[Path, bytes] = {}

    def show(self, chart: Chart, owner: str) -> str:
        self._count += 1
        image = io.BytesIO()
        chart.figure.savefig(image, format="png", dpi=DOTS_PER_INCH)
        if self._folder:
            stem = re.sub(r"\W+", "-", f"{self._count:02} {owner[:60]} {chart.name}")
            chart.figure.savefig(file := io.BytesIO(), format=self._suffix, dpi=2 * DOTS_PER_INCH)
            self.files[self._folder / f"{stem}.{self._suffix}"] = file.getvalue()
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        return (
            f'<figure><h4>{escape(chart.title)}</h4><img alt="{escape(chart.title)}" src="{source}">'
            f"<figcaption>{escape(chart.caption)}</figcaption></figure>"
        )


def _section(title: str, comparison: Comparison, gallery: _Gallery, node: str | int | None) -> Iterator[str]:
    yield f"<h2>{escape(title)}</h2>"
    yield comparison.scores_table().to_html()
    if comparison.differences:
        yield comparison.differences_table().to_html()
    yield f'<p class="key">{escape(KEY)}</p>'
    yield from (f'<p class="note">{escape(note)}</p>' for note in comparison.notes)
    yield from (each.table().to_html() for each in comparison.entries.values() if isinstance(each, TunedSplits))

    sound = {name: result for name, result in comparison.results.items() if not result.runs.diverged.all()}
    if sound:
        yield from (
            gallery.show(chart, title)
            for chart in accuracy_figures.across_models(sound, comparison.scores, comparison.metric)
        )
    first = next(iter(sound.values()), None)
    for name, result in comparison.results.items():
        yield f"<h3>{escape(name)} on {escape(title)}</h3>"
        rows = [
            [key, json.dumps(value, ensure_ascii=False)] for key, value in (result.config | result.versions).items()
        ]
        yield f"<details><summary>Settings and versions</summary>{Table(['name', 'value'], rows).to_html()}</details>"
        if result.search:
            yield result.search.table().to_html()
            yield from (gallery.show(chart, name) for chart in search_figures.of_search(result.search))
        if name in sound:
            yield gallery.show(accuracy_figures.confusion(result), name)
            if analysis.has_attention(result):
                row = None if node is None else result.data.row_of(node)
                found = attention_figures.attention(result, None if result is first else first, row)
                yield from (gallery.show(chart, name) for chart in found)
