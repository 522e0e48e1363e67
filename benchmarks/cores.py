"""How many of 16 cores a job could keep busy, estimated on a machine that may have fewer.

The job gets 16 threads, and another process samples how many of them are ready to run. Memory
bandwidth is not modelled. With few cores, a thread that loses its core while it holds the GIL
stalls the others, so the estimate is low for a job of many short steps. Needs Linux.
"""

import multiprocessing
import os
import time
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import Job, header, race, row

_THREADS, _SECONDS_BETWEEN_SAMPLES = 16, 0.001


def run(data: Path) -> None:
    """Print the table."""
    tables = {
        "300,000 x 50": cases.close_blobs(300_000, 50),
        "1M x 10": cases.close_blobs(10**6, 10, apart=4),
        "1M x 2": cases.blobs(10**6, 2),
    }
    flat = cases.uniform(3 * 10**6, 2)
    header("Job", "Seconds here", "Cores kept busy", "Seconds on 16 cores")
    for name, X in tables.items():
        _report(f"`find_clusters`, {name}", partial(mt.find_clusters, X), "n_jobs")
        _report(f"`analyze`, {name}", partial(mt.analyze, X), "jobs")
    _report("`spanning_tree`, 3M x 2", partial(mt.spanning_tree, flat), "n_jobs")
    _report("`HDBSCAN`, 3M x 2", lambda **threads: mt.HDBSCAN(**threads).fit(flat), "n_jobs")


def _report(name: str, job: Job, option: str) -> None:
    (seconds,), _ = race(job, rounds=2)
    work, span = _work_and_span(partial(job, **{option: _THREADS}))
    row(name, seconds, work / span, span)


def _work_and_span(job: Job) -> tuple[float, float]:
    """Give the seconds that the job would take on one core, and with a core for each thread."""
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
    return float(work.sum()), float((work / ready[1:]).sum())


def _sample(line: Connection) -> None:
    threads, samples = Path(f"/proc/{os.getppid()}/task"), []
    while not line.poll(_SECONDS_BETWEEN_SAMPLES):
        states = []
        for thread in threads.iterdir():
            with suppress(OSError):  # It has just ended.
                states.append((thread / "stat").read_bytes().rpartition(b") ")[2][:1])
        samples.append((time.perf_counter(), max(states.count(b"R"), 1)))
    line.send(samples)
