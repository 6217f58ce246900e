"""The tables of docs/classify.md, from the result files."""

from typing import Any

import numpy as np

from experiments.accuracy import classify
from experiments.harness import read_cells
from experiments.tables.cells import percent
from jaxcite import Number, Table


def _mean(cells: list[dict[str, Any]], key: str) -> Any:
    return np.mean([cell[key] for cell in cells], axis=0)


def _points(share: float, form: str = ".1f") -> Number:
    return percent(share, form)


def classify_baseline() -> Table:
    cells, rows, gains = read_cells("classify_baseline"), [], []
    for name in classify.GRAPHS:
        draws = [cells[f"{name} {draw}"] for draw in classify.draws_of(name)]
        gains.append(_mean(draws, "accuracy") - _mean(draws, "svm"))
        scores = *(_points(_mean(draws, key)) for key in ("svm", "accuracy")), _points(gains[-1], "+.1f")
        expected = Number("{:.1f} ({:.1f} to {:.1f})".format(*100 * _mean(draws, "expected")))
        more = _points(_mean(draws, "calibration")), Number(f"{_mean(draws, 'seconds'):.0f}")
        rows.append([name, Number(f"{draws[0]['labels']:,}"), *scores, expected, *more])
    rows.append(["Mean", *[Number("")] * 3, _points(np.mean(gains), "+.1f"), *[Number("")] * 3])
    return Table(["Graph", "Labels", "SVM", "classify", "Gain", "It expected", "Calibration error", "Seconds"], rows)


def classify_review() -> Table:
    cells = read_cells("classify_review")
    flips, falls = cells["suspects"], cells["explanations"]
    rows = [
        [
            f"Flipped labels among the first {flips['flipped']} suspects (%)",
            _points(flips["found"]),
            _points(classify.FLIPPED),
        ]
    ]
    for name in classify.SUGGESTION_GRAPHS:
        draws = [cells[f"{name} {draw}"] for draw in range(classify.SUGGESTION_DRAWS)]
        title = f"Accuracy on {name} after {classify.ADDED} more labels (%)"
        rows.append([title, _points(_mean(draws, "suggested")), _points(_mean(draws, "random"))])
    rows.append(["Fall in confidence without the reasons (points)", _points(falls["named"]), _points(falls["others"])])
    return Table(["", "As listed", "At random"], rows)
