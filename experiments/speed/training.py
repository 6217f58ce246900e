"""Recipe `pyg`, 100 seeds × 200 epochs: jaxcite beside PyTorch Geometric, cell by cell in one run.

Run it on an idle machine, from a plain install. PyG's times are scaled up from short runs. On a GPU:

    python -m experiments.speed.training --device cuda --results gpu.json
"""

import sys
import tempfile
from statistics import median
from typing import Any

import jaxcite
from experiments.harness import Experiment
from experiments.peer.call import MODELS, TORCH_PYTHON, pyg_seconds_an_epoch
from experiments.speed import floor
from experiments.speed.timing import cores, timed_command

SEEDS, EPOCHS, TURNS = 100, 200, 3
# For each, the seeds a core and the epochs that jaxcite runs, and the epochs that PyG runs.
STRONGER = {"sgc": (25, 200, 50), "appnp": (3, 200, 20), "gcnii": (1, 25, 2), "grand": (1, 200, 5)}
VARIANTS = {"cpu": ("stock", "cropped", "compiled"), "cuda": ("stock", "graphed")}


def side_by_side(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    args, quick = experiment.args, experiment.quick
    line = f"run {model} {data} --recipe pyg --json " + ("--seeds 2 --epochs 3" if quick else f"--seeds {SEEDS}")

    def in_pyg(variant: str) -> float:
        short = (3, 5) if variant == "stock" or quick else (3 * cores(), 10 if data == "pubmed" else 50)
        short = (5, EPOCHS) if args.device == "cuda" else short
        an_epoch = pyg_seconds_an_epoch(args.torch_python, model, data, *short, variant=variant, device=args.device)
        return an_epoch * SEEDS * EPOCHS

    # The two sides take turns, so that a busy spell on the machine falls on both.
    ours, tuned = zip(*((timed_command(line), in_pyg("tuned")) for _ in range(1 if quick else TURNS)), strict=True)
    if args.device == "cuda" and "cpu" in ours[0]["device"]:
        sys.exit("JAX sees no GPU. Install the `cuda` extra.")
    medians = {part: median(turn[part] for turn in ours) for part in ("wall", "load", "compile", "train")}
    cell: dict[str, Any] = {"jaxcite": ours[0] | medians, "tuned": median(tuned)}
    if args.older_python:
        cell["older jax"] = timed_command(line, args.older_python)
    cell |= {variant: in_pyg(variant) for variant in (() if quick else VARIANTS[args.device])}
    return cell | {"work": floor.work_of_an_epoch(model, jaxcite.load_dataset(data))}


def stronger_side_by_side(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    """Both sides are scaled up from short runs, since 100 seeds of GCNII take hours."""
    args, on_gpu = experiment.args, experiment.args.device == "cuda"
    seeds, epochs, pyg_epochs = (2, 3, 2) if experiment.quick else STRONGER[model]
    seeds = SEEDS if on_gpu else seeds * cores()
    ours = timed_command(f"run {model} {data} --recipe pyg --json --seeds {seeds} --epochs {epochs}")
    cell: dict[str, Any] = {"jaxcite": ours | {"train": ours["train"] / ours["epochs"] * SEEDS * EPOCHS}}
    # Stock SGC caches its propagation, which on some graphs beats the tuned form.
    for variant in ("graphed",) if on_gpu else ("tuned", "stock") if model == "sgc" else ("tuned",):
        short = (5, 20) if on_gpu else (cores(), pyg_epochs * (1 if data == "pubmed" else 4))
        an_epoch = pyg_seconds_an_epoch(args.torch_python, model, data, *short, variant=variant, device=args.device)
        cell[variant] = an_epoch * SEEDS * EPOCHS
    return cell


def second_command(quick: bool) -> list[float]:
    """Seconds outside training, for commands that find their programs in the cache."""
    line = f"run gcn cora --recipe pyg --json --seeds {2 if quick else SEEDS}"
    with tempfile.TemporaryDirectory() as cache:
        commands = [timed_command(line, cache=cache) for _ in range(2 if quick else 4)]
    return [command["wall"] - command["train"] for command in commands[1:]]


def main() -> None:
    experiment = Experiment(
        "speed",
        __doc__,
        torch_python=TORCH_PYTHON,
        older_python={"help": "a Python that has jaxcite on an older jax, to time as well"},
        device={"choices": list(VARIANTS), "default": "cpu"},
    )
    for data in experiment.datasets:
        for model in MODELS[:1] if experiment.quick else MODELS:
            experiment.cell(f"{model} {data}", side_by_side, experiment, model, data)
        for model in ["grand"] if experiment.quick else STRONGER:
            experiment.cell(f"{model} {data}", stronger_side_by_side, experiment, model, data)
    experiment.cell("second command", second_command, experiment.quick)
    if experiment.args.device == "cpu":
        experiment.cell("rates", floor.rates_of_this_cpu)


if __name__ == "__main__":
    main()
