"""What GRAND+ costs as a graph grows to a million nodes: a step, a validation, and what it does once.

The graphs have hubs, five citations a node, Cora's vocabulary and Cora's split sizes. Run it on an idle machine.
"""

import jaxcite
from experiments.harness import Experiment
from experiments.speed.timing import keep_to_the_cpu

NODES = (10_000, 1_000_000)
EPOCHS, MORE_EPOCHS, MORE_STEPS = 25, 525, 101


def costs(nodes: int) -> dict[str, float]:
    """In seconds, for each of two runs side by side. They are told apart by adding steps, or epochs, to a short run."""
    data = jaxcite.synthetic(nodes=nodes, edges=5 * nodes, hubs=True)

    def seconds(epochs: int, steps: int) -> dict[str, float]:
        return jaxcite.fit("grand-plus", data, seeds=2, patience=0, epochs=epochs, steps_per_epoch=steps).seconds

    short, more_steps, more_epochs = seconds(EPOCHS, 1), seconds(EPOCHS, MORE_STEPS), seconds(MORE_EPOCHS, 1)
    step = (more_steps["train"] - short["train"]) / (EPOCHS * (MORE_STEPS - 1))
    epoch = (more_epochs["train"] - short["train"]) / (MORE_EPOCHS - EPOCHS)
    once = {"load": short["load"], "compile": short["compile"], "predict": short["train"] - EPOCHS * epoch}
    return {"step": step, "validation": epoch - step} | once


def main() -> None:
    keep_to_the_cpu()
    experiment = Experiment("sampled_steps", __doc__)
    for nodes in (500,) if experiment.quick else NODES:
        experiment.cell(str(nodes), costs, nodes)


if __name__ == "__main__":
    main()
