"""Finding papers by their id or their DOI, however those are written."""

import numpy as np
import polars as pl
from jaxtyping import Int

DOI = r"10\.\d{4,9}/\S+"


def doi_of(texts: pl.Series) -> pl.Series:
    """The first DOI in each text, in lower case, less the punctuation of the sentence around it."""
    return texts.str.extract(f"({DOI})").str.to_lowercase().str.strip_chars_end(".,;]\"'")


def short_id(texts: pl.Series) -> pl.Series:
    """An id in lower case and without the address that may stand before it, as OpenAlex's does."""
    return texts.str.replace(r"^https?://[^/]+/", "").str.to_lowercase()


def rows_by(wanted: pl.Series, keys: pl.Series) -> Int[np.ndarray, " wanted"]:
    """The row that has each of `wanted` as its key; −1 where none has, or several have."""
    rows = keys.to_frame("key").with_row_index("row").filter(keys.is_unique() & keys.is_not_null())
    found = wanted.to_frame("key").join(rows, on="key", how="left", maintain_order="left")
    return found["row"].cast(pl.Int64).fill_null(-1).to_numpy(writable=True)


def find_papers(wanted: pl.Series, ids: pl.Series, dois: pl.Series | None) -> Int[np.ndarray, " wanted"]:
    """Each one's row: by its id as typed, by that id's short form, or by a DOI in it. −1 for none."""
    rows = rows_by(wanted, ids)
    for form, keys in ((short_id, ids), (doi_of, ids), (doi_of, dois)):
        lacking = np.flatnonzero(rows < 0)
        if keys is not None and lacking.size and (known := form(keys)).count():
            rows[lacking] = rows_by(form(wanted.gather(lacking)), known)
    return rows
