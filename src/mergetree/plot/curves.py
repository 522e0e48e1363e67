"""Edge lengths against their references, the density, and the percolation curve."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mergetree.density.modes import DensityFit
from mergetree.errors import InputError
from mergetree.percolation.clouds import Percolation
from mergetree.plot import style
from mergetree.plot.colours import BAND, INK, OTHERS, cluster_color
from mergetree.plot.networks import draw_rows, drawn_rows
from mergetree.trust.tendency import Tendency

_CURVE_POINTS, _OTHER_MODES = 2000, 10


def edge_lengths(tendency: Tendency, *, ax: Axes | None = None) -> Axes:
    """Draw the tree's edge lengths beside those of uniform and of Gaussian data.

    Parameters
    ----------
    tendency
        What ``mergetree.tendency`` gave.
    ax
        The Matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import mergetree as mt
    >>> from matplotlib.figure import Figure
    >>> found = mt.tendency([0, 1, 2, 3, 10, 11, 12, 13])
    >>> ax = mt.plot.edge_lengths(found, ax=Figure().subplots())
    """
    style.expect(tendency, Tendency, "tendency")
    if not (tendency.uniform and tendency.gaussian):
        raise InputError(f"There are no edge lengths to draw. The data were {tendency.summary()}.")
    ax, shares = style.prepared(ax), np.linspace(0, 100, len(tendency.edges))
    ax.plot(tendency.edges, shares, color=INK, linewidth=2, label="the data")
    ax.plot(tendency.gaussian.edges, shares, "--", color=OTHERS, label="one Gaussian")
    ax.plot(tendency.uniform.edges, shares, ":", color=OTHERS, label="uniform")
    ax.set(
        xlabel="edge length in the tested rows' Euclidean tree",
        ylabel="% of edges that are shorter",
    )
    ax.legend(frameon=False)
    return ax


def density(
    fit: DensityFit, X: Any = None, *, names: Sequence[str] = (), ax: Axes | None = None
) -> Axes:
    """Draw the estimate and its modes, with the rows ``X`` if given. Significant modes are filled.

    One column gives a curve with its band. More give contours, three those of the highest value
    along the last.

    Parameters
    ----------
    fit
        What ``density_tree`` gave.
    X, names
        The rows to draw, and the names of their columns.
    ax
        The Matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import mergetree as mt
    >>> from matplotlib.figure import Figure
    >>> fit = mt.density_tree([0.1, 0.4, 0.5, 0.9, 5.2, 5.3, 5.9])
    >>> ax = mt.plot.density(fit, ax=Figure().subplots())
    """
    style.expect(fit, DensityFit, "density_tree")
    ax, (axes, values), used = style.prepared(ax), fit.grid(), np.flatnonzero(fit.bandwidth)[:2]
    rows = None if X is None else np.asarray(X, float).reshape(len(fit.labels), -1)[:, used]
    titles = [style.plain(names[column], 40) if names else f"column {column}" for column in used]
    if len(axes) == 1:
        ax.fill_between(axes[0], *fit.interval(values), color=BAND, alpha=0.6, linewidth=0)
        ax.plot(axes[0], values, color=INK)
        if rows is not None:
            drawn = drawn_rows(fit.labels)
            for part, look in style.by_cluster(fit.labels[drawn]):
                rug = rows[drawn[part], 0]
                ax.scatter(rug, np.zeros(len(rug)), 60, marker="|", linewidths=0.7, **look)
    else:
        highest = values.reshape(*values.shape[:2], -1).max(axis=2)
        levels = highest.max() * np.linspace(0.15, 0.95, 7) ** 2
        ax.contour(*axes[:2], highest.T, levels, colors=OTHERS, linewidths=0.6)
        if rows is not None:
            draw_rows(ax, rows, fit.labels)
        ax.set_aspect("auto")
    for mode in fit.modes[: fit.n_significant + _OTHER_MODES]:
        x, y, *_ = *mode.location[used], mode.peak
        face = cluster_color(mode.label) if mode.significant else "none"
        gid = f"cluster-{mode.label if mode.significant else 'other'}"
        size = 90 if mode.significant else 30
        ax.scatter(x, y, s=size, marker="^", facecolors=face, edgecolors=INK, zorder=3, gid=gid)
    ax.set(xlabel=titles[0], ylabel=titles[1] if len(titles) > 1 else "density")
    return ax


def percolation(found: Percolation, *, ax: Axes | None = None) -> Axes:
    """Draw the largest cluster and the susceptibility, each as a share of its greatest value.

    Parameters
    ----------
    found
        What ``mergetree.percolation`` gave.
    ax
        The Matplotlib axes to draw on. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import mergetree as mt
    >>> from matplotlib.figure import Figure
    >>> ax = mt.plot.percolation(mt.percolation([0, 1, 3, 7, 10]), ax=Figure().subplots())
    """
    style.expect(found, Percolation, "percolation")
    ax, count = style.prepared(ax), len(found.heights)
    evenly = np.linspace(0, count - 1, _CURVE_POINTS).astype(int)
    kept = np.union1d(evenly, found.susceptibility.argmax())
    for values, dashes, colour, name in (
        (found.largest, "-", INK, "largest cluster"),
        (found.susceptibility, "--", OTHERS, "susceptibility"),
    ):
        shares = values[kept] / (values.max() or 1)
        ax.step(found.heights[kept], shares, dashes, where="post", color=colour, label=name)
    if np.isfinite(found.threshold):
        ax.axvline(found.threshold, color=INK, linestyle=":", label="spanning threshold")
    ax.set(xlabel="linking distance", ylabel="share of its greatest value")
    ax.legend(frameon=False)
    return ax
