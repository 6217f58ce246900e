"""A dense layer that takes sparse features as they are."""

from typing import Literal

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.ops.dense import add_bias

Initializer = Literal["glorot", "torch"]

glorot = nn.initializers.glorot_uniform()


class Dense(nn.Module):
    """X W + b, for sparse or dense X.

    Attributes:
        width: Columns of the output.
        bias: Whether to add b.
        initializer: `glorot` has Glorot-uniform W and zero b. `torch` draws both from
            ±1/√inputs, as `torch.nn.Linear` does.
    """

    width: int
    bias: bool = True
    initializer: Initializer = "glorot"

    @nn.compact
    def __call__(self, x: Features) -> Float[Array, "nodes width"]:
        inputs = x.shape[1]
        kernel_init, bias_init = glorot, nn.initializers.zeros_init()
        if self.initializer == "torch":
            kernel_init = bias_init = _symmetric_uniform(inputs**-0.5)
        h = ops.project(x, self.param("kernel", kernel_init, (inputs, self.width)))
        return add_bias(h, self.param("bias", bias_init, (self.width,))) if self.bias else h


def _symmetric_uniform(bound: float) -> nn.initializers.Initializer:
    return lambda *args, **kwargs: nn.initializers.uniform(2 * bound)(*args, **kwargs) - bound
