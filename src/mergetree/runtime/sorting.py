"""A quicker argsort. NumPy sorts integers several times as fast as it finds an order."""

import numpy as np

from mergetree.runtime.arrays import Array, Indices

_FEW = 4096


def ascending(values: Array) -> Indices:
    """Find an order that sorts a flat array without NaN. Ties come in any order."""
    if len(values) < _FEW or values.dtype != float:
        return values.argsort()
    # With a negative float's other bits flipped, the patterns are ordered as the floats are.
    bits, low = values.view(np.int64), (1 << len(values).bit_length()) - 1
    keys = bits >> 63
    keys &= 2**63 - 1
    keys ^= bits
    # The lowest bits give way to the place. Values that differ only there are sorted again.
    keys &= ~low
    keys |= np.arange(len(values))
    keys.sort()
    is_close = np.zeros(len(values) + 1, np.bool_)
    is_close[1:-1] = (keys[1:] ^ keys[:-1]).view(np.uint64) <= low
    keys &= low
    places = np.flatnonzero(is_close[1:] | is_close[:-1])
    close = keys.take(places)
    near = values.take(close)
    if (near[1:] < near[:-1]).any():
        keys[places] = close.take(near.argsort())
    return keys


def stably_ascending(values: Array) -> Indices:
    """Find the order that sorts such an array, and leaves ties as they were."""
    order = ascending(values)
    ordered = values.take(order)
    ranks = np.cumsum(ordered[1:] != ordered[:-1], dtype=np.int64)
    order[1:] |= ranks << 32
    order.sort()
    return order & (2**32 - 1)


def by_label(labels: Indices) -> Indices:
    """Sort whole numbers from -1 stably. NumPy has a radix sort for those that fit 16 bits."""
    return (labels.astype(np.int16) if labels.max(initial=0) < 2**15 else labels).argsort(
        kind="stable"
    )
