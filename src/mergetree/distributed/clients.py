"""Reach a scheduler, or start a cluster on this machine."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster

from mergetree.errors import InputError
from mergetree.runtime.choices import whole_number

_SECONDS_TO_CONNECT = 5
# These feed only the dashboard and warnings, and by default take 5% of a core in each process.
_QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "500ms"}
# Under Dask's own setting, glibc gives each tile's memory back, which can double a search's time.
_KEEP_MEMORY = {
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
}


@contextmanager
def connected(
    address: str | None, workers: int | None, memory_limit: str = "auto"
) -> Iterator[Client]:
    """Yield a client of the scheduler, or else of new processes that listen on loopback only."""
    if address is not None:
        try:
            client = Client(address, timeout=_SECONDS_TO_CONNECT)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
        with client:
            yield client
        return
    with (
        dask.config.set(_QUIET | _KEEP_MEMORY),
        LocalCluster(
            n_workers=whole_number("--workers", workers, 1),
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            # Even without a dashboard the scheduler serves HTTP, by default on every interface.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client
