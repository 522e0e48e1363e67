"""Time, memory and tables."""

import ctypes
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Job = Callable[[], Any]


def race(*jobs: Job, rounds: int = 5, enough: float = 5) -> tuple[list[float], list[Any]]:
    """Run the jobs in turn, and give each one's best time and its result.

    A job that has taken ``enough`` seconds already is not run again.
    """
    times: list[list[float]] = [[] for _ in jobs]
    results: list[Any] = [None] * len(jobs)
    for _ in range(rounds):
        for number, job in enumerate(jobs):
            if sum(times[number]) < enough:
                time.sleep(0.15)  # BLAS and OpenMP threads spin for a while after their work.
                results[number], start = None, time.perf_counter()
                results[number] = job()
                times[number].append(time.perf_counter() - start)
    return [min(taken) for taken in times], results


def peak_bytes(job: Job) -> int:
    """Measure how far the job raises the resident memory. Needs Linux and glibc."""

    def high_water() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = high_water()
    job()
    return high_water() - before


def timed_peak(job: Job) -> tuple[float, int]:
    """Run a long job once, for its time and its memory."""
    start = time.perf_counter()
    peak = peak_bytes(job)
    return time.perf_counter() - start, peak


def megabytes(job: Job) -> str:
    """Measure the peak memory, for a table."""
    return f"{peak_bytes(job) / 1e6:,.0f}"


def confirm_equal(ours: Any, theirs: Any) -> None:
    """Stop unless two spanning trees have the same weights, up to rounding."""
    np.testing.assert_allclose(ours, np.sort(theirs), rtol=1e-9, atol=1e-12)


def header(*titles: str) -> None:
    """Start a table."""
    print()
    row(*titles)
    row("---", *["--:"] * (len(titles) - 1))


def row(*cells: object) -> None:
    """Print a row, with floats to three digits."""
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)


def summarise(speedups: Sequence[float]) -> None:
    """Print the geometric mean and the worst case."""
    mean = np.exp(np.log(speedups).mean())
    print(f"\nGeometric mean {mean:.3g}x, least {min(speedups):.3g}x.")
