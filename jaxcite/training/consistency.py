"""A loss that needs no labels: a model's random views of a node should agree, and be sure (Feng et al. 2020)."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int


class Consistency(NamedTuple):
    """The loss's numbers, which may be traced."""

    weight: Float[Array, ""]
    temperature: Float[Array, ""]
    warmup: Float[Array, ""]

    def at(self, epoch: Int[Array, ""]) -> Self:
        """The weight rises evenly over `warmup` epochs, since the loss holds a model to its first, random guesses."""
        return self._replace(weight=self.weight * (epoch / jnp.maximum(epoch, self.warmup)))

    def loss(self, logits: Float[Array, "views nodes classes"], seen: Float[Array, " nodes"]) -> Float[Array, ""]:
        """weight · the mean, over views and `seen` nodes, of ‖p − p̄‖².

        p is a view's prediction. p̄ is the views' mean to the power 1 / temperature, normalised and held constant.
        """
        # With the nodes last, sums over the few classes are sums of long vectors.
        predictions = jax.nn.softmax(jax.lax.optimization_barrier(logits.swapaxes(1, 2)), axis=1)
        target = jax.nn.softmax(jnp.log(jax.lax.stop_gradient(predictions).mean(axis=0)) / self.temperature, axis=0)
        return self.weight * ((predictions - target) ** 2 * seen).sum() / (len(logits) * seen.sum())
