"""A saved run: `run.json`, and the safetensors file that it names.

`run.json` is written last, in one step, and the arrays' file is named after its own checksum. So a
folder holds the old run or the new one at every moment, and other files in it are never touched.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import scipy.sparse as sp

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Scaler
from jaxcite.data.origin import Origin
from jaxcite.data.split import OwnSplits, Split
from jaxcite.errors import InputError
from jaxcite.files import json_bytes, write_atomically
from jaxcite.graph.citations import Citations
from jaxcite.graph.graph import Graph
from jaxcite.jobs.job import Job, as_dict
from jaxcite.results.disk import migration
from jaxcite.results.disk.folder import (
    CLASSIFICATION,
    RECORD,
    SEARCH,
    UNFINISHED,
    already_taken,
    holds_run,
    read_versioned,
    reading,
)
from jaxcite.results.search import Search
from jaxcite.results.trained import Trained
from jaxcite.training.runs import Runs

FORMAT_VERSION = 3

Arrays = dict[str, np.ndarray]


class Record(NamedTuple):
    """What is read from `run.json`. The rest of that file is for people and other programs."""

    format_version: int
    arrays: str
    data: dict[str, Any]
    job: Job
    seconds: dict[str, float]
    versions: dict[str, str]
    recipe_notes: tuple[str, ...]
    search: Search | None


def write_run(folder: Path, trained: Trained, report: dict[str, Any], *, overwrite: bool) -> None:
    if holds_run(folder) and not overwrite:
        raise already_taken(folder, "another run")
    arrays = (
        prefixed("runs", trained.runs.to_arrays())
        | prefixed("data", data_arrays(trained.data))
        | _numbered("splits", (split.parts for split in trained.splits))
        | _numbered("scalers", (scaler.to_arrays() for scaler in trained.scalers))
    )
    write_folder(folder, arrays, {"data": describe_data(trained.data), "job": as_dict(trained.job)} | report)


def write_folder(folder: Path, arrays: Arrays, record: dict[str, Any]) -> None:
    content = safetensors_bytes(arrays)
    name = _arrays_file(content)
    encoded = json_bytes({"format_version": FORMAT_VERSION, "arrays": name} | record)
    write_atomically(folder / name, content)
    write_atomically(folder / RECORD, encoded)
    for outdated in folder.glob(f"arrays-{'[0-9a-f]' * 16}.safetensors"):
        if outdated.name != name:
            outdated.unlink()


def holds_classification(folder: Path) -> bool:
    with reading(folder / RECORD):
        return holds_run(folder) and read_versioned(folder / RECORD, FORMAT_VERSION).get("kind") == CLASSIFICATION


def read_job(folder: Path) -> dict[str, Any]:
    """That of the run or the classification in the folder, as plain values."""
    if not holds_classification(folder):
        return as_dict(read_record(folder).job)
    with reading(folder / RECORD):
        return dict(read_versioned(folder / RECORD, FORMAT_VERSION)["job"])


def read_arrays(path: Path) -> Arrays:
    if not path.is_file() or _arrays_file(content := path.read_bytes()) != path.name:
        raise InputError(f"{path} is missing or damaged.")
    return safetensors.numpy.load(content)


def read_record(folder: Path) -> Record:
    if not holds_run(folder):
        if (folder / UNFINISHED).exists():
            raise InputError(f"{folder} is unfinished. Give the command that started it again, and it resumes.")
        if (folder / SEARCH).exists():
            raise InputError(f"{folder} holds a search whose winner is not scored yet. Its tune command finishes it.")
        raise InputError(
            f"{folder} is not a saved run: {f'it has no {RECORD}' if folder.is_dir() else 'no such folder'}."
        )
    if holds_classification(folder):
        raise InputError(f"{folder} holds a classification, which has no runs of one model to set beside others.")
    with reading(folder / RECORD):
        saved = read_versioned(folder / RECORD, FORMAT_VERSION)
        job = saved["job"] if saved["format_version"] >= 3 else migration.job_of_run(saved)
        return Record(
            saved["format_version"],
            Path(saved["arrays"]).name,
            saved["data"],
            Job.from_dict(job),
            dict(saved["seconds"]),
            dict(saved["versions"]),
            tuple(saved["recipe_notes"]),
            Search.from_dict(saved["search"]) if "search" in saved else None,
        )


def read_trained(folder: Path, record: Record) -> Trained:
    """The runs without their module."""
    arrays, description = read_arrays(folder / record.arrays), record.data
    with reading(folder / RECORD):  # The arrays match their checksum, so any fault is the record's.
        names = json.loads(arrays["data/names"].tobytes())
        if record.format_version < 3:
            arrays, description, names = migration.data_of_run(arrays, description, names)
        data = read_data(description, under("data", arrays), names)
    splits = tuple(Split(**parts) for parts in _each_under("splits", arrays))
    scalers = tuple(map(Scaler.from_arrays, _each_under("scalers", arrays)))
    if record.format_version < 3:
        scalers = (migration.scaler_of_run(data, record.job.method.training.scaling),)
    return Trained(record.job, data, splits, scalers, Runs.from_arrays(under("runs", arrays)), None)


def safetensors_bytes(arrays: Arrays) -> bytes:
    # safetensors would write an array that is not contiguous wrongly, without a word.
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def _arrays_file(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"


def describe_data(data: Dataset) -> dict[str, Any]:
    return {
        "name": data.name,
        "synthetic": data.synthetic,
        "class_names": data.class_names,
        "features": data.num_features,
        "metric": data.metric,
        "published_splits": data.has_published_splits,
    }


def data_arrays(data: Dataset) -> Arrays:
    x: Any = data.features
    features = {"values": x.data, "columns": x.indices, "row_starts": x.indptr} if sp.issparse(x) else {"dense": x}
    arrays = {"senders": data.graph.senders, "receivers": data.graph.receivers, "labels": data.labels}
    # Ids and a vocabulary can be long, and would bury the rest of run.json.
    texts = list(data.texts) if data.texts is not None and data.origin.encoder else None  # To encode them again.
    titles = None if data.titles is None else list(data.titles)
    names = json.dumps({"ids": data.ids, "origin": data.origin, "titles": titles, "texts": texts}, default=vars)
    arrays["names"] = np.frombuffer(names.encode(), np.uint8)
    if data.graph.citations is not None:
        arrays |= prefixed("citations", data.graph.citations.arrays())
    if data.split is not None:
        arrays |= _numbered("splits", (split.parts for split in data.splits))
    return arrays | prefixed("features", features)


def read_data(description: dict[str, Any], arrays: Arrays, names: dict[str, Any] | None = None) -> Dataset:
    """`names` stand in for those among the arrays."""
    names = names or json.loads(arrays["names"].tobytes())
    nodes, x, citations = len(arrays["labels"]), under("features", arrays), under("citations", arrays)
    shape, splits = (nodes, description["features"]), [Split(**parts) for parts in _each_under("splits", arrays)]
    linked = Graph.from_edges(arrays["senders"], arrays["receivers"], nodes)
    return Dataset(
        name=description["name"],
        graph=Graph(linked.senders, linked.receivers, nodes, Citations(**citations) if citations else None),
        features=x["dense"] if "dense" in x else sp.csr_array((x["values"], x["columns"], x["row_starts"]), shape),
        labels=arrays["labels"],
        class_names=description["class_names"],
        split=OwnSplits.of(splits, published=description["published_splits"]) if splits else None,
        ids=names["ids"],
        origin=Origin.from_dict(names["origin"]),
        synthetic=description["synthetic"],
        metric=description["metric"],
        titles=names.get("titles"),
        texts=names.get("texts"),
    )


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _numbered(prefix: str, groups: Iterable[Arrays]) -> Arrays:
    return {f"{prefix}/{index}/{name}": array for index, group in enumerate(groups) for name, array in group.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _each_under(prefix: str, arrays: Arrays) -> list[Arrays]:
    groups: dict[int, Arrays] = {}
    for path, array in under(prefix, arrays).items():
        index, _, name = path.partition("/")
        groups.setdefault(int(index), {})[name] = array
    return [groups[index] for index in sorted(groups)]
