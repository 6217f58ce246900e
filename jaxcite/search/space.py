"""The settings that a search varies, and the values that each may take."""

import dataclasses
import math
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from jaxcite.errors import InputError, check_number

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

_OPTIMISER: dict[str, Space] = {
    "coupled": {"lr": Range(0.002, 0.2), "decay": Range(1e-5, 1e-2)},
    "decoupled": {"lr": Range(0.005, 0.3), "decay": Range(0.02, 3.0), "eps": Range(1e-4, 1e-2)},
}


def default_space(model: str, current: Mapping[str, Any], traced: Collection[str]) -> Space:
    """The optimiser's numbers and the rates of dropout, for a model and recipe whose settings are `current`."""
    if model == "lp":
        return {"alpha": Range(0.5, 0.99)}
    space = dict(_OPTIMISER[current["decay_kind"]])
    for key in ("dropout", "input_dropout", "node_dropout"):
        if isinstance(current.get(key), float):  # A rate that cannot be traced takes a compilation for each value.
            space[key] = Range(0.0, 0.9) if key in traced else [0.0, 0.2, 0.5, 0.8]
    return space | ({"consistency": Range(0.2, 3.0)} if current["consistency"] else {})


def read_space(given: Mapping[str, Any], fractional: Collection[str]) -> Space:
    """A user's space, in which a setting has a `Range`, a list of choices, or the text of either."""
    if not isinstance(given, Mapping) or not given:
        raise InputError("space must be a dict, such as {'lr': jaxcite.Range(0.001, 0.1), 'hidden': [16, 64]}.")
    return {key: _dimension(key, values, key in fractional) for key, values in given.items()}


def grid_size(space: Space) -> float:
    """How many combinations there are. With a range of fractions among them, there is no end."""
    if any(isinstance(each, Range) and not each.whole for each in space.values()):
        return math.inf
    return math.prod(each.high - each.low + 1 if isinstance(each, Range) else len(each) for each in space.values())


def extremes(space: Space) -> dict[str, list[Any]]:
    """Each list of choices, and the two ends of each range."""
    return {key: [each.low, each.high] if isinstance(each, Range) else each for key, each in space.items()}


def holds(space: Space, settings: Mapping[str, Any]) -> bool:
    return all(settings[key] is not None and settings[key] in dimension for key, dimension in space.items())


def describe_space(space: Space) -> dict[str, Any]:
    return {key: dataclasses.asdict(each) if isinstance(each, Range) else each for key, each in space.items()}


def _dimension(key: str, values: Any, fractional: bool) -> Dimension:
    if isinstance(values, str):
        if re.search(r"[:=;]", values) or (values.strip().startswith("[") and key != "fixed_betas"):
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
        return Range(_value(low), _value(high))
    return [_value(word) for word in re.findall(r"\[[^\]]*\]|[^,\s]+", text)]


def _value(word: str) -> Any:
    word = word.strip().lower()
    for read in (int, float, lambda word: tomllib.loads(f"value = {word}")["value"]):
        try:
            return read(word)
        except ValueError:
            continue
    return word
