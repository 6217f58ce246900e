"""From text in any script to TF-IDF. Words are in the order of their spelling, and so the same on any processor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from jaxcite.data.features.encoding import Tokeniser
from jaxcite.data.features.scaler import Multiply, UnitRows
from jaxcite.data.tables.keys import rows_by

TEXTS_AT_ONCE = 5000


def count_words(texts: pl.Series, tokeniser: Tokeniser) -> tuple[sp.csr_array, pl.Series]:
    """How often each text has each word, and the words."""
    batches = [
        _count_batch(texts.slice(start, TEXTS_AT_ONCE), tokeniser) for start in range(0, len(texts), TEXTS_AT_ONCE)
    ]
    words = pl.concat([own for _, own in batches]).unique().sort()
    return sp.vstack([in_columns_of(counts, own, words) for counts, own in batches], "csr"), words


def words_of(text: str, tokeniser: Tokeniser) -> list[str]:
    """Each once, stop words aside."""
    words = _tokens(pl.Series([text]), tokeniser)["word"].unique(maintain_order=True)
    return words.filter(~words.is_in(stop_words())).to_list()


def in_columns_of(counts: sp.csr_array, words: pl.Series, vocabulary: pl.Series) -> sp.csr_array:
    """`counts` of `words`, as counts of `vocabulary`. Words that it lacks are dropped."""
    place = rows_by(words, vocabulary)
    known = np.flatnonzero(place >= 0)
    move = sp.csr_array((np.ones(len(known), np.float32), (known, place[known])), (len(words), len(vocabulary)))
    return (counts @ move).sorted_indices()


def tf_idf(counts: sp.csr_array, idf: Sequence[float]) -> Any:
    """(1 + log count) · IDF, in rows of length 1."""
    logs = sp.csr_array((1 + np.log(counts.data, dtype=np.float64), counts.indices, counts.indptr), counts.shape)
    return UnitRows(np.arange(len(idf)), np.array(2))(Multiply(np.array(idf, np.float32))(logs))


def stop_words() -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return sorted(ENGLISH_STOP_WORDS)


def _count_batch(texts: pl.Series, tokeniser: Tokeniser) -> tuple[sp.csr_array, pl.Series]:
    found = _tokens(texts.fill_null(""), tokeniser)
    words = found["word"].unique()
    places = found["row"].to_numpy().astype(np.int32), rows_by(found["word"], words).astype(np.int32)
    return sp.csr_array((np.ones(len(found), np.float32), places), (len(texts), len(words))), words


def _tokens(texts: pl.Series, tokeniser: Tokeniser) -> pl.DataFrame:
    """Each word as it occurs, beside its text's row."""
    form: Any = tokeniser.normal_form
    lowered = (texts if form is None else texts.str.normalize(form)).str.to_lowercase()
    table, word = lowered.to_frame("word").with_row_index("row"), pl.col("word")

    def matches(table: pl.DataFrame, pattern: str, text: pl.Expr = word) -> pl.DataFrame:
        found = table.with_columns(text.str.extract_all(pattern)).filter(word.list.len() > 0)
        return found.explode("word")

    if (character := tokeniser.unspaced) is None or not lowered.str.contains(character).any():
        return matches(table, tokeniser.word)
    runs, pair = matches(table, f"(?:{character})+"), f"(?:{character}){{2}}"
    spaced = matches(table, tokeniser.word, word.str.replace_all(character, " "))
    # Matches do not overlap, so the pairs at odd places come from the runs less their first character.
    odd_pairs = matches(runs, pair, word.str.replace(character, ""))
    return pl.concat([spaced, matches(runs, character), matches(runs, pair), odd_pairs])
