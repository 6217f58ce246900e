"""Preparing one architecture for the splits of one data set."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from flax import linen

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Scaler
from jaxcite.data.scaling import fit_scalers
from jaxcite.data.split import Split
from jaxcite.declarations import declarations
from jaxcite.errors import InputError
from jaxcite.graph.channels import EdgeUse
from jaxcite.metrics import METRICS
from jaxcite.nn.traits import traits_of
from jaxcite.ops.backend import numerics
from jaxcite.training.feed import Batch, Feed, Scaled, WholeGraph
from jaxcite.training.hooks import Hooks
from jaxcite.training.model_check import Findings, check_model, shapes_of_params
from jaxcite.training.programs import Programs, put_runs, put_shared
from jaxcite.training.settings import Settings
from jaxcite.training.trainer import Numbers, Trainer

SHORT_CHUNK, LONG_CHUNK = 25, 100
QUICK_NODES = 25_000
KEPT_COLUMNS = 64


class Ticket(NamedTuple):
    """A run that is yet to be trained.

    Attributes:
        settings: The values of the traced settings.
        fields: Those of the model's traced fields.
        owner: For the caller, to tell whose run this is.
    """

    split: int
    seed: int
    settings: Mapping[str, float]
    fields: Mapping[str, float]
    owner: int = 0


@dataclass(frozen=True, eq=False)
class Checked:
    """A model and its settings, which are known to work on the data.

    Attributes:
        fingerprints: Of the user's own `model`, `loss` and `optimizer`, where there are such.
    """

    model: linen.Module
    settings: Settings
    hooks: Hooks
    data: Dataset
    splits: Sequence[Split]
    scalers: tuple[Scaler, ...]
    whole: WholeGraph
    findings: Findings
    fingerprints: dict[str, str]


def check(
    model: linen.Module,
    settings: Settings,
    hooks: Hooks,
    data: Dataset,
    splits: Sequence[Split],
    *,
    trace: bool = False,
) -> Checked:
    """Fit the scaling and try out the user's code. With `trace`, a user's float fields are traced too."""
    use = EdgeUse(settings.weighted, settings.directed)
    hidden = [split.test for split in splits] if settings.inductive else []
    scalers = tuple(fit_scalers(data, settings.scaling, hidden))
    traits = traits_of(model)
    trains_on_all = (traits.hops is None or settings.consistency > 0) and not traits.sampling
    whole = WholeGraph(data, Scaled(data.features, data.blanks, scalers), use, differentiable=trains_on_all)
    findings = check_model(model, whole, splits[0].train, trace=trace)
    if settings.inductive and findings.loss_reads_all_nodes:
        raise InputError("inductive cannot be used with a sown loss on nodes, which would see the hidden ones.")
    with numerics():
        fingerprints = hooks.fingerprints(data.num_classes, lambda: shapes_of_params(model, whole.inputs))
    if findings.fingerprint:
        fingerprints["model"] = findings.fingerprint
    return Checked(model, settings, hooks, data, splits, scalers, whole, findings, fingerprints)


def ticket(
    split: int, seed: int, model: linen.Module, settings: Settings, traced: Sequence[str], owner: int = 0
) -> Ticket:
    return Ticket(split, seed, settings.traced(), {name: getattr(model, name) for name in traced}, owner)


@dataclass(frozen=True, eq=False)
class Workload:
    """
    Attributes:
        example: Any one of its tickets, for the shapes.
        has_users_code: Whether it runs code that may have changed since it was last compiled.
        programs: What has been compiled for it, for each shape of batch.
    """

    trainer: Trainer
    feed: Feed
    example: Ticket
    classes: int
    has_users_code: bool
    programs: dict[Any, Programs] = field(default_factory=dict)

    @functools.cached_property
    def _column(self) -> Callable[[tuple[float, ...], type], Any]:
        """Most columns recur from batch to batch, and copying one to the device takes as long as a small epoch."""
        return functools.lru_cache(KEPT_COLUMNS)(lambda values, dtype: put_runs(np.array(values, dtype)))

    def arguments(self, tickets: Sequence[Ticket], batch_size: int) -> tuple[Numbers, Batch]:
        """Those of a batch, on the devices, filled up with repeats of its last run."""
        tickets = [*tickets, *[tickets[-1]] * (batch_size - len(tickets))]

        def column(values: Any, dtype: type) -> Any:
            return self._column(tuple(values), dtype)

        kinds = {name: np.int32 if each.kind is int else np.float32 for name, each in declarations(Settings).items()}
        numbers = Numbers(
            seed=column((each.seed for each in tickets), np.uint32),
            split=column((each.split for each in tickets), np.uint32),
            settings={key: column((each.settings[key] for each in tickets), kinds[key]) for key in tickets[0].settings},
            fields={key: column((each.fields[key] for each in tickets), np.float32) for key in tickets[0].fields},
        )
        return numbers, self.feed.batch([each.split for each in tickets], put_runs)


def prepare(
    checked: Checked, *, test_curve: bool = False, probabilities: bool = False, trainer: type[Trainer] = Trainer
) -> Workload:
    """Lay the graph out, and put what all runs share on the devices. With `probabilities`, runs keep theirs."""
    model, settings, traced = checked.model, checked.settings, checked.findings.traced
    parts = ("train", "val", "test") if test_curve else ("train", "val")
    hops: dict[str, int | None] = dict.fromkeys(parts, traits_of(model).hops)
    if settings.consistency > 0 or checked.findings.loss_reads_all_nodes:
        hops["train"] = None
    splits = list(map(_peeking, checked.splits)) if settings.select_on_reported_fold else checked.splits
    blanks: Any = dict.fromkeys(traced, 0.0)  # So that the compilation is found again for other values.
    probabilities = probabilities or METRICS[settings.metric].ranks
    return Workload(
        trainer(
            model.clone(**blanks), settings.untraced(), checked.hooks, _chunk(settings, checked.data), probabilities
        ),
        Feed(checked.whole, splits, settings, hops, put_shared, traits_of(model).sampling),
        ticket(0, 0, model, settings, traced),
        checked.data.num_classes,
        has_users_code=bool(checked.fingerprints),
    )


def _peeking(split: Split) -> Split:
    """Nothing is held out, and the reported fold chooses the epoch."""
    return Split(np.union1d(split.train, split.val), split.test, split.test)


def _chunk(settings: Settings, data: Dataset) -> int:
    """Long chunks spare trips to Python, but overshoot an early stop, and on a large graph stall the progress bar."""
    runs_to_the_end = settings.patience == 0 and settings.selection != "rising-loss"
    if runs_to_the_end and settings.epochs % LONG_CHUNK == 0 and data.num_nodes <= QUICK_NODES:
        return LONG_CHUNK
    return min(SHORT_CHUNK, settings.epochs)
