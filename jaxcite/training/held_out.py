"""A run for a search, which answers for every validation node from an epoch that the node did not help to choose.

The validation nodes are cut in two, and each half chooses an epoch by the usual rule. The run keeps no weights, but the
other half's logits at that epoch. So a curve that swings gains nothing from its highest point being luck.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxcite.graph.layout import Inputs
from jaxcite.training import sampling
from jaxcite.training.feed import Parts
from jaxcite.training.selection import Records, Verdict
from jaxcite.training.trainer import Numbers, Output, Review, State, Trainer, Variables


class Half(NamedTuple):
    records: Records
    stopped: Bool[Array, ""]


def halves(count: int) -> tuple[slice, slice]:
    """Of the validation nodes, in the order in which the split lists them."""
    return slice(0, count // 2), slice(count // 2, count)


@dataclass(frozen=True)
class HeldOutTrainer(Trainer):
    """Its `Output` has a row for each validation node, and not for each node."""

    def start(self, numbers: Numbers, parts: Parts) -> State:
        state, val = super().start(numbers, parts), sampling.targets_alone(parts["val"])
        logits = self._with(numbers)._logits(state.variables, val.inputs)[val.targets.rows]
        kept = {"logits": [jnp.zeros_like(logits[half]) for half in halves(len(logits))]}
        records = [Half(state.records, jnp.bool(False))] * 2
        return state._replace(records=records, outcome=state.outcome._replace(weights=kept))

    def predict(self, weights: Variables, numbers: Numbers, inputs: Inputs) -> Output:
        return self._output(jnp.concatenate(weights["logits"]))

    def _review(self, state: State, epoch: Int[Array, ""], parts: Parts) -> Review:
        inputs, targets = parts["val"]
        logits, kept = self._logits(state.variables, inputs), list(state.outcome.weights["logits"])
        own = [jax.tree.map(lambda array, half=half: array[half], targets) for half in halves(len(targets.rows))]
        judged: Any = []
        loss = jnp.float32(0)
        for chooser, other in ((0, 1), (1, 0)):
            before = state.records[chooser]
            verdict, curves = self._judge(before.records, state.variables, epoch, logits, own[chooser])
            kept[other] = jnp.where(verdict.keep & ~before.stopped, logits[own[other].rows], kept[other])
            judged.append(Half(verdict.records, before.stopped | verdict.stop))
            loss += curves["val_loss"] / 2
        verdict = Verdict(judged, jnp.bool(True), judged[0].stopped & judged[1].stopped)
        return Review(verdict, {"logits": kept}, {"val_loss": loss})
