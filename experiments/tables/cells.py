"""Figures as the cells of a table."""

from typing import Any

from jaxcite import Number

MISSING = "–"


def percent(share: float | None, form: str = ".2f") -> Number:
    return Number(MISSING if share is None else format(100 * share, form))


def measured(cell: dict[str, Any], form: str = ".2f", error_form: str = ".2f") -> Number:
    """A mean with its standard error."""
    if cell["mean"] is None or cell["stderr"] is None:
        return percent(cell["mean"], form)
    return Number(f"{percent(cell['mean'], form)} ± {percent(cell['stderr'], error_form)}")


def model_title(model: str) -> str:
    return model.upper().replace("-PLUS", "+")
