"""From the columns of a table to a matrix of features."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from jaxcite.data.features.encoding import Encoding, fewest_nodes_a_word, inverse_frequency
from jaxcite.data.matching import own_features
from jaxcite.data.tables.table_file import TableFile, plain_name
from jaxcite.data.tables.words import count_words, in_columns_of, stop_words, tf_idf
from jaxcite.errors import InputError, some_of

TEXT_NAMES = ("title", "abstract", "text", "keywords", "summary", "description", "content", "body")
# Loose on purpose: a column of prices or of #N/A is a numeric one with mistakes in it, and not prose.
NUMBER = r"(?i)^[+\-−(]?[$€£]?([\d.,\s]*\d[\d.,\s]*(e[+-]?\d+)?[%$€£)]?|nan|#?n/?a|inf|infinity|true|false)$"
VECTOR = r"^\[[\d\s.,eE+-]+\]$"
NODES_A_CATEGORY = 5


class Encoded(NamedTuple):
    """
    Attributes:
        blanks: For each numeric column that has blank cells, their rows. They hold the column's median.
    """

    features: Any
    encoding: Encoding
    blanks: dict[str, list[int]]


def learn_features(table: TableFile, names: list[str], text_columns: list[str], ids: pl.Series) -> Encoded:
    """Features from the columns `names`. One is numeric if half of its filled cells are numbers."""
    if not names:
        return Encoded(sp.eye_array(len(ids), format="csr"), Encoding(ids=ids.to_list()), {})
    worded = [name for name in names if name in text_columns or is_text(table.cells[name])]
    for name in worded:
        if name not in text_columns and not is_prose(table.cells[name]):
            table.refuse_any(
                table.text(name).str.contains(VECTOR),
                f"column {name!r} holds vectors as text. Use Parquet, or a column a number.",
            )
    categories = [name for name in worded if name not in text_columns and _is_category(table.cells[name])]
    numeric = [name for name in names if name not in worded]
    encoding = Encoding(
        numeric=numeric,
        vectors=[name for name in numeric if name in table.vector_parts],
        categories={name: _folded(table, name).drop_nulls().unique().sort().to_list() for name in categories},
        text=[name for name in worded if name not in categories],
    )
    if not encoding.text:
        return _encoded(table, encoding, None)
    counts, words = count_words(_documents(table, encoding), encoding.tokeniser)
    nodes_with_word = np.bincount(counts.indices, minlength=len(words))
    kept = (nodes_with_word >= fewest_nodes_a_word(len(ids))) & ~words.is_in(stop_words()).to_numpy()
    if not kept.any():
        raise InputError(
            f"{table.name}: found no word that nodes share in {some_of(encoding.text)}. "
            "Leave it out with --ignore-columns."
        )
    idf = inverse_frequency(nodes_with_word[kept], len(ids)).tolist()
    encoding = dataclasses.replace(encoding, vocabulary=words.filter(kept).to_list(), idf=idf)
    return _encoded(table, encoding, counts[:, kept])


def apply_encoding(table: TableFile, names: list[str], encoding: Encoding, ids: pl.Series) -> Encoded:
    """The features of another table, whose columns are matched by name. New words and categories are dropped."""
    found = {name: table.find([name]) for name in encoding.columns}
    problems = []
    if missing := [name for name, column in found.items() if column not in names]:
        problems.append(f"It lacks {some_of(missing)}.")
    if extra := sorted(set(names) - set(found.values()), key=names.index):
        problems.append(f"It also has {some_of(extra)}, which --ignore-columns would leave out.")
    if problems:
        raise InputError(f"{table.name} does not have the feature columns of the training data. {' '.join(problems)}")
    if encoding.ids:
        return Encoded(own_features(ids.to_list(), encoding.ids), encoding, {})
    if not encoding.text:
        return _encoded(table, encoding, None)
    counts, words = count_words(_documents(table, encoding), encoding.tokeniser)
    return _encoded(table, encoding, in_columns_of(counts, words, pl.Series(encoding.vocabulary)))


def is_prose(column: pl.Series) -> bool:
    return column.dtype == pl.String and plain_name(column.name) in TEXT_NAMES


def _is_category(column: pl.Series) -> bool:
    return not is_prose(column) and column.n_unique() <= max(2, column.count() / NODES_A_CATEGORY)


def is_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    if is_prose(column):
        return True
    all_numbers = column.cast(pl.Float64, strict=False).count() == column.count()  # The usual case, and quick.
    return not all_numbers and 2 * column.str.contains(NUMBER).sum() < column.count()


def _encoded(table: TableFile, encoding: Encoding, word_counts: sp.csr_array | None) -> Encoded:
    blocks: list[Any] = []
    blanks = {}
    if encoding.numeric:
        numbers = table.numbers([str(table.find([name])) for name in encoding.numeric], np.float32, may_be_blank=True)
        for column in np.flatnonzero(np.isnan(numbers).any(axis=0)):
            blank = np.isnan(numbers[:, column])
            numbers[blank, column] = 0 if blank.all() else np.median(numbers[~blank, column])
            blanks[encoding.numeric[column]] = np.flatnonzero(blank).tolist()
        blocks.append(numbers)
    for name, values in encoding.categories.items():
        places = {value: index for index, value in enumerate(values)}
        chosen = _folded(table, name).replace_strict(places, default=-1, return_dtype=pl.Int64).fill_null(-1).to_numpy()
        rows = np.flatnonzero(chosen >= 0)
        blocks.append(sp.csr_array((np.ones(len(rows), np.float32), (rows, chosen[rows])), (len(chosen), len(values))))
    if word_counts is not None:
        blocks.append(tf_idf(word_counts, encoding.idf))
    features = blocks[0] if len(blocks) == 1 else sp.hstack(list(map(sp.csr_array, blocks)), "csr")
    return Encoded(features, encoding, blanks)


def _folded(table: TableFile, name: str) -> pl.Series:
    return table.text(str(table.find([name]))).str.normalize("NFKC").str.to_lowercase()


def _documents(table: TableFile, encoding: Encoding) -> pl.Series:
    """Each node's text."""

    def words(name: str) -> pl.Series:
        text = table.text(str(table.find([name])))
        return (f"{name}_" + text).str.replace_all(r"\W", "_") if name in encoding.tags else text

    return pl.select(pl.concat_str(list(map(words, encoding.text)), separator=" ", ignore_nulls=True)).to_series()
