"""The LINQS group's two layouts: Cora's .content and .cites, and PubMed's pair of .tab files."""

import dataclasses
from pathlib import Path

import numpy as np
import polars as pl

from jaxcite.data.tables.formats import read_table, text_lines
from jaxcite.data.tables.source import Source
from jaxcite.data.tables.table_file import TableFile
from jaxcite.data.tables.third_table import listed_features
from jaxcite.errors import InputError

HEADER_LINES = 2


def read_content_pair(content: Path, cites: Path) -> Source:
    """Neither has a header. The first has an id, the words and the class; the second has the cited paper first."""
    nodes, edges = (read_table(path, (), is_data=lambda row: True) for path in (content, cites))
    if nodes.cells.width < 2:
        raise InputError(f"{content} should have an id, the words and the class on each line.")
    nodes = nodes.renamed(["id", *(f"word_{index}" for index in range(nodes.cells.width - 2)), "label"])
    return Source(nodes, dataclasses.replace(edges, cells=edges.cells[:, ::-1]) if edges.cells.width == 2 else edges)


def read_tab_pair(papers: Path, cites: Path) -> Source:
    """A paper's line is its id, then name=value for its label and its words. A citation's is `n paper:A | paper:B`."""
    lines = _lines(papers)
    pairs = lines.cells.select(
        id=pl.col("line").str.extract(r"^(\S+)"), pair=pl.col("line").str.extract_all(r"\t[^\t=]+=[^\t]*")
    )
    nodes = pairs.select("id", label=lines.cells["line"].str.extract(r"\tlabel=([^\t]*)"))
    pair = pl.col("pair").str.strip_chars().str.splitn("=", 2).struct.rename_fields(["name", "value"])
    values = pairs.explode("pair").select("id", pair).unnest("pair").filter(~pl.col("name").is_in(["label", "summary"]))
    numbers = values["value"].cast(pl.Float32, strict=False).to_numpy()
    if not np.isfinite(numbers).all():
        raise InputError(
            f"{papers}: paper {values['id'][int(np.isfinite(numbers).argmin())]} has a word whose value is no number."
        )

    links = _lines(cites)
    ends = links.cells["line"].str.extract_groups(r"\w+:(?<source>\S+)\s+\|\s+\w+:(?<target>\S+)").struct.unnest()
    links.refuse_any(ends["source"].is_null(), "expected a citation such as `1 paper:A | paper:B`.")
    listed = listed_features(values["id"], values["name"], numbers)
    return Source(dataclasses.replace(lines, cells=nodes), dataclasses.replace(links, cells=ends), listed=listed)


def _lines(path: Path) -> TableFile:
    numbered = [(number, line.strip()) for number, line in enumerate(text_lines(path), 1) if line.strip()][
        HEADER_LINES:
    ]
    cells = pl.DataFrame({"line": [line for _, line in numbered]}, {"line": pl.String})
    return TableFile(str(path), cells, True, lambda row: f"line {numbered[row][0]}")
