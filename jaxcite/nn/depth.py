"""Shallow models are cropped and unrolled. Deep ones read the whole graph, and scan over their layers."""

from collections.abc import Callable
from typing import Any

from flax import linen as nn

SHALLOW = 6  # Beyond this many hops a crop saves few rows, and each of its hops takes time to compile.
STACK = "stack"


def is_deep(layers: int) -> bool:
    return layers > SHALLOW


def hops_if_shallow(rounds: int) -> int | None:
    """What a model with so many rounds of messages should declare as its `hops`."""
    return None if is_deep(rounds) else rounds


def scan_layers(layer: Callable[[Any, Any], Any], h: Any, per_layer: Any) -> Any:
    """`h = layer(h, each)` for each of `per_layer`, compiled once however many there are.

    Each pass has weights and dropout masks of its own for the modules that `layer` makes. They are held
    in a submodule named `stack`, with a first axis that counts layers.
    """
    return _Stack(layer, name=STACK)(h, per_layer)[0]


class _Pass(nn.Module):
    layer: Callable[[Any, Any], Any]

    @nn.compact
    def __call__(self, h: Any, each: Any) -> tuple[Any, None]:
        return self.layer(h, each), None


_Stack = nn.scan(_Pass, variable_axes={"params": 0, "intermediates": 0}, split_rngs={"params": True, "dropout": True})
