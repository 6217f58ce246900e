"""From a model and its settings back to a recipe file."""

from typing import Any

import tomli_w

from jaxcite.jobs.configure import Configuration
from jaxcite.nn.registry import built_in_name
from jaxcite.recipes.recipe import CUSTOM


def recipe_text(chosen: Configuration, metric_of_data: str, note: str) -> str:
    """A recipe that gives this model these settings on any data, and other models what they had."""
    model, recipe, values = built_in_name(chosen.model) or CUSTOM, chosen.recipe, chosen.values
    del values["select_on_reported_fold"]  # That belongs to the split, and stays as the earlier cases have it.
    if values["metric"] == metric_of_data:  # Other data then keeps its own.
        del values["metric"]
    if values["stack_decay"] is None and "stack_decay" in recipe.keys(model):
        values["stack_decay"] = values["decay"]
    held = {key: value for key, value in values.items() if _storable(value)}
    defaults = {key: field.default for key, field in chosen.model.__dataclass_fields__.items()}
    if lost := [key for key, value in values.items() if key not in held and value is not defaults.get(key)]:
        note += f" A recipe cannot hold {', '.join(lost)}, so set that as you did in the search."
    cases = (*recipe.own_cases, {"model": model, **held, "note": note})
    return "\n[[case]]\n".join(map(tomli_w.dumps, [{"base": recipe.base}, *filter(None, cases)]))


def _storable(value: Any) -> bool:
    return all(map(_storable, value)) if isinstance(value, list | tuple) else isinstance(value, str | int | float)
