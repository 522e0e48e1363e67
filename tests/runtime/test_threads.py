import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mergetree.runtime import dealing, rowwise
from mergetree.runtime.progress import listening
from mergetree.runtime.threads import Pool
from tests.strategies import generators


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_work_may_use_its_own_pool(threads):
    with Pool(threads) as pool:
        found = pool.map(lambda a: pool.map(lambda b: pool.run(lambda: a * b), range(7)), range(6))
    assert found == np.outer(range(6), range(7)).tolist()


def test_idle_threads_help_with_nested_work():
    meeting = threading.Barrier(3, timeout=30)
    with Pool(3) as pool:
        found = pool.both(lambda: pool.map(lambda _: meeting.wait(), range(3)), list, 10**6)
    assert sorted(found[0]) == [0, 1, 2]


def test_the_error_is_that_of_the_first_item_that_fails():
    later_has_failed, started = threading.Event(), []

    def work(item):
        started.append(item)
        if item == 0:
            later_has_failed.wait(30)
        later_has_failed.set()
        raise ValueError(item)

    with pytest.raises(ValueError, match="0"), Pool(2) as pool:
        pool.map(work, range(1000))
    assert sorted(started) == [0, 1]


@pytest.mark.parametrize("items", [1, 50])
def test_abandoned_work_goes_no_further(items):
    is_running, ends = threading.Event(), []

    def kernel(_):
        is_running.set()
        while not pool.stopped[0]:
            time.sleep(0.001)
        ends.append("kernel")

    def work(item):
        try:
            ends.append(pool.map(kernel, range(items)))
        except CancelledError:
            ends.append("cancelled")

    def interrupt(*_):
        is_running.wait(30)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(interrupt), Pool(1) as pool:
        pool.map(work, range(9), "Working")
    pool._executor.shutdown()
    assert ends == ["kernel", "cancelled"]


@given(generators, st.integers(1, 200), st.integers(1, 4))
def test_work_in_parts_equals_numpys(random, n, threads):
    array, order = random.normal(size=(n, 3)), random.permutation(n)
    with pytest.MonkeyPatch.context() as patch, Pool(threads) as pool:
        patch.setattr(rowwise, "_PART_CELLS", 20)
        assert np.array_equal(rowwise.gathered(array, order, pool), array[order])
        assert np.array_equal(rowwise.inverse(order, pool), order.argsort())
        assert np.array_equal(rowwise.numbered(n, pool), np.arange(n))
        assert np.array_equal(rowwise.full((n, 2), 7, int, pool), np.full((n, 2), 7))


@given(generators, st.integers(1, 300), st.integers(1, 4))
def test_dealing_is_a_stable_sort(random, n, threads):
    buckets, dealt = random.choice([0, 3, 4, 255], n), np.empty(n, int)

    def classify(part, out):
        out[:] = buckets[part]

    def move(part, places):
        dealt[places] = np.arange(n)[part]

    with pytest.MonkeyPatch.context() as patch, Pool(threads) as pool:
        patch.setattr(dealing, "_GRAIN", 16)
        starts = dealing.deal(n, classify, move, pool)
    assert np.array_equal(dealt, buckets.argsort(kind="stable"))
    assert np.array_equal(starts, np.searchsorted(buckets[dealt], np.arange(257)))
