"""Recipe `pyg`, 100 seeds × 200 epochs on the CPU: jaxcite beside PyTorch Geometric, cell by cell in one run.

Run it on an idle machine. PyG's times are scaled up from short runs. For a GPU, see experiments.speed.device.
"""

import tempfile
from typing import Any

import jaxcite
from experiments.harness import Experiment
from experiments.peer.call import MODELS, TORCH_PYTHON, pyg_seconds_an_epoch
from experiments.speed import floor
from experiments.speed.timing import cores, keep_to_the_cpu, timed_command

SEEDS, EPOCHS = 100, 200
VARIANTS = ("cropped", "compiled", "tuned")
# For each, the seeds a core and the epochs that jaxcite runs, and the epochs that PyG runs.
STRONGER = {"sgc": (10, 200, 50), "appnp": (1, 200, 15), "gcnii": (1, 10, 2), "grand": (1, 50, 4)}
STRONGER_DATA = ("cora", "pubmed")


def side_by_side(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    line = f"run {model} {data} --recipe pyg --json " + ("--seeds 2 --epochs 3" if experiment.quick else "")
    short = (2, 5) if experiment.quick else (3 * cores(), 10 if data == "pubmed" else 40)
    cell = {"jaxcite": timed_command(line), "work": floor.work_of_an_epoch(model, jaxcite.load_dataset(data))}
    for variant in VARIANTS[:1] if experiment.quick else VARIANTS:
        an_epoch = pyg_seconds_an_epoch(experiment.args.torch_python, model, data, *short, variant=variant)
        cell[variant] = an_epoch * SEEDS * EPOCHS
    return cell


def stronger_side_by_side(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    """Both sides are scaled up from short runs, since 100 seeds of GCNII take hours."""
    seeds, epochs, pyg_epochs = (1, 3, 2) if experiment.quick else STRONGER[model]
    ours = timed_command(f"run {model} {data} --recipe pyg --json --seeds {seeds * cores()} --epochs {epochs}")
    cell: dict[str, Any] = {"jaxcite": ours | {"train": ours["train"] / ours["epochs"] * SEEDS * EPOCHS}}
    # Stock SGC caches its propagation, which on some graphs beats the tuned form.
    for variant in ("tuned", "stock") if model == "sgc" else ("tuned",):
        short = cores(), pyg_epochs * (1 if data == "pubmed" else 4)
        an_epoch = pyg_seconds_an_epoch(experiment.args.torch_python, model, data, *short, variant=variant)
        cell[variant] = an_epoch * SEEDS * EPOCHS
    return cell


def second_command(quick: bool) -> list[float]:
    """Seconds outside training, for commands that find their programs in the cache."""
    line = f"run gcn cora --recipe pyg --json --seeds {2 if quick else SEEDS}"
    with tempfile.TemporaryDirectory() as cache:
        commands = [timed_command(line, cache=cache) for _ in range(2 if quick else 3)]
    return [command["wall"] - command["train"] for command in commands[1:]]


def main() -> None:
    keep_to_the_cpu()
    experiment = Experiment("speed", __doc__, torch_python=TORCH_PYTHON)
    for data in experiment.datasets:
        for model in MODELS[:1] if experiment.quick else MODELS:
            experiment.cell(f"{model} {data}", side_by_side, experiment, model, data)
    for data in STRONGER_DATA[: 1 if experiment.quick else None]:
        for model in ["grand"] if experiment.quick else STRONGER:
            experiment.cell(f"{model} {data}", stronger_side_by_side, experiment, model, data)
    experiment.cell("second command", second_command, experiment.quick)
    experiment.cell("rates", floor.rates_of_this_cpu)


if __name__ == "__main__":
    main()
