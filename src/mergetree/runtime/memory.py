"""Refuse a job that cannot fit, before it starts."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from mergetree.errors import InputError

_ALWAYS_FITS = 2**26
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Linux's control groups: the files of the limit and the use, and the entries of memory.stat that
# the kernel would free before it refused more. Mapped files are among those.
_VERSION_1 = (
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    "total_active_file total_inactive_file",
)
_VERSION_2 = "memory.max", "memory.current", "active_file inactive_file slab_reclaimable"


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
    free: int = min([psutil.virtual_memory().available, *_room_in_groups()])
    # This fails where Windows has its counters turned off, and warns without /proc/vmstat.
    with suppress(RuntimeError, OSError), warnings.catch_warnings(action="ignore"):
        free += psutil.swap_memory().free
    return free


def _room_in_groups() -> Iterator[int]:
    """Give what is left under each limit: that of this process's group, and of all above it."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents):
                # It may have no limit ("max"), or be hidden by a container, whose own is the top.
                with suppress(OSError, ValueError):
                    yield _room(
                        _GROUPS / controllers / group, *(_VERSION_1 if controllers else _VERSION_2)
                    )


def _room(group: Path, limit: str, used: str, reclaimable: str) -> int:
    room = int((group / limit).read_text()) - int((group / used).read_text())
    sizes = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
    return room + sum(int(sizes.get(name, 0)) for name in reclaimable.split())
