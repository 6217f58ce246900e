"""The benchmarks, as registry.toml lists them."""

import fnmatch
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

from jaxcite.metrics import METRICS, MetricName
from jaxcite.table import MISSING, Number, Table


@dataclass(frozen=True)
class Benchmark:
    """
    Attributes:
        source: The repository that its files come from, which also names their folder in the cache.
        url: That repository's folder, at a pinned commit.
        reader: `planetoid` or `npz`.
        mirror: Whether the repository is a third party's copy.
        files: A pattern for their names.
        splits: How many it brings.
        directed: Whether its edges have a direction, and are not just listed once.
        classes: Their names, where the files have none.
    """

    name: str
    source: str
    url: str
    reader: str
    files: str
    credit: str
    mirror: bool = False
    splits: int = 0
    metric: MetricName = "accuracy"
    directed: bool = False
    classes: Sequence[str] = ()

    @property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each file."""
        listed = map(str.split, _read("checksums.sha256").splitlines())
        return {file: digest for digest, file in listed if fnmatch.fnmatchcase(file, self.files)}


def benchmarks() -> Table:
    """The data sets that are known by name."""
    rows = [
        [
            each.name,
            Number(each.splits or MISSING),
            METRICS[each.metric].title,
            "yes" if each.directed else "no",
            each.credit + (" (from a mirror)" if each.mirror else ""),
        ]
        for each in BENCHMARKS.values()
    ]
    return Table(["name", "splits", "metric", "directed", "credit"], rows)


def _read(file: str) -> str:
    return resources.files(__package__).joinpath(file).read_text(encoding="utf-8")


_REGISTRY = tomllib.loads(_read("registry.toml"))
BENCHMARKS = {
    name: Benchmark(name, **entry, **_REGISTRY["sources"][entry["source"]])
    for name, entry in _REGISTRY["benchmarks"].items()
}
