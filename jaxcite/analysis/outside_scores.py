"""Per-seed scores from another program, such as a user's own PyTorch runs."""

import dataclasses
from pathlib import Path

import numpy as np
import polars as pl

from jaxcite.data.tables.formats import read_table
from jaxcite.data.tables.table_file import TableFile
from jaxcite.errors import InputError, some_of
from jaxcite.metrics import METRICS
from jaxcite.results.statistics import Scores

ACCURACY = ("test_accuracy", "test_acc", "accuracy_test", "acc_test", "test_score", "test", "accuracy", "acc", "score")
MODEL = ("model", "method")
SPLIT = ("split", "fold")
SEED = ("seed", "run")
ONE_VALUE = ("dataset", "data", "epoch", "step")  # Rows that differ in these are not runs of one experiment.
SUMMARIES = ("mean", "average", "median", "std", "total")
PARTS = ("train", "val", "valid", "validation")


def read_scores(*paths: str | Path) -> dict[str, Scores]:
    """Read test accuracies, one row a run, as shares or as percentages.

    A file needs a column such as `test_accuracy`, unless it has only one. A `model` column makes
    a row of the comparison for each of its values; otherwise the row is named after the file. With
    a `split` column, splits are the independent unit, as they are for jaxcite's own runs.
    Scores by another metric go in a column `test_score`.
    """
    rows: dict[str, Scores] = {}
    for path in map(Path, paths):
        for name, scores in _read(read_table(path, (*ACCURACY, *SEED)), path.name.split(".")[0]).items():
            rows[f"{name} ({path})" if name in rows else name] = scores
    return rows


def _read(table: TableFile, name: str) -> dict[str, Scores]:
    scores = _accuracies(table)

    def labels(names: tuple[str, ...], otherwise: str) -> np.ndarray:
        if (found := table.find(names)) is None:
            return np.full(len(scores), otherwise)
        table.refuse_any(table.cells[found].is_null(), f"column {found!r} is blank.")
        return table.text(found).str.replace_all(r"\s+", " ").to_numpy().astype(str)

    models, splits, seeds = labels(MODEL, name), labels(SPLIT, ""), labels(SEED, "")
    for kind in ONE_VALUE:
        if len(set(labels((kind,), ""))) > 1 and (kind.startswith("data") or not table.find(SEED)):
            raise InputError(f"{table.name} has more than one {kind}. Give one row for each seed of one experiment.")
    seen = set()
    for row, (model, split, seed) in enumerate(zip(models.tolist(), splits.tolist(), seeds.tolist(), strict=True)):
        if split.casefold() in PARTS:
            raise table.error(row, f"this is a score on {split!r}. Keep the rows for test only.")
        if seed.casefold() in SUMMARIES:
            raise table.error(row, f"{seed} is a summary and not a run. Remove the row.")
        if seed and (model, split, seed) in seen:
            raise table.error(row, f"seed {seed} is there twice. Give one row for each run.")
        seen.add((model, split, seed))
    split_index = np.unique(splits, return_inverse=True)[1]
    metric = METRICS["accuracy"] if "acc" in str(table.find(ACCURACY)).casefold() else None
    return {
        str(model): Scores(scores[models == model], split_index[models == model], None, metric)
        for model in dict.fromkeys(models)
    }


def _accuracies(table: TableFile) -> np.ndarray:
    columns = table.cells.columns
    column = table.find(ACCURACY) or (columns[0] if len(columns) == 1 else None)
    if column is None or table.cells.is_empty():
        raise InputError(
            f"{table.name} needs a column named test_accuracy, with a row for each run. It has {some_of(columns)}."
        )
    written = table.text(column)
    bare = dataclasses.replace(table, cells=written.str.strip_chars_end("% \u00a0\u202f").to_frame())
    scores = bare.numbers([column])[:, 0]
    in_percent = written.str.ends_with("%").any() or "%" in column or np.median(scores) > 1
    low, high = (1, 100) if in_percent else (0, 1)
    table.refuse_any(
        pl.Series((scores < low) | (scores > high)),
        lambda row: f"{scores[row]:g} is not an accuracy from {low} to {high}, as the others are.",
    )
    return scores / high
