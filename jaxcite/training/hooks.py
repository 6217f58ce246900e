"""A user's own loss and optimiser, and trying them out before they train."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int

from jaxcite.errors import InputError

Loss = Callable[[Float[Array, "nodes classes"], Int[Array, " nodes"]], Float[Array, "*nodes"]]
Optimizer = Callable[[Float[Array, ""]], optax.GradientTransformation]


@dataclass(frozen=True)
class Hooks:
    """
    Attributes:
        loss: From some nodes' logits and labels to a loss for each, or for all. It replaces cross-entropy.
        optimizer: From the traced learning rate to an optax transformation. It replaces Adam.
    """

    loss: Loss | None = None
    optimizer: Optimizer | None = None

    def __post_init__(self) -> None:
        if self.loss is not None and not callable(self.loss):
            raise InputError(f"loss must be a function of logits and labels, not {self.loss!r}.")
        if self.optimizer is not None and not callable(self.optimizer):
            raise InputError("optimizer must be a function of the learning rate, such as lambda lr: optax.lion(lr).")

    def fingerprints(self, classes: int, params: Callable[[], Any]) -> dict[str, str]:
        """A hash of what each computes, which changes when its code does. `params` gives the weights' shapes."""
        found = {}
        if self.loss is not None:
            found["loss"] = _fingerprint_of_loss(self.loss, classes)
        if self.optimizer is not None:
            found["optimizer"] = _fingerprint_of_optimizer(self.optimizer, params())
        return found


def _fingerprint_of_function(function: Callable[..., Any], *arguments: Any) -> str:
    def everything(*arguments: Any) -> Any:  # The program's text holds this name, and not the function's.
        return function(*arguments)

    return fingerprint_of(jax.jit(everything).lower(*arguments))


def fingerprint_of(program: jax.stages.Lowered) -> str:
    return hashlib.sha256(program.as_text().encode()).hexdigest()[:16]


def _fingerprint_of_loss(loss: Loss, classes: int) -> str:
    nodes = classes + 1  # Not as many as the classes, or a loss that wants one-hot labels would broadcast.
    arguments = jax.ShapeDtypeStruct((nodes, classes), jnp.float32), jax.ShapeDtypeStruct((nodes,), jnp.int32)
    advice = "loss takes logits (nodes × classes) and labels as class indices (nodes), and gives a loss for each node"
    try:
        shape = getattr(jax.eval_shape(loss, *arguments), "shape", None)
    except (TypeError, ValueError) as error:
        raise InputError(f"{advice}. This one fails: {error}") from error
    if shape not in ((), (nodes,)):
        raise InputError(f"{advice}. For {nodes} nodes this one gives shape {shape}.")
    return _fingerprint_of_function(loss, *arguments)


def _fingerprint_of_optimizer(optimizer: Optimizer, params: Any) -> str:
    def step(lr: Float[Array, ""], params: Any) -> Any:
        built = optimizer(lr)
        if not isinstance(built, optax.GradientTransformation):
            raise InputError(f"optimizer must return an optax transformation, not {type(built).__name__}.")
        return optax.with_extra_args_support(built).update(params, built.init(params), params, value=lr)

    try:
        return _fingerprint_of_function(step, jax.ShapeDtypeStruct((), jnp.float32), params)
    except jax.errors.JAXTypeError as error:
        raise InputError(
            "optimizer gets a traced learning rate, so it may compute with it but not branch on it. For a schedule, "
            "scale a fixed one: lambda lr: optax.adam(lambda step: lr * schedule(step))."
        ) from error
