"""GRAND under recipe `paper`, in the order that it does not take by default. stronger_models.py has the other.

On CiteSeer, which has neither batch norm nor input dropout, the two orders are one function.
"""

from experiments.harness import Experiment

OTHER_ORDER = {"pubmed": "cheap", "cora": "authors"}
SEEDS = 10


def main() -> None:
    experiment = Experiment("grand_orders", __doc__)
    for data, order in OTHER_ORDER.items():
        if data in experiment.datasets:
            out = None if experiment.quick else f"runs/orders/{data}"
            experiment.score(f"{order} {data}", "grand", data, recipe="paper", order=order, seeds=SEEDS, out=out)


if __name__ == "__main__":
    main()
