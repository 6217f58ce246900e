"""From a model's name, a recipe and overrides to a module and its training settings."""

import dataclasses
from typing import Any, NamedTuple, get_args

import numpy as np
from flax import linen

from jaxcite.data.dataset import Dataset
from jaxcite.errors import InputError, check_choice, check_count, check_number
from jaxcite.nn import MODELS, LabelPropagation, built_in_name
from jaxcite.nn.dense import Initializer
from jaxcite.recipes.recipe import Recipe, RecipeLike, check_decay
from jaxcite.training.settings import TRAINING_KEYS, Settings

ModelLike = str | linen.Module | type[linen.Module]

LIMITS = {"hidden": 16_384, "layers": 1024, "heads": 256, "output_heads": 256, "steps": 10_000}
NUMBER_LIMITS = dict.fromkeys(("dropout", "input_dropout", "node_dropout", "alpha"), 0.999) | {"theta": 100}


class Configuration(NamedTuple):
    name: str
    model: linen.Module
    settings: Settings
    recipe: Recipe
    notes: list[str]

    @property
    def values(self) -> dict[str, Any]:
        """The model's fields and the training settings, by name."""
        values = {key: getattr(self.model, key) for key in model_keys(self.model)} | vars(self.settings)
        return {key: value.item() if isinstance(value, np.generic) else value for key, value in values.items()}


def model_class(model: ModelLike) -> type[linen.Module]:
    if isinstance(model, str):
        check_choice("model", model.lower(), MODELS)
        return MODELS[model.lower()]
    kind = model if isinstance(model, type) else type(model)
    if not issubclass(kind, linen.Module):
        raise InputError(f"A model is a name ({', '.join(MODELS)}) or a Flax Linen module, not {model!r}.")
    return kind


def model_keys(model: ModelLike) -> list[str]:
    """The module's fields that a recipe may set."""
    fields = dataclasses.fields(model_class(model))
    return [field.name for field in fields if field.init and field.name not in ("classes", "parent", "name")]


def fractional_keys(model: ModelLike) -> set[str]:
    """The settings, of the model and of training, that are annotated as floats."""
    fields = *dataclasses.fields(model_class(model)), *dataclasses.fields(Settings)
    return {field.name for field in fields if field.type in (float, float | None, "float", "float | None")}


def configure(
    model: ModelLike, data: Dataset, recipe: RecipeLike, split: str, overrides: dict[str, Any]
) -> Configuration:
    """Overrides beat the recipe. A module that is already built keeps its fields, overrides aside."""
    kind, keys = model_class(model), model_keys(model)
    built_in = built_in_name(kind)
    name = built_in or kind.__name__
    loaded = Recipe.load(recipe)
    from_recipe, notes = loaded.resolve(built_in or "custom", data.name, split)
    for name_of_model in MODELS:
        for key in sorted(loaded.keys(name_of_model)):
            check_choice(f"setting for {name_of_model}:", key, [*model_keys(name_of_model), *TRAINING_KEYS])
    # A recipe serves many models, so it may hold a setting that only some of them have.
    of_others = {key for other in MODELS for key in model_keys(other)} - set(keys)
    for key in [*(key for key in from_recipe if key not in of_others), *overrides]:
        check_choice(f"setting for {name}:", key, [*keys, *TRAINING_KEYS])
    if shared := sorted(overrides.keys() & set(keys) & set(TRAINING_KEYS)):
        raise InputError(f"{shared[0]} is both a field of {name} and a training setting. Rename the field.")
    settings = _training_settings(from_recipe, overrides)
    if settings.select_on_reported_fold and split != "kfold":
        raise InputError("select_on_reported_fold applies to split 'kfold' only.")

    if kind is LabelPropagation:  # There is nothing to learn.
        settings = dataclasses.replace(settings, epochs=1, decay_on="all")

    source = overrides if isinstance(model, linen.Module) else from_recipe | overrides
    fields = {key: source[key] for key in keys if key in source and key not in TRAINING_KEYS}
    module = model.clone(**fields) if isinstance(model, linen.Module) else _build(kind, data, fields)
    if built_in:
        module = module.clone(**{key: _checked(key, getattr(module, key)) for key in keys})
        if settings.inductive and getattr(module, "batch_norm", False):
            raise InputError("inductive cannot be used with batch_norm, which would see the hidden nodes.")
    elif settings.inductive and getattr(module, "hops", None) is None:
        raise InputError(
            f"inductive needs {name} to declare `hops`: a layer that mixes all nodes would see the hidden ones."
        )
    if isinstance(
        rate := getattr(module, "dropout", None), float
    ):  # A search would trace it, past any check of Linen's.
        check_number("dropout", rate, 0, 1)
    held = {key: value for key, value in describe(module).items() if key not in source}
    if kept := [key for key, value in held.items() if from_recipe.get(key, value) != value]:
        notes.append(f"The module keeps its own {', '.join(kept)}, unlike the recipe's. Its class would take them.")
    return Configuration(name, module, settings, loaded, notes)


def _training_settings(from_recipe: dict[str, Any], overrides: dict[str, Any]) -> Settings:
    chosen = from_recipe | overrides
    if chosen.get("selection", "accuracy") != from_recipe.get("selection", "accuracy") and "window" not in overrides:
        chosen["window"] = 10 if chosen["selection"] == "rising-loss" else 1
    settings = Settings(**{key: chosen[key] for key in TRAINING_KEYS if key in chosen})
    check_decay(from_recipe, overrides)
    if settings.selection == "rising-loss" and "patience" in overrides:
        raise InputError("This recipe stops by the rule rising-loss, which has no patience. Set selection too.")
    return settings


def describe(module: linen.Module) -> dict[str, Any]:
    """The module's fields, as a result's `config` holds them."""
    return {key: plain(getattr(module, key)) for key in model_keys(module) if key not in TRAINING_KEYS}


def build_as_saved(model: ModelLike, data: Dataset, config: dict[str, Any]) -> linen.Module:
    """The module that a result's `config` describes. An instance is taken as it is."""
    if isinstance(model, linen.Module):
        return model
    saved = {key: config[key] for key in model_keys(model) if key in config and key not in TRAINING_KEYS}
    return _build(model_class(model), data, {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()})


def _build(kind: type[linen.Module], data: Dataset, fields: dict[str, Any]) -> linen.Module:
    if "classes" in kind.__dataclass_fields__:
        fields = fields | {"classes": data.num_classes}
    try:
        return kind(**fields)
    except TypeError as error:
        raise InputError(f"Cannot build {kind.__name__}: {error}. Pass an instance of it.") from None


def _checked(key: str, value: Any) -> Any:
    """One field of a built-in model, in hashable form."""
    if key in LIMITS:
        check_count(key, value, 1, LIMITS[key])
        return int(value)
    if key in NUMBER_LIMITS:
        check_number(key, value, 0, NUMBER_LIMITS[key])
        return float(value)
    if key == "fixed_betas":
        if not isinstance(value, list | tuple):
            raise InputError(f"fixed_betas must be a list of numbers, not {value!r}.")
        for beta in value:
            check_number("Each of fixed_betas", beta, -1e6, 1e6)
        return tuple(map(float, value))
    if key == "initializer":
        check_choice(key, value, get_args(Initializer))
    elif not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {value!r}.")
    return value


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
