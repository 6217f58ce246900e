"""Adam, or the user's own optimiser, with either kind of weight decay."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Float

from jaxcite.errors import InputError
from jaxcite.nn.traits import Path, Traits
from jaxcite.training.hooks import Optimizer
from jaxcite.training.settings import Settings


def build_optimizer(
    settings: Settings, traits: Traits, params: Any, own: Optimizer | None
) -> optax.GradientTransformationExtraArgs:
    """Decoupled decay with Adam is `optax.adamw`, but for each group of weights having its own strength."""

    lr = jnp.asarray(settings.lr)

    if settings.clip:
        unclipped = build_optimizer(dataclasses.replace(settings, clip=0.0), traits, params, own)
        return optax.chain(optax.clip_by_global_norm(settings.clip), unclipped)
    if settings.lr_schedule == "cosine":
        constant = build_optimizer(dataclasses.replace(settings, lr_schedule="constant"), traits, params, own)
        steps = jnp.float32(settings.epochs) * traits.steps
        return optax.chain(constant, optax.scale_by_schedule(lambda step: (1 + jnp.cos(jnp.pi * step / steps)) / 2))

    def decay(factor: Any) -> list[optax.GradientTransformation]:
        groups = _decay_groups(settings, traits, params)
        return [optax.add_decayed_weights(factor * strength, mask) for strength, mask in groups]

    if settings.decay_kind == "coupled":
        return optax.chain(*decay(1), optax.adam(lr, eps=settings.eps) if own is None else own(lr))
    if own is None:
        return optax.chain(optax.scale_by_adam(eps=settings.eps), *decay(1), optax.scale_by_learning_rate(lr))
    return optax.chain(own(lr), *decay(-lr))


def penalty(settings: Settings, traits: Traits, params: Any) -> Float[Array, ""]:
    """decay · ½‖w‖², the term in the loss that coupled decay is the gradient of."""
    terms = (
        strength * (weights**2).sum()
        for strength, mask in _decay_groups(settings, traits, params)
        for weights, decays in zip(jax.tree.leaves(params), jax.tree.leaves(mask), strict=True)
        if decays
    )
    return sum(terms, start=jnp.float32(0)) / 2


def _decay_groups(settings: Settings, traits: Traits, params: Any) -> list[tuple[Any, Any]]:
    """Each strength of decay that some weight has, with a tree of the shape of `params` that says which."""
    paths = flatten_dict(params).keys()
    if settings.decay_on == "first-layer" and paths and "layer_0" not in params:
        raise InputError("decay_on 'first-layer' needs the model's first layer to be named 'layer_0'.")
    decaying = {path for path in paths if traits.decays(path) and _is_covered(settings.decay_on, path, paths)}
    repeated = set(filter(traits.is_repeated, decaying))

    def mask(group: set[Path]) -> Any:
        flags = unflatten_dict({path: path in group for path in paths})
        return jax.tree.unflatten(jax.tree.structure(params), jax.tree.leaves(flags))

    groups = (settings.decay, decaying - repeated), (settings.stack_decay, repeated)
    return [(strength, mask(group)) for strength, group in groups if group]


def _is_covered(decay_on: str, path: Path, paths: Any) -> bool:
    if decay_on == "first-layer":
        return path[0] == "layer_0"
    if decay_on == "all-but-beta":
        return path[-1] != "beta"
    if decay_on == "all-but-norms":  # Linen's norms hold a `scale`, and perhaps a `bias` beside it.
        return not (path[-1] in ("scale", "bias") and (*path[:-1], "scale") in paths)
    return True
