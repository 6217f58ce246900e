"""One self-contained HTML page from one or more results."""

import base64
import io
import json
import re
from collections.abc import Iterable, Iterator
from html import escape
from importlib import resources
from pathlib import Path
from typing import Literal, get_args

import matplotlib

from jaxcite import analysis
from jaxcite.analysis.comparison import KEY, compare
from jaxcite.errors import InputError, check_choice
from jaxcite.files import write_atomically
from jaxcite.report import accuracy_figures, attention_figures, charts, search_figures
from jaxcite.report.charts import Chart
from jaxcite.results.result import Result
from jaxcite.table import Table

FigureFormat = Literal["png", "pdf"]

DOTS_PER_INCH = 130
MAX_CLASSES = 200


def write_report(
    results: Result | Iterable[Result],
    out: str | Path,
    *,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "png",
    node: int | None = None,
) -> None:
    """Write the tables and figures of some results as one page, with a section for each data set.

    Args:
        results: Gains are shown over the first result on each data set.
        out: The HTML file.
        figures: A folder to save each figure in as well.
        figure_format: `png` or `pdf`.
        node: The node whose neighbourhood is drawn. By default, one that the model gets right
            where the first result does not.
    """
    check_choice("figure format", figure_format, get_args(FigureFormat))
    out = Path(out)
    check_choice("suffix for a report", out.suffix.lower(), (".html", ".htm"))
    by_data: dict[str, list[Result]] = {}
    for result in [results] if isinstance(results, Result) else results:
        if result.data.num_classes > MAX_CLASSES:
            raise InputError(f"A report draws at most {MAX_CLASSES} classes, not {result.data.num_classes:,}.")
        by_data.setdefault(result.data.fingerprint, []).append(result)
    if not by_data:
        raise InputError("A report needs at least one result.")

    gallery = _Gallery(Path(figures) if figures else None, figure_format)
    with matplotlib.rc_context(charts.STYLE):
        body = "\n".join(part for group in by_data.values() for part in _section(group, gallery, node))
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    write_atomically(out, template.replace("<!-- sections -->", body).encode())


class _Gallery:
    """Turns charts into HTML, and saves each under a numbered name if there is a folder for them."""

    def __init__(self, folder: Path | None, suffix: str) -> None:
        self._folder, self._suffix, self._count = folder, suffix, 0

    def show(self, chart: Chart, owner: str) -> str:
        self._count += 1
        image = io.BytesIO()
        chart.figure.savefig(image, format="png", dpi=DOTS_PER_INCH)
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            stem = re.sub(r"\W+", "-", f"{self._count:02} {owner[:60]} {chart.name}")
            chart.figure.savefig(self._folder / f"{stem}.{self._suffix}", dpi=2 * DOTS_PER_INCH)
        source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
        return (
            f'<figure><h4>{escape(chart.title)}</h4><img alt="{escape(chart.title)}" src="{source}">'
            f"<figcaption>{escape(chart.caption)}</figcaption></figure>"
        )


def _section(results: list[Result], gallery: _Gallery, node: int | None) -> Iterator[str]:
    comparison, title = compare(results), results[0].data.title
    yield f"<h2>{escape(title)}</h2>"
    yield comparison.scores_table().to_html()
    if comparison.differences:
        yield comparison.differences_table().to_html()
    yield f'<p class="key">{escape(KEY)}</p>'
    yield from (f'<p class="note">{escape(note)}</p>' for note in comparison.notes)

    sound = {name: result for name, result in comparison.results.items() if not result.runs.diverged.all()}
    if sound:
        yield from (gallery.show(chart, title) for chart in accuracy_figures.across_models(sound))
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
                found = attention_figures.attention(result, None if result is first else first, node)
                yield from (gallery.show(chart, name) for chart in found)
