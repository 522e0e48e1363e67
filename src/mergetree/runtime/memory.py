"""Refuse a job that cannot fit, before it starts."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

from mergetree.errors import InputError

_ALWAYS_FITS = 2**26
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class _Limit(NamedTuple):
    """A limit of one of Linux's control groups, by the names of its files."""

    most: str
    used: str
    reclaimable: tuple[str, ...] = ()
    """The entries of memory.stat that the kernel would free first. Mapped files are among them."""


_CACHED_1 = "total_active_file", "total_inactive_file"
_CACHED_2 = "active_file", "inactive_file", "slab_reclaimable"
_MEMORY_1 = _Limit("memory.limit_in_bytes", "memory.usage_in_bytes", _CACHED_1)
_MEMORY_AND_SWAP_1 = _Limit("memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes", _CACHED_1)
_MEMORY_2 = _Limit("memory.max", "memory.current", _CACHED_2)
_SWAP_2 = _Limit("memory.swap.max", "memory.swap.current")


def require_memory(size: int, job: str) -> None:
    """Raise an error, with the size needed, unless this many more bytes are to be had."""
    if not fits_in_memory(size):
        free = _free_bytes()
        raise InputError(
            f"{job} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are "
            "free. Use fewer rows or columns, a lower min_samples, or a larger machine."
        )


def fits_in_memory(size: int) -> bool:
    """Say whether this many more bytes are to be had."""
    return size <= _ALWAYS_FITS or size <= _free_bytes()


def _free_bytes() -> int:
    memory = min([psutil.virtual_memory().available, *_left_under(_MEMORY_1, _MEMORY_2)])
    swap = min([_free_swap(), *_left_under(_SWAP_2)])
    return min([memory + max(swap, 0), *_left_under(_MEMORY_AND_SWAP_1)])


def _free_swap() -> int:
    # This fails where Windows has its counters turned off, and warns without /proc/vmstat.
    with suppress(RuntimeError, OSError), warnings.catch_warnings(action="ignore"):
        return psutil.swap_memory().free
    return 0


def _left_under(*limits: _Limit) -> Iterator[int]:
    """Give what is left under each such limit that a group sets."""
    for group, limit in product(_groups(), limits):
        # It may have no limit ("max"), or be hidden by a container, whose own is the top.
        with suppress(OSError, ValueError):
            left = int((group / limit.most).read_text()) - int((group / limit.used).read_text())
            sizes = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
            yield left + sum(int(sizes.get(name, 0)) for name in limit.reclaimable)


def _groups() -> Iterator[Path]:
    """Give the folder of this process's group, and of all above it."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                yield from (_GROUPS / controllers / group for group in (own, *own.parents))
