"""The flags that several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from jaxcite.data.columns import Columns

Switch = Annotated[bool, Parameter(negative="", show_default=False)]
AnyCase = Annotated[str, Parameter(converter=lambda _, tokens: tokens[0].value.lower())]


def keywords(*groups: object) -> dict[str, Any]:
    """The flags that were set, as keywords for the Python API. A list of names may have commas in it."""
    flags = {name: value for group in groups if group for name, value in vars(group).items() if value is not None}
    return {name: ",".join(value) if isinstance(value, list) else value for name, value in flags.items()}


@Parameter(name="*", group=Group("Runs", sort_key=1))
@dataclass(kw_only=True)
class Sweep:
    """
    Attributes:
        seeds: Runs on each split: 100 on a single split, 1 on each of many.
        first_seed: Seeds count up from this one.
        recipe: default, paper, pyg, case-study, best, or a TOML file.
        split: public, random, balanced or kfold.
        splits: Draws of a random or balanced split (20), or repeats of k-fold (1).
        folds: Folds in k-fold (10).
        split_seed: Which splits are drawn.
        test_curve: Also record test accuracy at each epoch.
        batch_size: Runs trained as one. By default it suits the device and its memory.
    """

    seeds: int | None = None
    first_seed: int = 0
    recipe: str = "default"
    split: AnyCase = "public"
    splits: int | None = None
    folds: int | None = None
    split_seed: int = 0
    test_curve: Switch = False
    batch_size: int | None = None


@Parameter(name="*", group=Group("The search", sort_key=1))
@dataclass(kw_only=True)
class Trials:
    """
    Attributes:
        trials: Settings to try: 100, or every combination if --vary has only lists.
        seeds: Runs of each trial.
        final_seeds: Runs of the winner, which alone is scored on the test nodes.
        prune: Give a trial up after one seed, unless that is among the best quarter so far.
        round_size: Trials that are proposed, and trained, together.
        search_seed: Which trials are drawn.
        recipe: The recipe that gives all other settings.
        split: public, or one random or balanced split.
        split_seed: Which one.
    """

    trials: int | None = None
    seeds: int = 5
    final_seeds: int = 100
    prune: Switch = False
    round_size: int = 20
    search_seed: int = 0
    recipe: str = "default"
    split: AnyCase = "public"
    split_seed: int = 0


@Parameter(name="*", group=Group("Overrides of the recipe", sort_key=2))
@dataclass(kw_only=True)
class Overrides:
    """
    Attributes:
        epochs: The most epochs that a run may take.
        patience: Stop after this many epochs without a validation record; 0 for never.
        lr: Adam's learning rate.
        eps: Adam's epsilon.
        decay: The strength of weight decay.
        decay_kind: decoupled (AdamW) or coupled (an L2 penalty).
        decay_on: all, first-layer or all-but-beta.
        stack_decay: The strength of decay in scanned layers, such as GCNII's.
        consistency: The weight of the consistency loss on unlabelled nodes; 0 for none.
        consistency_views: The random views that it compares.
        consistency_temperature: The temperature that sharpens their mean.
        consistency_warmup: Epochs over which that loss rises to its full weight.
        selection: accuracy, loss, loss-and-accuracy or rising-loss, on validation.
        window: The epochs that selection by accuracy or rising-loss averages over.
        scaling: How features are scaled: auto, l1, l2 or none.
        inductive: Cut the test nodes out of the graph while training.
        dropout: The dropout rate.
        hidden: The width of a hidden layer, or of one of GAT's heads.
        layers: Layers, or the steps of AGNN, SGC, APPNP and GRAND.
        heads: GAT's heads in each hidden layer.
        alpha: The share of the start that APPNP and GCNII take back at each step, or of the neighbours in lp.
        theta: How far GCNII's layers depart from the identity.
        input_dropout: GRAND's rate on the features.
        node_dropout: GRAND's rate on whole nodes.
    """

    epochs: int | None = None
    patience: int | None = None
    lr: float | None = None
    eps: float | None = None
    decay: float | None = None
    decay_kind: str | None = None
    decay_on: str | None = None
    stack_decay: float | None = None
    consistency: float | None = None
    consistency_views: int | None = None
    consistency_temperature: float | None = None
    consistency_warmup: int | None = None
    selection: str | None = None
    window: int | None = None
    scaling: str | None = None
    inductive: Annotated[bool | None, Parameter(negative="")] = None
    dropout: float | None = None
    hidden: int | None = None
    layers: int | None = None
    heads: int | None = None
    alpha: float | None = None
    theta: float | None = None
    input_dropout: float | None = None
    node_dropout: float | None = None


Reading = Annotated[
    Columns | None,
    Parameter(name="*", group=Group("Reading your own tables", sort_key=3), negative="", allow_leading_hyphen=True),
]
