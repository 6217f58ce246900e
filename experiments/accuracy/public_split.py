"""Five models × three data sets on the public split, under recipes `paper` and `default`."""

from experiments.harness import Experiment

MODELS = ("mlp", "gcn", "gln", "gat", "agnn")
SEEDS = {"default": 40}


def main() -> None:
    experiment = Experiment("public_split", __doc__, recipes={"nargs": "+", "default": ["paper", "default"]})
    for recipe in experiment.args.recipes:
        for data in experiment.datasets:
            for model in MODELS:
                experiment.score(f"{recipe} {model} {data}", model, data, recipe=recipe, seeds=SEEDS.get(recipe, 100))
    # The paper does not say in so many words whether its L2 penalty covers β.
    for data in experiment.datasets:
        experiment.score(f"free-beta agnn {data}", "agnn", data, recipe="paper", seeds=100, decay_on="all-but-beta")


if __name__ == "__main__":
    main()
