"""Errors stated as a share of each value, as laboratories state them.

Let x be measured and t be true, with |x - t| at most r|x|, or at most r|t|: both readings are
covered. Either way x/t lies between 1 - r and 1/(1 - r). So ln x is off by at most -ln(1 - r), and
x itself by at most |x| r/(1 - r).
"""

from mergetree.runtime.arrays import Floats


def absolute_error(share: float, values: Floats | None, log_floor: float) -> float:
    """Give the error in a column's own units whose bound covers this share of each of its values.

    For a column in logarithms, an error e counts as -ln(1 - e / its least value), so the values
    themselves are not needed.
    """
    if log_floor:
        return share * log_floor
    assert values is not None
    return share / (1 - share) * max(abs(float(values.max())), abs(float(values.min())))
