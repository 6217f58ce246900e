"""Many runs: how they are batched for the device and its memory, and driven to their ends."""

import itertools
import math
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import MappingProxyType
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import linen

from jaxcite.data.dataset import Dataset, Split
from jaxcite.errors import InputError
from jaxcite.graph.layout import HostFeatures
from jaxcite.nn import built_in_name
from jaxcite.ops import backend
from jaxcite.training.consistency import Consistency
from jaxcite.training.model_check import float_fields
from jaxcite.training.optimizer import Adam
from jaxcite.training.problem import Problems
from jaxcite.training.programs import Programs, compile_programs, put_runs, put_shared
from jaxcite.training.run import Run, Trial
from jaxcite.training.runs import Runs
from jaxcite.training.settings import TRACED, Settings

SHORT_CHUNK, LONG_CHUNK = 25, 100
QUICK_NODES = 25_000
MEMORY_PER_INPUT_BYTE = 32  # A first guess at one run's needs, which the compiler's count then corrects.
COPIES_OF_RESULTS = 3  # The batches, their join, and its bytes on the way to disk.
KEPT_COMPILATIONS = 32

_compiled: dict[Any, Programs] = {}


class Job(NamedTuple):
    """A run that is yet to be trained.

    Attributes:
        numbers: Overrides of the traced settings, and of the model's traced fields.
        owner: For the caller, to tell whose run this is.
    """

    split: int
    seed: int
    numbers: Mapping[str, float] = MappingProxyType({})
    owner: int = 0


class Sweep:
    """One architecture, prepared for the splits of one data set.

    Jobs may differ in the settings in `TRACED`, and in a built-in model's float fields or a user's `traced` ones.
    """

    def __init__(
        self,
        model: linen.Module,
        settings: Settings,
        data: Dataset,
        features: HostFeatures,
        splits: Sequence[Split],
        *,
        test_curve: bool = False,
        traced: Collection[str] = (),
    ) -> None:
        self._built_in = built_in_name(model) is not None
        self._traced = float_fields(model) if self._built_in else traced
        self._numbers = traced_numbers(model, settings, self._traced)
        self._class_type = np.min_scalar_type(data.num_classes)
        blanks: Any = dict.fromkeys(self._traced, 0.0)  # So that the compilation is found again for other values.
        self._run = Run(
            model.clone(**blanks),
            views=settings.consistency_views if settings.consistency else 0,
            decay_kind=settings.decay_kind,
            decay_on=settings.decay_on,
            selection=settings.selection,
            window=settings.window,
            chunk=_chunk(settings, data),
        )
        self._problems = Problems(data, features, splits, getattr(model, "hops", None), settings, test_curve)
        self._problems.place(put_shared)

    def compile(self, count: int, batch_size: int | None = None) -> None:
        """Choose the batch size and the threads for `count` runs, and compile for them.

        On a CPU a batch is one run, which then stays in cache, and each core has a thread. On an
        accelerator it is as many runs as fit. A `batch_size` that does not fit is cut down too.
        """
        devices, free = jax.local_device_count(), backend.free_memory()
        if batch_size is not None:
            per_device = math.ceil(batch_size / devices)
        elif backend.on_cpu():
            per_device = 1
        else:
            per_device = max(1, free // (MEMORY_PER_INPUT_BYTE * _bytes(self._problems.whole_graph)))
        threads = max(1, backend.cores() // devices) if backend.on_cpu() else 1
        while True:
            # Batches of equal size, so that the last one is not mostly padding.
            batches = math.ceil(count / (per_device * devices))
            per_device = math.ceil(count / (batches * devices))
            self.batch_size = per_device * devices
            self._programs, needed = self._compile(one_core=min(threads, batches) * devices > 1)
            if needed <= free:
                self.threads = min(threads, free // needed)
                self._check_room_for_results(count)
                return
            if per_device == 1:
                raise InputError(
                    f"One run needs {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB is free. "
                    "Choose a narrower or shallower model, or a larger device."
                )
            per_device = max(1, per_device * free // needed)

    def _compile(self, *, one_core: bool) -> tuple[Programs, int]:
        """The programs, and the bytes that a batch needs on one device."""
        trials, problem = self._arguments([Job(0, 0)])
        arguments = trials, problem, self._problems.axes, self._problems.whole_graph
        leaves, structure = jax.tree.flatten(arguments)
        key = self._run, one_core, structure, tuple(map(np.shape, leaves))
        # A user's module may read code or data that has changed since, so only our own are remembered.
        remember = self._built_in
        programs = (remember and _compiled.get(key)) or compile_programs(self._run, *arguments, one_core=one_core)
        if remember:
            _compiled[key] = programs
            if len(_compiled) > KEPT_COMPILATIONS:
                del _compiled[next(iter(_compiled))]
        stacked = [problem[part].inputs for part, axes in self._problems.axes.items() if axes.inputs == 0]
        return programs, programs.memory() + _bytes(stacked) // jax.local_device_count()

    def _check_room_for_results(self, count: int) -> None:
        weights = jax.tree.leaves(self._programs.start.out_info.outcome.weights)
        a_run = sum(4 * leaf.size for leaf in weights) // self.batch_size + len(self._problems.whole_graph.graph.nodes)
        needed, free = COPIES_OF_RESULTS * count * a_run, backend.free_host_memory()
        if needed > free:
            raise InputError(
                f"The weights and predictions of {count:,} runs need {needed / 2**30:,.1f} GiB of memory, and "
                f"{free / 2**30:,.1f} GiB is free. Run fewer seeds at a time; first_seed says where to go on."
            )

    def _arguments(self, jobs: Sequence[Job]) -> tuple[Trial, Any]:
        """The trials and the problem of a batch, filled up with repeats of its last run."""
        jobs = [*jobs, *[jobs[-1]] * (self.batch_size - len(jobs))]
        rows = [self._numbers | {"split": job.split, "seed": job.seed, **job.numbers} for job in jobs]

        def each(key: str, dtype: type = np.float32) -> Any:
            return np.array([row["decay"] if row[key] is None else row[key] for row in rows], dtype)

        trials = Trial(
            seed=each("seed", np.uint32),
            split=each("split", np.uint32),
            adam=Adam(each("lr"), each("eps"), each("decay"), each("stack_decay")),
            consistency=Consistency(each("consistency"), each("consistency_temperature"), each("consistency_warmup")),
            fields={key: each(key) for key in self._traced},
            epochs=each("epochs", np.int32),
            patience=each("patience", np.int32),
        )
        return put_runs(trials), self._problems.batch([job.split for job in jobs], put_runs)

    def train_batch(
        self, jobs: Sequence[Job], on_progress: Callable[[float], None], abandoned: threading.Event
    ) -> Runs:
        trials, problem = self._arguments(jobs)
        limits = np.asarray(trials.epochs)[: len(jobs)]
        state, chunks, reported = self._programs.start(trials, problem), [], 0.0
        for count in itertools.count(1):
            state, curves = self._programs.advance(state, trials, problem)
            chunks.append(curves)
            stopped = np.asarray(state.outcome.stopped)[: len(jobs)]
            done = np.where(stopped, 1, count * self._run.chunk / limits).sum()
            on_progress(done - reported)
            reported = done
            if abandoned.is_set():
                raise InterruptedError
            if stopped.all():
                break
        predictions = self._programs.predict(state.outcome.weights, trials, self._problems.whole_graph)
        outcome = jax.tree.map(np.array, state.outcome)
        runs = Runs(
            split=np.asarray(trials.split, np.int32),
            seed=np.array(trials.seed),
            best_epoch=outcome.best_epoch,
            epochs=outcome.epochs,
            diverged=outcome.diverged,
            predictions=np.asarray(predictions).astype(self._class_type),
            curves=jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *chunks),
            weights=outcome.weights,
        )
        return runs[: len(jobs)]


def train(
    work: Mapping[Sweep, Sequence[Job]],
    on_progress: Callable[[float], None],
    on_batch: Callable[[Sequence[Job], Runs], None],
) -> None:
    """Train each compiled sweep's jobs. `on_progress` gets each gain, in runs, and `on_batch` each finished batch."""
    abandoned = threading.Event()
    with ThreadPoolExecutor(min(sweep.threads for sweep in work)) as pool:
        try:
            pending = {
                pool.submit(sweep.train_batch, batch, on_progress, abandoned): batch
                for sweep, jobs in work.items()
                for batch in (jobs[start : start + sweep.batch_size] for start in range(0, len(jobs), sweep.batch_size))
            }
            for finished in as_completed(pending):
                on_batch(pending.pop(finished), finished.result())
        finally:  # After Ctrl-C or an error, do not wait for the rest.
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def traced_numbers(model: linen.Module, settings: Settings, fields: Collection[str]) -> dict[str, float]:
    return {key: getattr(settings, key) for key in TRACED} | {key: getattr(model, key) for key in fields}


def _chunk(settings: Settings, data: Dataset) -> int:
    """Long chunks spare trips to Python, but overshoot an early stop, and on a large graph stall the progress bar."""
    runs_to_the_end = settings.patience == 0 and settings.selection != "rising-loss"
    if runs_to_the_end and settings.epochs % LONG_CHUNK == 0 and data.num_nodes <= QUICK_NODES:
        return LONG_CHUNK
    return min(SHORT_CHUNK, settings.epochs)


def _bytes(arrays: Any) -> int:
    return sum(array.nbytes for array in jax.tree.leaves(arrays))
