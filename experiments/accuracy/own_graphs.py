"""The ensemble and its calibration, and accuracy on nodes that training never saw (the tutorial's claim 8)."""

import numpy as np
from scipy.special import softmax

import jaxcite
from experiments.harness import Experiment

INDUCTIVE_MODELS = ("gcn", "gat", "sage")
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
    experiment = Experiment("own_graphs", __doc__)
    some = slice(1 if experiment.quick else None)
    for name in experiment.datasets:
        experiment.cell(f"ensemble {name}", ensemble, experiment, name)
    for model in INDUCTIVE_MODELS[some]:
        for mode in ("transductive", "inductive"):
            experiment.score(
                f"{mode} {model}", model, "cora", recipe="case-study", seeds=50, inductive=mode == "inductive"
            )


if __name__ == "__main__":
    main()
