"""Calls work after fork, from several threads, when interrupted and without a writable folder."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numba
import numpy as np
import pytest
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_info

import mergetree as mt
from mergetree.runtime.compiling import kernel
from mergetree.runtime.files import replacing
from mergetree.runtime.progress import NEIGHBOURS, listening
from mergetree.runtime.threads import thread_count
from mergetree.spanning import union_find

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def tree_length(columns):
    return mt.spanning_tree(np.random.default_rng(0).normal(size=(3000, columns))).length


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_fork():
    expected = [tree_length(2), tree_length(40)]
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert children.map_async(tree_length, [2, 40]).get(120) == expected


def test_from_several_threads_and_blas_is_restored():
    expected, blas = [tree_length(2), tree_length(40)] * 4, threadpool_info()
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(tree_length, [2, 40] * 4)) == expected
    assert [library for library in blas if library not in threadpool_info()] == []


@posix_only
@pytest.mark.parametrize("shape", [(200_000, 3), (8000, 40)])
def test_ctrl_c_abandons_the_search(shape, request):
    # A process that runs in the background inherits an order to ignore the signal.
    before, shares = signal.signal(signal.SIGINT, signal.default_int_handler), []
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt(stage, share_done):
        if stage == NEIGHBOURS:
            shares.append(share_done)
            signal.raise_signal(signal.SIGINT)

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        mt.spanning_tree(np.random.default_rng(0).normal(size=shape))
    assert max(shares) < 0.5


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    monkeypatch.setattr(union_find.find.py_func, "__qualname__", "find")
    assert kernel(union_find.find.py_func)(np.array([0, 0, 1]), 2) == 0


def test_help_loads_no_heavy_library():
    script = "import sys, mergetree.cli.app; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_later_process_runs_the_kernels_without_the_compiler():
    script = (
        "import sys, numpy as np, mergetree as mt;"
        "print(mt.spanning_tree(np.random.default_rng(0).normal(size=(3000, 2))).length,"
        "'numba.np.arraymath' in sys.modules)"
    )
    expected = f"{tree_length(2)} False\n"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == expected


def test_a_workers_share_of_the_cores_is_respected():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        counts = joblib.Parallel(2)(joblib.delayed(thread_count)(k) for k in (None, -1, -5, 3))
    get_reusable_executor().shutdown()
    assert counts == [1, 1, 1, 3]


def test_a_failed_write_leaves_the_old_file(write):
    path = write("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as stream:
        stream.write(b"half")
        raise ZeroDivisionError
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_limit_on_threads_holds_when_dask_is_only_imported(monkeypatch):
    pytest.importorskip("distributed.nanny")
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == 1
