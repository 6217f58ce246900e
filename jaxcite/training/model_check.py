"""Trying a user's model out before it is trained, so that a mistake in it is an error and not a wrong result."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.errors
import jax
import jax.numpy as jnp
import numpy as np
from flax import linen
from jax.interpreters.partial_eval import dce_jaxpr
from jaxtyping import Int

from jaxcite.declarations import declarations
from jaxcite.errors import InputError, check_count
from jaxcite.graph.layout import Inputs, Layout
from jaxcite.graph.view import SparseFeatures
from jaxcite.nn.registry import has_users_code
from jaxcite.nn.traits import traits_of
from jaxcite.ops.backend import compiler_options, numerics
from jaxcite.training.feed import WholeGraph
from jaxcite.training.hooks import fingerprint_of
from jaxcite.training.settings import Settings
from jaxcite.training.task import SOWN_LOSSES, sown_loss

PROBED_NODES = 32
TOLERANCE = 1e-4


class Findings(NamedTuple):
    """
    Attributes:
        fingerprint: A hash of how a user's model starts and what it computes, which changes when its code does.
        loss_reads_all_nodes: Whether what it sows as `losses` depends on the graph, so that training may not crop it.
        traced: The float fields that it only computes with, so that one compilation serves any values.
    """

    fingerprint: str | None
    loss_reads_all_nodes: bool
    traced: tuple[str, ...]


def check_model(
    model: linen.Module, whole: WholeGraph, nodes: Int[np.ndarray, " nodes"], *, trace: bool = False
) -> Findings:
    """Check a user's model, and with `trace` find its traceable fields. The tests check the built-in ones."""
    data, name, hops = whole.data, type(model).__name__, traits_of(model).hops
    if not has_users_code(model) and getattr(model, "classes", None) == data.num_classes:
        return Findings(None, False, tuple(name for name, each in declarations(type(model)).items() if each.traced))
    try:
        inspect.signature(model.__call__).bind("features", "graph", train=True)
    except TypeError:
        raise InputError(f"{name} must be written as __call__(self, features, graph, *, train).") from None
    if hops is not None:
        check_count(f"{name}.hops", hops, 0, 10_000)

    with numerics():
        with linen.intercept_methods(_refuse_sparse_dropout):
            program = jax.jit(lambda inputs: _everything(model, inputs)).trace(whole.inputs)
        lowered = program.lower()
        shape, expected = getattr(lowered.out_info[1][0], "shape", None), (data.num_nodes, data.num_classes)
        if shape != expected:
            raise InputError(f"{name} must return logits of shape {expected}, nodes × classes, not {shape}.")
        if hops is not None or whole.use.directed:
            _check_logits(model, whole, nodes[:PROBED_NODES])
    traced = _traceable_fields(model, whole.inputs) if trace else ()
    return Findings(fingerprint_of(lowered), _loss_reads_nodes(program.jaxpr.jaxpr), traced)


def shapes_of_params(model: linen.Module, inputs: Inputs) -> Any:
    with numerics():
        return jax.eval_shape(lambda inputs: _initial(model, inputs), inputs).get("params", {})


def _traceable_fields(model: linen.Module, whole: Inputs) -> tuple[str, ...]:
    """A field that shares its name with a training setting, as `eps` may, is the model's own affair."""

    def traces(field: str) -> bool:
        try:
            jax.eval_shape(lambda value, inputs: _everything(model.clone(**{field: value}), inputs), 0.0, whole)
        except Exception:  # The model runs with a plain number, so whatever fails here fails for the tracer.
            return False
        return True

    names = [field.name for field in dataclasses.fields(model) if field.name not in declarations(Settings)]
    with numerics():
        return tuple(name for name in names if isinstance(getattr(model, name), float) and traces(name))


def _check_logits(model: linen.Module, whole: WholeGraph, targets: Int[np.ndarray, " targets"]) -> None:
    """Check that direction changes them in a directed run, and that cropping to the declared `hops` does not."""
    name, hops = type(model).__name__, traits_of(model).hops

    def logits(variables: Any, inputs: Inputs) -> list[Any]:
        with linen.intercept_methods(_skip_linen_dropout):
            return _both_modes(model, variables, inputs)[:2]

    options = compiler_options(one_core=False)
    variables = jax.device_get(jax.jit(lambda inputs: _initial(model, inputs), compiler_options=options)(whole.inputs))
    # Shaken, because a weight that starts at zero could hide the very layer that is at fault.
    noise = np.random.default_rng(0)
    params = variables.get("params", {})
    variables["params"] = jax.tree.map(lambda w: (w + noise.normal(0, 0.1, w.shape)).astype(w.dtype), params)
    compiled = jax.jit(logits, compiler_options=options)
    from_whole = jax.device_get(compiled(variables, whole.inputs))
    if whole.use.directed and np.array_equal(from_whole[0], compiled(variables, _undirected(whole.inputs))[0]):
        raise InputError(
            f"{name} makes no use of direction. Pass messages along each of ops.directions(edges), or through "
            "the layers of jaxcite.nn."
        )
    if hops is None:
        return
    graph, features = whole.data.graph, whole.scaled.of(0)
    cropped = Layout(graph, features, [targets], hops, use=whole.use, differentiable=False, always_crop=True)
    try:
        from_crop = jax.device_get(compiled(variables, cropped.inputs()))
    except (TypeError, flax.errors.FlaxError) as error:
        raise _not_croppable(name, hops, f"it fails on the cropped graph ({error})") from error
    if not all(_agree(one[targets], other[: len(targets)]) for one, other in zip(from_whole, from_crop, strict=True)):
        raise _not_croppable(name, hops, "its logits change when the graph is cropped to that many")


def _loss_reads_nodes(program: Any) -> bool:
    """Judged by the program of `_everything`, and not by its values: a search may start a term's weight at zero."""
    _, is_read = dce_jaxpr(program, [False] * (len(program.outvars) - 1) + [True])
    return any(is_read)


def _undirected(whole: Inputs) -> Inputs:
    """With all edges in each direction."""
    both_ways = dataclasses.replace(whole.graph.hop(0), directions=())
    edges = dataclasses.replace(both_ways, directions=(both_ways, both_ways))
    return whole._replace(graph=dataclasses.replace(whole.graph, edges=(edges,)))


def _everything(model: linen.Module, inputs: Inputs) -> Any:
    return (variables := _initial(model, inputs)), _both_modes(model, variables, inputs)


def _key() -> jax.Array:
    return jax.random.key(0, impl="threefry2x32")


def _initial(model: linen.Module, inputs: Inputs) -> dict[str, Any]:
    variables = model.init(_key(), *inputs, train=False)
    return {name: tree for name, tree in variables.items() if name != SOWN_LOSSES}


def _both_modes(model: linen.Module, variables: Any, inputs: Inputs) -> list[Any]:
    """The logits in evaluation and in training, and the sown loss."""
    trained, changed = model.apply(variables, *inputs, train=True, rngs={"dropout": _key()}, mutable=True)
    return [model.apply(variables, *inputs, train=False), trained, sown_loss(changed)]


def _agree(whole: np.ndarray, cropped: np.ndarray) -> bool:
    scale = np.nan_to_num(np.abs(whole)).max()
    return whole.shape == cropped.shape and np.allclose(whole, cropped, 0, TOLERANCE * scale, equal_nan=True)


def _not_croppable(name: str, hops: int, problem: str) -> InputError:
    return InputError(
        f"{name} declares hops = {hops}, but {problem}. It may read further than it says, mix all nodes as "
        "batch norm does, or need ops.own_rows for a skip connection. Without `hops` it gets the whole graph."
    )


def _refuse_sparse_dropout(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    if isinstance(_input_of_linen_dropout(args, kwargs, context), SparseFeatures):
        raise InputError("Linen's Dropout cannot take sparse features. Use jaxcite.nn.Dropout(rate, train)(x, graph).")
    return method(*args, **kwargs)


def _skip_linen_dropout(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
    """Linen's own dropout draws by position, so its masks differ between the two graphs, harmlessly."""
    values = _input_of_linen_dropout(args, kwargs, context)
    return method(*args, **kwargs) if values is None else jnp.asarray(values)


def _input_of_linen_dropout(args: Any, kwargs: Any, context: Any) -> Any:
    if not isinstance(context.module, linen.Dropout) or context.method_name != "__call__":
        return None
    return args[0] if args else kwargs["inputs"]
