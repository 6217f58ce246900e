"""One description of a job, which results, saved runs and searches all hold.

It is parsed with its defaults, so a run that was saved before some setting existed needs no migration.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from jaxcite.data.dataset import Dataset, fingerprint
from jaxcite.data.protocol import Protocol, splits_fingerprint
from jaxcite.data.split import Split
from jaxcite.declarations import parse, setting
from jaxcite.errors import check_count
from jaxcite.jobs.models import field_values, model_name, plain
from jaxcite.training.settings import Settings
from jaxcite.training.workload import Checked

MAX_RUNS = 100_000


@dataclass(frozen=True)
class Repeats:
    seeds: int | None = setting(None, "Runs on each split: 100 on a single split, 1 on each of many.", (1, MAX_RUNS))
    first_seed: int = setting(0, "Seeds count up from this one.", (0, 2**32 - 1))
    test_curve: bool = setting(False, "Also record the test score at each epoch. It never affects a run.")

    def settled(self, splits: int) -> Self:
        seeds = self.seeds or (100 if splits == 1 else 1)
        check_count("seeds", seeds, 1, MAX_RUNS // splits)
        check_count("first_seed", self.first_seed, 0, 2**32 - seeds)
        return dataclasses.replace(self, seeds=seeds)

    def each_seed(self) -> range:
        return range(self.first_seed, self.first_seed + (self.seeds or 0))


@dataclass(frozen=True)
class Method:
    """All that decides how a run is trained.

    Attributes:
        fields: The model's, as plain values.
        code: Fingerprints of the user's own `model`, `loss` and `optimizer`, where there are such.
    """

    model: str
    fields: dict[str, Any]
    training: Settings
    code: dict[str, str]

    @classmethod
    def of(cls, checked: Checked) -> Self:
        return cls(
            model_name(checked.model), plain(field_values(checked.model)), checked.settings, checked.fingerprints
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(saved["model"], dict(saved["fields"]), parse(Settings, saved["training"]), dict(saved["code"]))


@dataclass(frozen=True)
class Job:
    """
    Attributes:
        data: The data set's name.
        recipe: The recipe's name or path.
        fingerprints: See `fingerprints`.
    """

    method: Method
    data: str
    synthetic: bool
    recipe: str
    protocol: Protocol
    repeats: Repeats
    fingerprints: dict[str, str]

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "method": Method.from_dict(saved["method"]),
            "protocol": parse(Protocol, saved["protocol"]),
            "repeats": parse(Repeats, saved["repeats"]),
        }
        return cls(**saved | nested)

    def flat(self) -> dict[str, Any]:
        """Every setting under the name of its keyword."""
        method = self.method
        names = {"model": method.model, "data": self.data, "synthetic": self.synthetic, "recipe": self.recipe}
        code = {"model_fingerprint": None} | {f"{name}_fingerprint": digest for name, digest in method.code.items()}
        return plain(method.fields | names | vars(self.repeats) | vars(self.protocol) | vars(method.training) | code)


def as_dict(description: Any) -> dict[str, Any]:
    return plain(dataclasses.asdict(description))


def fingerprints(data: Dataset, splits: Sequence[Split], method: Method) -> dict[str, str]:
    """Of the `graph` with its features and labels, of the `split`, and of any values on the `edges` that count."""
    found = {"graph": data.fingerprint, "split": splits_fingerprint(splits)}
    citations = data.graph.citations
    may_read_features = "model" in method.code and citations is not None and citations.features is not None
    if citations is not None and (method.training.weighted or method.training.directed or may_read_features):
        found["edges"] = fingerprint(np.asarray(array, np.float32) for array in citations.arrays().values())
    return found
