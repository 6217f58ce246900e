"""From a name to a data set."""

import dataclasses
import inspect
import io
import tomllib
from pathlib import Path
from typing import Any

from jaxcite.data.benchmarks.download import files_of
from jaxcite.data.benchmarks.planetoid import read_planetoid
from jaxcite.data.benchmarks.registry import BENCHMARKS, Benchmark
from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.graph_files.npz import read_npz
from jaxcite.data.split import OwnSplits
from jaxcite.data.synthetic import synthetic
from jaxcite.errors import InputError, check_choice
from jaxcite.outputs import protect_input

DataLike = Dataset | str | Path

PAPERS = "synthetic-papers"
NAMES = (*BENCHMARKS, "synthetic", PAPERS)


def load_dataset(
    name: str | Path, *, like: Dataset | None = None, largest_component: bool = False, **options: Any
) -> Dataset:
    """Load a benchmark, `synthetic` or `synthetic-papers` by name, in any letter case, or your own graph by path.

    A benchmark is downloaded on first use, or read from the folder that `JAXCITE_DATA` names.

    Args:
        name: A name; an export, or a folder of its parts; a folder of tables; or a graph file.
        like: A trained result's `data`, to read tables with its columns, vocabulary and classes.
        largest_component: Keep only the largest connected part of the graph.
        **options: For `synthetic`, those of `jaxcite.synthetic`, which may also follow a colon. For
            tables, the names of columns, such as `label_column`, and files, such as `labels`.

    >>> load_dataset("synthetic:nodes=300,signal=0").num_nodes
    300
    """
    is_name = isinstance(name, str) and name.strip().lower().partition(":")[0] in NAMES
    data = _built_in(str(name), like, options) if is_name else _from_path(Path(name).expanduser(), like, options)
    return data.largest_component() if largest_component else data


def _from_path(path: Path, like: Dataset | None, options: dict[str, Any]) -> Dataset:
    if not path.exists():
        check_choice("data set", str(path), [*NAMES, "or the path of a file or a folder"])
    if path.is_file() and path.suffix.lower() == ".npz":
        if options.keys() - {"unlabelled"}:
            raise InputError(f"{path} holds arrays and not tables, so it takes no option but unlabelled.")
        protect_input(path)
        return read_npz(str(path), path, options.get("unlabelled"))
    from jaxcite.data.paths import read_path  # It imports polars, which a benchmark does without.

    return read_path(f"./{path}" if str(path).lower() in NAMES else str(path), path, Columns.of(options), like)


def _built_in(name: str, like: Dataset | None, options: dict[str, Any]) -> Dataset:
    name, _, written = name.strip().lower().partition(":")
    options = _parse_options(written) | options
    if name == PAPERS:
        from jaxcite.data.synthetic_papers import synthetic_papers  # It imports polars.

        return synthetic_papers(name, like=like, **options)
    if name != "synthetic":
        if options:
            raise InputError(f"{name} takes no options. For a folder of that name, write ./{name}")
        return _benchmark(BENCHMARKS[name])
    for option in options:
        check_choice("option of synthetic", option, inspect.signature(synthetic).parameters)
    data = synthetic(**options)
    spelt_out = ",".join(f"{option}={value}".lower() for option, value in options.items())
    return dataclasses.replace(data, name=f"synthetic:{spelt_out}") if options else data


def _benchmark(benchmark: Benchmark) -> Dataset:
    files = files_of(benchmark)
    if benchmark.reader == "planetoid":
        data = read_planetoid(benchmark, files)
    else:
        data = read_npz(benchmark.name, io.BytesIO(files[benchmark.files]))
    return dataclasses.replace(
        data,
        graph=data.graph if benchmark.directed else data.graph.without_direction(),
        split=OwnSplits.of(data.splits, published=True) if benchmark.splits else None,
        origin=dataclasses.replace(data.origin, benchmark=benchmark.name),
        metric=benchmark.metric,
    )


def _parse_options(written: str) -> dict[str, Any]:
    try:
        return tomllib.loads(written.replace(",", "\n"))
    except tomllib.TOMLDecodeError:
        raise InputError(f"Cannot read {written!r}. Write options like synthetic:nodes=5000,signal=0.1") from None


def as_dataset(data: DataLike) -> Dataset:
    if not isinstance(data, DataLike):
        raise InputError(f"data must be a jaxcite.Dataset or the name or path of one, not {type(data).__name__}.")
    return data if isinstance(data, Dataset) else load_dataset(data)
