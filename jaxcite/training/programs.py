"""A trainer's three functions, mapped over a batch of runs, spread over devices and compiled."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxcite.ops import backend
from jaxcite.training.feed import Batch
from jaxcite.training.trainer import Numbers, Trainer

RUNS = "runs"
UNCOUNTED_SCRATCH = 8  # Where the compiler does not count memory: a guess, in sizes of a run's state and inputs.


class Programs(NamedTuple):
    start: jax.stages.Compiled
    advance: jax.stages.Compiled
    predict: jax.stages.Compiled

    def memory(self, shared_bytes: int) -> int:
        """Bytes on one device that a batch needs beside its inputs, of which all runs share `shared_bytes`."""
        state, outputs = (size_of(each.out_info) // len(backend.devices()) for each in (self.start, self.predict))
        counts: list[Any] = [program.memory_analysis() for program in self]
        if any(count is None for count in counts):
            runs = len(self.start.out_info.outcome.epochs) // len(backend.devices())
            return outputs + UNCOUNTED_SCRATCH * (state + runs * shared_bytes)
        return state + outputs + max(count.temp_size_in_bytes for count in counts)


def size_of(arrays: Any) -> int:
    """The bytes of a tree of arrays, or of their shapes."""
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(arrays))


def put_shared(arrays: Any) -> Any:
    """Copy arrays to every local device."""
    return _put(arrays, PartitionSpec())


def put_runs(arrays: Any) -> Any:
    """Deal arrays out to the local devices, along their first axis."""
    return _put(arrays, PartitionSpec(RUNS))


def compile_programs(trainer: Trainer, numbers: Numbers, batch: Batch, axes: Batch, *, one_core: bool) -> Programs:
    """Compile for batches shaped like `numbers` and `batch`, whose arrays have a run's own where `axes` says 0."""
    options = backend.compiler_options(one_core=one_core, precision=trainer.settings.precision)
    one_each = len(numbers.seed) == len(backend.devices())

    def jit(function: Callable[..., Any], axes: tuple[Any, ...], **kwargs: Any) -> Any:
        return jax.jit(_over_runs(function, axes, one_each), compiler_options=options, **kwargs)

    # The compiler releases the interpreter, so it works on one program while the next is traced.
    with backend.numerics(), ThreadPoolExecutor() as pool:
        start = jit(trainer.start, (0, axes.parts)).lower(numbers, batch.parts)
        started = pool.submit(start.compile)
        sharding = numbers.seed.sharding
        state = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), start.out_info)
        with backend.numerics(trainer.settings.precision):  # Predictions are in float32, as a saved run's will be.
            advance = jit(trainer.advance, (0, 0, axes.parts), donate_argnums=0).lower(state, numbers, batch.parts)
        advanced = pool.submit(advance.compile)
        predict = jit(trainer.predict, (0, 0, axes.whole)).lower(state.outcome.weights, numbers, batch.whole).compile()
        return Programs(started.result(), advanced.result(), predict)


def _put(arrays: Any, spec: PartitionSpec) -> Any:
    sharding = NamedSharding(_mesh(), spec)
    if backend.described.get():
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), arrays)
    return jax.device_put(arrays, sharding)


def _mesh() -> Mesh:
    # Not `jax.make_mesh`, whose explicit axes break `vmap` of `scan`.
    return Mesh(np.array(backend.devices()), (RUNS,))


def _over_runs(function: Callable[..., Any], axes: tuple[Any, ...], one_each: bool) -> Callable[..., Any]:
    """`function` for a batch of runs, whose arguments have the first axis where `axes` says 0."""

    batched = _for_one_run(function, axes) if one_each else jax.vmap(function, axes)
    if len(backend.devices()) == 1:
        return batched
    specs = jax.tree.map(
        lambda axis: PartitionSpec() if axis is None else PartitionSpec(RUNS),
        axes,
        is_leaf=lambda axis: axis is None,
    )
    return jax.shard_map(batched, mesh=_mesh(), in_specs=specs, out_specs=PartitionSpec(RUNS), check_vma=False)


def _for_one_run(function: Callable[..., Any], axes: tuple[Any, ...]) -> Callable[..., Any]:
    """What `vmap` gives for a batch of one. It is traced sooner, and its products need no batch axis."""

    def own(axis: int | None, arrays: Any) -> Any:
        return arrays if axis is None else jax.tree.map(lambda array: array[0], arrays)

    def batched(*arguments: Any) -> Any:
        outputs = function(*jax.tree.map(own, axes, arguments, is_leaf=lambda axis: axis is None))
        return jax.tree.map(lambda array: array[None], outputs)

    return batched
