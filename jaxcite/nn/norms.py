"""Batch norm, in the forms that XLA is fast at on wide inputs."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite.ops.dense import add_bias, column_means, scale_columns

EPSILON, MOMENTUM = 1e-5, 0.1  # torch's


class BatchNorm(nn.Module):
    """Standardises each column: over the rows in training, and by running averages of that otherwise."""

    train: bool

    @nn.compact
    def __call__(self, x: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
        rows, width = x.shape
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, width)
        running_variance = self.variable("batch_stats", "var", jnp.ones, width)
        mean = column_means(x) if self.train else running_mean.value
        centred = add_bias(x, -mean)
        variance = column_means(centred * centred) if self.train else running_variance.value
        if self.train and not self.is_initializing():
            running_mean.value += MOMENTUM * (mean - running_mean.value)
            running_variance.value += MOMENTUM * (variance * rows / max(rows - 1, 1) - running_variance.value)
        scale = self.param("scale", nn.initializers.ones, (width,)) * jax.lax.rsqrt(variance + EPSILON)
        return add_bias(scale_columns(centred, scale), self.param("bias", nn.initializers.zeros, (width,)))
