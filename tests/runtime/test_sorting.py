import numpy as np
import pytest

from mergetree.runtime.sorting import ascending, by_label, stably_ascending

RANDOM = np.random.default_rng(0)
N = 9000
EXTREMES = [-np.inf, -1e308, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, 1e308, np.inf]


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.normal(size=N),
        RANDOM.normal(size=N).round(1),
        RANDOM.choice([-1, 1], N) * (1 + RANDOM.integers(10**5, size=N) * 2.0**-52),
        RANDOM.choice(EXTREMES, N),
        RANDOM.normal(size=(N, 2))[:, 1],
        RANDOM.integers(-(2**62), 2**62, N),
    ],
    ids=["distinct", "tied", "equal but for the last bits", "extreme", "strided", "integers"],
)
def test_ascending_is_an_order_that_sorts(values):
    order = ascending(values)
    assert np.array_equal(np.sort(order), np.arange(N))
    assert np.array_equal(values[order], np.sort(values))


@pytest.mark.parametrize("n", [0, 1, 50, N])
def test_stable_orders_leave_ties_as_they_were(n):
    values = RANDOM.choice(EXTREMES, n)
    assert np.array_equal(stably_ascending(values), values.argsort(kind="stable"))
    for labels in (RANDOM.integers(-1, 5, n), RANDOM.integers(2**15 - 3, 2**15 + 2, n)):
        assert np.array_equal(by_label(labels), labels.argsort(kind="stable"))
