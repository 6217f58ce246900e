"""Process-wide JAX settings, which a command may make and a library must not."""

import contextlib
import functools
import hashlib
import io
import os
import platform
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jaxcite.cache import cache_folder
from jaxcite.errors import InputError


def prepare_jax(distributed: bool = False) -> None:
    _keep_compilations()
    if distributed:
        _join_hosts()


def _join_hosts() -> None:
    """Join the other processes of a Slurm, MPI or TPU job. Only the first of them prints."""
    import jax

    # JAX would catch SIGTERM, for a program that polls for it. A sweep has saved its batches, and can just end.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(local_device_ids=own_gpus(os.environ))
    except ValueError as error:
        raise InputError(f"--distributed found no Slurm, MPI or TPU job to join: {error}") from None
    # JAX's CPU collectives announce themselves on standard output, which is for results alone.
    results = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.stdout = results if jax.process_index() == 0 else io.StringIO()


def own_gpus(environment: Mapping[str, str]) -> list[int] | None:
    """This process's share of the GPUs that Slurm shows it. Left to itself, JAX takes one a process."""
    visible, tasks = environment.get("CUDA_VISIBLE_DEVICES"), environment.get("SLURM_STEP_TASKS_PER_NODE")
    if "JAX_LOCAL_DEVICE_IDS" in environment or "SLURM_LOCALID" not in environment or not visible:
        return None
    # "2(x3),1" is two tasks on each of three nodes, and one on the last.
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", tasks or environment.get("SLURM_TASKS_PER_NODE", ""))
    on_each_node = [int(count) for count, nodes in groups for _ in range(int(nodes or 1))]
    if not on_each_node:
        return None
    gpus, sharing = len(visible.split(",")), on_each_node[int(environment.get("SLURM_NODEID", 0))]
    if gpus < sharing or "SLURM_GPUS_PER_TASK" in environment:  # Slurm has dealt them out itself.
        return list(range(gpus))
    return list(range(int(environment["SLURM_LOCALID"]), gpus, sharing))


def _keep_compilations() -> None:
    """Let later commands reuse what this one compiles, unless the user has set up JAX's cache already."""
    import jax

    if os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        return
    # Compiled programs are code, so only their owner may write them, and only the same processor run them.
    folder = cache_folder("compiled") / f"jaxlib-{version('jaxlib')}-{_processor()}"
    with contextlib.suppress(OSError):  # A read-only home costs time and nothing else.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        warnings.showwarning = functools.partial(_drop_damaged_entries, folder, warnings.showwarning)


def _drop_damaged_entries(folder: Path, show: Callable[..., None], message: Warning | str, *more: Any) -> None:
    """JAX compiles again past an entry that was cut short, but warns of it each time and never replaces it."""
    if damaged := re.match(r"Error reading persistent compilation cache entry for '(\w+)'", str(message)):
        for entry in folder.glob(f"{damaged[1]}-*"):  # The warning names the program, and not which of its entries.
            entry.unlink(missing_ok=True)
    else:
        show(message, *more)


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else [f"model name {platform.processor()}"]
    traits = sorted({line for line in lines if line.startswith(("model name", "flags", "Features"))})
    return f"{platform.machine()}-{hashlib.sha256(str(traits).encode()).hexdigest()[:12]}"
