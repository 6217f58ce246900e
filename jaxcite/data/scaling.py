"""Choosing the steps that bring features to a scale that one learning rate and one decay suit.

Under `auto`, a node's words have length 1, and so do its counts and, on average, its vector. A measurement is
replaced by its rank, which no unit, skew or stand-in for "unknown" can blow up. Measurements and categories
share a length of about 1, of which each has at most a sixteenth beside any of the others.
"""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.encoding import MAX_WORDS, Encoding, fewest_nodes_a_word, inverse_frequency
from jaxcite.data.features.kinds import SMALLEST_VOCABULARY, Moments, kinds_of
from jaxcite.data.features.scaler import (
    Exceed,
    Interpolate,
    Matrix,
    Multiply,
    Scaler,
    Select,
    Standardise,
    Step,
    UnitRows,
    dense,
    fill_blanks,
)

Scaling = Literal["auto", "l1", "l2", "binary", "none"]

BESIDE_OTHERS = 16
KNOTS = 65
ROWS_FOR_MEDIANS = 10_000


def scaled_features(data: Dataset, scaling: Scaling) -> Matrix:
    return fit_scaler(data, scaling)(data.features, data.blanks)


def fit_scalers(data: Dataset, scaling: Scaling, hidden: Sequence[Int[np.ndarray, " _hidden"]] = ()) -> list[Scaler]:
    """One scaler for each set of `hidden` nodes, all of one width; or one for all, where no statistic enters."""
    if not takes_statistics(data, scaling) or not hidden:
        return [fit_scaler(data, scaling)]
    scalers = [fit_scaler(data, scaling, nodes) for nodes in hidden]
    selections = [step for scaler in scalers for step in scaler.steps if isinstance(step, Select)]
    width = np.array(max((step.width for step in selections), default=0))

    def widened(step: Step) -> Step:
        return dataclasses.replace(step, width=width) if isinstance(step, Select) else step

    return [dataclasses.replace(scaler, steps=tuple(map(widened, scaler.steps))) for scaler in scalers]


def takes_statistics(data: Dataset, scaling: Scaling) -> bool:
    """Whether one node's features can change how another's are scaled."""
    encoding = data.encoding or Encoding()
    return scaling == "auto" or bool(data.blanks or encoding.vocabulary or encoding.categories)


def fit_scaler(data: Dataset, scaling: Scaling, hidden: Int[np.ndarray, " hidden"] | None = None) -> Scaler:
    """Nothing in it, be it a word, a frequency, a median or a column's kind, comes from a `hidden` node."""
    encoding, all_columns = data.encoding or Encoding(), np.arange(data.num_features)
    shown = np.arange(data.num_nodes) if hidden is None else np.setdiff1d(np.arange(data.num_nodes), hidden)
    fill = medians(data, shown)
    x = fill_blanks(data.features, data.blanks, fill)
    x = x if hidden is None else x[shown]

    steps: list[Step] = []
    words, categories = encoding.word_features, encoding.category_features
    if encoding.vocabulary and (hidden is not None or len(words) > MAX_WORDS):
        words, factors = _vocabulary(x, encoding, fewest_nodes_a_word(data.num_nodes))
        steps += [Multiply(factors), UnitRows(words, np.array(2))]
    elif encoding.vocabulary and scaling == "auto" and data.origin.copy_of:  # Its words may have been changed.
        steps.append(UnitRows(words, np.array(2)))
    if encoding.categories:
        categories = categories[(x[:, categories] != 0).sum(axis=0) > 0]
    numbers = all_columns if data.encoding is None or encoding.ids else np.arange(encoding.numbers)
    kept = np.r_[numbers, categories, words]

    if scaling == "auto" and not encoding.ids:
        steps += _by_kind(x, numbers, encoding)
    if scaling == "binary":
        steps.append(Exceed(np.array(0.0)))
    if scaling in ("l1", "l2"):
        steps.append(UnitRows(kept, np.array(1 if scaling == "l1" else 2)))
    if len(kept) < data.num_features or (hidden is not None and (encoding.vocabulary or encoding.categories)):
        steps.append(Select(kept, np.array(max(len(kept), 1))))
    return Scaler(fill, tuple(steps))


def medians(data: Dataset, nodes: Int[np.ndarray, " nodes"]) -> Float[np.ndarray, " numeric"]:
    """Of the cells that are not blank, in each of a table's numeric columns."""
    numeric = len(data.encoding.numeric) if data.encoding else 0
    if not numeric:
        return np.zeros(0, np.float32)
    # A spread of rows will do for a column without blanks, whose median only another graph's blanks can take.
    found = np.median(dense(data.features[nodes[:: 1 + len(nodes) // ROWS_FOR_MEDIANS]][:, :numeric]), axis=0)
    for column, blank in data.blanks.items():
        known = dense(data.features[:, [column]])[np.setdiff1d(nodes, blank)]
        found[column] = np.median(known) if known.size else 0
    return found


def notes_on_scaling(data: Dataset, scaling: Scaling) -> list[str]:
    encoding = data.encoding or Encoding()
    if scaling in ("auto", "binary") or not (encoding.vocabulary and 0 < len(encoding.numeric) < SMALLEST_VOCABULARY):
        return []
    return [
        f"Scaling {scaling} leaves {encoding.numeric[0]!r} in its own unit beside the words. --scaling auto does not."
    ]


def _vocabulary(
    x: Matrix, encoding: Encoding, fewest: int
) -> tuple[Int[np.ndarray, " words"], Float[np.ndarray, " features"]]:
    """The commonest words of the rows `x`, ties going by spelling; and what gives each word those rows' IDF."""
    words, factors = encoding.word_features, np.ones(x.shape[1], np.float32)
    nodes_with_word = (x[:, words] != 0).sum(axis=0)
    commonest = np.sort(np.argsort(-nodes_with_word, kind="stable")[:MAX_WORDS])
    factors[words] = inverse_frequency(nodes_with_word, x.shape[0]) / np.array(encoding.idf, np.float32)
    return words[commonest[nodes_with_word[commonest] >= fewest]], factors


def _by_kind(x: Matrix, numbers: Int[np.ndarray, " numbers"], encoding: Encoding) -> list[Step]:
    steps: list[Step] = []
    measurements = numbers[:0]
    if len(numbers):
        values = x if len(numbers) == x.shape[1] else x[:, numbers]
        moments, parts = Moments.of(values), set(encoding.vectors)
        in_vector = np.array([name in parts for name in (*encoding.numeric, *encoding.listed)] or [False])
        kinds = kinds_of(values, moments, in_vector)
        measurements = numbers[kinds.measurement]
        if kinds.word_count.any():
            steps.append(UnitRows(numbers[kinds.word_count], np.array(2)))
        if kinds.vector.any():
            centre, spread = moments.mean[kinds.vector], moments.spread[kinds.vector] * kinds.vector.sum() ** 0.5
            steps.append(Standardise(numbers[kinds.vector], centre.astype(np.float32), spread.astype(np.float32)))

    sharing = len(measurements) + len(encoding.categories)
    weight = max(sharing, BESIDE_OTHERS if steps or encoding.vocabulary else 1) ** -0.5
    if len(measurements):
        ranks = [_ranks(dense(x[:, [column]]).ravel()) for column in measurements]
        knots, levels = (np.array(arrays) for arrays in zip(*ranks, strict=True))
        steps.append(Interpolate(measurements, knots, weight * levels))
    if encoding.categories:
        factors = np.ones(x.shape[1], np.float32)
        factors[encoding.category_features] = weight
        steps.append(Multiply(factors))
    return steps


def _ranks(values: Float[np.ndarray, " nodes"]) -> tuple[Float[np.ndarray, " knots"], Float[np.ndarray, " knots"]]:
    """Some quantiles, and their ranks on a scale that gives distinct values a variance of 1."""
    rising = np.sort(values)
    knots = rising[np.linspace(0, len(rising) - 1, KNOTS).round().astype(int)]
    if knots[0] == knots[-1]:  # A constant column is not centred: it may be all that a graph has.
        return knots, np.full(KNOTS, float(knots[0] != 0))
    rank = (np.searchsorted(rising, knots, "left") + np.searchsorted(rising, knots, "right")) / (2 * len(rising))
    # A column that is mostly zero stays so, and stays sparse.
    centre = rank[KNOTS // 2] if np.mean(rising == 0) > 0.5 else 0.5
    return knots, (rank - centre) * 12**0.5
