"""From the columns of a table to a matrix of features."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import scipy.sparse as sp

from jaxcite.data.features.encoding import OUTSIDE, Encoding, fewest_nodes_a_word, inverse_frequency
from jaxcite.data.matching import own_features
from jaxcite.data.tables.keys import rows_by
from jaxcite.data.tables.names import TEXT
from jaxcite.data.tables.references import References
from jaxcite.data.tables.source import ListedFeatures
from jaxcite.data.tables.table_file import TableFile, plain_name
from jaxcite.data.tables.words import count_words, in_columns_of, stop_words, tf_idf
from jaxcite.errors import InputError, some_of

# Loose on purpose: a column of prices or of #N/A is a numeric one with mistakes in it, and not prose.
NUMBER = r"(?i)^[+\-−(]?[$€£]?([\d.,\s]*\d[\d.,\s]*(e[+-]?\d+)?[%$€£)]?|nan|#?n/?a|inf|infinity|true|false)$"
NODES_A_CATEGORY = 5


class Encoded(NamedTuple):
    """
    Attributes:
        blanks: For each numeric column that has blank cells, their rows. They hold the column's median.
    """

    features: Any
    encoding: Encoding
    blanks: dict[str, list[int]]


class Extras(NamedTuple):
    """What gives features beside the table's columns."""

    references: References | None = None
    listed: ListedFeatures | None = None


def learn_features(table: TableFile, text_columns: list[str], ids: pl.Series, extras: Extras) -> Encoded:
    """Features from all columns of the table. One is numeric if half of its filled cells are numbers."""
    worded = [column.name for column in table.cells if column.name in text_columns or is_text(column)]
    categories = [name for name in worded if name not in text_columns and _is_category(table.cells[name])]
    numeric = [name for name in table.cells.columns if name not in worded]
    encoding = Encoding(
        numeric=numeric,
        vectors=[name for name in numeric if name in table.vector_parts],
        listed=[] if extras.listed is None else extras.listed.names.to_list(),
        categories={name: _folded(table, name).drop_nulls().unique().sort().to_list() for name in categories},
        text=[name for name in worded if name not in categories],
    )
    counts, words = _counts(table, encoding, len(ids), extras)
    nodes_with_word = np.bincount(counts.indices, minlength=len(words))
    # A work that one node alone cites likens it to no other.
    fewest = np.where(words.str.starts_with(OUTSIDE).to_numpy(), 2, fewest_nodes_a_word(len(ids)))
    kept = (nodes_with_word >= fewest) & ~words.is_in(stop_words() if encoding.text else []).to_numpy()
    if encoding.text and not kept.any():  # Names or captions, most likely.
        encoding = dataclasses.replace(encoding, text=[])
    idf = inverse_frequency(nodes_with_word[kept], len(ids)).tolist()
    encoding = dataclasses.replace(encoding, vocabulary=words.filter(kept).to_list(), idf=idf)
    if not encoding.width:
        return Encoded(sp.eye_array(len(ids), format="csr"), Encoding(ids=ids.to_list()), {})
    return _encoded(table, encoding, ids, counts[:, kept], extras)


def apply_encoding(table: TableFile, encoding: Encoding, ids: pl.Series, extras: Extras) -> Encoded:
    """The features of another table, whose columns are matched by name. New words and categories are dropped."""
    found, problems = {name: table.find([name]) for name in encoding.columns}, []
    if missing := [name for name, column in found.items() if column is None]:
        problems.append(f"It lacks {some_of(missing)}.")
    if extra := table.without(found.values()).cells.columns:
        problems.append(f"It also has {some_of(extra)}, which --ignore-columns would leave out.")
    if encoding.listed and extras.listed is None:
        problems.append("It lacks the file of features, which --features-file names.")
    if problems:
        raise InputError(f"{table.name} does not have the feature columns of the training data. {' '.join(problems)}")
    if encoding.ids:
        return Encoded(own_features(ids.to_list(), encoding.ids), encoding, {})
    counts = in_columns_of(*_counts(table, encoding, len(ids), extras), pl.Series(encoding.vocabulary, dtype=pl.String))
    return _encoded(table, encoding, ids, counts, extras)


def _counts(table: TableFile, encoding: Encoding, nodes: int, extras: Extras) -> tuple[sp.csr_array, pl.Series]:
    """How often each node has each word, and cites each work outside the table; and those words and works."""
    counts, words = sp.csr_array((nodes, 0), dtype=np.float32), pl.Series(dtype=pl.String)
    if encoding.text:
        counts, words = count_words(documents(table, encoding), encoding.tokeniser)
    if extras.references is None:
        return counts, words
    return sp.hstack([counts, extras.references.cites_work], "csr"), pl.concat([words, extras.references.works])


def is_prose(column: pl.Series) -> bool:
    return column.dtype == pl.String and plain_name(column.name) in TEXT


def _is_category(column: pl.Series) -> bool:
    return not is_prose(column) and column.n_unique() <= max(2, column.count() / NODES_A_CATEGORY)


def is_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    if is_prose(column):
        return True
    all_numbers = column.cast(pl.Float64, strict=False).count() == column.count()  # The usual case, and quick.
    return not all_numbers and 2 * column.str.contains(NUMBER).sum() < column.count()


def _encoded(
    table: TableFile, encoding: Encoding, ids: pl.Series, word_counts: sp.csr_array, extras: Extras
) -> Encoded:
    blocks: list[Any] = []
    blanks = {}
    if encoding.numeric:
        numbers = table.numbers([str(table.find([name])) for name in encoding.numeric], np.float32, may_be_blank=True)
        for column in np.flatnonzero(np.isnan(numbers).any(axis=0)):
            blank = np.isnan(numbers[:, column])
            numbers[blank, column] = 0 if blank.all() else np.median(numbers[~blank, column])
            blanks[encoding.numeric[column]] = np.flatnonzero(blank).tolist()
        blocks.append(numbers)
    if encoding.listed and extras.listed is not None:
        rows = rows_by(ids, extras.listed.ids)
        if (rows < 0).all():
            raise InputError(f"None of the ids that have listed features is one of {table.name}.")
        listed = sp.diags_array(np.float32(rows >= 0)) @ extras.listed.matrix[np.maximum(rows, 0)]
        blocks.append(in_columns_of(listed, extras.listed.names, pl.Series(encoding.listed)))
    for name, values in encoding.categories.items():
        places = {value: index for index, value in enumerate(values)}
        chosen = _folded(table, name).replace_strict(places, default=-1, return_dtype=pl.Int64).fill_null(-1).to_numpy()
        rows = np.flatnonzero(chosen >= 0)
        blocks.append(sp.csr_array((np.ones(len(rows), np.float32), (rows, chosen[rows])), (len(chosen), len(values))))
    if encoding.vocabulary:
        blocks.append(tf_idf(word_counts, encoding.idf))
    features = blocks[0] if len(blocks) == 1 else sp.hstack(list(map(sp.csr_array, blocks)), "csr")
    return Encoded(features, encoding, blanks)


def _folded(table: TableFile, name: str) -> pl.Series:
    return table.text(str(table.find([name]))).str.normalize("NFKC").str.to_lowercase()


def documents(table: TableFile, encoding: Encoding) -> pl.Series:
    """Each node's text."""

    def words(name: str) -> pl.Series:
        text = table.text(str(table.find([name])))
        return (f"{name}_" + text).str.replace_all(r"\W", "_") if name in encoding.tags else text

    return pl.select(pl.concat_str(list(map(words, encoding.text)), separator=" ", ignore_nulls=True)).to_series()
