"""Recipe `pyg`, trained in PyTorch Geometric and in jaxcite: do the accuracies agree?"""

from experiments.harness import QUICK, Experiment
from experiments.peer.call import MODELS, TORCH_PYTHON, train_in_pyg

PYG_SEEDS = {"cora": 60, "citeseer": 60, "pubmed": 20}
SEEDS_A_CELL = 20  # So that an interrupted run loses minutes and no more.


def in_jaxcite(experiment: Experiment, model: str, data: str) -> list[float]:
    return experiment.fit(model, data, recipe="pyg", seeds=100).test_accuracy.per_seed.tolist()


def in_pyg(experiment: Experiment, model: str, data: str, first: int) -> list[float]:
    count, epochs = (QUICK["seeds"], QUICK["epochs"]) if experiment.quick else (SEEDS_A_CELL, 200)
    runs = train_in_pyg(
        experiment.args.torch_python, model, data, range(first, first + count), epochs, variant="cropped"
    )
    return [run["test"] for run in runs]


def main() -> None:
    experiment = Experiment("versus_pyg", __doc__, torch_python=TORCH_PYTHON)
    for data in experiment.datasets:
        for model in MODELS[:1] if experiment.quick else MODELS:
            experiment.cell(f"jaxcite {model} {data}", in_jaxcite, experiment, model, data)
            for first in range(0, 1 if experiment.quick else PYG_SEEDS[data], SEEDS_A_CELL):
                experiment.cell(f"pyg {model} {data} from {first}", in_pyg, experiment, model, data, first)


if __name__ == "__main__":
    main()
