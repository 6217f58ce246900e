"""What the experiments share: their command line, and a result file that makes them resumable."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jaxcite

RESULTS = Path(__file__).parent / "results"
DATASETS = ("cora", "citeseer", "pubmed")
TITLES = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}
# The data sets that are not benchmarks, such as arxiv-titles, are looked for beside the folder of JAXCITE_DATA.
OTHER_DATA = Path(os.environ.get("JAXCITE_DATA", ".")).parent
QUICK = {"seeds": 2, "epochs": 3}

Cells = dict[str, Any]


def read_cells(name: str) -> Cells:
    return json.loads((RESULTS / f"{name}.json").read_text(encoding="utf-8"))


class Experiment:
    """Measures each cell once, and keeps it in results/NAME.json. Delete a line there to measure it again.

    With `--quick` it takes tiny runs on Cora through every step, and leaves the result file alone.
    """

    def __init__(
        self, name: str | Callable[[argparse.Namespace], str], description: str | None, **options: dict[str, Any]
    ) -> None:
        parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
        parser.add_argument("--quick", action="store_true", help="check that the script works, and no more")
        parser.add_argument("--results", type=Path, help="the file of cells to add to")
        for option, settings in options.items():
            parser.add_argument(f"--{option.replace('_', '-')}", **settings)
        self.args = parser.parse_args()
        self.quick: bool = self.args.quick
        self.datasets = DATASETS[:1] if self.quick else DATASETS
        name = name if isinstance(name, str) else name(self.args)
        self._scratch = tempfile.TemporaryDirectory()
        self._path = self.args.results or (Path(self._scratch.name) if self.quick else RESULTS) / f"{name}.json"
        self.cells: Cells = json.loads(self._path.read_text(encoding="utf-8")) if self._path.exists() else {}

    def cell(self, key: str, measure: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if key not in self.cells:
            self.cells[key] = json.loads(json.dumps(measure(*args, **kwargs)), parse_float=_rounded)
            lines = (f"{json.dumps(k)}: {json.dumps(v, separators=(',', ':'))}" for k, v in self.cells.items())
            unfinished = self._path.with_suffix(".tmp")
            unfinished.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
            unfinished.replace(self._path)
            print(f"{key}: {str(self.cells[key])[:150]}", file=sys.stderr)
        return self.cells[key]

    def fit(self, model: Any, data: jaxcite.Dataset | str, **options: Any) -> jaxcite.Result:
        fewer = {name: 2 for name in ("splits", "folds") if name in options}
        return jaxcite.fit(model, data, **(options | QUICK | fewer if self.quick else options))

    def score(self, key: str, model: Any, data: jaxcite.Dataset | str, **options: Any) -> Any:
        """A cell that holds the accuracy of one sweep."""
        return self.cell(key, lambda: accuracy(self.fit(model, data, **options)))


def accuracy(result: jaxcite.Result) -> dict[str, Any]:
    """By the result's own metric."""
    test = result.test_score
    return {
        "mean": test.mean,
        "stderr": test.stderr,
        "std": test.std,
        "median": test.median,
        "val": result.val_score.mean,
        "runs": len(test.finite),
        "epochs": result.runs.epochs.mean(),
        "notes": result.notes,
    }


def _rounded(number: str) -> float:
    return float(f"{float(number):.5g}")
