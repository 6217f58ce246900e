"""A run's three functions, mapped over a batch of runs, spread over devices and compiled."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxcite.graph.layout import Inputs
from jaxcite.ops import backend
from jaxcite.training.problem import Problem
from jaxcite.training.run import Run, Trial

RUNS = "runs"


class Programs(NamedTuple):
    start: jax.stages.Compiled
    advance: jax.stages.Compiled
    predict: jax.stages.Compiled

    def memory(self) -> int:
        """Bytes on one device that a batch needs beside its inputs."""
        stats: list[Any] = [program.memory_analysis() for program in self]
        return stats[0].output_size_in_bytes + max(each.temp_size_in_bytes for each in stats)


@contextlib.contextmanager
def numerics() -> Iterator[None]:
    """Trace in float32 with full-precision products, whatever the process and the device default to."""
    with jax.default_matmul_precision(backend.MATMUL_PRECISION), jax.enable_x64(False):
        yield


def put_shared(arrays: Any) -> Any:
    """Copy arrays to every local device."""
    return jax.device_put(arrays, NamedSharding(_mesh(), PartitionSpec()))


def put_runs(arrays: Any) -> Any:
    """Deal arrays out to the local devices, along their first axis."""
    return jax.device_put(arrays, NamedSharding(_mesh(), PartitionSpec(RUNS)))


def compile_programs(
    run: Run, trials: Trial, problem: Problem, problem_axes: Any, whole_graph: Inputs, *, one_core: bool
) -> Programs:
    """Compile for batches shaped like `trials` and `problem`."""
    options = backend.compiler_options(one_core=one_core)

    def jit(function: Callable[..., Any], axes: tuple[Any, ...], **kwargs: Any) -> Any:
        return jax.jit(_over_runs(function, axes), compiler_options=options, **kwargs)

    # The compiler releases the interpreter, so it works on one program while the next is traced.
    with numerics(), ThreadPoolExecutor() as pool:
        start = jit(run.start, (0, problem_axes)).lower(trials, problem)
        started = pool.submit(start.compile)
        sharding = trials.seed.sharding
        state = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), start.out_info)
        advance = jit(run.advance, (0, 0, problem_axes), donate_argnums=0).lower(state, trials, problem)
        advanced = pool.submit(advance.compile)
        predict = jit(run.predict, (0, 0, None)).lower(state.outcome.weights, trials, whole_graph).compile()
        return Programs(started.result(), advanced.result(), predict)


@functools.cache
def _mesh() -> Mesh:
    # Not `jax.make_mesh`, whose explicit axes break `vmap` of `scan`.
    return Mesh(np.array(jax.local_devices()), (RUNS,))


def _over_runs(function: Callable[..., Any], axes: tuple[Any, ...]) -> Callable[..., Any]:
    """`function` for a batch of runs, whose arguments have the first axis where `axes` says 0."""

    batched = jax.vmap(function, axes)
    if jax.local_device_count() == 1:
        return batched
    specs = jax.tree.map(
        lambda axis: PartitionSpec() if axis is None else PartitionSpec(RUNS),
        axes,
        is_leaf=lambda axis: axis is None,
    )
    return jax.shard_map(batched, mesh=_mesh(), in_specs=specs, out_specs=PartitionSpec(RUNS), check_vma=False)
