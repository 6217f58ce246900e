"""A saved run: `run.json`, and the safetensors file that it names. docs/saved-runs.md has the format.

`run.json` is written last, in one step, and the arrays' file is named after its own checksum. So a
folder holds the old run or the new one at every moment, and other files in it are never touched.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import scipy.sparse as sp

from jaxcite.data.dataset import PARTS, Dataset, Split
from jaxcite.data.origin import Origin
from jaxcite.errors import InputError
from jaxcite.files import json_bytes, write_atomically
from jaxcite.graph.graph import Graph
from jaxcite.results import format_1
from jaxcite.training.runs import Runs

FORMAT_VERSION = 2
RECORD, UNFINISHED, SEARCH = "run.json", "unfinished-run", "search.json"


def holds_run(folder: Path) -> bool:
    return (folder / RECORD).exists()


def is_claimed(folder: Path) -> bool:
    """Whether the folder holds a run, or part of one."""
    return holds_run(folder) or any((folder / UNFINISHED).glob("*.safetensors"))


def check_is_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a run is saved in a folder.")


def already_taken(folder: Path, by: str = "another run") -> InputError:
    return InputError(
        f"{folder} already holds {by}. Choose another folder, or replace it with --overwrite (overwrite=True)."
    )


def write_run(
    folder: Path,
    record: dict[str, Any],
    data: Dataset,
    splits: tuple[Split, ...],
    runs: Runs,
    *,
    overwrite: bool,
) -> None:
    if holds_run(folder) and not overwrite:
        raise already_taken(folder)
    arrays = _prefixed("runs", runs.to_arrays()) | _prefixed("data", _data_arrays(data))
    for index, split in enumerate(splits):
        arrays |= _prefixed(f"splits/{index}", vars(split))
    content = safetensors_bytes(arrays)
    description = {
        "name": data.name,
        "synthetic": data.synthetic,
        "class_names": data.class_names,
        "features": data.num_features,
    }
    name = _arrays_file(content)
    encoded = json_bytes({"format_version": FORMAT_VERSION, "arrays": name, "data": description} | record)
    write_atomically(folder / name, content)
    write_atomically(folder / RECORD, encoded)
    for outdated in folder.glob(f"arrays-{'[0-9a-f]' * 16}.safetensors"):
        if outdated.name != name:
            outdated.unlink()


def read_record(folder: Path) -> dict[str, Any]:
    if not holds_run(folder):
        if (folder / UNFINISHED).exists():
            raise InputError(f"{folder} is unfinished. Give the command that started it again, and it resumes.")
        if (folder / SEARCH).exists():
            raise InputError(f"{folder} holds a search whose winner is not scored yet. Its tune command finishes it.")
        raise InputError(
            f"{folder} is not a saved run: {f'it has no {RECORD}' if folder.is_dir() else 'no such folder'}."
        )
    keys = {"arrays", "data", "config", "fingerprints", "seconds", "versions", "recipe_notes"}
    record = read_versioned(folder / RECORD, FORMAT_VERSION, keys)
    return format_1.upgrade_record(record) if record["format_version"] == 1 else record


def read_versioned(path: Path, newest: int, keys: set[str]) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or was not written by jaxcite.") from None
    if version not in range(1, newest + 1):
        raise InputError(f"{path} has format version {version}, which needs a newer jaxcite.")
    if missing := keys - record.keys():
        raise InputError(f"{path} is damaged: it lacks {', '.join(sorted(missing))}.")
    return record


def read_run(folder: Path) -> tuple[dict[str, Any], Dataset, tuple[Split, ...], Runs]:
    record = read_record(folder)
    path = folder / Path(record["arrays"]).name
    if not path.is_file() or _arrays_file(content := path.read_bytes()) != path.name:
        raise InputError(f"{path} is missing or damaged.")
    arrays = safetensors.numpy.load(content)
    runs = Runs.from_arrays(_under("runs", arrays))
    splits = tuple(
        Split(*(arrays[f"splits/{index}/{part}"] for part in PARTS)) for index in range(runs.split.max() + 1)
    )
    return record, _read_data(record["data"], _under("data", arrays)), splits, runs


def safetensors_bytes(arrays: dict[str, np.ndarray]) -> bytes:
    # safetensors would write an array that is not contiguous wrongly, without a word.
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def _arrays_file(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"


def _data_arrays(data: Dataset) -> dict[str, np.ndarray]:
    x: Any = data.features
    features = {"values": x.data, "columns": x.indices, "row_starts": x.indptr} if sp.issparse(x) else {"dense": x}
    arrays = {"senders": data.graph.senders, "receivers": data.graph.receivers, "labels": data.labels}
    # Ids and a vocabulary can be long, and would bury the rest of run.json.
    names = json.dumps({"ids": data.ids, "origin": data.origin}, default=vars)
    arrays["names"] = np.frombuffer(names.encode(), np.uint8)
    return arrays | _prefixed("features", features) | _prefixed("split", vars(data.split) if data.split else {})


def _read_data(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Dataset:
    nodes, x, split = len(arrays["labels"]), _under("features", arrays), _under("split", arrays)
    shape, names = (nodes, description["features"]), json.loads(arrays["names"].tobytes())
    return Dataset(
        name=description["name"],
        graph=Graph.from_edges(arrays["senders"], arrays["receivers"], nodes),
        features=x["dense"] if "dense" in x else sp.csr_array((x["values"], x["columns"], x["row_starts"]), shape),
        labels=arrays["labels"],
        class_names=description["class_names"],
        split=Split(**split) if split else None,
        ids=names["ids"],
        origin=Origin.from_dict(names["origin"]),
        synthetic=description["synthetic"],
    )


def _prefixed(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _under(prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
