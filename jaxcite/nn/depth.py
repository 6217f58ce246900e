"""Shallow models are cropped and unrolled. Deep ones read the whole graph, and scan over their layers."""

from collections.abc import Callable, Iterable
from typing import Any

import jax.numpy as jnp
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


def hidden_layers(model: nn.Module, layer: Callable[..., Any], x: Any) -> Any:
    """All but the last of `model.layers`, each as `x = layer(x, hop, name)`. Their output is the embedding."""
    last, deep = model.layers - 1, is_deep(model.layers)
    for hop in range(1 if deep else last):  # The first changes the width, so it is never scanned.
        x = layer(x, hop, f"layer_{hop}")
    if deep:
        x = scan_layers(lambda x, hop: layer(x, hop, "layer"), x, range(1, last))
    if last:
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
