"""The finished batches of a sweep that is still under way, so that it can resume after a kill."""

import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.numpy

from jaxcite.files import json_bytes, write_atomically
from jaxcite.results import storage
from jaxcite.training.runs import Runs


class Checkpoint:
    """A job's claim on an output folder. A job is its settings and its fingerprints.

    Only the version of jaxcite that began a job may finish it, so that all of its runs are trained alike.
    """

    def __init__(self, folder: Path, config: dict[str, Any], fingerprints: dict[str, str], *, overwrite: bool) -> None:
        storage.check_is_folder(folder)
        self.folder, self.finished = folder, False
        self._unfinished = folder / storage.UNFINISHED
        self._claim = self._unfinished / "job.json"
        self._job = json_bytes([config, fingerprints, version("jaxcite")])
        if storage.holds_run(folder) and not overwrite:
            record = storage.read_record(folder)
            if [record["config"], record["fingerprints"]] != [config, fingerprints]:
                raise storage.already_taken(folder)
            self.finished = True
            return
        if self._claim.exists() and self._claim.read_bytes() != self._job:
            if not overwrite and any(self._files()):
                raise storage.already_taken(folder, "part of another run, which its own command and version resume")
            self.discard()
        write_atomically(self._claim, self._job)

    def batches(self) -> list[Runs]:
        """Those that were finished before."""
        return [Runs.from_arrays(safetensors.numpy.load(file.read_bytes())) for file in self._files()]

    def add(self, batch: Runs) -> None:
        if not self._claim.exists() or self._claim.read_bytes() != self._job:
            raise storage.already_taken(self.folder, "another run, which started meanwhile")
        name = f"split-{batch.split[0]}-seed-{batch.seed[0]}.safetensors"
        write_atomically(self._unfinished / name, storage.safetensors_bytes(batch.to_arrays()))

    def discard(self) -> None:
        # The batches go first: without their claim, the next job would take them for its own.
        for file in self._files():
            file.unlink()
        shutil.rmtree(self._unfinished)

    def _files(self) -> list[Path]:
        return list(self._unfinished.glob("*.safetensors"))
