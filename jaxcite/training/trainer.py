"""One training run, as pure functions of one seed. A sweep maps them over many."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Real, UInt32

from jaxcite.graph.layout import Inputs
from jaxcite.nn.traits import traits_of
from jaxcite.training import sampling, task
from jaxcite.training.feed import Part, Parts
from jaxcite.training.hooks import Hooks
from jaxcite.training.optimizer import build_optimizer, penalty
from jaxcite.training.selection import Records, Verdict, as_points, judge
from jaxcite.training.settings import Settings

Variables = dict[str, Any]
"""A model's Linen collections: `params`, and any state such as `batch_stats`."""

Curves = dict[str, Float[Array, "..."]]

PROBED_NODES = 64


class Numbers(NamedTuple):
    """All that may differ between the runs of one compilation: the traced settings and model fields, by name."""

    seed: UInt32[Array, ""]
    split: UInt32[Array, ""]
    settings: dict[str, Any]
    fields: dict[str, Any]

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
    records: Any  # What the rule of selection remembers: `Records`, in a plain run.
    outcome: Outcome


class Review(NamedTuple):
    """An epoch's validation. Its `candidate` is what the run keeps if the verdict says so."""

    verdict: Verdict
    candidate: Variables
    curves: Curves


class Output(NamedTuple):
    """What the kept weights say of the whole graph; see `Runs`."""

    predictions: Int[Array, " nodes"]
    probe: Float[Array, " probed"]
    log_probabilities: Float[Array, "nodes classes"] | None


@dataclass(frozen=True)
class Trainer:
    """All that is fixed at compile time. The traced settings and fields are blank until `Numbers` fill them in.

    Attributes:
        chunk: Epochs in one `advance`. Between chunks, Python reports progress and ends finished batches.
        probabilities: Whether `predict` gives them all.
    """

    model: linen.Module
    settings: Settings
    hooks: Hooks
    chunk: int
    probabilities: bool

    def start(self, numbers: Numbers, parts: Parts) -> State:
        run = self._with(numbers)
        known: Any = {} if traits_of(self.model).learns else {"known": parts["train"].targets}
        inputs = sampling.targets_alone(parts["val"]).inputs
        variables = dict(run.model.init(numbers.keys()[0], *inputs, train=False, **known))
        variables = {name: tree for name, tree in variables.items() if _is_state(name, tree)}
        params = variables.setdefault("params", {})
        outcome = Outcome(variables, jnp.int32(0), jnp.int32(0), jnp.bool(False), jnp.bool(False))
        return State(variables, run._optimizer(params).init(params), Records.start(self.settings.window), outcome)

    def advance(self, state: State, numbers: Numbers, parts: Parts) -> tuple[State, Curves]:
        run, key = self._with(numbers), numbers.keys()[1]
        parts = {name: part if name == "train" else sampling.targets_alone(part) for name, part in parts.items()}
        return jax.lax.scan(lambda state, _: run._epoch(state, key, parts), state, length=self.chunk)

    def predict(self, weights: Variables, numbers: Numbers, inputs: Inputs) -> Output:
        return self._output(self._with(numbers)._logits(weights, inputs))

    def _output(self, logits: Float[Array, "nodes classes"]) -> Output:
        log_probabilities = jax.nn.log_softmax(logits) if self.probabilities else None
        probe = jax.nn.log_softmax(logits[probed_nodes(len(logits))]).max(axis=1)
        return Output(logits.argmax(axis=1), probe, log_probabilities)

    def _with(self, numbers: Numbers) -> Trainer:
        settings = dataclasses.replace(self.settings, **numbers.settings)
        return dataclasses.replace(self, model=self.model.clone(**numbers.fields), settings=settings)

    def _epoch(self, state: State, key: PRNGKeyArray, parts: Parts) -> tuple[State, Curves]:
        epoch = state.outcome.epochs + 1
        state, train_loss = self._steps(state, jax.random.fold_in(key, epoch), epoch, parts["train"])

        (records, keep, stop), candidate, curves = self._review(state, epoch, parts)
        curves = {"train_loss": train_loss} | curves

        # A stopped run trains on beside the others in its batch, but nothing of that is kept.
        so_far, running = state.outcome, ~state.outcome.stopped
        diverged = running & ~(jnp.isfinite(train_loss) & jnp.isfinite(curves["val_loss"]))
        keep &= running & ~diverged
        outcome = Outcome(
            weights=jax.lax.cond(keep, lambda: candidate, lambda: so_far.weights),
            best_epoch=jnp.where(keep, epoch, so_far.best_epoch),
            epochs=so_far.epochs + running,
            diverged=so_far.diverged | diverged,
            stopped=so_far.stopped | diverged | stop | (epoch >= self.settings.epochs),
        )
        curves = {name: jnp.where(running, value, jnp.nan) for name, value in curves.items()}
        return state._replace(records=records, outcome=outcome), curves

    def _review(self, state: State, epoch: Int[Array, ""], parts: Parts) -> Review:
        inputs, targets = parts["val"]
        verdict, curves = self._judge(
            state.records, state.variables, epoch, self._logits(state.variables, inputs), targets
        )
        if test := parts.get("test"):
            in_test = task.scores(self._logits(state.variables, test.inputs), test.targets, self.settings.metric)
            curves |= {f"test_{name}": each for name, each in in_test.items()}
        return Review(verdict, state.variables, curves)

    def _judge(
        self,
        records: Records,
        variables: Variables,
        epoch: Int[Array, ""],
        logits: Float[Array, "nodes classes"],
        targets: task.Targets,
    ) -> tuple[Verdict, Curves]:
        settings = self.settings
        loss = task.supervised_loss(logits, targets, self.hooks.loss)
        scores = task.scores(logits, targets, settings.metric)
        curves = {"val_loss": loss} | {f"val_{name}": each for name, each in scores.items()}
        if settings.selection == "rising-loss" and settings.decay_kind == "coupled":
            loss += penalty(settings, traits_of(self.model), variables["params"])
        points = as_points(scores.get("score", scores["accuracy"]), targets.counted.sum())
        return judge(settings.selection, records, epoch, jnp.asarray(settings.patience), loss, points), curves

    def _steps(
        self, state: State, key: PRNGKeyArray, epoch: Int[Array, ""], train: Part
    ) -> tuple[State, Float[Array, ""]]:
        """An epoch's one step on all training nodes, or its steps on samples of them; and their mean loss."""
        if (plan := traits_of(self.model).sampling) is None:
            return self._descend(state, key, epoch, train)
        count = train.targets.counted.astype(jnp.int32).sum()

        def step(state: State, index: Int[Array, ""]) -> tuple[State, Float[Array, ""]]:
            draw_key, dropout_key = jax.random.split(jax.random.fold_in(key, index))
            sample = sampling.draw(train, count, plan, draw_key)
            return self._descend(state, dropout_key, epoch - 1 + (index + 1) / plan.steps, sample)

        state, losses = jax.lax.scan(step, state, jnp.arange(plan.steps))
        return state, losses.mean()

    def _descend(
        self, state: State, key: PRNGKeyArray, epoch: Real[Array, ""], train: Part
    ) -> tuple[State, Float[Array, ""]]:
        """One step of the optimiser, and the loss before it."""
        stateful = [collection for collection in state.variables if collection != "params"]
        keys = [key] if train.targets.seen is None else list(jax.random.split(key, self.settings.consistency_views))

        def objective(params: Any) -> tuple[Float[Array, ""], Variables]:
            variables, mutable = state.variables | {"params": params}, [*stateful, task.SOWN_LOSSES]
            views = task.Views([], [])
            # One view after another, each in cache, is faster on a CPU than `vmap` or `lax.map` over them.
            for key in keys:
                logits, changes = self.model.apply(
                    variables, *train.inputs, train=True, rngs={"dropout": key}, mutable=mutable
                )
                views.logits.append(logits)
                views.sown_losses.append(task.sown_loss(changes))
                variables |= {collection: changes[collection] for collection in stateful}
            loss = task.objective(views, train.targets, self.settings, epoch, self.hooks.loss)
            return loss, {collection: variables[collection] for collection in stateful}

        params = state.variables["params"]
        (loss, changed), gradient = jax.value_and_grad(objective, has_aux=True)(params)
        updates, optimizer = self._optimizer(params).update(gradient, state.optimizer, params, value=loss)
        variables = changed | {"params": optax.apply_updates(params, updates)}
        return state._replace(variables=variables, optimizer=optimizer), loss

    def _optimizer(self, params: Any) -> optax.GradientTransformationExtraArgs:
        return build_optimizer(self.settings, traits_of(self.model), params, self.hooks.optimizer)

    def _logits(self, variables: Variables, inputs: Inputs) -> Any:
        return self.model.apply(variables, *inputs, train=False)


def probed_nodes(count: int) -> Int[np.ndarray, " probed"]:
    return np.linspace(0, count - 1, min(count, PROBED_NODES)).astype(np.int32)


def _is_state(name: str, collection: Any) -> bool:
    """What a layer sows grows with every call, and is no state to carry."""
    leaves = jax.tree.leaves(collection, is_leaf=lambda x: isinstance(x, tuple))
    return name == "params" or not (name == task.SOWN_LOSSES or any(isinstance(leaf, tuple) for leaf in leaves))
