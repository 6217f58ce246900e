"""The saved run that a command is given."""

from pathlib import Path
from typing import Any

import jaxcite
from jaxcite.cli.own_code import resolved
from jaxcite.errors import InputError


def one_run(folder: Path, model: str | None) -> Any:
    """A `Result` or a `Classification`."""
    found = jaxcite.load_result(folder, resolved(model))
    if isinstance(found, jaxcite.TunedSplits):
        raise InputError(f"{folder} holds a winner for each split. Name one of them, such as {folder / 'split-0'}.")
    return found
