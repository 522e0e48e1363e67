"""How many of 16 cores a job could keep busy, by two estimates on a machine that may have fewer.

*Sampled*: the job gets 16 threads, and another process counts those that are ready to run. With few
cores, a thread that loses its core while it holds the GIL stalls the others, which makes this low.
*Replayed*: the pool's tasks are timed one by one, and dealt to 16 cores. That misses all waiting
for the GIL, which makes it high. Neither models memory bandwidth. Needs Linux.
"""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import Job, header, race, row
from mergetree.runtime.threads import Pool

_THREADS, _SECONDS_BETWEEN_SAMPLES, _SECONDS_TO_WAKE = 16, 0.001, 0.0003


def run(data: Path) -> None:
    """Print the table."""
    tables = {
        "300,000 x 50": cases.close_blobs(300_000, 50),
        "1M x 10": cases.close_blobs(10**6, 10, apart=4),
        "1M x 2": cases.blobs(10**6, 2),
    }
    flat = cases.uniform(3 * 10**6, 2)
    header("Job", "Seconds here", "Sampled", "Replayed")
    for name, X in tables.items():
        _report(f"`find_clusters`, {name}", partial(mt.find_clusters, X), "n_jobs")
        _report(f"`analyze`, {name}", partial(mt.analyze, X), "jobs")
    _report("`spanning_tree`, 3M x 2", partial(mt.spanning_tree, flat), "n_jobs")
    _report("`HDBSCAN`, 3M x 2", lambda **threads: mt.HDBSCAN(**threads).fit(flat), "n_jobs")


def _report(name: str, job: Job, option: str) -> None:
    (seconds,), _ = race(job, rounds=2)
    shared = partial(job, **{option: _THREADS})
    row(name, seconds, _sampled(shared), _replayed(shared))


def _replayed(job: Job) -> float:
    saved = 0.0

    def clock() -> float:
        """It runs as it would with all the cores."""
        return time.perf_counter() - saved

    def replay(pool: Pool, work: Callable, items: Sequence, stage: str) -> list:
        nonlocal saved
        results, times, start = [], [clock()], time.perf_counter()
        for item in items:
            results.append(work(item))
            times.append(clock())
        span = max(np.diff(times).max(), (time.perf_counter() - start) / pool.threads)
        saved += times[-1] - times[0] - span - _SECONDS_TO_WAKE
        return results

    with mock.patch.object(Pool, "_shared", replay):
        start = clock()
        job()
    return (time.perf_counter() - start) / (clock() - start)


def _sampled(job: Job) -> float:
    ours, theirs = multiprocessing.Pipe()
    sampler = multiprocessing.get_context("fork").Process(target=_sample, args=(theirs,))
    sampler.start()
    try:
        job()
    finally:
        ours.send(None)
    times, ready = np.transpose(ours.recv())
    sampler.join()
    work = np.diff(times) * np.minimum(ready[1:], len(os.sched_getaffinity(0)))
    return float(work.sum() / (work / ready[1:]).sum())


def _sample(line: Connection) -> None:
    threads, samples = Path(f"/proc/{os.getppid()}/task"), []
    while not line.poll(_SECONDS_BETWEEN_SAMPLES):
        states = []
        for thread in threads.iterdir():
            with suppress(OSError):  # It has just ended.
                states.append((thread / "stat").read_bytes().rpartition(b") ")[2][:1])
        samples.append((time.perf_counter(), max(states.count(b"R"), 1)))
    line.send(samples)
