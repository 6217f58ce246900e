"""The AGNN paper's other protocols: 20 random splits, and 3-fold and 10-fold × 10 trials on Cora."""

from experiments.harness import Experiment

MODELS = ("gcn", "gln", "agnn")


def main() -> None:
    experiment = Experiment("protocols", __doc__)
    for model in MODELS[-1:] if experiment.quick else MODELS:
        for data in experiment.datasets:
            experiment.score(f"random {model} {data}", model, data, recipe="paper", split="random", splits=20)
        for folds in (3, 10):
            options = {"recipe": "paper", "split": "kfold", "folds": folds, "splits": 10}
            experiment.score(f"{folds}-fold {model}", model, "cora", **options)
            # What the paper's protocol gains by choosing the epoch on the fold that it reports.
            experiment.score(f"{folds}-fold held-out {model}", model, "cora", select_on_reported_fold=False, **options)


if __name__ == "__main__":
    main()
