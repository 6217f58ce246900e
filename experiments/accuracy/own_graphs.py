"""What a user's own graph can expect: the ensemble and its calibration, `default` on graphs that it was not
settled on, and accuracy on nodes that training never saw (the tutorial's claim 8).
"""

import os
from pathlib import Path

import numpy as np
from scipy.special import softmax

import jaxcite
from experiments.harness import Experiment

INDUCTIVE_MODELS = ("gcn", "gat", "sage")
UNTUNED_MODELS = ("gcn", "gat", "agnn")
REAL_GRAPHS = {"Raw Cora (LINQS)": "linqs", "CiteSeer (.npz)": "gnn-benchmark/citeseer.npz"}
EMBEDDINGS = "synthetic:dense=true,features=96,classes=10,seed=1,signal=0.5,off_topic=0.3"
SYNTHETIC_GRAPHS = {
    "Synthetic embeddings, 50 labels": f"{EMBEDDINGS},train=50",
    "Synthetic embeddings, 1,200 labels": f"{EMBEDDINGS},train=1200",
}
BINS = 10


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def ensemble(experiment: Experiment, name: str) -> dict[str, float | None]:
    result = experiment.fit("gcn", name, seeds=100)
    predictions, test = result.predict(), result.splits[0].test
    right, confidence = predictions.classes[test] == result.data.labels[test], predictions.confidence[test]
    raw = softmax(np.log(predictions.probabilities[test]) * predictions.temperature, axis=1).max(axis=1)
    return {
        "single": result.test_accuracy.mean,
        "ensemble": right.mean(),
        "raw confidence": raw.mean(),
        "confidence": confidence.mean(),
        "raw error": calibration_error(raw, right),
        "error": calibration_error(confidence, right),
        "lp": jaxcite.fit("lp", name, seeds=1).test_accuracy.mean,
    }


def main() -> None:
    beside_planetoid = Path(os.environ.get("JAXCITE_DATA", ".")).parent
    raw_data = {"type": Path, "default": beside_planetoid, "help": "holds linqs/ and gnn-benchmark/"}
    experiment = Experiment("own_graphs", __doc__, raw_data=raw_data)
    some = slice(1 if experiment.quick else None)
    for name in experiment.datasets:
        experiment.cell(f"ensemble {name}", ensemble, experiment, name)
    for model in INDUCTIVE_MODELS[some]:
        for mode in ("transductive", "inductive"):
            experiment.score(
                f"{mode} {model}", model, "cora", recipe="case-study", seeds=50, inductive=mode == "inductive"
            )
    graphs = SYNTHETIC_GRAPHS | {name: str(experiment.args.raw_data / path) for name, path in REAL_GRAPHS.items()}
    for name, graph in list(graphs.items())[some]:
        for model in UNTUNED_MODELS[some]:
            for recipe in ("default", "pyg"):
                experiment.score(f"{recipe} {model} on {name}", model, graph, recipe=recipe, seeds=10)


if __name__ == "__main__":
    main()
