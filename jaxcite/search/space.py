"""The settings that a search varies, and the values that each may take."""

import dataclasses
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from jaxcite.declarations import declarations, from_text
from jaxcite.errors import InputError, check_number
from jaxcite.jobs.configure import Configuration
from jaxcite.jobs.models import ModelLike, model_fields
from jaxcite.nn.registry import MODELS
from jaxcite.nn.traits import traits_of
from jaxcite.training.settings import Settings

MAX_CHOICES = 10_000


@dataclass(frozen=True)
class Range:
    """Any value from `low` to `high`: a whole number if both are, and the setting takes no others.

    Attributes:
        log: Whether to draw on a logarithmic scale. By default, if `high` is at least ten times `low`.
    """

    low: float
    high: float
    log: bool | None = None

    def __post_init__(self) -> None:
        check_number("The start of a range", self.low, -1e30, 1e30)
        check_number("The end of a range", self.high, -1e30, 1e30)
        if self.high < self.low:
            raise InputError(f"The range from {self.low} to {self.high} has its ends the wrong way round.")
        if self.log and self.low <= 0:
            raise InputError(f"A logarithmic range must start above 0, not at {self.low}.")
        if self.log is None:
            object.__setattr__(self, "log", bool(0 < 9.999 * self.low <= self.high))

    @property
    def whole(self) -> bool:
        return isinstance(self.low, Integral) and isinstance(self.high, Integral)

    def __contains__(self, value: Any) -> bool:
        return self.low <= value <= self.high


Dimension = Range | list[Any]
Space = dict[str, Dimension]


def default_space(chosen: Configuration, traced: Collection[str], own_optimizer: bool) -> Space:
    """The settings that declare a range to search, of those that are in use. The range takes in the recipe's value."""
    settings, values = chosen.settings, chosen.values
    space: Space = {}
    declared = declarations(Settings) if traits_of(chosen.model).learns else {}
    for key, each in declared.items():
        ends = each.search.get(settings.decay_kind) if isinstance(each.search, Mapping) else each.search
        if ends is not None and values[key] and not (own_optimizer and key == "eps"):
            space[key] = Range(min(ends[0], values[key]), max(ends[1], values[key]))
    # A user's field is searched as the built-in models' of that name are.
    usual = {key: each for kind in MODELS.values() for key, each in declarations(kind).items() if "dropout" in key}
    for key, each in (usual | declarations(type(chosen.model))).items():
        if isinstance(each.search, tuple) and isinstance(values.get(key), float):
            # One that cannot be traced takes a compilation for each value.
            space[key] = Range(*each.search) if key in traced else [0.0, 0.2, 0.5, 0.8]
    return space


def read_space(given: Mapping[str, Any], model: ModelLike) -> Space:
    """A user's space, in which a setting has a `Range`, a list of choices, or the text of either."""
    fields = *model_fields(model).values(), *dataclasses.fields(Settings)
    fractional = {field.name for field in fields if field.type in (float, float | None, "float", "float | None")}
    lists = {field.name for field in fields if "tuple" in str(field.type)}
    return {key: _dimension(key, values, key in fractional, key in lists) for key, values in given.items()}


def grid_size(space: Space) -> float:
    """How many combinations there are. With a range of fractions among them, there is no end."""
    if any(isinstance(each, Range) and not each.whole for each in space.values()):
        return math.inf
    return math.prod(each.high - each.low + 1 if isinstance(each, Range) else len(each) for each in space.values())


def extremes(space: Space) -> dict[str, list[Any]]:
    """Each list of choices, and the two ends of each range."""
    return {key: [each.low, each.high] if isinstance(each, Range) else each for key, each in space.items()}


def holds(space: Space, settings: Mapping[str, Any]) -> bool:
    return all(settings.get(key) is not None and settings[key] in dimension for key, dimension in space.items())


def describe_space(space: Space) -> dict[str, Any]:
    return {key: dataclasses.asdict(each) if isinstance(each, Range) else each for key, each in space.items()}


def _dimension(key: str, values: Any, fractional: bool, takes_list: bool) -> Dimension:
    if isinstance(values, str):
        if re.search(r"[:=;]", values) or (values.strip().startswith("[") and not takes_list):
            raise InputError(
                f"Cannot read {key}={values}. Write a range as lr=0.001..0.1 and a list as hidden=16,64, "
                "with a space between two settings."
            )
        values = _parse(values)
    if isinstance(values, Range):
        number = int if values.whole and not fractional else float
        return Range(number(values.low), number(values.high), values.log)
    if isinstance(values, tuple) and len(values) == 2 and all(type(value) in (int, float) for value in values):
        raise InputError(f"{key}={values} could be a range or two choices. Write jaxcite.Range{values}, or a list.")
    if not isinstance(values, Iterable):
        raise InputError(f"{key} needs a Range or a list of choices, not {values!r}.")
    choices = {}
    for value in values:
        value = np.asarray(value).tolist()  # Python's own numbers and lists, which JSON and TOML can hold.
        if not isinstance(value, str | int | float | list):
            raise InputError(f"A choice for {key} must be a number, a text, true, false or a list, not {value!r}.")
        value = float(value) if fractional and type(value) is int else value
        choices[repr(value)] = value
        if len(choices) > MAX_CHOICES:
            break
    if not 0 < len(choices) <= MAX_CHOICES:
        raise InputError(f"{key} needs from 1 to {MAX_CHOICES:,} choices.")
    return list(choices.values())


def _parse(text: str) -> Dimension:
    """
    >>> _parse("1e-3 .. .1"), _parse("16, 64"), _parse("L1,none"), _parse("True,false"), _parse("[],[0, 1]")
    (Range(low=0.001, high=0.1, log=True), [16, 64], ['l1', 'none'], [True, False], [[], [0, 1]])
    """
    low, dots, high = text.partition("..")
    if dots:
        return Range(from_text(low.lower()), from_text(high.lower()))
    return [from_text(word.lower()) for word in re.findall(r"\[[^\]]*\]|[^,\s]+", text)]
