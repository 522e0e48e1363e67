"""The single-linkage hierarchy of Gaussian rows, against every peer: their time over ours.

Our side also selects HDBSCAN's clusters, as three of the peers do. A blank is a run that was not
started, because it would take minutes or too much memory. fast_hdbscan crashes on the million rows,
and is not exact in many columns.
"""

from functools import partial
from pathlib import Path

import fast_hdbscan
import fastcluster
import hdbscan
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import linkage
from sklearn import cluster

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row
from benchmarks.peers import quitefastmst_weights
from mergetree.plot import cluster_color

_RIVALS = {  # Each with the most rows for it, in 3 and in 64 columns.
    "mergetree": (mt.HDBSCAN(5, 1).fit, 10**6, 10**4),
    "quitefastmst": (quitefastmst_weights, 10**6, 10**4),
    "fast_hdbscan": (fast_hdbscan.HDBSCAN(min_samples=1).fit, 10**5, 0),
    "hdbscan": (hdbscan.HDBSCAN(min_samples=1, approx_min_span_tree=False).fit, 10**5, 10**4),
    "scikit-learn": (cluster.HDBSCAN(min_samples=1, copy=True).fit, 10**4, 10**4),
    "fastcluster": (fastcluster.linkage_vector, 10**5, 10**4),
    "SciPy": (linkage, 10**4, 10**4),
}
PLOT = Path(__file__).parents[1] / "docs" / "figures" / "rivals.png"


def run(data: Path) -> None:
    """Print the table, and draw the plot of the docs."""
    header("Rows x columns", "Ours, s", *list(_RIVALS)[1:])
    curves: dict[str, dict[int, float]] = {name: {} for name in _RIVALS}
    for n, columns in [*((10**k, 3) for k in range(2, 7)), (1000, 64), (10_000, 64)]:
        X = cases.gaussian(n, columns)
        jobs = {
            name: partial(fit, X)
            for name, (fit, *most) in _RIVALS.items()
            if n <= most[columns > 3]
        }
        for job in jobs.values() if n <= 1000 else ():
            job()  # Some compile at their first call.
        times = dict(zip(jobs, race(*jobs.values(), rounds=3)[0], strict=True))
        ours = times["mergetree"]
        row(
            f"{n:,} x {columns}",
            ours,
            *(times[name] / ours if name in times else "" for name in list(_RIVALS)[1:]),
        )
        for name in times if columns == 3 else ():
            curves[name][n] = times[name]
    ax = Figure((6, 4), 110, layout="constrained").subplots()
    for number, (name, curve) in enumerate(curves.items()):
        ax.loglog(
            list(curve),
            list(curve.values()),
            "o-",
            color=cluster_color(number),
            label=name,
            linewidth=1 + 2 * (not number),
        )
    ax.set(xlabel="rows, in 3 columns", ylabel="seconds")
    ax.legend(frameon=False)
    ax.figure.savefig(PLOT)
