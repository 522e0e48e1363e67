"""Refuse a job that cannot fit, before it starts."""

from pathlib import Path

import psutil

from mergetree.errors import InputError

_ALWAYS_FITS = 2**26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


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
    free: int = psutil.virtual_memory().available + psutil.swap_memory().free
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if limit.isdecimal():
        free = min(free, int(limit) - psutil.Process().memory_info().rss)
    return free
