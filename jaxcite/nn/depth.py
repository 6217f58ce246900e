"""Shallow models are cropped and unrolled. Deep ones read the whole graph, and scan over their layers."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn

from jaxcite.nn.dropout import Dropout

SHALLOW = 6  # Beyond this many hops a crop saves few rows, and each of its hops takes time to compile.
STACK = "LayerStack"


def is_deep(layers: int) -> bool:
    return layers > SHALLOW


def hops_if_shallow(rounds: int) -> int | None:
    """What a model with so many rounds of messages should declare as its `hops`."""
    return None if is_deep(rounds) else rounds


def scan_layers(layer: Callable[[Any, Any], Any], h: Any, per_layer: Any) -> Any:
    """`h = layer(h, each)` for each of `per_layer`, compiled once however many there are.

    `per_layer` is a list or an array, or a count that stands for 0, 1, 2, …. Each pass has dropout masks
    of its own, and weights of its own for the modules that `layer` makes. Those are held in a submodule
    such as `LayerStack_0`, with a first axis that counts layers.
    """
    return _Stack(layer)(h, jnp.arange(per_layer) if isinstance(per_layer, int) else jnp.asarray(per_layer))[0]


def in_stack(path: Iterable[str]) -> bool:
    """Whether the variable at `path` belongs to scanned layers."""
    return any(str(name).startswith(f"{STACK}_") for name in path)


class Repeated(NamedTuple):
    """A model's run of like layers. It is unrolled or scanned by the model's depth, and nothing else turns on that.

    Attributes:
        kind: A layer's name, to which its index is added if it is unrolled.
        indices: The layers' indices, which are also their hops.
        depth: All of the model's layers.
    """

    kind: str
    indices: range
    depth: int

    @property
    def names(self) -> list[str]:
        return [f"{self.kind}_{index}" for index in self.indices]

    @property
    def is_scanned(self) -> bool:
        return is_deep(self.depth) and len(self.indices) > 0

    def apply(self, layer: Callable[[Any, Any, str], Any], h: Any) -> Any:
        """`h = layer(h, hop, name)` for each layer."""
        if self.is_scanned:
            return scan_layers(lambda h, hop: layer(h, hop, self.kind), h, self.indices)
        for hop, name in zip(self.indices, self.names, strict=True):
            h = layer(h, hop, name)
        return h

    def weights_of_runs(self, params: dict[str, Any]) -> Any:
        """These layers' weights, from those of many runs, with the layers as the second axis."""
        if self.is_scanned and f"{STACK}_0" in params:
            return params[f"{STACK}_0"][self.kind]
        return jax.tree.map(lambda *arrays: np.stack(arrays, 1), *(params[name] for name in self.names))

    def as_scanned(self, params: dict[str, Any]) -> dict[str, Any]:
        """The weights of many runs as a scanned model takes them, from those of an unrolled one."""
        others = {name: tree for name, tree in params.items() if name not in self.names}
        return others | {f"{STACK}_0": {self.kind: self.weights_of_runs(params)}}


def middle_layers(layers: int) -> Repeated:
    """The first layer changes the width and so does the last, which leaves those between."""
    return Repeated("layer", range(1, layers - 1), layers)


def hidden_layers(model: nn.Module, layer: Callable[[Any, Any, str], Any], x: Any) -> Any:
    """All but the last of `model.layers`, each as `x = layer(x, hop, name)`. Their output is the embedding."""
    if model.layers == 1:
        return x
    x = middle_layers(model.layers).apply(layer, layer(x, 0, "layer_0"))
    model.sow("intermediates", "embedding", x)
    return x


class _Pass(nn.Module):
    layer: Callable[[Any, Any], Any]

    @nn.compact
    def __call__(self, h: Any, each: Any) -> tuple[Any, None]:
        def adopt_dropout(method: Callable[..., Any], args: Any, kwargs: Any, context: Any) -> Any:
            """A dropout that was made outside the scan would draw one key, and so one mask, for all passes."""
            module = context.module
            if (
                isinstance(module, Dropout | nn.Dropout)
                and context.method_name == "__call__"
                and not in_stack(module.path)
            ):
                method = module.clone(parent=self, name=None)
            return method(*args, **kwargs)

        with nn.intercept_methods(adopt_dropout):
            return self.layer(h, each), None


_Stack = nn.scan(_Pass, variable_axes={True: 0}, split_rngs={True: True})
_Stack.__name__ = STACK  # Linen names a submodule after its class.
