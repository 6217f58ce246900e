"""A search's trials on disk, so that it can resume after a kill. docs/saved-runs.md has the format."""

import json
import time
from pathlib import Path
from typing import Any

from jaxcite.errors import InputError
from jaxcite.results import storage
from jaxcite.results.files import json_bytes, write_atomically
from jaxcite.results.search import SearchTrial

FORMAT_VERSION = 1
TRIALS, RECIPE = "search.json", "recipe.toml"
SECONDS_BETWEEN_WRITES = 1


class Journal:
    """The trials of one job. Without a folder they are held in memory alone."""

    def __init__(self, folder: Path | None, job: dict[str, Any], count: int, *, overwrite: bool) -> None:
        self._folder, self._job, self._written = folder, job, 0.0
        self.trials: list[SearchTrial] = []
        if folder is None:
            return
        storage.check_is_folder(folder)
        saved = self._read(folder / TRIALS)
        if saved and saved["job"] == job and len(saved["trials"]) <= count:
            self.trials = saved["trials"]
        elif (saved or (folder / RECIPE).exists()) and not overwrite:
            raise storage.already_taken(folder, "another search" if saved else f"a {RECIPE}")
        # More trials may follow, but not once a winner has been scored on the test nodes.
        if len(self.trials) < count and storage.is_claimed(folder) and not overwrite:
            raise storage.already_taken(folder)
        self._resumed_with = json_bytes(self._trials()) if saved else None

    def write(self, *, at_once: bool = True) -> None:
        if self._folder and (at_once or time.monotonic() - self._written > SECONDS_BETWEEN_WRITES):
            self._folder.mkdir(parents=True, exist_ok=True)
            record = {"format_version": FORMAT_VERSION, "job": self._job, "trials": self._trials()}
            write_atomically(self._folder / TRIALS, json_bytes(record))
            self._written = time.monotonic()

    def write_recipe(self, text: str) -> None:
        """A search that was only read again leaves the file alone, since the user may have edited it."""
        if self._folder and (self._resumed_with != json_bytes(self._trials()) or not (self._folder / RECIPE).exists()):
            write_atomically(self._folder / RECIPE, text.encode())

    def _trials(self) -> list[dict[str, Any]]:
        return [vars(trial) for trial in self.trials]

    @staticmethod
    def _read(path: Path) -> dict[str, Any] | None:
        if not path.exists():
            return None
        try:
            record = json.loads(path.read_bytes())
            if record["format_version"] == FORMAT_VERSION:
                return {"job": record["job"], "trials": [SearchTrial(**trial) for trial in record["trials"]]}
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged, or was not written by jaxcite.") from None
        raise InputError(f"{path} has format version {record['format_version']}, which needs a newer jaxcite.")
