"""Runs with all that it takes to score them, save them and apply them again."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from flax import linen
from scipy.special import log_softmax

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Matrix, Scaler
from jaxcite.data.split import Split
from jaxcite.errors import InputError, check_choice
from jaxcite.graph.channels import EdgeUse
from jaxcite.graph.graph import Graph
from jaxcite.graph.layout import Inputs, Layout
from jaxcite.jobs.job import Job
from jaxcite.metrics import METRICS, Answers
from jaxcite.results.statistics import Scores
from jaxcite.training.feed import Scaled
from jaxcite.training.inference import Inference
from jaxcite.training.runs import Runs


@dataclass(frozen=True, eq=False, repr=False)
class Trained:
    """
    Attributes:
        job: What was asked for.
        data: The data set.
        splits: The splits, which `runs.split` indexes.
        scalers: How the features were scaled: for all splits or, in an inductive run, for each.
        runs: Each run's seed, best epoch, curves, weights and predictions.
        model: The module. A loaded result has a user's own module only if `load_result` was given it.
    """

    job: Job
    data: Dataset
    splits: tuple[Split, ...]
    scalers: tuple[Scaler, ...]
    runs: Runs
    model: linen.Module | None

    @property
    def name(self) -> str:
        return self.job.method.model

    @property
    def metric(self) -> str:
        return self.job.method.training.metric

    @property
    def validating_part(self) -> str:
        """The part of each split that chose the epoch."""
        return "test" if self.job.method.training.select_on_reported_fold else "val"

    @property
    def module(self) -> linen.Module:
        if self.model is None:
            raise InputError(
                f"{self.name} has your own module in it, and a saved run holds no code. Pass it in, with "
                "--model FILE.py:CLASS or load_result(folder, model=...)."
            )
        return self.model

    @property
    def sound_runs(self) -> Runs:
        """The runs that did not diverge."""
        if self.runs.diverged.all():
            raise InputError(f"Every run of {self.name} diverged, so there is nothing to go on.")
        return self.runs[~self.runs.diverged] if self.runs.diverged.any() else self.runs

    @functools.cached_property
    def test_score(self) -> Scores:
        return self.score()

    @functools.cached_property
    def val_score(self) -> Scores:
        return self.score(part=self.validating_part)

    @functools.cached_property
    def test_accuracy(self) -> Scores:
        return self.test_score if self.metric == "accuracy" else self.score("accuracy")

    @functools.cached_property
    def val_accuracy(self) -> Scores:
        return self.val_score if self.metric == "accuracy" else self.score("accuracy", self.validating_part)

    def score(self, metric: str | None = None, part: str = "test") -> Scores:
        """Each run's score on its `test`, `val` or `train` nodes, by any metric: by default the run's own."""
        check_choice("metric", metric := metric or self.metric, METRICS)
        check_choice("part", part, self.splits[0].parts)
        answers = self.answers_on(part, metric)
        return Scores.measured(METRICS[metric], answers, self.runs.split, self.splits, self.data.num_nodes, part)

    def answers_on(self, part: str, metric: str) -> list[Answers | None]:
        """Each run's, with what the metric needs; None for one that diverged."""
        runs, answers = self.runs, list[Answers | None]()
        every_node: Iterable[Any] = self._log_probabilities() if METRICS[metric].ranks else [None] * len(runs)
        for split, diverged, predicted, logs in zip(
            runs.split, runs.diverged, runs.predictions, every_node, strict=True
        ):
            nodes = getattr(self.splits[split], part)
            answers.append(
                None if diverged else self.answers(nodes, predicted[nodes], None if logs is None else logs[nodes])
            )
        return answers

    def answers(self, nodes: np.ndarray, predicted: np.ndarray, log_probabilities: np.ndarray | None) -> Answers:
        return Answers(
            self.data.labels[nodes], predicted, np.ones(len(nodes)), self.data.num_classes, log_probabilities
        )

    def inputs(self, run: int = 0) -> Inputs:
        """The `features, graph` that a run's weights take, for calling the model by hand."""
        inference = self.inference()
        features = inference.features(int(self.runs.split[run]))
        return jax.device_put(Layout(self.data.graph, features, use=inference.use).inputs())

    def inference(self) -> Inference:
        """The model on the graph that it was trained on."""
        return self.inference_on(self.data.graph, self.data.features, self.data.blanks)

    def inference_on(self, graph: Graph, features: Matrix, blanks: Mapping[int, Sequence[int]]) -> Inference:
        """The model on a graph whose unscaled features have the columns of the training data's."""
        use = EdgeUse(self.job.method.training.weighted, self.job.method.training.directed)
        return Inference(self.module, graph, use, Scaled(features, blanks, self.scalers).of)

    def _log_probabilities(self) -> Iterable[np.ndarray]:
        if self.runs.log_probabilities is not None:
            return self.runs.log_probabilities
        return (log_softmax(logits, axis=1) for logits in self.inference().logits(self.runs))
