"""Writing the files that a user asks for, without losing any of the user's own.

A file is replaced unasked only if jaxcite wrote it and nobody has changed it since. Tables, figures and pages have
no common place for a mark that says so, so the checksum of each is noted in the user's cache.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from jaxcite.cache import cache_folder
from jaxcite.errors import InputError
from jaxcite.files import write_atomically

_inputs: set[Path] = set()


def protect_input(path: Path) -> None:
    """Note that this process has read `path`, which no output of it may then replace."""
    _inputs.add(path.resolve())


def check_output(path: Path, *, overwrite: bool) -> None:
    """Refuse a path that `write_output` would refuse. Call it before long work."""
    if not path.exists():
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if any(source.exists() and path.samefile(source) for source in _inputs):
        raise InputError(f"{path} was read as an input, so nothing is written over it. Choose another name.")
    if not overwrite and path.stat().st_size and not _is_as_written(path):
        raise InputError(
            f"{path} exists, and jaxcite did not write it or it was edited since. Choose another name, or "
            "replace it with --overwrite (overwrite=True)."
        )


def write_output(path: Path, content: bytes, *, overwrite: bool) -> None:
    if not (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content):
        check_output(path, overwrite=overwrite)
        write_atomically(path, content)
    with contextlib.suppress(OSError):  # Without the note, the next write asks first. Nothing is lost.
        write_atomically(_note_on(path), hashlib.sha256(content).digest())


def _is_as_written(path: Path) -> bool:
    note = _note_on(path)
    with path.open("rb") as file:
        return note.is_file() and note.read_bytes() == hashlib.file_digest(file, "sha256").digest()


def _note_on(path: Path) -> Path:
    return cache_folder("written") / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
