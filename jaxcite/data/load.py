"""From a name to a data set."""

import dataclasses
import inspect
import tomllib
from pathlib import Path
from typing import Any

from jaxcite.data.arrays import load_npz
from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.planetoid import CLASS_NAMES, load_planetoid
from jaxcite.data.synthetic import synthetic
from jaxcite.errors import InputError, check_choice


def load_dataset(name: str | Path, *, like: Dataset | None = None, **options: Any) -> Dataset:
    """Load `cora`, `citeseer`, `pubmed` or `synthetic`, in any letter case, or your own graph by its path.

    The first three are downloaded on first use, or read from the folder that `JAXCITE_DATA` names.

    Args:
        name: A name; a folder with tables `nodes` and `edges`, or a LINQS pair; or a gnn-benchmark .npz file.
        like: A trained result's `data`, to read tables with its columns, vocabulary and classes.
        **options: For `synthetic`, those of `jaxcite.synthetic`, which may also follow a colon. For
            tables, the names of columns, such as `label_column`.

    >>> load_dataset("synthetic:nodes=300,signal=0").num_nodes
    300
    """
    names = [*CLASS_NAMES, "synthetic"]
    if isinstance(name, str) and name.strip().lower().partition(":")[0] in names:
        return _built_in(name, options)
    path = Path(name).expanduser()
    if path.is_dir():
        from jaxcite.data.tables import load_folder

        return load_folder(path, Columns.of(options), like)
    if not path.exists():
        check_choice("data set", str(name), [*names, "or the path of a folder or an .npz file"])
    if path.suffix.lower() != ".npz" or options:
        raise InputError(f"{path} is a file. Give the folder that holds the two tables, or an .npz without options.")
    return load_npz(path)


def _built_in(name: str, options: dict[str, Any]) -> Dataset:
    name, _, written = name.strip().lower().partition(":")
    options = _parse_options(written) | options
    if name != "synthetic":
        if options:
            raise InputError(f"{name} takes no options. For a folder of that name, write ./{name}")
        return load_planetoid(name)
    for option in options:
        check_choice("option of synthetic", option, inspect.signature(synthetic).parameters)
    data = synthetic(**options)
    spelt_out = ",".join(f"{option}={value}".lower() for option, value in options.items())
    return dataclasses.replace(data, name=f"synthetic:{spelt_out}") if options else data


def _parse_options(written: str) -> dict[str, Any]:
    try:
        return tomllib.loads(written.replace(",", "\n"))
    except tomllib.TOMLDecodeError:
        raise InputError(f"Cannot read {written!r}. Write options like synthetic:nodes=5000,signal=0.1") from None


def as_dataset(data: Dataset | str | Path) -> Dataset:
    if not isinstance(data, Dataset | str | Path):
        raise InputError(f"data must be a jaxcite.Dataset or the name or path of one, not {type(data).__name__}.")
    return data if isinstance(data, Dataset) else load_dataset(data)
