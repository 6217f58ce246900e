"""`file.py:Class`, which stands for a user's own module wherever a command takes a model."""

import functools
import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcite.errors import InputError, check_choice
from jaxcite.outputs import protect_input

REFERENCE = r"([^,=]+\.py):(\w+)"


def resolved(value: Any) -> Any:
    """The class that `value` refers to or, if it is no such reference, `value` itself."""
    if not isinstance(value, str):
        return value
    if value.endswith(".py"):
        raise InputError(f"Name the class too, as in {value}:MyModel.")
    if not (match := re.fullmatch(REFERENCE, value.strip())):
        return value
    found = vars(_imported(Path(match[1]).expanduser().resolve()))
    check_choice(f"class in {match[1]}:", match[2], [name for name, each in found.items() if isinstance(each, type)])
    return found[match[2]]


def classes_among(arguments: Sequence[str]) -> list[type]:
    return [resolved(match[0]) for argument in arguments for match in re.finditer(REFERENCE, argument)]


@functools.cache
def _imported(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    protect_input(path)
    spec = importlib.util.spec_from_file_location(f"jaxcite_user_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # As a script may, it can import the files beside it.
    spec.loader.exec_module(module)
    return module
