"""From a model's name or class and its fields to a module, and back to plain values."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flax import linen

from jaxcite.declarations import declarations
from jaxcite.errors import InputError, check_choice
from jaxcite.nn.registry import MODELS, built_in_name
from jaxcite.nn.traits import may_use_direction
from jaxcite.training.settings import Settings

ModelLike = str | linen.Module | type[linen.Module]


def model_class(model: ModelLike) -> type[linen.Module]:
    if isinstance(model, str):
        check_choice("model", model.lower(), MODELS)
        return MODELS[model.lower()]
    kind = model if isinstance(model, type) else type(model)
    if not issubclass(kind, linen.Module):
        raise InputError(f"A model is a name ({', '.join(MODELS)}) or a Flax Linen module, not {model!r}.")
    return kind


def model_name(model: ModelLike) -> str:
    kind = model_class(model)
    return built_in_name(kind) or kind.__name__


def model_fields(model: ModelLike) -> dict[str, dataclasses.Field[Any]]:
    """The module's fields that a recipe may set."""
    fields = dataclasses.fields(model_class(model))
    return {field.name: field for field in fields if field.init and field.name not in ("classes", "parent", "name")}


def field_values(module: linen.Module) -> dict[str, Any]:
    return {key: getattr(module, key) for key in model_fields(module)}


def share_out(options: Mapping[str, Any], models: Sequence[ModelLike]) -> list[dict[str, Any]]:
    """Each model's `options`. A model's own setting goes to those that have it, and `directed` to those that use it."""
    own = [model_fields(model).keys() - declarations(Settings).keys() for model in models]
    for keys, model in zip(own, models, strict=True):
        if may_use_direction(model_class(model)):
            keys.add("directed")
    of_some = set().union(*own)
    return [{key: value for key, value in options.items() if key in keys or key not in of_some} for keys in own]


def build(kind: type[linen.Module], classes: int, fields: Mapping[str, Any]) -> linen.Module:
    """A list becomes a tuple, since a module must be hashable."""
    values = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
    if "classes" in kind.__dataclass_fields__:
        values["classes"] = classes
    try:
        return kind(**values)
    except TypeError as error:
        raise InputError(f"Cannot build {kind.__name__}: {error}. Pass an instance of it.") from None


def plain(value: Any) -> Any:
    """`value` as JSON would give it back. Anything that JSON cannot hold is named by its type."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float):
        return value if np.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else getattr(value, "__name__", type(value).__name__)
