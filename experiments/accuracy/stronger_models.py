"""SGC, APPNP, GCNII and GRAND on the public split, with their published settings."""

from experiments.harness import Experiment

# 100 seeds where they take a few minutes on two cores. GCNII's other two shapes would take hours for ten.
SEEDS = {
    "sgc": {"cora": 100, "citeseer": 100, "pubmed": 100},
    "appnp": {"cora": 100, "citeseer": 100, "pubmed": 100},
    "grand": {"cora": 50, "citeseer": 50, "pubmed": 10},
    "gcnii": {"cora": 10},
}


def main() -> None:
    experiment = Experiment("stronger_models", __doc__)
    for model, counts in SEEDS.items():
        for data in (data for data in experiment.datasets if data in counts):
            experiment.score(f"{model} {data}", model, data, recipe="paper", seeds=counts[data])


if __name__ == "__main__":
    main()
