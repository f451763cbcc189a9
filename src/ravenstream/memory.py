"""How much memory a run may take: what is free, within its container's, job's and own share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import psutil

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups v2 and v1: the limit, the use, and the part of that use which is only file cache.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ("inactive_file", "active_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_inactive_file", "total_active_file"),
    ),
}


class Share(NamedTuple):
    """What one of a sweep's runs may have."""

    host_bytes: float = float("inf")
    of_gpu: float = 1.0


_share = ContextVar("memory share", default=Share())  # noqa: B039


@contextmanager
def within(share: Share) -> Iterator[None]:
    token = _share.set(share)
    try:
        yield
    finally:
        _share.reset(token)


def own_share() -> Share:
    return _share.get()


def _room_in_cgroups() -> Iterator[int]:
    """A limit may be set on the process's own group or on any above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        for controller in _CGROUP_FILES.keys() & controllers.split(","):
            limit, use, cached = _CGROUP_FILES[controller]
            group = Path(name.lstrip("/"))
            for folder in (_CGROUPS / controller / part for part in (group, *group.parents)):
                # A group without a limit has no such file, or says "max".
                with suppress(OSError, ValueError):
                    room = int((folder / limit).read_text()) - int((folder / use).read_text())
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield room + sum(int(counts.get(key, 0)) for key in cached)


def _room_in_slurm_job() -> Iterator[int]:
    """Slurm may enforce its limit by polling, with no cgroup. It counts in MiB; 0 is no limit."""
    per_node, per_cpu, cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if limit := per_node or per_cpu * cpus:
        yield (limit << 20) - psutil.Process().memory_info().rss


def available_bytes() -> int:
    rooms = psutil.virtual_memory().available, *_room_in_cgroups(), *_room_in_slurm_job()
    return max(int(min(*rooms, own_share().host_bytes)), 0)
