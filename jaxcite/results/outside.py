"""Splits for another program to train on, and its predictions scored as jaxcite's own are."""

from typing import Any

import numpy as np

from jaxcite.data.load import DataLike, as_dataset
from jaxcite.data.split import Split, SplitLike, each_split
from jaxcite.errors import InputError, check_choice
from jaxcite.jobs.configure import ground_of
from jaxcite.metrics import METRICS, Answers
from jaxcite.results.statistics import Scores


def draw_splits(data: DataLike, **options: Any) -> list[Split]:
    """The splits that `fit` takes with the same `split`, `splits`, `folds` and so on."""
    return list(ground_of(as_dataset(data), options).splits)


def score_predictions(
    predicted: Any, data: DataLike, split: SplitLike | None = None, metric: str = "accuracy"
) -> Scores:
    """Test scores for `compare` that, unlike those of `read_scores`, know which nodes were right.

    Args:
        predicted: A class index for each run and node. The runs of each split come together, and are as many.
        data: The data set.
        split: The splits that the runs had: by default the data set's own.
        metric: One that needs no probabilities.
    """
    data, classes = as_dataset(data), np.atleast_2d(predicted)
    check_choice("metric for predicted classes:", metric, [name for name, each in METRICS.items() if not each.ranks])
    splits = data.splits if split is None else [each.checked(data.labels) for each in each_split(split, data.num_nodes)]
    is_class = classes.dtype.kind in "iu" and classes.size and classes.min() >= 0 and classes.max() < data.num_classes
    if not is_class or classes.shape[1:] != (data.num_nodes,) or len(classes) % len(splits):
        raise InputError(
            f"predicted must hold class indices for {data.num_nodes:,} nodes, in as many rows for each of the "
            f"{len(splits)} splits, not {classes.dtype} of shape {classes.shape}."
        )
    split_of_run = np.repeat(np.arange(len(splits)), len(classes) // len(splits))
    tested = (splits[index].test for index in split_of_run.tolist())
    answers = [
        Answers(data.labels[nodes], row[nodes], np.ones(len(nodes)), data.num_classes)
        for row, nodes in zip(classes, tested, strict=True)
    ]
    return Scores.measured(METRICS[metric], answers, split_of_run, splits, data.num_nodes)
