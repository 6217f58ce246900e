"""A search's trials on disk, so that it can resume after a kill. docs/saved-runs.md has the format."""

import time
from pathlib import Path
from typing import Any

from jaxcite.files import json_bytes, write_atomically
from jaxcite.results import storage
from jaxcite.results.search import SearchTrial

FORMAT_VERSION = 1
TRIALS, RECIPE = "search.json", "recipe.toml"
SECONDS_BETWEEN_WRITES = 1


class Journal:
    """The trials of one job. Without a folder they are held in memory alone."""

    def __init__(self, folder: Path | None, job: dict[str, Any], count: int, *, overwrite: bool) -> None:
        self._folder, self._job, self._written = folder, job, 0.0
        self.trials: list[SearchTrial] = []
        self._recipes: list[str] = []  # All that were written. Any other text in the file is the user's.
        self._keep_recipe = False
        if folder is None:
            return
        storage.check_is_folder(folder)
        if (folder / TRIALS).exists():
            saved = storage.read_versioned(folder / TRIALS, FORMAT_VERSION, {"job", "trials", "recipes"})
            if saved["job"] == job and len(saved["trials"]) <= count:
                self.trials, self._recipes = [SearchTrial(**trial) for trial in saved["trials"]], saved["recipes"]
            elif not overwrite:
                raise storage.already_taken(folder, "another search")
        if overwrite:
            return
        recipe = folder / RECIPE
        self._keep_recipe = recipe.exists() and recipe.read_bytes() not in map(str.encode, self._recipes)
        if len(self.trials) < count and self._keep_recipe:
            raise storage.already_taken(folder, f"a {RECIPE} that this search did not write")
        if len(self.trials) < count and storage.is_claimed(folder):  # Its winner has been scored on the test nodes.
            raise storage.already_taken(folder)

    def write(self, *, at_once: bool = True) -> None:
        if self._folder and (at_once or time.monotonic() - self._written > SECONDS_BETWEEN_WRITES):
            record = {"job": self._job, "trials": list(map(vars, self.trials)), "recipes": self._recipes}
            write_atomically(self._folder / TRIALS, json_bytes({"format_version": FORMAT_VERSION} | record))
            self._written = time.monotonic()

    def write_recipe(self, text: str) -> None:
        if text not in self._recipes:
            self._recipes.append(text)
            self.write()
        if self._folder and not self._keep_recipe:
            write_atomically(self._folder / RECIPE, text.encode())
