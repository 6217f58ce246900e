"""Reading a recipe, and working out what it says for one model, data set and split.

A recipe's top-level settings hold everywhere. Each `[[case]]` after them overrides some, for the models, data
sets and splits that it lists and the settings in its `when`, and may carry a `note` that the result repeats.
An empty note takes back the one before it.
"""

import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, get_args, runtime_checkable

from jaxcite.data.benchmarks.registry import BENCHMARKS
from jaxcite.data.protocol import SplitKind
from jaxcite.declarations import LARGE
from jaxcite.errors import InputError, check_choice, check_number
from jaxcite.nn.registry import MODELS
from jaxcite.training.settings import usual_window

NAMES = ("default", "paper", "pyg", "best", "case-study")
CUSTOM, OTHER = "custom", "other"
SELECTORS = {"model": (*MODELS, CUSTOM), "data": (*BENCHMARKS, OTHER), "split": get_args(SplitKind)}
NOT_SETTINGS = (*SELECTORS, "when", "note")
FILE_IN_FOLDER = "recipe.toml"
MAX_BYTES = 1_000_000
# A setting follows the labels and the classes down to these. Below them, decay would drown what the labels say.
FEWEST_LABELS, FEWEST_CLASSES = 100, 3


@runtime_checkable
class HasRecipe(Protocol):
    """A search, whose winner is the text of a recipe file."""

    @property
    def recipe(self) -> str: ...


RecipeLike = str | Path | HasRecipe


class Situation(NamedTuple):
    """What a recipe may tell jobs apart by.

    Attributes:
        labels: Training nodes.
        defaults: The model's fields, as its class has them.
        fixed: The settings that no recipe can change.
    """

    model: str
    benchmark: str | None
    split: str
    labels: int
    classes: int
    defaults: Mapping[str, Any]
    fixed: Mapping[str, Any]

    def selected_by(self, case: Mapping[str, Any], so_far: Mapping[str, Any]) -> bool:
        is_planetoid = self.benchmark in BENCHMARKS and BENCHMARKS[self.benchmark].source == "planetoid"
        data = [self.benchmark] if is_planetoid else [self.benchmark, OTHER]
        names: dict[str, Any] = {"model": [self.model], "data": data, "split": [self.split]}
        if any(selector in case and set(case[selector]).isdisjoint(own) for selector, own in names.items()):
            return False
        values = {**self.defaults, **so_far, **self.fixed}
        return all(values.get(key) == wanted for key, wanted in case.get("when", {}).items())

    def sized(self, key: str, value: Any) -> Any:
        """`{ times = t, labels = a, classes = b }` is t · labels^a · classes^b, to two digits.

        For a whole-number field of the model it is the nearest power of two.
        """
        if not isinstance(value, dict):
            return value
        for name, number in value.items():
            check_choice(f"term of {key}:", name, ("times", "labels", "classes"))
            check_number(f"{key}.{name}", number, *((1 / LARGE, LARGE) if name == "times" else (-2, 2)))
        labels, classes = max(self.labels, FEWEST_LABELS), max(self.classes, FEWEST_CLASSES)
        exact = value.get("times", 1) * labels ** value.get("labels", 0) * classes ** value.get("classes", 0)
        if isinstance(self.defaults.get(key), int):
            return 2 ** max(0, round(math.log2(exact)))
        return float(f"{exact:.2g}")


@dataclass(frozen=True)
class Recipe:
    """`cases` are those of the built-in recipe `base`, and then a file's `own_cases`."""

    name: str
    base: str
    cases: tuple[dict[str, Any], ...]
    own_cases: tuple[dict[str, Any], ...] = ()

    @classmethod
    def load(cls, recipe: RecipeLike) -> Self:
        """A built-in recipe by name, a TOML file or a search's folder, or a search's winner."""
        if isinstance(recipe, HasRecipe):
            return cls._on_base("tuned", tomllib.loads(recipe.recipe))
        if not isinstance(recipe, str | os.PathLike) or "\n" in str(recipe):
            raise InputError(f"recipe must be a name ({', '.join(NAMES)}), the path of a TOML file, or a Search.")
        name = str(recipe).lower()
        if name in NAMES and isinstance(recipe, str):
            table = tomllib.loads(resources.files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
            return cls(name, name, (cls.load(table.pop("base")).cases if "base" in table else ()) + _cases(table))
        path = Path(recipe).expanduser()
        path = path / FILE_IN_FOLDER if path.is_dir() else path
        if not path.is_file() and path.suffix.lower() != ".toml":
            check_choice("recipe", name, [*NAMES, "or the path of a TOML file"])
        try:
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"it is over {MAX_BYTES:,} bytes long.")
            return cls._on_base(str(recipe), tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot use the recipe {path} (TOML, in UTF-8): {error}") from None

    @classmethod
    def _on_base(cls, name: str, table: dict[str, Any]) -> Self:
        base = table.pop("base", "default")
        check_choice("base", base, NAMES)
        own = _cases(table)
        return cls(name, base, cls.load(base).cases + own, own)

    def keys(self, model: str) -> set[str]:
        """The settings that the cases for `model` name, whatever the data and the split."""
        cases = [case for case in self.cases if model in case.get("model", [])]
        return {key for case in cases for key in (*case, *case.get("when", ()))} - set(NOT_SETTINGS)

    def resolve(self, situation: Situation) -> tuple[dict[str, Any], list[str]]:
        """The settings, and the notes on them."""
        applied = list(self._applied(situation))
        notes: list[str] = []
        for note in (str(case["note"]) for case, _ in applied if "note" in case):
            notes = [*notes, note] if note else notes[:-1]
        if any(self.own_cases) and not any(case for case, _ in applied if self._is_own(case)):
            notes.append(f"No case of recipe {self.name} is for this model and data, so it takes recipe {self.base}.")
        return applied[-1][1], notes

    def own_keys(self, situation: Situation) -> set[str]:
        """The settings that the user's file gives, and not its base."""
        return {key for case, _ in self._applied(situation) if self._is_own(case) for key in case}

    def _is_own(self, case: dict[str, Any]) -> bool:
        return any(case is own for own in self.own_cases)

    def _applied(self, situation: Situation) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each case that applies, with the settings as they are after it."""
        settings: dict[str, Any] = {}
        for case in self.cases:
            if situation.selected_by(case, settings):
                changes = {key: situation.sized(key, value) for key, value in case.items() if key not in NOT_SETTINGS}
                settings = overridden(settings, changes)
                yield case, settings


def overridden(before: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`before` with `changes`, be they a case, a file or flags. What suited the old choice does not linger."""
    after = {**before, **changes}
    # A strength that suits one kind of decay is a thousand times off for the other.
    if "decay" in before and "decay" not in changes and after["decay_kind"] != before["decay_kind"]:
        raise InputError(
            f"The recipe's decay of {before['decay']} is meant to be {before['decay_kind']}. With another decay_kind, "
            "give decay too: about 5e-4 if coupled, and 0.25 with eps 1e-3 if decoupled."
        )
    if "window" not in changes and after.get("selection", "accuracy") != before.get("selection", "accuracy"):
        after["window"] = usual_window(after["selection"])
    return after


def _cases(table: dict[str, Any]) -> tuple[dict[str, Any], ...]:
    later = table.pop("case", [])
    if not isinstance(later, list) or not all(isinstance(case, dict) for case in later):
        raise InputError("each case must start with [[case]].")
    if misplaced := sorted({*SELECTORS, "when"} & table.keys()):
        raise InputError(
            f"{misplaced[0]} belongs in a [[case]], where it says when the case applies. It chooses nothing."
        )
    for case in later:
        if not isinstance(case.get("when", {}), dict):
            raise InputError("when must be a table of settings, as in when = { layers = 2 }.")
        for selector in SELECTORS.keys() & case.keys():
            values = case[selector] if isinstance(case[selector], list) else [case[selector]]
            case[selector] = [str(value).lower() for value in values]
            for value in case[selector]:
                check_choice(selector, value, SELECTORS[selector])
    return (table, *later)
