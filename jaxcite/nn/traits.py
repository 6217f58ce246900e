"""What a model needs and gives. It says so with attributes of these names, and any that it lacks takes the default."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from flax import linen

from jaxcite.graph.neighbourhoods import Sampling
from jaxcite.nn.depth import Repeated, in_stack

Path = tuple[str, ...]
"""Where a parameter is among a model's `params`, such as `("layer_0", "kernel")`."""


@dataclass(frozen=True)
class Traits:
    """
    Attributes:
        hops: Rounds of messages, which lets training crop the graph. None asks for the whole graph.
        mixes_nodes: Whether a node's logits may depend on nodes that no edge leads to, as under batch norm.
            By default, whether `hops` is None.
        has_attention: Whether its layers sow their `attention`.
        uses_direction: Whether it has a use for `ops.directions`.
        learns: Whether it has weights to train. One that has none reads no features either: `init` gets the
            training labels as `known`, and `moved(weights, rows)` carries them to another graph.
        repeated: Its run of like layers, which takes `stack_decay`, as any scanned layers do.
        decays: Whether the parameter at a path may decay at all.
        sampling: If its steps take samples of nodes. Its features in training and validation are then `Neighbourhoods`.
    """

    hops: int | None = None
    mixes_nodes: bool = True
    has_attention: bool = False
    uses_direction: bool = True
    learns: bool = True
    repeated: Repeated | None = None
    decays: Callable[[Path], bool] = lambda path: True
    sampling: Sampling | None = None

    @property
    def steps(self) -> int:
        """The optimiser's, in an epoch."""
        return self.sampling.steps if self.sampling else 1

    def is_repeated(self, path: Path) -> bool:
        return in_stack(path) or (self.repeated is not None and path[0] in self.repeated.names)


def traits_of(model: linen.Module) -> Traits:
    # A field is a setting of the model's, whatever its name, except that `hops` may be both.
    names = {field.name for field in fields(Traits)} - (model.__dataclass_fields__.keys() - {"hops"})
    declared: dict[str, Any] = {name: getattr(model, name) for name in names if hasattr(model, name)}
    if not isinstance(declared.get("sampling"), Sampling):  # A user's model may mean something else by the word.
        declared.pop("sampling", None)
    declared.setdefault("mixes_nodes", declared.get("hops") is None)
    return Traits(**declared)


def may_use_direction(kind: type[linen.Module]) -> bool:
    """From the class alone, before its fields are known."""
    return bool(getattr(kind, "uses_direction", True)) and getattr(kind, "hops", None) != 0
