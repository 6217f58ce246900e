"""A dense layer that takes sparse features as they are."""

from typing import Any, Literal

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.ops.dense import add_bias

Initializer = Literal["glorot", "torch", "shifted"]
Draw = nn.initializers.Initializer

glorot = nn.initializers.glorot_uniform()


class Dense(nn.Module):
    """X W + b, for sparse or dense X.

    Attributes:
        width: Columns of the output.
        bias: Whether to add b.
        initializer: `glorot` has Glorot-uniform W and zero b. `torch` draws both from
            ±1/√inputs, as `torch.nn.Linear` does. `shifted` draws both from a normal with mean −s and
            deviation s = 1/√width, as GRAND's authors do.
    """

    width: int
    bias: bool = True
    initializer: Initializer = "glorot"

    @nn.compact
    def __call__(self, x: Features) -> Float[Array, "nodes width"]:
        inputs = x.shape[1]
        kernel_init, bias_init = initializers(self.initializer, inputs, self.width)
        h = ops.project(x, self.param("kernel", kernel_init, (inputs, self.width)))
        return add_bias(h, self.param("bias", bias_init, (self.width,))) if self.bias else h


def initializers(kind: Initializer, inputs: int, width: int) -> tuple[Draw, Draw]:
    """Those of a dense layer's kernel and bias."""
    if kind == "glorot":
        return glorot, nn.initializers.zeros_init()
    shift = inputs**-0.5 if kind == "torch" else width**-0.5
    draw = nn.initializers.uniform(2 * shift) if kind == "torch" else nn.initializers.normal(shift)

    def shifted(*args: Any, **kwargs: Any) -> Array:
        return draw(*args, **kwargs) - shift

    return shifted, shifted
