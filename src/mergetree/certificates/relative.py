"""Errors stated as a share of each value, as laboratories state them.

Let x be measured and t be true, with |x - t| at most r|x|, or at most r|t|: both readings are
covered. Either way x/t lies between 1 - r and 1/(1 - r). So ln x is off by at most -ln(1 - r), and
x itself by at most |x| r/(1 - r).
"""

from mergetree.runtime.arrays import Floats


def absolute_error(share: float, values: Floats) -> float:
    """Give the error in a column's own units that covers this share of each of its values."""
    return share / (1 - share) * float(abs(values).max())


def error_before_logarithms(share: float, least_value: float) -> float:
    """Do so for a column in logarithms, where an error e counts as -ln(1 - e / its least value)."""
    return share * least_value
