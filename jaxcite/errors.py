"""The one exception that stands for a user's mistake, and the checks that raise it."""

import difflib
from collections.abc import Collection, Sequence
from numbers import Integral, Real

LONGEST_QUOTE = 60


class InputError(ValueError):
    """Something the caller gave cannot be used. The message says what, and how to mend it."""


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Refuse a name that is not among `choices`, and list those that are."""
    if isinstance(value, str) and value in choices:
        return
    close = difflib.get_close_matches(str(value), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def check_count(what: str, value: object, least: int, most: int) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{what} must be a whole number from {least:,} to {most:,}, not {value!r}.")


def check_number(what: str, value: object, least: float, most: float) -> None:
    """Refuse anything but a number from `least` to `most`; NaN is refused too."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{what} must be a number from {least:g} to {most:g}, not {value!r}.")


def some_of(names: Sequence[object], most: int = 8) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def quoted(value: object) -> str:
    """A user's value for a message, which it must not swamp."""
    text = repr(value)
    return text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 1] + "…"
