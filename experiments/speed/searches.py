"""What a search costs beside a plain sweep, and what depth costs to compile. Run it on an idle machine."""

from typing import Any

from experiments.harness import Experiment
from experiments.speed.timing import keep_to_the_cpu, timed_command

RECIPES = ("default",)
TRIALS, SEEDS = 100, 5
DEPTHS = {"gcnii": (8, 64), "gcn": (8, 64), "gat": (8, 64), "agnn": (8, 64), "appnp": (10, 100)}


def search_and_sweep(recipe: str, quick: bool) -> dict[str, Any]:
    common = f"gcn cora --recipe {recipe} --json" + " --epochs 3" * quick
    trials = 1 if quick else TRIALS
    return {
        "search": timed_command(f"tune {common} --trials {trials} --seeds {SEEDS}"),
        "sweep": timed_command(f"run {common} --seeds {trials * SEEDS}"),
    }


def main() -> None:
    keep_to_the_cpu()
    experiment = Experiment("search_speed", __doc__)
    for recipe in RECIPES:
        experiment.cell(recipe, search_and_sweep, recipe, experiment.quick)
    for model, depths in {} if experiment.quick else DEPTHS.items():
        for layers in depths:
            line = f"run {model} cora --recipe pyg --layers {layers} --seeds 2 --epochs 2 --json"
            experiment.cell(f"{model} {layers}", timed_command, line)


if __name__ == "__main__":
    main()
