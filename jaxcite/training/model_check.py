"""Trying a user's model out before it is trained, so that a mistake in it is an error and not a wrong result."""

import dataclasses
import hashlib
import inspect
from collections.abc import Callable
from typing import Any

import flax.errors
import jax
import jax.numpy as jnp
import numpy as np
from flax import linen
from jaxtyping import Int

from jaxcite.data.dataset import Dataset
from jaxcite.errors import InputError, check_count
from jaxcite.graph.layout import HostFeatures, Inputs, Layout
from jaxcite.graph.view import SparseFeatures
from jaxcite.nn import built_in_name
from jaxcite.training.programs import numerics
from jaxcite.training.settings import TRAINING_KEYS

PROBED_NODES = 32
TOLERANCE = 1e-4


def check_model(
    model: linen.Module, data: Dataset, features: HostFeatures, nodes: Int[np.ndarray, " nodes"]
) -> str | None:
    """Check a user's model, and return its fingerprint. The tests hold the built-in ones to the same checks."""
    if built_in_name(model) and getattr(model, "classes", None) == data.num_classes:
        return None
    whole = Layout(data.graph, features, differentiable=False).inputs()
    _check_logits(model, data, features, nodes, whole)
    return _fingerprint(model, whole)


def float_fields(model: linen.Module) -> list[str]:
    """One that shares its name with a training setting, as `eps` may, is the model's own affair."""
    names = [field.name for field in dataclasses.fields(model) if field.name not in TRAINING_KEYS]
    return [name for name in names if isinstance(getattr(model, name), float)]


def traceable_fields(model: linen.Module, data: Dataset, features: HostFeatures) -> list[str]:
    """The float fields whose value the model only computes with, so that one compilation serves any."""
    if built_in_name(model):
        return float_fields(model)
    inputs = Layout(data.graph, features, differentiable=False).inputs()

    def traces(field: str) -> bool:
        try:
            jax.eval_shape(lambda value, inputs: _everything(model.clone(**{field: value}), inputs), 0.0, inputs)
        except Exception:  # The model runs with a plain number, so whatever fails here fails for the tracer.
            return False
        return True

    with numerics():
        return list(filter(traces, float_fields(model)))


def _check_logits(
    model: linen.Module, data: Dataset, features: HostFeatures, nodes: Int[np.ndarray, " nodes"], whole: Inputs
) -> None:
    """Check their shape and, if the model declares `hops`, that cropping leaves them alone."""
    name, hops = type(model).__name__, getattr(model, "hops", None)
    try:
        inspect.signature(model.__call__).bind("features", "graph", train=True)
    except TypeError:
        raise InputError(f"{name} must be written as __call__(self, features, graph, *, train).") from None
    if hops is not None:
        check_count(f"{name}.hops", hops, 0, 10_000)

    @jax.jit
    def initial(inputs: Inputs) -> Any:
        # Shaken, because a weight that starts at zero could hide the very layer that is at fault.
        variables = _initial(model, inputs)
        shaken = jax.tree.map(lambda w: w + 0.1 * jax.random.normal(_key(), w.shape), variables.get("params", {}))
        return variables | {"params": shaken}

    @jax.jit
    def logits(variables: Any, inputs: Inputs) -> list[Any]:
        with linen.intercept_methods(_skip_linen_dropout):
            return _both_modes(model, variables, inputs)

    with numerics():
        with linen.intercept_methods(_skip_linen_dropout):
            variables = initial(whole)
        shape, expected = (
            getattr(logits.eval_shape(variables, whole)[0], "shape", None),
            (data.num_nodes, data.num_classes),
        )
        if shape != expected:
            raise InputError(f"{name} must return logits of shape {expected}, nodes × classes, not {shape}.")
        if hops is None:
            return
        targets = nodes[:PROBED_NODES]
        cropped = Layout(data.graph, features, [targets], hops, differentiable=False, always_crop=True)
        try:
            from_crop = [np.asarray(x)[: len(targets)] for x in logits(variables, cropped.inputs())]
        except (TypeError, flax.errors.FlaxError) as error:
            raise _not_croppable(name, hops, f"it fails on the cropped graph ({error})") from error
        if not all(map(_agree, [np.asarray(x)[targets] for x in logits(variables, whole)], from_crop)):
            raise _not_croppable(name, hops, "its logits change when the graph is cropped to that many")


def _fingerprint(model: linen.Module, whole: Inputs) -> str:
    """A hash of how the model starts and what it computes, which changes when its code does."""

    def everything(inputs: Inputs) -> Any:
        return _everything(model, inputs)

    with numerics():
        program = jax.jit(everything).lower(whole)
    return hashlib.sha256(program.as_text().encode()).hexdigest()[:16]


def _everything(model: linen.Module, inputs: Inputs) -> Any:
    return (variables := _initial(model, inputs)), _both_modes(model, variables, inputs)


def _key() -> jax.Array:
    return jax.random.key(0, impl="threefry2x32")


def _initial(model: linen.Module, inputs: Inputs) -> dict[str, Any]:
    return dict(model.init(_key(), *inputs, train=False))


def _both_modes(model: linen.Module, variables: Any, inputs: Inputs) -> list[Any]:
    trained = model.apply(variables, *inputs, train=True, rngs={"dropout": _key()}, mutable=True)[0]
    return [model.apply(variables, *inputs, train=False), trained]


def _agree(whole: np.ndarray, cropped: np.ndarray) -> bool:
    scale = np.nan_to_num(np.abs(whole)).max()
    return whole.shape == cropped.shape and np.allclose(whole, cropped, 0, TOLERANCE * scale, equal_nan=True)


def _not_croppable(name: str, hops: int, problem: str) -> InputError:
    return InputError(
        f"{name} declares hops = {hops}, but {problem}. It may read further than it says, mix all nodes as "
        "batch norm does, or need ops.own_rows for a skip connection. Without `hops` it gets the whole graph."
    )


def _skip_linen_dropout(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    """Linen's own dropout draws by position, so its masks differ between the two graphs, harmlessly."""
    if not isinstance(context.module, linen.Dropout) or context.method_name != "__call__":
        return method(*args, **kwargs)
    values = args[0] if args else kwargs["inputs"]
    if isinstance(values, SparseFeatures):
        raise InputError("Linen's Dropout cannot take sparse features. Use jaxcite.nn.Dropout(rate, train)(x, graph).")
    return jnp.asarray(values)
