"""Results go to standard output, and notes to standard error."""

import json
import sys
from collections.abc import Sequence
from typing import Any


def show(output: str | dict[str, Any], notes: Sequence[str] = ()) -> None:
    print(output if isinstance(output, str) else json.dumps(output, allow_nan=False))
    note(notes)


def note(notes: Sequence[str]) -> None:
    for each in notes:
        print(f"Note: {each}", file=sys.stderr)
