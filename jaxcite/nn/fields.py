"""The kinds of setting that many models have."""

from typing import Any

from jaxcite.declarations import setting


def width(default: int, help: str) -> Any:
    return setting(default, help, (1, 16_384))


def depth(default: int, help: str) -> Any:
    return setting(default, help, (1, 1024))


def share(default: float, help: str, search: tuple[float, float] | None = None) -> Any:
    return setting(default, help, (0, 0.999), traced=True, search=search)


def rate(default: float, help: str) -> Any:
    """A rate of dropout, which `tune` searches by default."""
    return share(default, help, search=(0.0, 0.9))


def initializer() -> Any:
    return setting(
        "glorot", "How dense layers start: Glorot weights and zero biases, as in torch, or shifted as GRAND's."
    )
