"""The PyTorch tutorial on Cora (recipe `case-study`): its three models, and a measurement for each claim."""

import dataclasses
import functools
from typing import Any

import numpy as np

import jaxcite
from experiments.harness import Experiment, accuracy
from jaxcite import analysis

MODELS = ("mlp", "gcn", "gat")
SEEDS, SWEEP_SEEDS = 100, 10
LEARNING_RATE_FACTORS = (0.2, 1, 5)
DROPOUTS = (0.2, 0.5, 0.8)
HOMOPHILIES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


class Tutorial:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.cora = experiment, jaxcite.load_dataset("cora")
        self.on_cora = functools.cache(lambda model: self.fit(model, self.cora))

    def fit(self, model: str, data: jaxcite.Dataset | str, seeds: int = SEEDS, **settings: Any) -> jaxcite.Result:
        return self.experiment.fit(model, data, recipe="case-study", seeds=seeds, **settings)

    def score(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return accuracy(self.fit(*args, **kwargs))

    def degrees(self) -> dict[str, Any]:
        mlp, gcn, gat = map(self.on_cora, MODELS)
        return {
            "gcn": _plain(analysis.accuracy_by_degree(gcn)),
            "gcn over mlp": _plain(analysis.gain_by_degree(gcn, mlp)),
            "gat over gcn": _plain(analysis.gain_by_degree(gat, gcn)),
        }

    def random_features(self) -> dict[str, Any]:
        """Cora's graph and labels with the tutorial's own random words, and with Gaussian noise."""
        words = jaxcite.synthetic(signal=0).features
        noise = np.random.default_rng(0).standard_normal(words.shape)
        return {
            name: self.score("gcn", dataclasses.replace(self.cora, features=x), 2 * SWEEP_SEEDS)
            for name, x in (("words", words), ("gaussian", noise))
        }

    def attention(self) -> list[dict[str, Any]]:
        gat, labels, layers = self.on_cora("gat"), self.cora.labels, []
        for layer in (0, 1):
            edges = analysis.edge_relevance(gat, layer)
            between, same = edges.source != edges.target, labels[edges.source] == labels[edges.target]
            groups = {"same": edges.relevance[between & same], "other": edges.relevance[between & ~same]}
            layers.append(
                {name: {"mean": r.mean(), "stderr": r.std() / len(r) ** 0.5} for name, r in groups.items()}
                | {"by_degree": {k: v._asdict() for k, v in analysis.attention_by_degree(gat, layer).items()}}
            )
        return layers

    def sensitivity(self, model: str) -> dict[str, float | None]:
        usual = self.on_cora(model).config["lr"]
        return {
            f"{factor} {dropout}": self.score(model, self.cora, SWEEP_SEEDS, lr=factor * usual, dropout=dropout)["mean"]
            for factor in LEARNING_RATE_FACTORS
            for dropout in DROPOUTS
        }


def _plain(groups: dict[str, Any]) -> dict[str, Any]:
    return {name: {"nodes": nodes, "mean": s.mean, "stderr": s.stderr} for name, (nodes, s) in groups.items()}


def main() -> None:
    experiment = Experiment("tutorial", __doc__)
    tutorial, cell = Tutorial(experiment), experiment.cell
    for model in MODELS:
        cell(f"cora {model}", lambda model: accuracy(tutorial.on_cora(model)), model)
    cell("degrees", tutorial.degrees)
    cell("random features", tutorial.random_features)
    cell("attention", tutorial.attention)
    cell("three layers", tutorial.score, "gcn", "cora", layers=3)
    for model in MODELS[1:]:
        cell(f"sensitivity {model}", tutorial.sensitivity, model)
    for model in MODELS[:1] if experiment.quick else MODELS:
        cell(f"synthetic {model}", tutorial.score, model, "synthetic:signal=0")
        for homophily in HOMOPHILIES[:1] if experiment.quick else HOMOPHILIES:
            cell(
                f"homophily {homophily} {model}", tutorial.score, model, f"synthetic:homophily={homophily}", SWEEP_SEEDS
            )


if __name__ == "__main__":
    main()
