"""How a model is trained. A new setting is declared here, and read where it is used as `settings.NAME`."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, Self

from jaxcite.data.scaling import Scaling
from jaxcite.declarations import LARGE, declarations, setting
from jaxcite.errors import InputError
from jaxcite.metrics import MetricName
from jaxcite.table import Table

Selection = Literal[
    "score-then-loss", "accuracy", "loss", "patient-loss", "loss-and-accuracy", "both-improve", "rising-loss", "last"
]

MAX_EPOCHS = 1_000_000
RISING_LOSS_WINDOW = 10


@dataclass(frozen=True)
class Settings:
    """The training half of a recipe; the model's own fields are the other half.

    Inside a compiled run, the traced settings hold that run's own values.
    """

    epochs: int = setting(200, "The most epochs that a run may take.", (1, MAX_EPOCHS), traced=True)
    lr: float = setting(
        0.01, "The learning rate.", traced=True, search={"coupled": (0.002, 0.2), "decoupled": (0.005, 0.3)}
    )
    lr_schedule: Literal["constant", "cosine"] = setting("constant", "cosine lets the rate fall to 0 over `epochs`.")
    decay: float = setting(
        0.0, "The strength of weight decay.", traced=True, search={"coupled": (1e-5, 1e-2), "decoupled": (0.02, 3.0)}
    )
    eps: float = setting(1e-8, "Adam's ε.", (1e-30, LARGE), traced=True, search={"decoupled": (1e-4, 1e-2)})
    decay_kind: Literal["decoupled", "coupled"] = setting(
        "decoupled", "decoupled is AdamW; coupled adds decay · w to the gradient, as an L2 penalty does."
    )
    decay_on: Literal["all", "all-but-norms", "first-layer", "all-but-beta"] = setting(
        "all", "The weights that decay. The first layer is the submodule layer_0."
    )
    stack_decay: float | None = setting(
        None, "The strength of decay in a model's repeated or scanned layers, if it is not decay.", traced=True
    )
    clip: float = setting(0.0, "The largest norm that a step's gradient may have; 0 for any.")
    metric: MetricName = setting("accuracy", "What chooses the epoch and is reported. By default, the data set's.")
    class_weights: Literal["none", "balanced"] | tuple[float, ...] = setting(
        "none", "Each class's weight in the loss: none, balanced (inverse to its training nodes), or a list."
    )
    consistency: float = setting(
        0.0, "The weight of the loss on unlabelled nodes; 0 leaves it out.", traced=True, search=(0.2, 3.0)
    )
    consistency_views: int = setting(2, "The random views that this loss compares.", (1, 16), needs="consistency")
    consistency_temperature: float = setting(
        0.5, "Below 1, it sharpens the views' mean.", (1e-3, 1e3), traced=True, needs="consistency"
    )
    consistency_warmup: int = setting(
        0, "Epochs over which this loss rises to its full weight.", (0, MAX_EPOCHS), traced=True, needs="consistency"
    )
    consistency_confidence: float = setting(
        0.0, "This loss counts only nodes that are this many times surer than chance.", needs="consistency"
    )
    selection: Selection = setting("accuracy", "The rule that stops a run and chooses its weights, on validation.")
    patience: int = setting(
        0, "Epochs without a validation record after which a run stops; 0 for never.", (0, MAX_EPOCHS), traced=True
    )
    window: int = setting(1, "The epochs that the rule averages over: 10 for rising-loss, and else 1.", (1, 1000))
    scaling: Scaling = setting("l1", "Each kind of feature in its own way, rows by their norm, to 0 and 1, or not.")
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "Of the operands of dense products in training. Weights, sums and predictions stay in float32."
    )
    weighted: bool = setting(False, "Use the edges' weights.")
    directed: bool = setting(False, "Give the papers that a node cites, and those that cite it, separate maps.")
    inductive: bool = setting(
        False, "Keep the test nodes out of the graph, the vocabulary and the scaling in training."
    )
    select_on_reported_fold: bool = setting(
        False, "Under kfold, train on all other folds and choose the epoch on the reported one, which flatters it."
    )

    def __post_init__(self) -> None:
        if self.inductive and self.select_on_reported_fold:
            raise InputError("An inductive run hides the reported fold, so it cannot choose the epoch on it.")

    def traced(self) -> dict[str, Any]:
        """The settings that may differ between the runs of one compilation."""
        values = {name: getattr(self, name) for name, declared in declarations(Settings).items() if declared.traced}
        return values | {"stack_decay": self.decay if self.stack_decay is None else self.stack_decay}

    def untraced(self) -> Self:
        """With the traced settings at their defaults, so that equal means that a compilation is shared."""
        return dataclasses.replace(self, **Settings().traced())


def usual_window(selection: str) -> int:
    return RISING_LOSS_WINDOW if selection == "rising-loss" else 1


def training_settings() -> Table:
    """Each training setting, and whether runs that differ in it share a compilation."""
    rows = [[name, each.described, "yes" if each.traced else ""] for name, each in declarations(Settings).items()]
    return Table(["setting", "meaning", "traced"], rows)
