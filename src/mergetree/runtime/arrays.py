"""Names for the kinds of array that the rooms pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.signedinteger[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def freeze(*arrays: Array) -> None:
    """Make the arrays read-only, so that the value holding them is immutable."""
    for array in arrays:
        array.flags.writeable = False


def frozen_view(array: Array) -> Array:
    """View an array as read-only: kernels then compile once, whoever owns their input."""
    view = array.view()
    freeze(view)
    return view


def array_of(values: Any) -> Array:
    """Convert as NumPy does, but keep texts as objects: it would pad each to the longest."""
    has_text = isinstance(values, list | tuple) and str in set(map(type, values))
    return np.asarray(values, object if has_text else None)
