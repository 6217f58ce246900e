"""A raw folder of the Open Graph Benchmark: raw/{edge,node-feat,node-label}.csv.gz, and split/NAME/*.csv.gz."""

from pathlib import Path

import numpy as np
import polars as pl

from jaxcite.data.arrays import from_arrays
from jaxcite.data.dataset import Dataset
from jaxcite.data.split import Split
from jaxcite.data.tables.formats import check_size
from jaxcite.errors import InputError, some_of

SPLIT_FILES = ("train", "valid", "test")


def raw_folder(folder: Path) -> Path | None:
    return next(
        (each for each in (folder / "raw", folder.resolve()) if _file(each, "edge") and _file(each, "node-label")), None
    )


def read_ogb(name: str, raw: Path) -> Dataset:
    labels = _array(raw, "node-label", pl.Float64)
    if labels.shape[1] > 1:
        raise InputError(f"{raw} gives each node {labels.shape[1]} labels, and jaxcite takes one.")
    features = _array(raw, "node-feat", pl.Float32) if _file(raw, "node-feat") else None
    kinds = sorted(each for each in (raw.parent / "split").glob("*") if each.is_dir())
    if len(kinds) > 1:
        raise InputError(
            f"{raw.parent / 'split'} has several splits, {some_of([each.name for each in kinds])}. Keep one."
        )
    split = Split(*(_array(kinds[0], part, pl.Int64)[:, 0] for part in SPLIT_FILES)) if kinds else None
    return from_arrays(_array(raw, "edge", pl.Int64).T, features, labels, split=split, name=name)


def _file(folder: Path, stem: str) -> Path | None:
    return next((path for suffix in (".csv.gz", ".csv") if (path := folder / (stem + suffix)).is_file()), None)


def _array(folder: Path, stem: str, kind: type[pl.DataType]) -> np.ndarray:
    if (path := _file(folder, stem)) is None:
        raise InputError(f"{folder} lacks {stem}.csv.gz.")
    check_size(path)
    try:
        width = pl.read_csv(path, has_header=False, n_rows=1, infer_schema=False, glob=False).width
        return pl.read_csv(
            path, has_header=False, schema={f"column_{n + 1}": kind for n in range(width)}, glob=False
        ).to_numpy()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{path} should hold numbers, without a header: {str(error).splitlines()[0][:100]}") from None
