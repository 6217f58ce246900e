"""When a run stops, and which epoch's weights it keeps. Only validation scores come in here.

| Rule                | Keeps the weights with                           | Stops when                                 |
|---------------------|--------------------------------------------------|--------------------------------------------|
| `score-then-loss`   | the best score, and of equals the lowest loss    | `patience` epochs set neither record       |
| `accuracy`          | the first best score                             | `patience` epochs set no record            |
| `loss`              | the lowest loss                                  | `patience` epochs set no record            |
| `patient-loss`      | the lowest loss                                  | `patience` epochs equal neither record     |
| `loss-and-accuracy` | loss and score both level with the record        | `patience` epochs equal neither record     |
| `both-improve`      | loss and score both level with those last kept   | `patience` epochs since then score lower   |
| `rising-loss`       | the last epoch's                                 | loss exceeds the mean of `window` before   |
| `last`              | the last epoch's                                 | `epochs` are over                          |

The first two average the score over the last `window` epochs. A score may rest at the majority rate for hundreds of
epochs while the loss falls, which is why `score-then-loss` waits for both.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcite.training.settings import Selection

LEAST_POINTS = 2**14
NOTABLE_FALL = 0.01  # Under decay the loss creeps down for ever, so a record must beat the last by this share.


class Records(NamedTuple):
    """What a rule remembers.

    Attributes:
        kept_loss: The loss of the epoch that was kept.
    """

    points: Float[Array, ""]
    loss: Float[Array, ""]
    kept_loss: Float[Array, ""]
    recent: Float[Array, " window"]
    epochs_since: Int[Array, ""]

    @classmethod
    def start(cls, window: int) -> Self:
        worst = jnp.float32(jnp.inf)
        return cls(jnp.float32(-1), worst, worst, jnp.zeros(window, jnp.float32), jnp.int32(0))


class Verdict(NamedTuple):
    records: Records
    keep: Bool[Array, ""]
    stop: Bool[Array, ""]


def as_points(score: Float[Array, ""], nodes: Float[Array, ""]) -> Float[Array, ""]:
    """A score as a whole number, in which each node counts alike, so that ties are exact on any device."""
    return jnp.round(score * nodes * jnp.maximum(LEAST_POINTS // nodes, 1))


def judge(
    rule: Selection,
    records: Records,
    epoch: Int[Array, ""],
    patience: Int[Array, ""],
    loss: Float[Array, ""],
    points: Float[Array, ""],
) -> Verdict:
    """Weigh the validation scores of `epoch`, which counts from 1."""
    if rule == "last":
        return Verdict(records, jnp.bool(True), jnp.bool(False))
    if rule == "rising-loss":
        rising = (epoch > len(records.recent) + 1) & (loss > records.recent.mean())
        return Verdict(records._replace(recent=jnp.append(records.recent[1:], loss)), jnp.bool(True), rising)
    if rule == "both-improve":
        keep = (points >= records.points) & (loss <= records.loss)
        lower = jnp.where(keep, 0, records.epochs_since + (points < records.points))
        points, loss = jnp.where(keep, points, records.points), jnp.where(keep, loss, records.loss)
        return Verdict(Records(points, loss, loss, records.recent, lower), keep, (patience > 0) & (lower >= patience))

    recent, lowest = jnp.append(records.recent[1:], points), jnp.minimum(loss, records.loss)
    if rule == "score-then-loss":
        points = recent.sum()
        keep = (points > records.points) | ((points == records.points) & (loss < records.kept_loss))
        has_fallen = loss + NOTABLE_FALL * jnp.abs(loss) < records.loss
        progress, lowest = (points > records.points) | has_fallen, jnp.where(has_fallen, loss, records.loss)
    elif rule == "accuracy":
        points = recent.sum()
        keep = progress = points > records.points
    elif rule == "loss":
        keep = progress = loss < records.loss
    else:
        keep = ((points >= records.points) | (rule == "patient-loss")) & (loss <= records.loss)
        progress = (points >= records.points) | (loss <= records.loss)
    epochs_since = jnp.where(progress, 0, records.epochs_since + 1)
    kept_loss = jnp.where(keep, loss, records.kept_loss)
    records = Records(jnp.maximum(points, records.points), lowest, kept_loss, recent, epochs_since)
    return Verdict(records, keep, (patience > 0) & (epochs_since >= patience))
