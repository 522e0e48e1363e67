"""Colours that differ for every reader, with or without red-green colour blindness."""

from functools import cache

import numpy as np

from mergetree.runtime.arrays import Array, Floats

INK, FAINT, OTHERS, BAND = "#333333", "#BBBBBB", "#66717E", "#F0E442"
# Okabe and Ito's colours, then some of Paul Tol's.
_CLUSTERS = "0072B2 E69F00 009E73 CC79A7 D55E00 56B4E9 332288 999933 882255 44AA99"
_CLASSES = "EE3377 33BBEE 225522 CCBB44 AA3377 004488 EE7733 000000"
_MOST = 256
# How protanopes and deuteranopes see linear red, green and blue (Machado and others, 2009).
_SIGHTS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ]
)
# From linear red, green and blue to the cones, and from their cube roots to Ottosson's Oklab.
_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])


def cluster_color(label: int) -> str:
    """Give a cluster's colour. The first 256 all differ, and noise is pale grey.

    Parameters
    ----------
    label
        A cluster's number, or -1 for noise.

    Returns
    -------
    str
        The colour that every figure gives it, as ``#rrggbb``.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.plot.cluster_color(0)
    '#0072B2'
    """
    return FAINT if label < 0 else cluster_colours()[label % _MOST]


@cache
def cluster_colours() -> list[str]:
    """List the clusters' colours."""
    return _extended(_CLUSTERS, _MOST)


@cache
def class_colours() -> list[str]:
    """List the colours for a column's values, which must not be taken for clusters."""
    return _extended(_CLASSES, 20)


def _extended(first: str, count: int) -> list[str]:
    """Add again and again the colour that is least like all those before, as Glasbey's sets do."""
    given = [list(bytes.fromhex(code)) for code in first.split()]
    grid = np.indices((16, 16, 16)).reshape(3, -1).T * 17
    lightness, *hue = _as_seen(grid)[0].T
    is_usable = (lightness > 0.35) & (lightness < 0.82) & (np.hypot(*hue) > 0.06)
    colours = np.vstack([given, grid[is_usable]])
    seen, room, chosen = _as_seen(colours), np.full(len(colours), np.inf), []
    for step in range(count):
        chosen.append(step if step < len(given) else int(room.argmax()))
        gaps = np.linalg.norm(seen - seen[:, chosen[-1:]], axis=2)
        room = np.minimum(room, gaps.min(axis=0) + gaps[0] / 4)
    return ["#" + bytes(colours[k].tolist()).hex().upper() for k in chosen]


def _as_seen(colours: Array) -> Floats:
    linear = ((colours / 255) ** 2.2 @ _SIGHTS.mT).clip(0)
    return np.cbrt(linear @ _CONES.T) @ _OKLAB.T
