import numpy as np
import pytest

from mergetree.runtime.sorting import ascending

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
