"""GRAND+ on balanced splits beside GCN, and how much of its score comes from choosing among noisy steps.

The test curve is recorded and chooses nothing. A run's score at the epoch that it kept is set against its mean over the
epochs around that one, which is what training had reached by then.
"""

from typing import Any

import numpy as np

from experiments.harness import Experiment, accuracy

AROUND = 20  # Epochs on either side.
RUNS = {
    "balanced pubmed": {"split": "balanced", "splits": 20},
    "public pubmed": {"seeds": 10, "first_seed": 100},
    "balanced cora": {"split": "balanced", "splits": 6},
    "balanced citeseer": {"split": "balanced", "splits": 4},
}


def beside_gcn(experiment: Experiment, data: str, options: dict[str, Any]) -> dict[str, Any]:
    result = experiment.fit("grand-plus", data, recipe="paper", test_curve=True, **options)
    curves = list(zip(result.runs.curves["test_accuracy"], result.runs.best_epoch - 1, strict=True))
    luck = [curve[kept] - np.nanmean(curve[max(0, kept - AROUND) : kept + AROUND + 1]) for curve, kept in curves]
    gcn = experiment.fit("gcn", data, recipe="paper", **options)
    return {"grand-plus": accuracy(result), "gcn": accuracy(gcn), "from_choice": float(np.mean(luck))}


def main() -> None:
    experiment = Experiment("noisy_steps", __doc__)
    for name, options in RUNS.items():
        if (data := name.split()[1]) in experiment.datasets:
            experiment.cell(name, beside_gcn, experiment, data, options)


if __name__ == "__main__":
    main()
