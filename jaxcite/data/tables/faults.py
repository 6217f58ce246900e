"""Gathering all that is wrong with some tables, so that one refusal can name it."""

import contextlib
from collections.abc import Iterator

from jaxcite.errors import InputError

MOST_NAMED = 12


class Faults:
    def __init__(self) -> None:
        self._messages: list[str] = []

    def add(self, error: InputError) -> None:
        self._messages += error.faults if isinstance(error, SeveralFaultsError) else [str(error)]

    @contextlib.contextmanager
    def gathering(self) -> Iterator[None]:
        """A refusal in this block is noted, and the work goes on after it."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def refuse_if_any(self) -> None:
        if len(self._messages) == 1:
            raise InputError(self._messages[0])
        if self._messages:
            raise SeveralFaultsError(self._messages)


class SeveralFaultsError(InputError):
    def __init__(self, faults: list[str]) -> None:
        rest = [f"… and {len(faults) - MOST_NAMED:,} more"] if len(faults) > MOST_NAMED else []
        super().__init__("\n- ".join([f"There are {len(faults):,} faults:", *faults[:MOST_NAMED], *rest]))
        self.faults = faults
