"""Many runs: compiling a workload for batches that fit, and driving those to their ends."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxcite import memory
from jaxcite.ops import backend
from jaxcite.training.plan import Machine, Plan, first_plan, revised
from jaxcite.training.programs import Programs, compile_programs, size_of
from jaxcite.training.runs import Runs
from jaxcite.training.workload import Ticket, Workload

COPIES_OF_RESULTS = 4  # The batches, their join, and its bytes on the way to disk, which safetensors copies.
KEPT_COMPILATIONS = 32

_compiled: dict[Any, Programs] = {}


@dataclass(frozen=True, eq=False)
class Sweep:
    """A workload that is ready to train."""

    workload: Workload
    plan: Plan
    programs: Programs

    def train_batch(
        self, tickets: Sequence[Ticket], on_progress: Callable[[float], None], abandoned: threading.Event
    ) -> Runs:
        numbers, batch = self.workload.arguments(tickets, self.plan.batch_size)
        limits = np.array([ticket.settings["epochs"] for ticket in tickets])
        state, chunks, reported = self.programs.start(numbers, batch.parts), [], 0.0
        for count in itertools.count(1):
            state, curves = self.programs.advance(state, numbers, batch.parts)
            chunks.append(curves)
            stopped = np.asarray(state.outcome.stopped)[: len(tickets)]
            done = np.where(stopped, 1, count * self.workload.trainer.chunk / limits).sum()
            on_progress(done - reported)
            reported = done
            if abandoned.is_set():
                raise InterruptedError
            if stopped.all():
                break
        output = self.programs.predict(state.outcome.weights, numbers, batch.whole)
        outcome, output = jax.tree.map(np.array, (state.outcome, output))
        runs = Runs(
            split=np.asarray(numbers.split, np.int32),
            seed=np.array(numbers.seed),
            best_epoch=outcome.best_epoch,
            epochs=outcome.epochs,
            diverged=outcome.diverged,
            predictions=output.predictions.astype(np.min_scalar_type(self.workload.classes)),
            curves=jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *chunks),
            weights=outcome.weights,
            probe=output.probe,
            log_probabilities=output.log_probabilities,
        )
        return runs[: len(tickets)]


def compile_sweep(workload: Workload, runs: int, batch_size: int | None = None) -> Sweep:
    """Compile for so many runs, in batches that fit by the compiler's count. `batch_size` is cut down too."""
    machine = Machine(len(backend.devices()), backend.cores(), backend.on_cpu(), backend.free_memory())
    plan = first_plan(machine, runs, size_of(workload.feed.one_whole_graph), batch_size)
    may_grow = batch_size is None and not machine.on_cpu
    while True:
        programs, needed = _compile(workload, plan)
        tried, plan = plan, revised(plan, machine, runs, needed, may_grow=may_grow)
        if plan.batch_size == tried.batch_size:
            return Sweep(workload, plan, programs)
        may_grow = False


def check_room_for_results(sweep: Sweep, runs: int) -> None:
    """Refuse a sweep whose runs could be trained but not kept."""
    kept = sweep.programs.start.out_info.outcome.weights, sweep.programs.predict.out_info
    needed = COPIES_OF_RESULTS * runs * size_of(kept) // sweep.plan.batch_size
    advice = "Run fewer seeds at a time; first_seed says where to go on."
    memory.check_room(f"The weights and predictions of {runs:,} runs need", needed, memory.free_host_memory(), advice)


def train(
    work: Mapping[Sweep, Sequence[Ticket]],
    on_progress: Callable[[float], None],
    on_batch: Callable[[Sequence[Ticket], Runs], None],
) -> None:
    """Train each sweep's tickets. `on_progress` gets each gain, in runs, and `on_batch` each finished batch."""
    abandoned = threading.Event()
    with ThreadPoolExecutor(min(sweep.plan.threads for sweep in work)) as pool:
        try:
            pending = {
                pool.submit(sweep.train_batch, batch, on_progress, abandoned): batch
                for sweep, tickets in work.items()
                for batch in itertools.batched(tickets, sweep.plan.batch_size, strict=False)
            }
            for finished in as_completed(pending):
                on_batch(pending.pop(finished), finished.result())
        finally:  # After Ctrl-C or an error, do not wait for the rest.
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def _compile(workload: Workload, plan: Plan) -> tuple[Programs, int]:
    """The programs, and the bytes that a batch needs on one device."""
    feed, (numbers, batch) = workload.feed, workload.arguments([workload.example], plan.batch_size)
    leaves, structure = jax.tree.flatten((numbers, batch, feed.axes))
    key = backend.devices(), workload.trainer, plan.one_core, structure, tuple(map(np.shape, leaves))
    # A user's code may read code or data that has changed since, so its programs last only as long as the workload.
    of_process = {} if workload.has_users_code else _compiled
    programs = workload.programs.get(key) or of_process.get(key)
    if programs is None:
        programs = compile_programs(workload.trainer, numbers, batch, feed.axes, one_core=plan.one_core)
    workload.programs[key] = of_process[key] = programs
    if len(of_process) > KEPT_COMPILATIONS:
        del of_process[next(iter(of_process))]
    inputs = [batch.whole, *(part.inputs for part in batch.parts.values())]
    stacked = [each for each in inputs if not any(each is shared for shared in feed.shared.values())]
    return programs, programs.memory(size_of(feed.one_whole_graph)) + size_of(stacked) // len(backend.devices())
