"""A thread pool made per call, which survives ``fork`` and lets Ctrl-C in."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import pairwise
from numbers import Integral
from typing import Any, Self, TypeVar

import joblib
import numpy as np
import psutil

from mergetree.errors import InputError
from mergetree.runtime.devices import device_of
from mergetree.runtime.progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")

# joblib and Dask hand each of their workers its share of the cores through these.
_THREAD_LIMITS = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")
_SET_BY_DASK = "MALLOC_TRIM_THRESHOLD_"
"""Dask sets it together with its workers' limit."""


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None and -1 are all the cores that we may use, -2 all but one."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    # Dask leaves its workers' limit behind in the process that started them.
    variables: Mapping[str, str] = os.environ
    if "distributed.nanny" in sys.modules and _SET_BY_DASK in variables:
        at_start = psutil.Process().environ()
        variables = variables if _SET_BY_DASK in at_start else at_start
    limits = [int(text) for name in _THREAD_LIMITS if (text := variables.get(name, "")).isdecimal()]
    allowed: int = min([_cores(os.getpid()), *filter(None, limits)])
    return max(1, allowed + 1 + (n_jobs or -1))


@cache
def _cores(process: int) -> int:
    """Asking takes as long as a small tree does, so each process asks once."""
    return int(joblib.cpu_count())


class Pool:
    """Runs ``nogil`` kernels while the calling thread stays free to take an interrupt."""

    def __init__(self, n_jobs: int | None, *, serial: bool = False, device: Any = None) -> None:
        """``serial`` is for work that calls the user's code, which need not be thread-safe."""
        self.threads = min(thread_count(n_jobs), 1) if serial else thread_count(n_jobs)
        self.device = device_of(device)
        """If given, searches among many columns rank their pairs there."""
        self.stopped = np.zeros(1, np.bool_)
        """Set when the work is abandoned. Kernels that can run long poll it."""

    @cached_property
    def _executor(self) -> ThreadPoolExecutor:
        """A small job never needs one."""
        return ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self.stopped[0] = True
        if "_executor" in vars(self):
            self._executor.shutdown(wait=failure is None, cancel_futures=True)

    def map(
        self, work: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
    ) -> list[Result]:
        """Apply ``work`` to each item, and report progress if the stage has a name."""
        results = []
        # Work too small to share is too short to keep an interrupt waiting.
        for result in (map if len(items) == 1 else self._executor.map)(work, items):
            results.append(result)
            if stage:
                report(stage, len(results) / len(items))
        return results

    def ranges(
        self, work: Callable[[int, int], Result], count: int, grain: int, stage: str = ""
    ) -> list[Result]:
        """Call ``work(start, stop)`` on ranges that cover ``count``, each at least a grain long."""
        if count < 2 * grain and not stage:
            return [work(0, count)]
        pieces = max(1, min(count // grain, self.threads * (32 if stage else 4)))
        ends = [count * piece // pieces for piece in range(pieces + 1)]
        return self.map(lambda span: work(*span), list(pairwise(ends)), stage)

    def run(self, work: Callable[[], Result]) -> Result:
        """Run one serial step off the calling thread."""
        return self._executor.submit(work).result()
