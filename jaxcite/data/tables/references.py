"""From a column of references to citations among the nodes, and to the works that they cite outside the table."""

from typing import NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp
from jaxtyping import Int

from jaxcite.data.features.encoding import OUTSIDE
from jaxcite.data.tables.keys import DOI, doi_of, find_papers, rows_by, short_id

SEPARATORS = (r";\s|\n", r"\|", ";", ",", r"\s+")  # The first may be taken on trust, since no id or DOI holds it.
SAMPLED_CELLS = 500
SHORTEST_TITLE = 12  # In characters. "Editorial" would match by chance.
BOUNDARY = "¦"


class Papers(NamedTuple):
    """What a reference may know a node by."""

    ids: pl.Series
    dois: pl.Series | None
    titles: pl.Series | None


class References(NamedTuple):
    """
    Attributes:
        citing: The row of each reference's paper.
        cited: The row that it refers to, or −1 for a work outside the table.
        works: The different works outside the table.
        cites_work: Which of them each node cites.
    """

    citing: Int[np.ndarray, " references"]
    cited: Int[np.ndarray, " references"]
    works: pl.Series
    cites_work: sp.csr_array


def read_references(cells: pl.Series, papers: Papers, *, lists_authors_apart: bool = False) -> References:
    listed = _pieces(cells, _separator(cells, papers))
    if lists_authors_apart:  # A piece without a year, or any other number, is one of the next reference's authors.
        listed = listed.filter(pl.col("text").str.contains(r"\d"))
    different = listed["text"].unique()
    which = rows_by(listed["text"], different)
    row_of = _rows(different, papers)

    outside = different.filter(row_of < 0)
    keys = OUTSIDE + doi_of(outside).fill_null(short_id(outside))
    works, work_of = keys.unique().sort(), np.full(len(different), -1)
    work_of[row_of < 0] = rows_by(keys, works)
    citing, cited = listed["row"].to_numpy().astype(np.int64), row_of[which]
    places = citing[cited < 0], work_of[which[cited < 0]]
    cites_work = sp.csr_array((np.ones(len(places[0]), bool), places), (len(cells), len(works)))
    return References(citing, cited, works, cites_work.astype(np.float32))


def _pieces(cells: pl.Series, separator: str) -> pl.DataFrame:
    """Each reference's text, beside its paper's row. A cell may be a list as JSON or Python writes one."""
    text = pl.col("text")
    table = cells.to_frame("text").with_row_index("row").drop_nulls()
    if cells.str.contains(r"(?s)^\[.*\]$").all():
        table = table.with_columns(text.str.strip_chars("[]'\" ").str.replace_all(r"['\"],? *['\"]", "\x1f"))
    table = table.with_columns(text.str.replace_all(separator, "\x1f").str.split("\x1f")).explode("text")
    return table.with_columns(text.str.strip_chars().str.strip_chars_end(";")).filter(text != "")


def _separator(cells: pl.Series, papers: Papers) -> str:
    """The one that brings out the most ids and DOIs of the table, in the rows that are sampled."""
    filled = cells.drop_nulls()
    sample = filled.gather_every(1 + len(filled) // SAMPLED_CELLS)
    is_prose = sample.str.contains(r"\w +\w").any() and sample.str.contains(",").any()  # A word may look like an id.
    possible = SEPARATORS[:3] if is_prose else SEPARATORS
    present = [separator for separator in possible if sample.str.contains(separator).any()] or [SEPARATORS[0]]
    if present[0] == SEPARATORS[0] or len(present) == 1:
        return present[0]

    def matches(separator: str) -> int:
        return int((find_papers(_pieces(sample, separator)["text"], papers.ids, papers.dois) >= 0).sum())

    best = max([SEPARATORS[0], *present], key=matches)
    return present[0] if not matches(best) and present[0] in SEPARATORS[:3] else best


def _rows(references: pl.Series, papers: Papers) -> Int[np.ndarray, " references"]:
    rows = find_papers(references, papers.ids, papers.dois)
    if papers.dois is not None:  # Web of Science may give two: "DOI [x, y]".
        lacking = np.flatnonzero(rows < 0)
        second = references.gather(lacking).str.extract(rf"{DOI}\s.*?({DOI})")
        rows[lacking] = rows_by(doi_of(second), doi_of(papers.dois))
    worded = np.flatnonzero((rows < 0) & references.str.contains(" ", literal=True).to_numpy())
    if papers.titles is not None and worded.size:
        rows[worded] = _rows_by_title(references.gather(worded), papers.titles, papers.dois)
    return rows


def _rows_by_title(references: pl.Series, titles: pl.Series, dois: pl.Series | None) -> Int[np.ndarray, " references"]:
    """The longest title that stands in the reference between marks of punctuation, unless their DOIs differ."""
    keys = _bounded(titles)
    usable = keys.filter(keys.str.len_chars() >= SHORTEST_TITLE + 2).unique()
    if usable.is_empty():
        return np.full(len(references), -1)
    # What a volume or pages follow is a journal, which may be called as a paper is.
    without_journal = _bounded(references).str.replace_all(rf"[^{BOUNDARY}]+{BOUNDARY}(\d{{1,3}}|pp|vol){BOUNDARY}", "")
    found = without_journal.str.extract_many(usable.to_list(), overlapping=True)
    longest = found.list.eval(pl.element().sort_by(pl.element().str.len_chars())).list.last()
    rows = rows_by(longest, keys)
    if dois is not None:
        theirs = doi_of(dois).gather(np.maximum(rows, 0))
        rows[(doi_of(references).is_not_null() & theirs.is_not_null()).to_numpy()] = -1
    return rows


def _bounded(texts: pl.Series) -> pl.Series:
    """Letters and digits alone, with a mark at both ends and wherever a clause may end."""
    folded = texts.str.normalize("NFKD").str.to_lowercase().str.replace_all(r'[,.;?!()\[\]"“”]', BOUNDARY)
    bare = BOUNDARY + folded.str.replace_all(rf"[^\p{{L}}\p{{N}}{BOUNDARY}]+", "") + BOUNDARY
    return bare.str.replace_all(f"{BOUNDARY}+", BOUNDARY)
