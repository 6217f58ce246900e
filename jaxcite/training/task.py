"""What training makes small, as terms that add up, and what validation measures."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Real, UInt32

from jaxcite.errors import InputError
from jaxcite.metrics import METRICS, Answers
from jaxcite.training.hooks import Loss
from jaxcite.training.settings import Settings

SOWN_LOSSES = "losses"
LEAST_WEIGHT = 1e-30  # A sample of nodes may hold only classes whose weight is 0.


class Targets(NamedTuple):
    """Rows of a model's output, and their labels.

    Attributes:
        counted: 1 for a node, and 0 for the padding that gives every split the same shape.
        weight: Each one's weight in the loss, or None if there is no padding and all count alike.
        seen: For the consistency loss, 1 for each node that training may look at, labelled or not. A model that
            samples nodes may look at its first so many rows.
    """

    rows: UInt32[Array, " targets"]
    labels: Int[Array, " targets"]
    counted: Float[Array, " targets"]
    weight: Float[Array, " targets"] | None
    seen: Float[Array, " nodes"] | None

    def one_hot(self, classes: int) -> Float[Array, "targets classes"]:
        return jax.nn.one_hot(self.labels, classes) * self.counted[:, None]


class Views(NamedTuple):
    """What a model gave in training, once for each set of dropout masks."""

    logits: list[Float[Array, "nodes classes"]]
    sown_losses: list[Float[Array, ""]]


def objective(
    views: Views, targets: Targets, settings: Settings, epoch: Real[Array, ""], loss: Loss | None
) -> Float[Array, ""]:
    count = len(views.logits)
    terms: list[Any] = [
        sum(supervised_loss(logits, targets, loss) for logits in views.logits) / count,
        sum(views.sown_losses) / count,
    ]
    if targets.seen is not None:
        # The weight rises evenly at first, since this loss holds a model to its first, random guesses.
        weight = settings.consistency * (epoch / jnp.maximum(epoch, settings.consistency_warmup))
        sharpening = settings.consistency_temperature, settings.consistency_confidence
        terms.append(consistency_loss(jnp.stack(views.logits), targets.seen, weight, *sharpening))
    return sum(terms, start=jnp.float32(0))


def supervised_loss(logits: Float[Array, "nodes classes"], targets: Targets, loss: Loss | None) -> Float[Array, ""]:
    """The weighted mean of cross-entropy, or of the user's own `loss`."""
    logits = logits[targets.rows]
    weight = targets.counted if targets.weight is None else targets.weight
    total = jnp.maximum(weight.sum(), LEAST_WEIGHT)
    if loss is None:
        wanted = jax.nn.one_hot(targets.labels, logits.shape[1]) * weight[:, None]
        return -(jax.nn.log_softmax(logits) * wanted).sum() / total
    losses = loss(logits, targets.labels)
    if losses.ndim:
        return jnp.where(weight > 0, losses * weight, 0).sum() / total
    if targets.weight is not None:
        raise InputError(
            "With class weights, or splits of different sizes, loss must give a value for each node, not their mean."
        )
    return losses


def sown_loss(collections: Any) -> Float[Array, ""]:
    """The sum of all that a model has sown into `losses`."""
    return sum(map(jnp.sum, jax.tree.leaves(collections.get(SOWN_LOSSES, {}))), start=jnp.float32(0))


def consistency_loss(
    logits: Float[Array, "views nodes classes"],
    seen: Float[Array, " nodes"],
    weight: Any,
    temperature: Any,
    confidence: float = 0.0,
) -> Float[Array, ""]:
    """weight · the mean, over views and `seen` nodes, of ‖p − p̄‖² (Feng et al. 2020). It needs no labels.

    p is a view's prediction. p̄ is the views' mean to the power 1 / temperature, normalised and held constant. A node
    counts only if the mean gives some class more than confidence / classes.
    """
    # With the nodes last, sums over the few classes are sums of long vectors.
    predictions = jax.nn.softmax(jax.lax.optimization_barrier(logits.swapaxes(1, 2)), axis=1)
    mean = jax.lax.stop_gradient(predictions).mean(axis=0)
    target = jax.nn.softmax(jnp.log(mean) / temperature, axis=0)
    if confidence:
        seen *= mean.max(axis=0) > confidence / len(mean)
    return weight * ((predictions - target) ** 2 * seen).sum() / (len(logits) * jnp.maximum(seen.sum(), 1))


def scores(logits: Float[Array, "nodes classes"], targets: Targets, metric: str) -> dict[str, Float[Array, ""]]:
    """The `accuracy` and, under any other metric, its `score`."""
    logits = logits[targets.rows]
    answers = Answers(targets.labels, logits.argmax(1), targets.counted, logits.shape[1], jax.nn.log_softmax(logits))
    found = {"accuracy": METRICS["accuracy"].measure(answers).score}
    if metric != "accuracy":
        found["score"] = METRICS[metric].measure(answers).score
    return found
