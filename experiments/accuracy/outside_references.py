"""What do references that leave an export add? Random parts of arxiv-titles stand for exports."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

import jaxcite
from experiments.harness import OTHER_DATA, Experiment, accuracy

SHARES = (0.1, 0.3)


def export(share: float, outside: bool) -> jaxcite.Dataset:
    """Each paper of the part with its title and its references, or with only those that stay in the part."""
    nodes, edges = (
        pl.read_csv(OTHER_DATA / "arxiv-titles" / f"{name}.csv.gz", infer_schema=False) for name in ("nodes", "edges")
    )
    part = nodes.filter(np.random.default_rng(0).random(len(nodes)) < share).drop("split")
    cited = edges if outside else edges.filter(pl.col("target").is_in(part["id"].to_list()))
    references = cited.group_by(id="source").agg(references=pl.col("target").str.join("; "))
    return jaxcite.from_frames(part.join(references, on="id", how="left", maintain_order="left"))


def measure(experiment: Experiment, share: float) -> dict[str, Any]:
    inside, whole = export(share, outside=False), export(share, outside=True)
    results = {name: experiment.fit("gcn", data, seeds=4) for name, data in (("inside", inside), ("outside", whole))}
    # Both have the same nodes and the same split, so their predictions can be paired node by node.
    scores = {
        name: jaxcite.score_predictions(each.runs.predictions, whole, whole.splits[0]) for name, each in results.items()
    }
    (gain,) = jaxcite.compare(scores).differences
    sign, split = 1 if gain.first == "outside" else -1, whole.splits[0]
    plain = LogisticRegression(C=10, max_iter=300).fit(inside.features[split.train], inside.labels[split.train])
    return {name: accuracy(result) for name, result in results.items()} | {
        "nodes": whole.num_nodes,
        "references": whole.summary()["references"],
        "gain": sign * gain.mean,
        "interval": sorted(sign * end for end in gain.interval),
        "logistic": plain.score(inside.features[split.test], inside.labels[split.test]),
    }


def main() -> None:
    experiment = Experiment("outside_references", __doc__)
    for share in SHARES:
        experiment.cell(str(share), measure, experiment, share)


if __name__ == "__main__":
    main()
