"""The finished parts of a job that is still under way, so that it can resume after a kill."""

import contextlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.numpy

from jaxcite.files import json_bytes, write_atomically
from jaxcite.results.disk import storage
from jaxcite.results.disk.folder import (
    UNFINISHED,
    already_taken,
    check_is_folder,
    holds_batches,
    holds_run,
    may_go_on,
    reading,
    unfinished_parts,
)


class Checkpoint:
    """A job's place in an output folder. Making one refuses a folder that is taken, and writes nothing.

    Only the version of jaxcite that began a job may finish it, so that all of its runs are trained alike.

    Attributes:
        finished: Whether the folder holds this very job, finished.
    """

    def __init__(self, folder: Path, job: dict[str, Any], *, overwrite: bool) -> None:
        check_is_folder(folder)
        self.folder, self._unfinished = folder, folder / UNFINISHED
        self._claim, self._job = self._unfinished / "job.json", job | {"version": version("jaxcite")}
        self.finished = False
        if holds_run(folder) and not overwrite:
            self.finished = may_go_on(folder, "another run", storage.read_job(folder), job, overwrite=False)
        elif holds_batches(folder) and not overwrite:
            what = "part of another run (its own command and version resume it)"
            with reading(self._claim):
                saved = json.loads(self._claim.read_bytes()) if self._claim.exists() else {}
            # Earlier versions wrote a list.
            may_go_on(
                folder,
                what,
                saved if isinstance(saved, dict) else self._job | {"version": None},
                self._job,
                overwrite=False,
            )

    def claim(self) -> None:
        """Take the folder, dropping the batches of any other job."""
        if not self._is_claimed():
            self.discard()
            write_atomically(self._claim, json_bytes(self._job))

    def parts(self) -> dict[str, storage.Arrays]:
        """Those that were finished before, by name. One that was cut short is left out, and so is trained again."""
        found = {}
        for file in unfinished_parts(self.folder):
            with contextlib.suppress(safetensors.SafetensorError):
                found[file.stem] = safetensors.numpy.load(file.read_bytes())
        return found

    def add(self, name: str, arrays: storage.Arrays) -> None:
        if not self._is_claimed():
            raise already_taken(self.folder, "another run, which started meanwhile")
        write_atomically(self._unfinished / f"{name}.safetensors", storage.safetensors_bytes(arrays))

    def discard(self) -> None:
        # The batches go first: without their claim, the next job would take them for its own.
        for file in (*unfinished_parts(self.folder), *self._unfinished.glob(".*.tmp"), self._claim):
            file.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # It is not there, or has a file of the user's in it.
            self._unfinished.rmdir()

    def _is_claimed(self) -> bool:
        return self._claim.exists() and self._claim.read_bytes() == json_bytes(self._job)
