"""How many runs train as one batch, and how many batches at once. These are pure functions."""

import math
from typing import NamedTuple

from jaxcite.memory import check_room

MEMORY_PER_INPUT_BYTE = 32  # A first guess at one run's needs, which the compiler's count then corrects.


class Machine(NamedTuple):
    devices: int
    cores: int
    on_cpu: bool
    free_memory: int
    """In bytes, on one device."""


class Plan(NamedTuple):
    """
    Attributes:
        one_core: Whether other runs keep the other cores busy, so that each should stay on one.
    """

    batch_size: int
    threads: int
    one_core: bool


def first_plan(machine: Machine, runs: int, input_bytes: int, batch_size: int | None) -> Plan:
    """On a CPU a batch is one run, which then stays in cache. On an accelerator it is as many as look set to fit."""
    if batch_size is not None:
        return _plan(machine, runs, math.ceil(batch_size / machine.devices))
    if machine.on_cpu:
        return _plan(machine, runs, 1)
    return _plan(machine, runs, max(1, machine.free_memory // (MEMORY_PER_INPUT_BYTE * input_bytes)))


def revised(plan: Plan, machine: Machine, runs: int, needed: int, *, may_grow: bool = False) -> Plan:
    """The plan, given that a batch turned out to need so many bytes on one device.

    Its batch is smaller if need be. With `may_grow`, it is larger if that at least halves the number of batches, which
    is then worth another compilation.
    """
    per_device = plan.batch_size // machine.devices
    fitting = _plan(machine, runs, max(1, per_device * machine.free_memory // needed))
    if needed > machine.free_memory:
        if per_device == 1:
            advice = "Choose a narrower or shallower model, or a larger device."
            check_room("One run needs", needed, machine.free_memory, advice)
        return fitting
    if may_grow and 2 * math.ceil(runs / fitting.batch_size) <= math.ceil(runs / plan.batch_size):
        return fitting
    return plan._replace(threads=min(plan.threads, machine.free_memory // needed))


def _plan(machine: Machine, runs: int, most_per_device: int) -> Plan:
    """Batches of equal size, so that the last one is not mostly padding."""
    batches = math.ceil(runs / (most_per_device * machine.devices))
    per_device = math.ceil(runs / (batches * machine.devices))
    threads = max(1, machine.cores // machine.devices) if machine.on_cpu else 1
    return Plan(per_device * machine.devices, threads, one_core=min(threads, batches) * machine.devices > 1)
