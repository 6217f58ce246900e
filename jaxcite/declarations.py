"""Settings, each declared once as a field of a dataclass. Checks, flags, searches and the docs derive from that."""

import dataclasses
import functools
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from jaxcite.errors import InputError, check_choice, check_count, check_number

Bounds = tuple[float, float]

LARGE = 1e30


@dataclass(frozen=True)
class Declaration:
    """What is known of a setting.

    Attributes:
        help: One sentence, for `--help` and the docs.
        within: The least and the most that a number, or each number of a list, may be.
        traced: Whether runs that differ in it share a compilation.
        search: The range that `tune` tries by default, or one for each kind of decay.
        needs: A setting without which this one has no effect.
        kind: The field's type. A `Literal` lists its choices.
    """

    help: str
    within: Bounds = (0, LARGE)
    traced: bool = False
    search: Bounds | Mapping[str, Bounds] | None = None
    needs: str | None = None
    kind: Any = None

    @property
    def alternatives(self) -> tuple[Any, ...]:
        """The types that a value may have, None aside."""
        kinds = get_args(self.kind) if get_origin(self.kind) in (Union, UnionType) else (self.kind,)
        return tuple(kind for kind in kinds if kind is not NoneType)

    @property
    def described(self) -> str:
        """The help, with the choices if it has nothing but choices."""
        if get_origin(self.kind) is Literal:
            return f"{self.help} One of: {', '.join(get_args(self.kind))}."
        return self.help

    def checked(self, name: str, value: Any) -> Any:
        """`value` in a hashable form of the declared type, or an error that names the setting."""
        if value is None and NoneType in get_args(self.kind):
            return None
        kind = self._closest(value)
        if get_origin(kind) is Literal:
            check_choice(name, value, get_args(kind))
        elif get_origin(kind) is tuple:
            if not _is_list(value):
                raise InputError(f"{name} must be a list of numbers, not {value!r}.")
            for number in value:
                check_number(f"Each of {name}", number, *self.within)
            return tuple(map(float, value))
        elif kind is bool and not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r}.")
        elif kind is int:
            check_count(name, value, *map(int, self.within))
            return int(value)
        elif kind is float:
            check_number(name, value, *self.within)
            return float(value)
        return value

    def _closest(self, value: Any) -> Any:
        """Of two alternatives, the first is a list of names, and the second is for a list or a class."""
        return self.alternatives[-1] if _is_list(value) or callable(value) else self.alternatives[0]


def setting(default: Any, help: str, within: Bounds = (0, LARGE), **more: Any) -> Any:
    """A field of a dataclass or a Linen module, which is checked against `within`. See `Declaration` for `more`."""
    return dataclasses.field(default=default, metadata={"declaration": Declaration(help, within, **more)})


def declarations(owner: type) -> dict[str, Declaration]:
    """Those of a class's fields that were made with `setting`."""
    return _declarations(owner)


@functools.cache
def _declarations(owner: Any) -> dict[str, Declaration]:
    return {
        field.name: dataclasses.replace(field.metadata["declaration"], kind=field.type)
        for field in dataclasses.fields(owner)
        if "declaration" in field.metadata
    }


def checked(owner: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """`values`, with those that `owner` declares checked."""
    declared = declarations(owner)
    return {name: declared[name].checked(name, value) if name in declared else value for name, value in values.items()}


def parse[Options](owner: type[Options], values: Mapping[str, Any]) -> Options:
    """An `owner` from some of its settings. The others take their defaults."""
    for name in values:
        check_choice("setting", name, declarations(owner))
    return owner(**checked(owner, values))


def take(owner: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that `owner` declares."""
    return {name: value for name, value in values.items() if name in declarations(owner)}


def from_text(text: str) -> Any:
    """The number, truth value or list in brackets that was typed, or else the text."""
    for read in (int, float, lambda word: tomllib.loads(f"value = {word.lower()}")["value"]):
        try:
            return read(text.strip())
        except ValueError:
            continue
    return text.strip()


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
