"""How much of the host's memory is free, and refusing work that would not fit."""

from pathlib import Path

import psutil

from jaxcite.errors import InputError

USABLE = 0.8
OWN_GROUPS, ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def free_host_memory() -> int:
    """What the machine has free, or less where a container or a scheduler has set a limit."""
    room = [limit - psutil.Process().memory_info().rss for limit in _limits()]
    return int(USABLE * max(0, min([psutil.virtual_memory().available, *room])))


def check_room(what: str, needed: int, free: int, advice: str) -> None:
    if needed > free:
        raise InputError(f"{what} {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB is free. {advice}")


def _limits() -> list[int]:
    """Those of this process's Linux control group (version 2) and of the groups above it."""
    lines = OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []
    groups = [Path(line.removeprefix("0::/")) for line in lines if line.startswith("0::/")]
    files = [ALL_GROUPS / folder / "memory.max" for group in groups for folder in (group, *group.parents)]
    return [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdigit()]
