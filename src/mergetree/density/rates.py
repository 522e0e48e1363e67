"""From a uniform rate of estimation to a bound on all merge heights."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.choices import positive

_MOST_ROWS = 2**62


@dataclass(frozen=True)
class RateBound:
    """What follows if the rate and its constants hold. They are the caller's assumption.

    Attributes
    ----------
    error, bandwidth
        No merge height is off by more than ``error`` at ``bandwidth``.
    best_error, best_bandwidth
        The same at the bandwidth that is best for these very constants.
    n_needed
        The least n from which two merges ``gap`` apart keep their order, at the rate's own
        bandwidth or the given one. None without a gap, or if no n is enough.
    """

    error: float
    bandwidth: float
    best_error: float
    best_bandwidth: float
    n_needed: int | None


def rate_bound(
    n: int,
    d: int,
    beta: float = 2,
    c1: float = 1,
    c2: float = 1,
    *,
    bandwidth: float | None = None,
    gap: float | None = None,
) -> RateBound:
    """Bound all merge heights, if the estimate is off by at most c1 √(ln n / (n hᵈ)) + c2 hᵝ.

    The bandwidth h defaults to the rate's own, (ln n / n)^(1 / (2β + d)).

    Parameters
    ----------
    n, d
        The numbers of rows and of dimensions.
    beta, c1, c2
        The smoothness of the density and the two constants, all of which you assume.
    bandwidth
        h.
    gap
        A difference of two merge heights that you want to resolve.

    Returns
    -------
    RateBound
        The ``error`` at this ``bandwidth``, the ``best_bandwidth``, and the ``n_needed`` for the
        gap.

    Examples
    --------
    >>> import mergetree as mt
    >>> bound = mt.rate_bound(10**6, d=2, beta=2, c1=1, c2=1, gap=0.1)
    >>> round(bound.bandwidth, 6), round(bound.error, 6), bound.n_needed
    (0.154903, 0.04799, 875698)
    """
    given = {"n": n, "d": d, "beta": beta, "c1": c1, "c2": c2, "bandwidth": bandwidth, "gap": gap}
    for name, value in given.items():
        if value is not None or name not in ("bandwidth", "gap"):
            positive(name, value)
    if n < 3:
        raise InputError(f"The rate needs n of 3 or more, not {n}.")

    def width(rows: int) -> float:
        return bandwidth or (math.log(rows) / rows) ** (1 / (2 * beta + d))

    def error(rows: int, h: float) -> float:
        with np.errstate(over="ignore"):
            noise, bias = np.power(float(h), [-d / 2, beta]).tolist()
        return c1 * math.sqrt(math.log(rows) / rows) * noise + c2 * bias

    best = (d * c1 * math.sqrt(math.log(n) / n) / (2 * beta * c2)) ** (2 / (2 * beta + d))
    needed = None
    if gap:
        least = bisect_left(range(_MOST_ROWS), True, 3, key=lambda k: 2 * error(k, width(k)) < gap)
        needed = least if least < _MOST_ROWS else None
    return RateBound(error(n, width(n)), width(n), error(n, best), best, needed)
