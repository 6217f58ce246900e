"""Telling what numeric columns are from their values: counts of words, measurements, or the parts of a vector."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxcite.data.features.scaler import Matrix, dense

SMALLEST_VOCABULARY = 50  # Fewer columns are no vocabulary, unless all that they hold is 0 and 1.
SMALLEST_GROUP = 16  # Fewer columns of 0 and 1 are flags, and fewer signed ones are no embedding.
NEARLY_ALWAYS = 0.9
OTHER_UNIT = 10  # A column whose values are this many times the usual ones, or the reverse squared, counts no word.
SWAMPING = 0.1  # Nor does a large one that takes this share of the rows' squared length.
OUTLYING = 10  # Standard deviations.


class Kinds(NamedTuple):
    """Each column is exactly one of these."""

    word_count: Bool[np.ndarray, " columns"]
    measurement: Bool[np.ndarray, " columns"]
    vector: Bool[np.ndarray, " columns"]


class Moments(NamedTuple):
    mean: Float[np.ndarray, " columns"]
    mean_square: Float[np.ndarray, " columns"]
    spread: Float[np.ndarray, " columns"]

    @classmethod
    def of(cls, x: Matrix) -> Moments:
        if isinstance(x, np.ndarray):
            mean, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
            return cls(mean, mean**2 + spread**2, spread)
        wide = x.astype(np.float64)
        mean, mean_square = wide.mean(axis=0), wide.power(2).mean(axis=0)
        return cls(mean, mean_square, np.sqrt(np.maximum(mean_square - mean**2, 0)))


def kinds_of(x: Matrix, moments: Moments, in_vector: Bool[np.ndarray, " columns"]) -> Kinds:
    """`in_vector` marks the columns that came as the parts of one."""
    filled = (x != 0).sum(axis=0) / x.shape[0]
    low, high = dense(x.min(axis=0)).ravel(), dense(x.max(axis=0)).ravel()
    flag = (x == 1).sum(axis=0) / x.shape[0] == filled
    # A signed column that is mostly empty, as from feature hashing, is a kind of count.
    signed = (low < 0) & (filled >= 0.5)

    measured = ~flag
    if x.shape[1] >= SMALLEST_VOCABULARY and measured.any() and np.mean(measured & (filled >= 0.5)) < 0.5:
        measured &= signed | (filled >= NEARLY_ALWAYS) | _out_of_scale(moments.mean_square, filled)
    if (~measured).sum() < SMALLEST_GROUP:
        measured = np.ones_like(measured)

    regular = (np.maximum(high - moments.mean, moments.mean - low) < OUTLYING * moments.spread) & ~flag
    vector = measured & regular & (in_vector | (signed if signed.sum() >= SMALLEST_GROUP else False))
    return Kinds(~measured, measured & ~vector, vector)


def _out_of_scale(
    mean_square: Float[np.ndarray, " columns"], filled: Float[np.ndarray, " columns"]
) -> Bool[np.ndarray, " columns"]:
    size = np.sqrt(mean_square / np.where(filled > 0, filled, 1))
    usual = np.median(size[filled > 0])
    swamps = (size > 2 * usual) & (mean_square > SWAMPING * usual**2 * filled.sum())
    return swamps | (size > OTHER_UNIT * usual) | (size < usual / OTHER_UNIT**2)
