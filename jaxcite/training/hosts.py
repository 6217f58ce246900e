"""Sharing a sweep among the processes of `jax.distributed`. With one process, all of this does nothing.

Each host trains its own runs on its own devices. The hosts meet through the coordinator's store of keys, which
waits as long as it takes and carries errors: a collective would give up after 30 seconds, and carries none.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import jax
import numpy as np
from jax._src.distributed import global_state  # JAX has no public name for the coordinator's client.
from jax.experimental import multihost_utils

from jaxcite.errors import InputError
from jaxcite.training.runs import Runs

LONGEST_WAIT_MILLISECONDS = 365 * 24 * 3600 * 1000  # A host that dies is noticed by its missing heartbeat.
WELL = "well"

_meetings = itertools.count()


def is_first_host() -> bool:
    return jax.process_index() == 0


def own_share[Item](runs: Sequence[Item]) -> Sequence[Item]:
    """This host's runs. A host with none repeats the last, so that it knows the shapes to exchange."""
    return runs[jax.process_index() :: jax.process_count()] or runs[-1:]


@contextlib.contextmanager
def together() -> Iterator[None]:
    """All hosts leave this block at once. If one of them fails in it, they all do."""
    try:
        yield
    except Exception as error:
        _meet(str(error) or type(error).__name__)
        raise
    if failures := _meet(WELL):
        host, message = failures[0]
        raise InputError(f"Process {host} failed, so this one stops too: {message}")


def gather(own: Runs) -> Runs:
    """Every host's runs, on every host. Call it straight after `together`."""
    if jax.process_count() == 1:
        return own
    count, epochs = multihost_utils.process_allgather(np.array([len(own), own.epochs.max()])).max(axis=0)
    padded = own[np.arange(count) % len(own)].with_epochs(epochs)
    return Runs.join([multihost_utils.process_allgather(padded, tiled=True)])


def _meet(state: str) -> list[tuple[int, str]]:
    """Wait until every host has told its state. Returns the hosts that are not well, each with its message."""
    if jax.process_count() == 1:
        return []
    client, meeting = global_state.client, f"jaxcite/{next(_meetings)}"
    assert client is not None
    client.key_value_set(f"{meeting}/{jax.process_index()}", state)
    hosts = range(jax.process_count())
    states = [client.blocking_key_value_get(f"{meeting}/{host}", LONGEST_WAIT_MILLISECONDS) for host in hosts]
    return [(host, told) for host, told in enumerate(states) if told != WELL]
