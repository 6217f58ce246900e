"""Lining a graph up with the one that a model was trained on."""

import re
from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.errors import InputError, some_of

MORE_THAN_IN_TRAINING = 0.1
SHORTEST_TITLE, FEWEST_FEATURES, MOST_COPIES = 12, 5, 5


def rows_of(wanted: list[str], ids: list[str]) -> Int[np.ndarray, " wanted"]:
    """Where in `ids` each of `wanted` is; −1 for one that is not there."""
    row_of = {name: row for row, name in enumerate(ids)}
    return np.array([row_of.get(name, -1) for name in wanted])


def rows_of_same_nodes(data: Dataset, features: Any, trained_on: Dataset) -> Int[np.ndarray, " nodes"]:
    """Where in `trained_on` each node is; −1 if it is not. An id is not enough, since any table may count from 0."""
    rows = rows_of(data.node_ids, trained_on.node_ids)
    if data.titles is not None and trained_on.titles is not None:
        same = np.array(list(data.titles), object) == np.array(list(trained_on.titles), object)[rows]
    else:
        same = _signatures(features) == _signatures(trained_on.features)[rows]
    return np.where(same, rows, -1)


def first_copies(data: Dataset, nodes: Int[np.ndarray, " some"]) -> Int[np.ndarray, " some"]:
    """For each of the nodes, the place among them of the first that is the same paper, such as its preprint.

    Two are the same if they share a title or, without titles, all their features. What is too plain, or is shared by
    many, tells no paper from another.
    """
    if data.titles is not None:
        keys: Any = np.array([re.sub(r"\W+", "", data.title_of(node).casefold()) for node in nodes.tolist()], object)
        telling = np.array([len(key) >= SHORTEST_TITLE for key in keys])
    else:
        keys, telling = _signatures(data.features[nodes]), (data.features[nodes] != 0).sum(axis=1) >= FEWEST_FEATURES
    _, first, group, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return np.where(telling & (sizes[group] <= MOST_COPIES), first[group], np.arange(len(nodes)))


def _signatures(features: Any) -> Float[np.ndarray, " nodes"]:
    """Equal for equal rows, be they sparse or dense, and next to never for others."""
    return (features @ np.random.default_rng(0).normal(size=features.shape[1])).round(9)


def own_features(ids: list[str], trained_ids: list[str]) -> sp.csr_array:
    """For a graph without features, a column for each node that was there in training. New nodes have none."""
    rows = rows_of(trained_ids, ids)
    columns = np.flatnonzero(rows >= 0)
    if not columns.size:
        raise InputError("The training graph had no features, so nodes are known by id, and none of its ids is here.")
    return sp.csr_array((np.ones(len(columns), np.float32), (rows[columns], columns)), (len(ids), len(rows)))


def features_like(data: Dataset, trained_on: Dataset) -> tuple[Any, dict[int, list[int]]]:
    """The features of `data` in the columns of `trained_on`, by name where they have names; and their blanks."""
    ours, theirs = data.encoding, trained_on.encoding
    if theirs and theirs.ids:
        features = own_features(data.node_ids, theirs.ids)
        _refuse_if_featureless(data, data.num_nodes - features.nnz, trained_on)
        return features, {}
    if ours != theirs and any(each and not each.only_numeric for each in (ours, theirs)):
        raise InputError(
            f"The features of {data.title} were not made as those of the training data were. Pass its path "
            "to predict, or read it with like=result.data."
        )
    if ours and theirs and (unmatched := sorted(set(ours.numeric) ^ set(theirs.numeric))):
        raise InputError(f"Only one of {data.title} and the training data has the columns {some_of(unmatched)}.")
    if data.num_features != trained_on.num_features:
        raise InputError(f"The model was trained on {trained_on.num_features:,} features, not {data.num_features:,}.")
    _refuse_if_featureless(data, data.featureless, trained_on)
    if not theirs:
        return data.features, {}
    blanks = {
        index: data.origin.blanks[name] for index, name in enumerate(theirs.numeric) if name in data.origin.blanks
    }
    if ours and ours != theirs:
        return data.features[:, rows_of(theirs.numeric, ours.numeric)], blanks
    return data.features, blanks


def _refuse_if_featureless(data: Dataset, featureless: int, trained_on: Dataset) -> None:
    """A graph may lack features for most nodes only if the training graph did."""
    if featureless / data.num_nodes > max(0.5, trained_on.featureless / trained_on.num_nodes + MORE_THAN_IN_TRAINING):
        lack = "word" if trained_on.encoding and trained_on.encoding.vocabulary else "feature"
        raise InputError(
            f"{featureless:,} of the {data.num_nodes:,} nodes of {data.title} have no {lack} that the model knows, "
            "so its predictions would mean nothing. Train on this graph, or on one like it."
        )
