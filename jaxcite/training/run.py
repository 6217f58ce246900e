"""One training run, as pure functions of one seed. The sweep maps them over many."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import linen
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxcite.graph.layout import Inputs
from jaxcite.nn import LabelPropagation
from jaxcite.training.consistency import Consistency
from jaxcite.training.optimizer import Adam
from jaxcite.training.problem import Part, Problem
from jaxcite.training.selection import Records, judge
from jaxcite.training.settings import DecayKind, DecayOn, Selection

Variables = dict[str, Any]
"""A model's Linen collections: `params`, and any state such as `batch_stats`."""

Curves = dict[str, Float[Array, "..."]]


class Trial(NamedTuple):
    """All that may differ between the runs of one compilation."""

    seed: UInt32[Array, ""]
    split: UInt32[Array, ""]
    adam: Adam
    consistency: Consistency
    fields: dict[str, Any]
    """Values for the model's traced fields, such as `dropout`."""
    epochs: Int[Array, ""]
    patience: Int[Array, ""]

    def keys(self) -> PRNGKeyArray:
        """One key for the initial weights and one for dropout."""
        # Named, because a process may default to `rbg`, whose draws depend on the rest of the batch.
        return jax.random.split(jax.random.fold_in(jax.random.key(self.seed, impl="threefry2x32"), self.split))


class Outcome(NamedTuple):
    """What a run has come to so far. It is frozen from the epoch in which the run stops."""

    weights: Variables
    best_epoch: Int[Array, ""]
    epochs: Int[Array, ""]
    diverged: Bool[Array, ""]
    stopped: Bool[Array, ""]


class State(NamedTuple):
    variables: Variables
    optimizer: optax.OptState
    records: Records
    outcome: Outcome


@dataclass(frozen=True)
class Run:
    """All that is fixed at compile time.

    Attributes:
        views: Random views of the graph that the consistency loss compares; 0 without that loss.
        chunk: Epochs in one `advance`. Between chunks, Python reports progress and ends finished batches.
    """

    model: linen.Module
    views: int
    decay_kind: DecayKind
    decay_on: DecayOn
    selection: Selection
    window: int
    chunk: int

    def start(self, trial: Trial, problem: Problem) -> State:
        known: Any = {"known": problem["train"].targets} if isinstance(self.model, LabelPropagation) else {}
        variables = dict(self._model(trial).init(trial.keys()[0], *problem["val"].inputs, train=False, **known))
        # What a layer sows grows with every call, and is no state to carry.
        variables = {name: tree for name, tree in variables.items() if name == "params" or not _is_sown(tree)}
        params = variables.setdefault("params", {})
        outcome = Outcome(variables, jnp.int32(0), jnp.int32(0), jnp.bool(False), jnp.bool(False))
        return State(variables, self._optimizer(trial, params).init(params), Records.start(self.window), outcome)

    def advance(self, state: State, trial: Trial, problem: Problem) -> tuple[State, Curves]:
        key = trial.keys()[1]
        return jax.lax.scan(lambda state, _: self._epoch(state, key, trial, problem), state, length=self.chunk)

    def predict(self, weights: Variables, trial: Trial, inputs: Inputs) -> Int[Array, " nodes"]:
        return self._logits(weights, trial, inputs).argmax(axis=1)

    def _epoch(self, state: State, key: PRNGKeyArray, trial: Trial, problem: Problem) -> tuple[State, Curves]:
        epoch = state.outcome.epochs + 1
        trial = trial._replace(consistency=trial.consistency.at(epoch))
        state, train_loss = self._descend(state, jax.random.fold_in(key, epoch), trial, problem["train"])

        val, params = problem["val"], state.variables["params"]
        logits = self._logits(state.variables, trial, val.inputs)
        loss, correct = val.targets.loss(logits), val.targets.correct(logits)
        curves = {"train_loss": train_loss, "val_loss": loss, "val_accuracy": correct / val.targets.total}
        if test := problem.get("test"):
            correct_in_test = test.targets.correct(self._logits(state.variables, trial, test.inputs))
            curves["test_accuracy"] = correct_in_test / test.targets.total

        if self.selection == "rising-loss" and self.decay_kind == "coupled":
            loss += trial.adam.penalty(params, self.decay_on)
        records, keep, stop = judge(self.selection, state.records, epoch, trial.patience, loss, correct)

        # A stopped run trains on beside the others in its batch, but nothing of that is kept.
        so_far, running = state.outcome, ~state.outcome.stopped
        diverged = running & ~(jnp.isfinite(train_loss) & jnp.isfinite(loss))
        keep &= running & ~diverged
        outcome = Outcome(
            weights=jax.tree.map(lambda new, old: jnp.where(keep, new, old), state.variables, so_far.weights),
            best_epoch=jnp.where(keep, epoch, so_far.best_epoch),
            epochs=so_far.epochs + running,
            diverged=so_far.diverged | diverged,
            stopped=so_far.stopped | diverged | stop | (epoch >= trial.epochs),
        )
        curves = {name: jnp.where(running, value, jnp.nan) for name, value in curves.items()}
        return state._replace(records=records, outcome=outcome), curves

    def _descend(self, state: State, key: PRNGKeyArray, trial: Trial, train: Part) -> tuple[State, Float[Array, ""]]:
        """One step of Adam, and the loss before it."""
        model = self._model(trial)
        stateful = [collection for collection in state.variables if collection != "params"]

        def view(params: Any, key: PRNGKeyArray) -> tuple[Any, Variables]:
            variables = state.variables | {"params": params}
            logits, changed = model.apply(variables, *train.inputs, train=True, rngs={"dropout": key}, mutable=stateful)
            return logits, dict(changed)

        def objective(params: Any) -> tuple[Float[Array, ""], Variables]:
            if not self.views:
                logits, changed = view(params, key)
                return train.targets.loss(logits), changed
            assert train.targets.seen is not None
            # One view after another, each in cache, is faster on a CPU than `vmap` or `lax.map` over them.
            all_logits, changes = zip(*(view(params, key) for key in jax.random.split(key, self.views)), strict=True)
            supervised = sum(map(train.targets.loss, all_logits)) / self.views
            return supervised + trial.consistency.loss(jnp.stack(all_logits), train.targets.seen), changes[0]

        params = state.variables["params"]
        (loss, changed), gradient = jax.value_and_grad(objective, has_aux=True)(params)
        updates, optimizer = self._optimizer(trial, params).update(gradient, state.optimizer, params)
        variables = changed | {"params": optax.apply_updates(params, updates)}
        return state._replace(variables=variables, optimizer=optimizer), loss

    def _optimizer(self, trial: Trial, params: Any) -> optax.GradientTransformation:
        return trial.adam.build(self.decay_kind, self.decay_on, params)

    def _model(self, trial: Trial) -> linen.Module:
        return self.model.clone(**trial.fields)

    def _logits(self, variables: Variables, trial: Trial, inputs: Inputs) -> Any:
        return self._model(trial).apply(variables, *inputs, train=False)


def _is_sown(collection: Any) -> bool:
    return any(isinstance(leaf, tuple) for leaf in jax.tree.leaves(collection, is_leaf=lambda x: isinstance(x, tuple)))
