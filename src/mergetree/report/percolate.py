"""What ``percolate`` found, as lines and for a program."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.analysis.percolate import Sweep
from mergetree.report.reading import describe, reading_facts
from mergetree.report.words import Spelling, aligned, finite
from mergetree.tables.writing import write_columns

if TYPE_CHECKING:
    from mergetree.percolation.clouds import Percolation
    from mergetree.percolation.lattices import LatticeThreshold

_SHARES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 1)


def percolate_lines(sweep: Sweep, spell: Spelling) -> list[str]:
    """Say it for a person."""
    reading = describe(sweep.dataset, sweep.tree.origin, spell)
    return [*reading, "", *verdict(sweep), "", *_table(sweep)]


def percolate_facts(sweep: Sweep, spell: Spelling) -> dict[str, Any]:
    """Say it for a program."""
    found = sweep.found
    facts = {
        "threshold": finite(found.threshold),
        "filling": finite(found.filling),
        "peak": found.peak,
    }
    return reading_facts(sweep.dataset, sweep.tree.origin, spell) | facts


def lattice_facts(found: "LatticeThreshold") -> dict[str, Any]:
    """Give a lattice's threshold for a program."""
    return {
        "threshold": found.threshold,
        "standard_error": found.standard_error,
        "spread": found.spread,
        "runs": len(found.thresholds),
    }


def lattice_lines(found: "LatticeThreshold") -> list[str]:
    """Give it for a person."""
    return [
        f"Threshold {found.threshold:.4f} ± {found.standard_error:.4f} (standard error), from "
        f"{len(found.thresholds):,} runs. One run deviates by {found.spread:.2g}.",
        "That is for a lattice of this size, not for an infinite one.",
    ]


def write_curve(path: Path, found: "Percolation") -> list[str]:
    """Write the whole curve, and return the lines that say so."""
    curve = {
        "height": found.heights,
        "largest": found.largest,
        "susceptibility": found.susceptibility,
    }
    write_columns(path, {name: values.tolist() for name, values in curve.items()})
    return ["", f"Wrote {path}: the largest cluster and the susceptibility at each height."]


def verdict(sweep: Sweep) -> list[str]:
    """Give the threshold."""
    found = sweep.found
    peak = f"The susceptibility peaks at the linking distance {found.peak:.6g}."
    if math.isnan(found.threshold):
        return [peak, "There is no spanning threshold: that needs flat coordinates with two faces."]
    filling = "" if math.isnan(found.filling) else f" (filling factor {found.filling:.4g})"
    box = sweep.tree.origin.box
    wraps = box and box[sweep.axis] < math.inf
    does = "wraps around the box along column" if wraps else "reaches across"
    return [
        f"Spanning threshold {found.threshold:.6g}{filling}: from there one cluster {does} "
        f"{sweep.dataset.columns[sweep.axis]}.",
        peak,
        "Both are this sample's own, not those of an infinite system.",
    ]


def _table(sweep: Sweep) -> list[str]:
    found, n = sweep.found, sweep.tree.n_points
    steps = np.searchsorted(found.largest, np.multiply(_SHARES, n)).clip(max=len(found.largest) - 1)
    rows = [
        (
            f"{found.heights[k]:.4g}",
            f"{found.largest[k]:,}",
            f"{found.largest[k] / n:.1%}",
            f"{found.susceptibility[k]:.4g}",
        )
        for k in np.unique(steps)
    ]
    return aligned([("distance", "largest cluster", "share", "susceptibility"), *rows], ">>>>")
