"""A thread pool made per call, which survives ``fork`` and lets Ctrl-C in."""

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache, cached_property, partial
from itertools import pairwise
from numbers import Integral
from typing import Any, Generic, Self, TypeVar

import joblib
import numpy as np
import psutil

from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags
from mergetree.runtime.devices import device_of
from mergetree.runtime.progress import report

Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")
_SECONDS_BETWEEN_REPORTS = 0.1
_FEWEST_SIDE_BY_SIDE = 5000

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


class _Batch(Generic[Item, Result]):
    """Items that threads take in turn. A future for each would keep the GIL busy."""

    def __init__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self.work, self.waiting = work, enumerate(items)
        self.results: dict[int, Result] = {}
        self.failures: dict[int, BaseException] = {}

    def serve(self, stopped: Flags) -> None:
        for place, item in self.waiting:
            try:
                self.results[place] = self.work(item)
            except BaseException as error:  # The caller raises it.
                self.failures[place] = error
            if self.failures or stopped[0]:
                return


class Pool:
    """Runs ``nogil`` kernels while the calling thread stays free to take an interrupt.

    Its work may use the same pool again, and is then helped by the threads that are idle.
    """

    def __init__(self, n_jobs: int | None, *, serial: bool = False, device: Any = None) -> None:
        """``serial`` is for work that calls the user's code, which need not be thread-safe."""
        self.threads = min(thread_count(n_jobs), 1) if serial else thread_count(n_jobs)
        self.device = device_of(device)
        """If given, searches among many columns rank their pairs there."""
        self.stopped = np.zeros(1, np.bool_)
        """Set when the work is abandoned. Kernels that can run long poll it."""
        self._members: set[int] = set()

    @cached_property
    def _executor(self) -> ThreadPoolExecutor:
        """A small job never needs one."""
        members = self._members
        return ThreadPoolExecutor(
            self.threads, initializer=lambda: members.add(threading.get_ident())
        )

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
        if len(items) <= 1:  # Work too small to share is too short to keep an interrupt waiting.
            results = [work(item) for item in items]
        else:
            results = self._shared(work, items, stage)
        self._check_not_stopped()
        if stage:
            report(stage, 1.0)
        return results

    def ranges(
        self, work: Callable[[int, int], Result], count: int, grain: int, stage: str = ""
    ) -> list[Result]:
        """Call ``work(start, stop)`` on ranges that cover ``count``, each at least a grain long."""
        if count < 2 * grain and not stage:
            return self.map(lambda stop: work(0, stop), [count])
        pieces = max(1, min(count // grain, self.threads * (32 if stage else 4)))
        ends = [count * piece // pieces for piece in range(pieces + 1)]
        return self.map(lambda span: work(*span), list(pairwise(ends)), stage)

    def both(
        self, one: Callable[[], Result], other: Callable[[], Other], rows: int
    ) -> tuple[Result, Other]:
        """Do two jobs on so many rows side by side, if they are long enough to repay a thread."""
        if rows < _FEWEST_SIDE_BY_SIDE:
            return one(), other()
        # Only the first reports its progress.
        jobs: list[Callable[[], Any]] = [partial(copy_context().run, one), other]
        first, second = self.map(lambda job: job(), jobs)
        return first, second

    def run(self, work: Callable[[], Result]) -> Result:
        """Run one serial step off the calling thread."""
        return self._shared(lambda job: job(), [work], "")[0]

    def _shared(
        self, work: Callable[[Item], Result], items: Sequence[Item], stage: str
    ) -> list[Result]:
        batch, is_nested = _Batch(work, items), threading.get_ident() in self._members
        count = min(self.threads, len(items)) - is_nested
        helpers = [self._executor.submit(batch.serve, self.stopped) for _ in range(count)]
        if is_nested:  # All other threads may be waiting likewise.
            batch.serve(self.stopped)
            helpers = [each for each in helpers if not each.cancel()]
        while helpers:
            if stage:
                report(stage, len(batch.results) / len(items))
            helpers = list(wait(helpers, _SECONDS_BETWEEN_REPORTS).not_done)
        if batch.failures:
            raise batch.failures[min(batch.failures)]
        self._check_not_stopped()
        return [batch.results[place] for place in range(len(items))]

    def _check_not_stopped(self) -> None:
        """Kernels that were stopped leave their arrays half filled, which no other may read."""
        if self.stopped[0]:
            raise CancelledError
