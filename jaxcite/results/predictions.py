"""What the seeds of a result say together about each node, of their own graph or another."""

import csv
import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float, Int
from scipy.special import log_softmax, softmax

from jaxcite.data.dataset import Dataset
from jaxcite.data.matching import features_like, rows_of
from jaxcite.data.scaling import scale
from jaxcite.errors import InputError, check_choice
from jaxcite.files import write_atomically
from jaxcite.nn import LabelPropagation
from jaxcite.table import as_text
from jaxcite.training.inference import embeddings_of_run, logits_of_runs
from jaxcite.training.runs import Runs

if TYPE_CHECKING:
    from jaxcite.results.result import Result

TEMPERATURES = np.geomspace(0.02, 20, 121)


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """The ensemble of all runs, node by node.

    Attributes:
        ids: The nodes' ids.
        class_names: The classes, in the order of the columns of `probabilities`.
        probabilities: The runs' mean probabilities, sharpened or flattened by `temperature`.
        agreement: The share of the runs that give the predicted class by themselves.
        temperature: The one that fits the validation nodes best. It never changes a predicted class.
        embeddings: The last hidden layer of the run that validated best, if asked for.
    """

    ids: list[str]
    class_names: tuple[str, ...]
    probabilities: Float[np.ndarray, "nodes classes"]
    agreement: Float[np.ndarray, " nodes"]
    temperature: float
    embeddings: Float[np.ndarray, "nodes width"] | None

    @property
    def classes(self) -> Int[np.ndarray, " nodes"]:
        """Each node's class as an index into `class_names`."""
        return self.probabilities.argmax(axis=1)

    @property
    def predicted(self) -> list[str]:
        return [self.class_names[index] for index in self.classes]

    @property
    def confidence(self) -> Float[np.ndarray, " nodes"]:
        return self.probabilities.max(axis=1)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} nodes, mean confidence {self.confidence.mean():.1%})"

    def to_csv(self, *, probabilities: bool = False) -> str:
        names, blocks = ["confidence", "agreement"], [self.confidence, self.agreement]
        if probabilities:
            names += [f"p({name})" for name in self.class_names]
            blocks.append(self.probabilities)
        if self.embeddings is not None:
            names += [f"embedding_{index}" for index in range(self.embeddings.shape[1])]
            blocks.append(self.embeddings)
        writer = csv.writer(text := io.StringIO())
        writer.writerow(["id", "predicted", *names])
        for node, name, numbers in zip(self.ids, self.predicted, np.column_stack(blocks), strict=True):
            writer.writerow([as_text(node), as_text(name), *map("{:.5g}".format, numbers.tolist())])
        return text.getvalue()

    def save(self, path: str | Path, *, probabilities: bool = False) -> None:
        """Write a CSV file with a row for each node."""
        path = Path(path)
        check_choice("suffix for predictions", path.suffix.lower(), [".csv"])
        if path.exists() and path.stat().st_size:
            with path.open("rb") as file:
                if not file.readline(100).startswith(b"id,predicted,confidence"):
                    raise InputError(f"{path} exists and is not a file of predictions, so it was not replaced.")
        write_atomically(path, self.to_csv(probabilities=probabilities).encode())


def predict(result: "Result", data: Dataset, *, embeddings: bool) -> Predictions:
    model, trained_on, runs = result.module, result.data, result.sound_runs
    own_features = scale(trained_on.features, result.config["scaling"])
    total, votes, held_out = _ensemble(result, runs, trained_on, own_features)
    temperature = _temperature(*held_out)
    features = own_features
    if data is not trained_on:
        if isinstance(model, LabelPropagation):
            runs, features = _with_labels_moved(runs, trained_on, data), data.features
        else:
            features = scale(features_like(data, trained_on), result.config["scaling"], trained_on.features)
        total, votes, _ = _ensemble(result, runs, data, features)

    hidden = None
    if embeddings:
        best = int(np.argmax(result.val_accuracy.finite))
        hidden = embeddings_of_run(model, runs[[best]], data.graph, features)
    probabilities = softmax(_log(total / len(runs)) / temperature, axis=1)
    agreement = np.take_along_axis(votes, probabilities.argmax(axis=1, keepdims=True), 1)[:, 0] / len(runs)
    return Predictions(data.node_ids, trained_on.class_names, probabilities, agreement, temperature, hidden)


def _ensemble(result: "Result", runs: Runs, data: Dataset, features: Any) -> tuple[np.ndarray, np.ndarray, Any]:
    """Summed probabilities and votes; and, on the training graph, the validation nodes' probabilities and labels.

    Those come from each split's own runs alone, since other splits may have trained on the same nodes.
    """
    total, votes = np.zeros((2, data.num_nodes, result.data.num_classes))
    part = result.validating_part
    held_out = {split: getattr(result.splits[split], part) for split in np.unique(runs.split) if data is result.data}
    sums: dict[int, Any] = dict.fromkeys(held_out, 0)
    for split, logits in zip(runs.split, logits_of_runs(result.module, runs, data.graph, features), strict=True):
        probabilities = softmax(logits, axis=1)
        total += probabilities
        votes[np.arange(data.num_nodes), logits.argmax(axis=1)] += 1
        if held_out:
            sums[split] += probabilities[held_out[split]] / (runs.split == split).sum()
    return total, votes, (list(sums.values()), [data.labels[nodes] for nodes in held_out.values()])


def _temperature(probabilities: list[np.ndarray], labels: list[np.ndarray]) -> float:
    """The temperature with the least cross-entropy on the validation nodes.

    Their labels are softened as in Platt scaling, so that a few nodes that all come out right
    do not lead to certainty.
    """
    logits, truth = _log(np.concatenate(probabilities)), np.concatenate(labels)
    doubt = 1 / (max(map(len, labels)) + 2)
    targets = np.full(logits.shape, doubt / (logits.shape[1] - 1))
    targets[np.arange(len(truth)), truth] = 1 - doubt
    return float(max(TEMPERATURES, key=lambda t: (targets * log_softmax(logits / t, axis=1)).sum()))


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-12))


def _with_labels_moved(runs: Runs, trained_on: Dataset, data: Dataset) -> Runs:
    """Label propagation's training labels, at the rows that their nodes have in `data`."""
    known = runs.weights["labels"]
    rows = rows_of(trained_on.node_ids, data.node_ids)[known["rows"]]
    if (rows < 0).all():
        raise InputError(f"None of the training nodes is in {data.title}, so there is no label to propagate.")
    moved = {"rows": np.maximum(rows, 0).astype(np.uint32), "one_hot": known["one_hot"] * (rows >= 0)[..., None]}
    return dataclasses.replace(runs, weights=runs.weights | {"labels": moved})
