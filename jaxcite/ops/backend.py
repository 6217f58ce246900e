"""What differs between a CPU and an accelerator."""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxcite import memory

# GPUs would otherwise multiply in TF32 and TPUs in bfloat16, and accuracy would depend on the device.
PRECISIONS = {"float32": "highest", "bfloat16": "BF16_BF16_F32"}

UNREPORTED_MEMORY = 8 * 2**30  # What an accelerator that does not say is taken to have.

CPU_OPTIONS = {
    # The YNN library would take over the reductions in attention, and write out their operands.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
    # At higher levels LLVM unrolls the loop along a row, and vectorises across rows with slow gathers.
    "xla_backend_optimization_level": 1,
}

# Dense products go to cuBLAS. Generating a kernel for each would make a wide model compile five times as long.
GPU_OPTIONS = {"xla_gpu_enable_triton_gemm": False}


@contextlib.contextmanager
def numerics(precision: str = "float32") -> Iterator[None]:
    """Trace in float32, with dense products in `precision`, whatever the process and the device default to."""
    with jax.default_matmul_precision(PRECISIONS[precision]), jax.enable_x64(False):
        yield


def product_precision() -> str:
    """Full precision, also outside `numerics`, unless that asks for bfloat16."""
    asked = jax.default_matmul_precision.value
    return asked if asked in PRECISIONS.values() else PRECISIONS["float32"]


class Described(NamedTuple):
    """Devices that can be compiled for but not run on, and the bytes of memory that each has."""

    devices: Sequence[Any]
    memory: int


described: ContextVar[Described | None] = ContextVar("described", default=None)


def devices() -> tuple[Any, ...]:
    """Those that programs are compiled for."""
    target = described.get()
    return tuple(jax.local_devices() if target is None else target.devices)


def on_cpu() -> bool:
    return devices()[0].platform == "cpu"


def cpu_forms() -> bool:
    """Whether the kernels take the forms tuned on a CPU, or the plainer ones meant for accelerators."""
    return on_cpu()


def cores() -> int:
    """The cores that this process may use, which a scheduler may hold below the machine's."""
    return os.process_cpu_count() or 1


def free_memory() -> int:
    """Bytes that one device can give to a sweep."""
    if target := described.get():
        return int(memory.USABLE * target.memory)
    if on_cpu():
        return memory.free_host_memory() // jax.local_device_count()
    return int(memory.USABLE * min(_free_on(device) for device in jax.local_devices()))


def _free_on(device: Any) -> int:
    """Some allocators report nothing, and some a limit of 0."""
    stats = device.memory_stats() or {}
    if not stats.get("bytes_limit"):
        return UNREPORTED_MEMORY
    return stats["bytes_limit"] - stats.get("bytes_in_use", 0)


def compiler_options(*, one_core: bool, precision: str = "float32") -> dict[str, Any]:
    """Options for a single compilation; unlike `XLA_FLAGS`, they leave the user's own programs alone.

    Args:
        one_core: Whether other runs will keep the other cores busy.
    """
    if not on_cpu():
        return _of_this_xla(GPU_OPTIONS) if devices()[0].platform in ("gpu", "cuda") else {}
    wanted = {"xla_cpu_multi_thread_eigen": not one_core} | CPU_OPTIONS
    if one_core:
        wanted["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
        # Otherwise steps are ordered to run side by side, and push one another out of the cache.
        wanted["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    if precision == "bfloat16":
        # Only that library multiplies in bfloat16.
        wanted["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
    return _of_this_xla(wanted)


def _of_this_xla(wanted: dict[str, Any]) -> dict[str, Any]:
    options = tuple(wanted.items())
    return dict(options if _accepted(options) else (option for option in options if _accepted((option,))))


@functools.cache
def _accepted(options: tuple[tuple[str, Any], ...]) -> bool:
    """XLA's options come and go. They only add speed, so one that this version lacks is left out."""
    try:
        jax.jit(lambda x: x, compiler_options=dict(options)).lower(np.float32(0)).compile()
    except jax.errors.JaxRuntimeError, ValueError:
        return False
    return True
