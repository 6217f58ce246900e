"""A search's trials on disk, so that it can resume after a kill. docs/saved-runs.md has the format."""

import time
from pathlib import Path
from typing import Any

from jaxcite.errors import some_of
from jaxcite.files import json_bytes, write_atomically
from jaxcite.results import storage
from jaxcite.results.search import SearchTrial

FORMAT_VERSION = 1
RECIPE = "recipe.toml"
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
        if (folder / storage.SEARCH).exists():
            saved = storage.read_versioned(folder / storage.SEARCH, FORMAT_VERSION, {"job", "trials", "recipes"})
            if saved["job"] == job and len(saved["trials"]) <= count:
                self.trials, self._recipes = [SearchTrial(**trial) for trial in saved["trials"]], saved["recipes"]
            elif not overwrite:
                before, now = (each["settings"] | each | {"settings": None} for each in (saved["job"], job))
                differing = [key for key in now if before.get(key) != now[key]] or ["trials"]
                raise storage.already_taken(folder, f"another search, which differs in {some_of(differing)}")
        if overwrite:
            return
        recipe = folder / RECIPE
        self._keep_recipe = recipe.exists() and recipe.read_bytes() not in map(str.encode, self._recipes)
        if len(self.trials) < count and self._keep_recipe:
            raise storage.already_taken(folder, f"a {RECIPE} that this search did not write")
        if len(self.trials) < count and storage.is_claimed(folder):
            scored = "this search's scored winner, and more trials would use the test nodes twice"
            raise storage.already_taken(folder, scored if self.trials else "another run")

    def write(self, *, at_once: bool = True) -> None:
        if self._folder and (at_once or time.monotonic() - self._written > SECONDS_BETWEEN_WRITES):
            record = {"job": self._job, "trials": list(map(vars, self.trials)), "recipes": self._recipes}
            write_atomically(self._folder / storage.SEARCH, json_bytes({"format_version": FORMAT_VERSION} | record))
            self._written = time.monotonic()

    def write_recipe(self, text: str) -> None:
        if text not in self._recipes:
            self._recipes.append(text)
            self.write()
        if self._folder and not self._keep_recipe:
            write_atomically(self._folder / RECIPE, text.encode())
