"""What `tune` gains on test nodes: beside the untuned recipe, and beside the search of version 0.2 at equal cost.

That search took the best mean score on the nodes that also chose the epoch. It runs from the last commit that has it,
which has the same models, recipe, space and proposals as today, so that only the way of choosing differs.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jaxcite
from experiments.harness import Experiment, accuracy

EARLIER = "caa568a"
ASK_EARLIER = """
import json, sys, jaxcite
model, data, parts, options = json.load(sys.stdin)
search = jaxcite.find_recipe(model, data, split=jaxcite.Split(*parts), **options)
print(json.dumps([search.winner.settings, sum(search.seconds.values())]))
"""
CAPTURED: dict[str, Any] = {"check": True, "stdout": subprocess.PIPE}
# The WebKB graphs are left out, where one test node is worth more than two points.
PAIRS = {
    "cora-ml": ("gcn", "sage"),
    "chameleon-filtered": ("gcn", "sage", "gat"),
    "squirrel-filtered": ("gcn", "sage"),
    "actor": ("gcn",),
    "minesweeper": ("gcn",),
    "amazon-photo": ("gcn",),
}
FEW_LABELS = {"train_per_class": 20, "val_per_class": 30}  # Where no splits are published.
SPLIT = 1  # The search's rule was revised after scoring it on the first split, so it is judged on another.
SEEDS, TRIALS, FINAL_SEEDS = 3, 30, 20
EARLIER_TRIALS = TRIALS + 5 * 2  # It spends on trials what the final's five entrants take, on twice the seeds.


def earlier_winner(
    model: str, data: str, split: jaxcite.Split, options: dict[str, Any]
) -> tuple[dict[str, Any], float]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", EARLIER, "jaxcite"], cwd=Path(__file__).parents[2], **CAPTURED)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
        asked = json.dumps([model, data, [nodes.tolist() for nodes in split.parts.values()], options]).encode()
        return json.loads(
            subprocess.run([sys.executable, "-c", ASK_EARLIER], input=asked, cwd=folder, **CAPTURED).stdout
        )


def compare_searches(experiment: Experiment, model: str, name: str) -> dict[str, Any]:
    data = jaxcite.load_dataset(name)
    (split,) = jaxcite.draw_splits(data, only_split=SPLIT, **{} if data.has_published_splits else FEW_LABELS)
    options: dict[str, Any] = {"seeds": SEEDS, "round_size": 10} | ({"epochs": 3} if experiment.quick else {})
    search = jaxcite.find_recipe(model, data, split=split, trials=TRIALS, **options)
    earlier, seconds = earlier_winner(model, name, split, options | {"trials": EARLIER_TRIALS})

    def scored(settings: dict[str, Any]) -> dict[str, Any]:
        return accuracy(jaxcite.fit(model, data, split=split, seeds=FINAL_SEEDS, **settings)) | {"settings": settings}

    untuned, kept = scored({}), search.winner.from_recipe
    return {
        "kept_recipe": kept,
        "untuned": untuned,
        "today": (untuned if kept else scored(search.winner.settings)) | {"seconds": sum(search.seconds.values())},
        "earlier": scored(earlier) | {"seconds": seconds},
        "finalists": [[each.score, each.noise] for each in search.finalists],
    }


def main() -> None:
    experiment = Experiment("tuning", __doc__)
    pairs = [(model, name) for name, models in PAIRS.items() for model in models]
    for model, name in pairs[:1] if experiment.quick else pairs:
        experiment.cell(f"{model} {name}", compare_searches, experiment, model, name)


if __name__ == "__main__":
    main()
