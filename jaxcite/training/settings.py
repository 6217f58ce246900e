"""How a model is trained."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

from jaxcite.data.scaling import Scaling
from jaxcite.errors import InputError, check_choice, check_count, check_number

DecayKind = Literal["decoupled", "coupled"]
DecayOn = Literal["all", "first-layer", "all-but-beta"]
Selection = Literal["accuracy", "loss", "loss-and-accuracy", "rising-loss"]

MAX_EPOCHS = 1_000_000
TRACED = (
    *("epochs", "patience", "lr", "eps", "decay", "stack_decay"),
    *("consistency", "consistency_temperature", "consistency_warmup"),
)
"""The settings that may differ between the runs of one compilation."""


@dataclass(frozen=True)
class Settings:
    """The training half of a recipe; the model's own fields are the other half.

    Attributes:
        epochs: The most epochs that a run may take.
        lr: Adam's learning rate.
        eps: Adam's ε.
        decay: The strength of weight decay.
        decay_kind: `decoupled` is AdamW. `coupled` adds decay · w to the gradient, as an L2 penalty does.
        decay_on: The weights that decay. `first-layer` means the submodule named `layer_0`.
        stack_decay: The strength of decay in scanned layers, such as GCNII's, if it is not `decay`.
        consistency: The weight of the loss on unlabelled nodes; see `consistency.py`. 0 leaves it out.
        consistency_views: The random views, each with its own dropout masks, that this loss compares.
        consistency_temperature: Below 1, it sharpens the views' mean before they are drawn to it.
        consistency_warmup: The epochs over which this loss rises to its full weight.
        selection: The rule that stops a run and chooses its weights; see `selection.py`.
        patience: Epochs without a validation record after which a run stops; 0 for never.
        window: The epochs that rules `accuracy` and `rising-loss` average over.
        scaling: How features are scaled; see `data/scaling.py`.
        inductive: Cut the test nodes out of the graph while training and validating.
        select_on_reported_fold: Under k-fold, train on all other folds and choose the epoch on the
            reported one, as the AGNN paper does. This flatters the score.
    """

    epochs: int
    lr: float
    decay: float
    decay_kind: DecayKind
    eps: float = 1e-8
    decay_on: DecayOn = "all"
    stack_decay: float | None = None
    consistency: float = 0.0
    consistency_views: int = 2
    consistency_temperature: float = 0.5
    consistency_warmup: int = 0
    selection: Selection = "accuracy"
    patience: int = 0
    window: int = 1
    scaling: Scaling = "l1"
    inductive: bool = False
    select_on_reported_fold: bool = False

    def __post_init__(self) -> None:
        check_count("epochs", self.epochs, 1, MAX_EPOCHS)
        check_count("patience", self.patience, 0, MAX_EPOCHS)
        check_count("window", self.window, 1, 1000)
        check_number("lr", self.lr, 0, 1e30)
        check_number("decay", self.decay, 0, 1e30)
        check_number("eps", self.eps, 1e-30, 1e30)
        check_number("stack_decay", 0 if self.stack_decay is None else self.stack_decay, 0, 1e30)
        check_number("consistency", self.consistency, 0, 1e30)
        check_count("consistency_views", self.consistency_views, 1, 16)
        check_number("consistency_temperature", self.consistency_temperature, 1e-3, 1e3)
        check_count("consistency_warmup", self.consistency_warmup, 0, MAX_EPOCHS)
        check_choice("decay_kind", self.decay_kind, get_args(DecayKind))
        check_choice("decay_on", self.decay_on, get_args(DecayOn))
        check_choice("selection", self.selection, get_args(Selection))
        check_choice("scaling", self.scaling, get_args(Scaling))
        if not isinstance(self.inductive, bool) or not isinstance(self.select_on_reported_fold, bool):
            raise InputError("inductive and select_on_reported_fold must be true or false.")
        if self.inductive and self.select_on_reported_fold:
            raise InputError("An inductive run hides the reported fold, so it cannot choose the epoch on it.")


TRAINING_KEYS = tuple(field.name for field in fields(Settings))
