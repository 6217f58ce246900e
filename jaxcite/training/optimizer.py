"""Adam with either kind of weight decay."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from jaxcite.errors import InputError
from jaxcite.nn.depth import in_stack
from jaxcite.training.settings import DecayKind, DecayOn


class Adam(NamedTuple):
    """The optimiser's numbers, which may be traced: one compilation serves any of their values."""

    lr: Float[Array, ""]
    eps: Float[Array, ""]
    decay: Float[Array, ""]
    stack_decay: Float[Array, ""]

    def build(self, kind: DecayKind, decay_on: DecayOn, params: Any) -> optax.GradientTransformation:
        def adam(decay: Float[Array, ""]) -> optax.GradientTransformation:
            mask = functools.partial(decay_mask, decay_on=decay_on)
            if kind == "decoupled":
                return optax.adamw(self.lr, eps=self.eps, weight_decay=decay, mask=mask)
            return optax.chain(optax.add_decayed_weights(decay, mask), optax.adam(self.lr, eps=self.eps))

        stacked = jax.tree.map_with_path(lambda path, _: _stacked(path), params)
        if not any(jax.tree.leaves(stacked)):
            return adam(self.decay)
        return optax.partition({True: adam(self.stack_decay), False: adam(self.decay)}, stacked)

    def penalty(self, params: Any, decay_on: DecayOn) -> Float[Array, ""]:
        """decay · ½‖w‖², the term in the loss that coupled decay is the gradient of."""
        pairs = zip(jax.tree.leaves_with_path(params), jax.tree.leaves(decay_mask(params, decay_on)), strict=True)
        terms = (
            (self.stack_decay if _stacked(path) else self.decay) * (weights**2).sum()
            for (path, weights), decays in pairs
            if decays
        )
        return sum(terms, start=jnp.float32(0)) / 2


def _stacked(path: tuple[jax.tree_util.DictKey, ...]) -> bool:
    return in_stack(str(step.key) for step in path)


def decay_mask(params: Any, decay_on: DecayOn) -> Any:
    """A tree of the shape of `params` that says which of them decay."""
    if decay_on == "first-layer" and "layer_0" not in params:
        raise InputError("decay_on 'first-layer' needs the model's first layer to be named 'layer_0'.")

    def decays(path: tuple[jax.tree_util.DictKey, ...], _: Array) -> bool:
        if decay_on == "first-layer":
            return path[0].key == "layer_0"
        return decay_on == "all" or path[-1].key != "beta"

    return jax.tree.map_with_path(decays, params)
