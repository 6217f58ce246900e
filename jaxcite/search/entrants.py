"""The models of a search, each with the space that is searched for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jaxcite.declarations import declarations
from jaxcite.errors import InputError
from jaxcite.jobs.configure import Configuration, Ground, configure
from jaxcite.jobs.job import Method
from jaxcite.jobs.models import ModelLike, model_name, plain, share_out
from jaxcite.recipes.recipe import RecipeLike
from jaxcite.search.space import Space, default_space, extremes, read_space
from jaxcite.training.hooks import Hooks
from jaxcite.training.settings import Settings
from jaxcite.training.workload import check

Configure = Callable[[dict[str, Any]], Configuration]


@dataclass(frozen=True, eq=False)
class Entrant:
    """
    Attributes:
        configured: From a trial's settings to its module and its training settings.
        traced: The module's fields that trials may differ in and still share a compilation.
        own: The recipe's values of the searched settings, if the model can be trained without a search.
    """

    method: Method
    configured: Configure
    space: Space
    traced: tuple[str, ...]
    own: dict[str, Any] | None

    @property
    def name(self) -> str:
        return self.method.model


def enter(
    models: Sequence[ModelLike],
    ground: Ground,
    recipe: RecipeLike,
    space: Mapping[str, Any] | None,
    fixed: Mapping[str, Any],
    hooks: Hooks,
) -> list[Entrant]:
    """A model's own setting, be it searched or `fixed`, goes to the models that have it."""
    names = list(map(model_name, models))
    if not names or len(set(names)) < len(names):
        raise InputError("A search takes a model, or a list of different ones.")
    if space is not None and not isinstance(space, Mapping):
        raise InputError("space must be a dict, such as {'lr': jaxcite.Range(0.001, 0.1), 'hidden': [16, 64]}.")
    spaces, settings = share_out(space or {}, models), share_out(fixed, models)
    entrants = [
        _entrant(model, ground, recipe, read_space(given, model) if space else None, own, hooks)
        for model, given, own in zip(models, spaces, settings, strict=True)
    ]
    if not any(entrant.space for entrant in entrants):
        raise InputError("Every setting that is searched by default is set. Name others with --vary (space=).")
    if "metric" in (space or ()) or len({entrant.method.training.metric for entrant in entrants}) > 1:
        raise InputError("Trials that are scored by different metrics cannot be ranked. Set one metric.")
    return entrants


def _entrant(
    model: ModelLike, ground: Ground, recipe: RecipeLike, space: Space | None, fixed: Mapping[str, Any], hooks: Hooks
) -> Entrant:
    def configured(trial: dict[str, Any]) -> Configuration:
        return configure(model, ground, recipe, {**fixed, **trial}, hooks)

    base = _check_space(space or {}, fixed, configured)
    checked = check(base.model, base.settings, hooks, ground.data, ground.splits, trace=True)
    traced = checked.findings.traced
    if space is None:
        usual = default_space(base, traced, hooks.optimizer is not None)
        space = {key: dimension for key, dimension in usual.items() if key not in fixed}
    return Entrant(Method.of(checked), configured, space, traced, _recipes_own(space, configured))


def _check_space(space: Space, fixed: Mapping[str, Any], configured: Configure) -> Configuration:
    """Refuse any choice, or end of a range, that is not valid. Returns the configuration of the first of each."""
    if both := sorted(space.keys() & fixed.keys()):
        raise InputError(f"{both[0]} is both searched and set to one value. Leave one of them out.")
    first = {key: values[0] for key, values in extremes(space).items()}
    for key, values in extremes(space).items():
        for value in values[1:]:
            configured(first | {key: value})
    base = configured(first)
    for key, declared in declarations(Settings).items():
        if key in space and declared.needs and declared.needs not in space and not base.values[declared.needs]:
            raise InputError(f"{key} has no effect while {declared.needs} is 0. Set that too, or search it.")
    return base


def _recipes_own(space: Space, configured: Configure) -> dict[str, Any] | None:
    try:
        values = plain(configured({}).values)
        lacking = "patience" if values["selection"] == "rising-loss" else None
        configured(own := {key: values[key] for key in space if key != lacking})
    except InputError:  # Only the search gives some setting a value, or its value is code.
        return None
    return own
