"""From a model's name, a recipe and overrides to a module and its training settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from flax import linen

from jaxcite.data.dataset import Dataset
from jaxcite.data.protocol import Protocol
from jaxcite.data.scaling import notes_on_scaling
from jaxcite.data.split import Split
from jaxcite.declarations import checked, declarations, parse, take
from jaxcite.errors import InputError, check_choice, check_number
from jaxcite.graph.channels import EdgeUse
from jaxcite.jobs.models import ModelLike, build, field_values, model_class, model_fields, model_name, plain
from jaxcite.nn.registry import MODELS, built_in_name, has_users_code
from jaxcite.nn.traits import traits_of
from jaxcite.recipes.recipe import CUSTOM, Recipe, RecipeLike, Situation, overridden
from jaxcite.training.hooks import Hooks
from jaxcite.training.settings import Settings

TRAINING_KEYS = tuple(declarations(Settings))


class Ground(NamedTuple):
    """The data that a job runs on, and its splits.

    Attributes:
        kind: The kind of split, as recipes see it. Splits that were passed in count as random ones.
    """

    data: Dataset
    protocol: Protocol
    splits: tuple[Split, ...]
    kind: str


class Configuration(NamedTuple):
    name: str
    model: linen.Module
    settings: Settings
    recipe: Recipe
    notes: list[str]

    @property
    def values(self) -> dict[str, Any]:
        """The model's fields and the training settings, by name."""
        values = field_values(self.model) | vars(self.settings)
        return {key: value.item() if isinstance(value, np.generic) else value for key, value in values.items()}


def ground_of(data: Dataset, options: Mapping[str, Any]) -> Ground:
    """`options` are a `Protocol`'s settings, except that `split` may be one or several `Split`s."""
    options = dict(options)
    given = not isinstance(options.get("split", ""), str)
    if given and (options.get("train_per_class") or options.get("val_per_class")):
        raise InputError("train_per_class and val_per_class draw splits, and so cannot go with a split that is given.")
    if given:
        data = dataclasses.replace(data, split=options.pop("split"))
    protocol = parse(Protocol, options).settled(data)
    return Ground(
        data, protocol, protocol.draw(data), "random" if given and not data.has_published_splits else protocol.split
    )


def configure(
    model: ModelLike, ground: Ground, recipe: RecipeLike, overrides: Mapping[str, Any], hooks: Hooks | None = None
) -> Configuration:
    """Overrides beat the recipe. A module that is already built keeps its fields, overrides aside."""
    kind, name, data, loaded = model_class(model), model_name(model), ground.data, Recipe.load(recipe)
    own_keys = [key for key in model_fields(model) if key not in TRAINING_KEYS]
    held = field_values(model) if isinstance(model, linen.Module) else {}
    defaults = {key: field.default for key, field in model_fields(model).items()}
    situation = Situation(
        model=built_in_name(kind) or CUSTOM,
        benchmark=data.origin.benchmark,
        split=ground.kind,
        labels=len(ground.splits[0].train),
        classes=data.num_classes,
        defaults=defaults,
        fixed=held | dict(overrides),
    )
    from_recipe, notes = loaded.resolve(situation)
    _check_keys(model, loaded, from_recipe, overrides)
    if hooks is not None and hooks.optimizer is not None:
        from_recipe = _for_own_optimizer(from_recipe, loaded.own_keys(situation), overrides)

    chosen = overridden({"metric": data.metric} | from_recipe, overrides)
    settings = parse(Settings, take(Settings, chosen))
    if settings.selection == "rising-loss" and "patience" in overrides:
        raise InputError("This recipe stops by the rule rising-loss, which has no patience. Set selection too.")

    if isinstance(model, linen.Module):
        module = model.clone(**{key: overrides[key] for key in own_keys if key in overrides})
        differing = (key for key in own_keys if key in from_recipe and key not in overrides)
        if kept := [key for key in differing if plain(from_recipe[key]) != plain(held[key])]:
            notes.append(f"The module keeps its own {', '.join(kept)}, unlike the recipe's. Its class would take them.")
    else:
        module = build(kind, data.num_classes, {key: chosen[key] for key in own_keys if key in chosen})
    module = module.clone(**checked(kind, field_values(module)))
    if not traits_of(module).learns:
        settings = dataclasses.replace(settings, epochs=1, decay_on="all")
    _check_fit(name, module, settings, ground)
    return Configuration(name, module, settings, loaded, notes + notes_on_scaling(data, settings.scaling))


def _check_keys(model: ModelLike, recipe: Recipe, from_recipe: Mapping[str, Any], overrides: Mapping[str, Any]) -> None:
    name, keys = model_name(model), list(model_fields(model))
    for other in MODELS:
        for key in sorted(recipe.keys(other)):
            check_choice(f"setting for {other}:", key, [*model_fields(other), *TRAINING_KEYS])
    # A recipe serves many models, so it may hold a setting that only some of them have.
    of_others = {key for other in MODELS for key in model_fields(other)} - set(keys)
    for key in [*(key for key in from_recipe if key not in of_others), *overrides]:
        check_choice(f"setting for {name}:", key, [*keys, *TRAINING_KEYS])
    if shared := sorted(overrides.keys() & set(keys) & set(TRAINING_KEYS)):
        raise InputError(f"{shared[0]} is both a field of {name} and a training setting. Rename the field.")


def _for_own_optimizer(
    from_recipe: dict[str, Any], users_keys: set[str], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """A built-in recipe's decay was chosen for Adam, and the user's optimiser may have its own."""
    if "eps" in overrides:
        raise InputError("eps is Adam's. With an optimizer of your own, set it there.")
    return {
        key: value
        for key, value in from_recipe.items()
        if key in users_keys or key not in ("decay", "stack_decay", "eps")
    }


def _check_fit(name: str, module: linen.Module, settings: Settings, ground: Ground) -> None:
    """Refuse settings that the model, the graph or the splits have no use for."""
    traits = traits_of(module)
    EdgeUse(settings.weighted, settings.directed).check(ground.data.graph)
    if settings.directed and (not traits.uses_direction or traits.hops == 0):
        raise InputError(f"{name} has no map along the edges, and so no use for directed.")
    if settings.select_on_reported_fold and ground.protocol.split != "kfold":
        raise InputError("select_on_reported_fold applies to split 'kfold' only.")
    if settings.inductive and (traits.mixes_nodes or traits.sampling):
        remedy = " If none of its layers does, declare `hops`." if has_users_code(module) else ""
        raise InputError(f"inductive cannot be used: {name} may mix all nodes, and would see the hidden nodes.{remedy}")
    rate = getattr(module, "dropout", None)
    if isinstance(rate, float):  # A search would trace it, past any check of Linen's.
        check_number("dropout", rate, 0, 1)
