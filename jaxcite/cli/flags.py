"""Flags, made from the declarations of settings."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Group, Parameter

from jaxcite.data.columns import Columns
from jaxcite.declarations import Declaration, from_text

Switch = Annotated[bool, Parameter(negative="", show_default=False)]
Reading = Annotated[
    Columns | None,
    Parameter(name="*", group=Group("Reading your own tables", sort_key=9), negative="", allow_leading_hyphen=True),
]


def flag_group(title: str, place: int, declared: Mapping[str, Declaration]) -> Any:
    """The annotation for a command's argument that gathers a flag for each of these settings."""
    fields = [(name, _annotation(each), dataclasses.field(default=None)) for name, each in declared.items()]
    group = dataclasses.make_dataclass("Flags", fields, kw_only=True)
    return Annotated[group | None, Parameter(name="*", group=Group(title, sort_key=place))]


def keywords(*groups: object) -> dict[str, Any]:
    """The flags that were set, as keywords for the Python API. A list of names may have commas in it."""
    flags = {name: value for group in groups if group for name, value in vars(group).items() if value is not None}
    return {name: ",".join(value) if isinstance(value, list) else value for name, value in flags.items()}


def _annotation(declared: Declaration) -> Any:
    kinds, text = declared.alternatives, declared.described
    if kinds in ((int,), (float,), (bool,)):
        return Annotated[kinds[0] | None, Parameter(help=text)]

    def convert(_: object, tokens: Iterable[Any]) -> Any:
        return _value(next(iter(tokens)).value, kinds)

    return Annotated[str | None, Parameter(help=text, converter=convert, allow_leading_hyphen=True)]


def _value(text: str, kinds: tuple[Any, ...]) -> Any:
    """A name in any letter case, numbers with commas between, or whatever a user's own field is given."""
    for kind in kinds:
        if get_origin(kind) is Literal and text.lower() in get_args(kind):
            return text.lower()
    if kinds == (str,):
        return text
    if any(tuple in (kind, get_origin(kind)) for kind in kinds):
        numbers = tuple(map(from_text, filter(str.strip, text.strip("[]() ").split(","))))
        return text if any(isinstance(each, str) for each in numbers) else numbers
    value = from_text(text)
    return tuple(value) if isinstance(value, list) else value
