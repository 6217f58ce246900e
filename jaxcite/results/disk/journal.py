"""A search's trials on disk, so that it can resume after a kill."""

import time
from pathlib import Path
from typing import Any

from jaxcite.errors import InputError
from jaxcite.files import json_bytes, write_atomically
from jaxcite.jobs.job import Method, as_dict
from jaxcite.recipes.recipe import FILE_IN_FOLDER as RECIPE
from jaxcite.results.disk import migration
from jaxcite.results.disk.folder import (
    SEARCH,
    already_taken,
    check_is_folder,
    holds_batches,
    holds_run,
    holds_search,
    may_go_on,
    read_versioned,
    reading,
)
from jaxcite.results.search import Finalist, SearchTrial

FORMAT_VERSION = 2
SECONDS_BETWEEN_WRITES = 1


class Journal:
    """The trials of one job. Without a folder they are held in memory alone."""

    def __init__(self, folder: Path | None, job: dict[str, Any], count: int, *, overwrite: bool) -> None:
        self._folder, self._job, self._written = folder, job, 0.0
        self.trials: list[SearchTrial] = []
        self.finalists: list[Finalist] = []
        self._recipes: list[str] = []  # All that were written. Any other text in the file is the user's.
        self._keep_recipe = False
        if folder is None:
            return
        check_is_folder(folder)
        if holds_search(folder):
            self._resume(folder, count, overwrite=overwrite)
        if overwrite:
            return
        recipe = folder / RECIPE
        self._keep_recipe = recipe.exists() and recipe.read_bytes() not in map(str.encode, self._recipes)
        if len(self.trials) < count and self._keep_recipe:
            raise already_taken(folder, f"a {RECIPE} that this search did not write")
        if len(self.trials) < count and (holds_run(folder) or holds_batches(folder)):
            scored = "this search's scored winner, and more trials would use the test nodes twice"
            raise already_taken(folder, scored if self.trials else "another run")

    def _resume(self, folder: Path, count: int, *, overwrite: bool) -> None:
        try:
            with reading(folder / SEARCH):
                saved = read_versioned(folder / SEARCH, FORMAT_VERSION)
                job = saved["job"] if saved["format_version"] >= 2 else migration.job_of_search(saved["job"])
                job["method"] = as_dict(Method.from_dict(job["method"]))
                trials = [SearchTrial(**{"model": job["method"]["model"]} | trial) for trial in saved["trials"]]
                finalists, recipes = [Finalist(**each) for each in saved.get("finalists", [])], list(saved["recipes"])
        except InputError:
            if overwrite:
                return
            raise
        more = {"trials": len(trials)} if len(trials) > count else {}
        if may_go_on(folder, "another search", job | more, self._job, overwrite=overwrite):
            self.trials, self.finalists, self._recipes = trials, finalists, recipes

    def write(self, *, at_once: bool = True) -> None:
        if self._folder and (at_once or time.monotonic() - self._written > SECONDS_BETWEEN_WRITES):
            scored = {"trials": list(map(vars, self.trials)), "finalists": list(map(vars, self.finalists))}
            record = {"job": self._job} | scored | {"recipes": self._recipes}
            write_atomically(self._folder / SEARCH, json_bytes({"format_version": FORMAT_VERSION} | record))
            self._written = time.monotonic()

    def write_recipe(self, text: str) -> None:
        if text not in self._recipes:
            self._recipes.append(text)
            self.write()
        if self._folder and not self._keep_recipe:
            write_atomically(self._folder / RECIPE, text.encode())
