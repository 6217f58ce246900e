"""SGC, APPNP, GCNII, GRAND and GRAND+ on the public split, with their published settings."""

from experiments.harness import Experiment

# 100 seeds where they take a few minutes on two cores. GCNII's other two shapes would take hours for ten.
SEEDS = {
    "sgc": {"cora": 100, "citeseer": 100, "pubmed": 100},
    "appnp": {"cora": 100, "citeseer": 100, "pubmed": 100},
    "grand": {"cora": 20, "citeseer": 20, "pubmed": 10},
    "grand-plus": {"cora": 50, "citeseer": 50, "pubmed": 50},
    "gcnii": {"cora": 10},
}
CELLS = [f"{model} {data}" for model, counts in SEEDS.items() for data in counts]


def main() -> None:
    experiment = Experiment("stronger_models", __doc__, only={"nargs": "+", "choices": CELLS, "default": CELLS})
    for name in CELLS[:1] if experiment.quick else experiment.args.only:
        model, data = name.split()
        out = None if experiment.quick else f"runs/stronger/{model}-{data}"  # So that a long cell resumes too.
        experiment.score(name, model, data, recipe="paper", seeds=SEEDS[model][data], out=out)


if __name__ == "__main__":
    main()
