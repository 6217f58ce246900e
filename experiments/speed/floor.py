"""The least time that recipe `pyg` could take on this CPU: its operations and bytes over the machine's rates.

The count takes the cropped graph, each sparse entry as 8 bytes read once a product, each activation as
written once and read once, and each weight as 7 words of traffic for Adam. It leaves out all else.
"""

import timeit

import jax
import jax.numpy as jnp
import numpy as np

import jaxcite
from experiments.speed.timing import cores


def work_of_an_epoch(model: str, data: jaxcite.Dataset) -> dict[str, float]:
    assert data.split is not None
    hidden, classes = 64 if model == "gat" else 16, data.num_classes
    last = hidden if model == "agnn" else classes
    scoring = 2 if model == "agnn" else 1  # A cosine costs as much as the weighted sum.
    weights = data.num_features * hidden
    operations, moved = 12 * weights, 7 * 4 * weights
    for nodes, passes in ((data.split.train, 2), (data.split.val, 1)):
        order, (targets, near, far) = data.graph.receptive_field(nodes, 2)
        words = data.features[order[:far]].nnz
        first, second = ((data.graph.degrees[order[:count]] + 1).sum() for count in (near, targets))
        projected = targets if model == "agnn" else near
        products = words * hidden + scoring * (first * hidden + second * last) + projected * hidden * classes
        operations += passes * 2 * products
        moved += passes * 8 * (words + first + second + (far + near) * hidden + targets * last)
    return {"operations": float(operations), "bytes": float(moved)}


def products_of_resgnn(data: jaxcite.Dataset, layers: int, width: int) -> float:
    """The operations of an epoch's dense products, each on no more rows than its part of the split depends on."""
    operations = 0
    for nodes, passes in ((data.splits[0].train, 3), (data.splits[0].val, 1)):
        within = data.graph.receptive_field(nodes, layers)[1]
        first = min(passes, 2) * within[-1] * data.num_features  # The features need no gradient.
        operations += 2 * width * (first + passes * (2 * width * sum(within[:-1]) + within[0] * data.num_classes))
    return float(operations)


def rates_of_this_cpu() -> dict[str, float]:
    """Operations a second in a large dense product, and bytes a second in copies that fit the last cache."""
    square, product = jnp.ones((2048, 2048)), jax.jit(jnp.dot)
    multiplying = min(timeit.repeat(lambda: product(square, square).block_until_ready(), number=1, repeat=10))
    source, target = np.ones((2, 2**19), np.float32)
    copying = min(timeit.repeat(lambda: np.copyto(target, source), number=100, repeat=10)) / 100
    return {"operations": 2 * 2048**3 / multiplying, "bytes": cores() * 2 * source.nbytes / copying}
