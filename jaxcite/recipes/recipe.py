"""Reading a recipe, and working out what it says for one model, data set and split.

A recipe's top-level settings hold everywhere. Each `[[case]]` after them overrides some, for the
models, data sets and splits that it lists, and may carry a `note` that the result repeats.
"""

import os
import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Self, get_args

from jaxcite.data.planetoid import CLASS_NAMES
from jaxcite.data.splits import SplitKind
from jaxcite.errors import InputError, check_choice
from jaxcite.nn import MODELS
from jaxcite.results.journal import RECIPE
from jaxcite.results.search import Search

RecipeLike = str | Path | Search

NAMES = ("default", "paper", "pyg", "best", "case-study")
SELECTORS = {"model": (*MODELS, "custom"), "data": (*CLASS_NAMES, "other"), "split": get_args(SplitKind)}
MAX_BYTES = 1_000_000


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
        if isinstance(recipe, Search):
            return cls._on_base("tuned", tomllib.loads(recipe.recipe))
        if not isinstance(recipe, str | os.PathLike) or "\n" in str(recipe):
            raise InputError(f"recipe must be a name ({', '.join(NAMES)}), the path of a TOML file, or a Search.")
        name = str(recipe).lower()
        if name in NAMES:
            table = tomllib.loads(resources.files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
            return cls(name, name, (cls.load(table.pop("base")).cases if "base" in table else ()) + _cases(table))
        path = Path(recipe).expanduser()
        path = path / RECIPE if path.is_dir() else path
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
        return {key for case in cases for key in case} - {*SELECTORS, "note"}

    def resolve(self, model: str, data: str, split: str) -> tuple[dict[str, Any], list[str]]:
        """The settings, and the notes on them. A user's model is `custom`; any other graph is `other`."""
        situation = {"model": model, "data": data if data in CLASS_NAMES else "other", "split": split}

        def applies(case: dict[str, Any]) -> bool:
            return all(value in case.get(selector, [value]) for selector, value in situation.items())

        settings: dict[str, Any] = {}
        notes = []
        for case in filter(applies, self.cases):
            check_decay(settings, case)
            settings |= {key: value for key, value in case.items() if key not in (*SELECTORS, "note")}
            notes += [str(case["note"])] if "note" in case else []
        if any(self.own_cases) and not any(case and applies(case) for case in self.own_cases):
            notes.append(f"No case of recipe {self.name} is for this model and data, so it takes recipe {self.base}.")
        return settings, notes


def check_decay(before: dict[str, Any], changes: dict[str, Any]) -> None:
    """A strength that suits one kind of decay is a thousand times off for the other."""
    if (
        "decay" in before
        and "decay" not in changes
        and changes.get("decay_kind", before["decay_kind"]) != before["decay_kind"]
    ):
        raise InputError(
            f"The recipe's decay of {before['decay']} is meant to be {before['decay_kind']}. With another decay_kind, "
            "give decay too: about 5e-4 if coupled, and 0.25 with eps 1e-3 if decoupled."
        )


def _cases(table: dict[str, Any]) -> tuple[dict[str, Any], ...]:
    later = table.pop("case", [])
    if not isinstance(later, list) or not all(isinstance(case, dict) for case in later):
        raise InputError("each case must start with [[case]].")
    if misplaced := sorted(SELECTORS.keys() & table.keys()):
        raise InputError(
            f"{misplaced[0]} belongs in a [[case]], where it says when the case applies. It chooses nothing."
        )
    cases = (table, *later)
    for case in cases:
        for selector in SELECTORS.keys() & case.keys():
            values = case[selector] if isinstance(case[selector], list) else [case[selector]]
            case[selector] = [str(value).lower() for value in values]
            for value in case[selector]:
                check_choice(selector, value, SELECTORS[selector])
    return cases
