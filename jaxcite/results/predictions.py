"""What the seeds of a result say together about each node, of their own graph or another."""

import csv
import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int
from scipy.special import log_softmax, softmax

from jaxcite import memory
from jaxcite.data.dataset import Dataset
from jaxcite.data.matching import features_like, rows_of
from jaxcite.errors import check_choice
from jaxcite.nn.traits import traits_of
from jaxcite.outputs import write_output
from jaxcite.results.trained import Trained
from jaxcite.table import as_text
from jaxcite.training.inference import Inference
from jaxcite.training.runs import Runs

BYTES_A_PROBABILITY = 48  # The sums, the votes, and what softmax holds on the way.
TEMPERATURES = np.geomspace(0.02, 20, 121)


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """The ensemble of all runs, or of the models of a classification, node by node.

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

    def save(self, path: str | Path, *, probabilities: bool = False, overwrite: bool = False) -> None:
        """Write a CSV file with a row for each node."""
        check_choice("suffix for predictions", Path(path).suffix.lower(), [".csv"])
        write_output(Path(path), self.to_csv(probabilities=probabilities).encode(), overwrite=overwrite)


def predict(trained: Trained, data: Dataset, *, embeddings: bool) -> Predictions:
    cells = max(data.num_nodes, trained.data.num_nodes) * trained.data.num_classes
    advice = "The class that each run gives each training node is in result.runs.predictions."
    memory.check_room("The probabilities need", BYTES_A_PROBABILITY * cells, memory.free_host_memory(), advice)
    own_runs, own_inference = trained.sound_runs, trained.inference()
    runs, inference = (own_runs, own_inference) if data is trained.data else _on_other_graph(trained, data)

    held_out = {split: getattr(trained.splits[split], trained.validating_part) for split in own_runs.split.tolist()}
    total, votes, validation = _ensemble(own_inference, own_runs, held_out)
    temperature = _temperature(validation, [trained.data.labels[nodes] for nodes in held_out.values()])
    if inference is not own_inference:
        total, votes, _ = _ensemble(inference, runs, {})

    hidden = inference.embeddings(runs[[int(np.argmax(trained.val_score.finite))]]) if embeddings else None
    probabilities = softmax(_log(total / len(runs)) / temperature, axis=1)
    agreement = np.take_along_axis(votes, probabilities.argmax(axis=1, keepdims=True), 1)[:, 0] / len(runs)
    return Predictions(data.node_ids, trained.data.class_names, probabilities, agreement, temperature, hidden)


def _on_other_graph(trained: Trained, data: Dataset) -> tuple[Runs, Inference]:
    runs, model = trained.sound_runs, trained.module
    if traits_of(model).learns:
        inference = trained.inference_on(data.graph, *features_like(data, trained.data))
    else:
        weights = model.moved(runs.weights, rows_of(trained.data.node_ids, data.node_ids))
        runs = dataclasses.replace(runs, weights=weights)
        inference = dataclasses.replace(trained.inference(), graph=data.graph, features=lambda split: data.features)
    inference.use.check(data.graph)
    return runs, inference


def _ensemble(
    inference: Inference, runs: Runs, held_out: dict[int, Int[np.ndarray, " _nodes"]]
) -> tuple[Float[np.ndarray, "nodes classes"], Float[np.ndarray, "nodes classes"], list[np.ndarray]]:
    """Summed probabilities and votes; and the mean probabilities of each split's `held_out` nodes.

    Those come from the split's own runs alone, since other splits may have trained on the same nodes.
    """
    total, votes = np.zeros((2, 0, 0))
    sums: dict[int, Any] = dict.fromkeys(held_out, 0)
    for split, logits in zip(runs.split.tolist(), inference.logits(runs), strict=True):
        if not total.size:
            total, votes = np.zeros((2, *logits.shape))
        probabilities = softmax(logits, axis=1)
        total += probabilities
        votes[np.arange(len(logits)), logits.argmax(axis=1)] += 1
        if held_out:
            sums[split] += probabilities[held_out[split]] / (runs.split == split).sum()
    return total, votes, list(sums.values())


def _temperature(probabilities: list[np.ndarray], labels: list[np.ndarray]) -> float:
    """The temperature with the least cross-entropy on the validation nodes."""
    logits = _log(np.concatenate(probabilities))
    targets = softened(np.concatenate(labels), logits.shape[1], max(map(len, labels)))
    return float(max(TEMPERATURES, key=lambda t: (targets * log_softmax(logits / t, axis=1)).sum()))


def softened(labels: Int[np.ndarray, " nodes"], classes: int, evidence: int) -> Float[np.ndarray, "nodes classes"]:
    """Targets as in Platt scaling, so that a few nodes that all come out right do not lead to certainty."""
    doubt = 1 / (evidence + 2)
    return np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-12))
