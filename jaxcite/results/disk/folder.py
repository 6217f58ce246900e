"""An output folder: what it holds, and whether a job may have it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flax.traverse_util import flatten_dict

from jaxcite.errors import InputError, some_of

RECORD, UNFINISHED, SEARCH = "run.json", "unfinished-run", "search.json"
CLASSIFICATION = "classification"
PARTS = ("split-*-seed-*.safetensors", "model-*.safetensors")


def holds_run(folder: Path) -> bool:
    return (folder / RECORD).exists()


def unfinished_parts(folder: Path) -> list[Path]:
    """The batches of a sweep, or the models of a classification."""
    return [file for pattern in PARTS for file in (folder / UNFINISHED).glob(pattern)]


def holds_batches(folder: Path) -> bool:
    return bool(unfinished_parts(folder))


def split_folder(folder: Path, index: int) -> Path:
    """Where a search on several splits keeps one of them."""
    return folder / f"split-{index}"


def holds_search(folder: Path) -> bool:
    return (folder / SEARCH).exists()


def check_fits_splits(folder: Path, count: int) -> None:
    """A search on so many splits must leave no run beside it that would be taken for its own."""
    if count == 1:
        mixed = holds_search(split_folder(folder, 0))
    else:
        mixed = holds_search(folder) or holds_run(folder) or holds_search(split_folder(folder, count))
    if mixed:
        raise InputError(f"{folder} already holds work on another number of splits. Choose another folder.")


def check_is_folder(folder: Path) -> None:
    if blocking := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocking} is a file, and a run is saved in a folder.")


def may_go_on(folder: Path, what: str, saved: dict[str, Any], wanted: dict[str, Any], *, overwrite: bool) -> bool:
    """Whether the job that is `saved` in the folder is the one `wanted`. Another is given up only with `overwrite`."""
    if saved != wanted and not overwrite:
        if saved.get("kind") != wanted.get("kind"):
            raise already_taken(folder, f"{what}, of another kind")
        before, now = flatten_dict(saved), flatten_dict(wanted)
        differing = dict.fromkeys(path[-1] for path in now | before if before.get(path) != now.get(path))
        raise already_taken(folder, f"{what}, which differs in {some_of(list(differing))}")
    return saved == wanted


def already_taken(folder: Path, by: str) -> InputError:
    return InputError(
        f"{folder} already holds {by}. Choose another folder, or replace it with --overwrite (overwrite=True)."
    )


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever is missing or of the wrong kind in the file is reported as damage to it."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error.args[0]}.") from None
    except InputError as error:
        raise InputError(f"Cannot use {path}: {error}") from None
    except ValueError, TypeError, AttributeError, IndexError:
        raise InputError(f"{path} is damaged, or was not written by jaxcite.") from None


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Call it while `reading` the path."""
    record = json.loads(path.read_bytes())
    if record["format_version"] not in range(1, newest + 1):
        raise InputError(f"it has format version {record['format_version']}, which needs a newer jaxcite.")
    return record
