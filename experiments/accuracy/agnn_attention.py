"""What does AGNN's attention add? Depth 1 to 5, every β held at 0, and the paper's attention tables."""

from typing import Any

import numpy as np

from experiments.harness import Experiment, accuracy
from jaxcite import analysis, compare

SEEDS = {"cora": 40, "citeseer": 40, "pubmed": 20}
DEPTH_SEEDS = 10  # As in the paper.
CLASS_MATRIX_STEP = {"cora": 1, "citeseer": 0, "pubmed": -1}


def attention(experiment: Experiment, data: str) -> dict[str, Any]:
    options: dict[str, Any] = {"recipe": "paper", "seeds": SEEDS[data]}
    learned = experiment.fit("agnn", data, **options)
    uniform = experiment.fit("agnn", data, fixed_betas=[0] * learned.config["layers"], **options)
    (gap,) = compare({"learned": learned, "uniform": uniform}).differences
    sign = 1 if gap.first == "learned" else -1
    shares, matrix = analysis.same_class_shares(learned), analysis.class_relevance(learned, CLASS_MATRIX_STEP[data])
    return {
        "learned": accuracy(learned),
        "uniform": accuracy(uniform),
        "gain": sign * (gap.mean or 0),
        "gain_interval": sorted(sign * end for end in gap.runs_interval or ()),
        "node_margin": gap.node_margin,
        "betas": analysis.learned_betas(learned).mean(axis=0).tolist(),
        "diagonal": np.diag(matrix).tolist(),
        "negative_elsewhere": float((matrix[~np.eye(len(matrix), dtype=bool)] < 0).mean()),
        "top": shares.top.mean,
        "bottom": shares.bottom.mean,
        "base_rate": shares.base_rate,
    }


def main() -> None:
    experiment = Experiment("agnn_attention", __doc__)
    for data in experiment.datasets:
        experiment.cell(f"attention {data}", attention, experiment, data)
        for steps in (1,) if experiment.quick else range(1, 6):
            experiment.score(f"depth {steps} {data}", "agnn", data, recipe="paper", layers=steps, seeds=DEPTH_SEEDS)


if __name__ == "__main__":
    main()
