"""What ``modes`` found, as lines and for a program. The page shares these words."""

from itertools import pairwise
from typing import Any

import numpy as np

from mergetree.analysis.modes import Peaks
from mergetree.report.reading import describe, reading_facts
from mergetree.report.words import Spelling, aligned, finite
from mergetree.runtime.wording import counted, listed

_OTHERS_SHOWN, _COLUMNS_SHOWN = 3, 6


def modes_lines(peaks: Peaks, spell: Spelling) -> list[str]:
    """Say it for a person."""
    lines = [*describe(peaks.dataset, None, spell), "", *verdict(peaks)]
    lines += ["", *aligned(*mode_table(peaks))]
    if peaks.fit.n_significant > 1:
        lines += ["", *aligned(*merge_table(peaks))]
    return lines


def modes_facts(peaks: Peaks, spell: Spelling) -> dict[str, Any]:
    """Say it for a program."""
    fit = peaks.fit
    modes = [
        mode._asdict()
        | {
            "location": mode.location.tolist(),
            "saddle": finite(mode.saddle),
            "prominence": finite(mode.prominence),
        }
        for mode in fit.modes
    ]
    return reading_facts(peaks.dataset, None, spell) | {
        "level": fit.level,
        "bandwidth": fit.bandwidth.tolist(),
        "rows_in_estimate": fit.rows_used,
        "significant_modes": fit.n_significant,
        "sizes": np.bincount(fit.labels).tolist(),
        "modes": modes,
        "merges": [merge._asdict() for merge in fit.merges],
    }


def verdict(peaks: Peaks) -> list[str]:
    """Say what is established, and no more."""
    dataset, fit = peaks.dataset, peaks.fit
    widths = [
        f"{h:.4g} in {name}" for name, h in zip(dataset.columns, fit.bandwidth, strict=True) if h
    ]
    what = "the density" if fit.is_on_grid else "the neighbour graph, with the density"
    lines = [
        f"At least {counted(fit.n_significant, 'peak')}{_where(peaks)}.",
        f"That is established at {fit.level * 100:g}% (bootstrap) for {what} smoothed with a "
        f"kernel of the width {listed(widths, _COLUMNS_SHOWN)}.",
        "There may be more: a peak that is not significant may still be real. "
        "Rows are taken to be independent.",
    ]
    counted_rows = len(fit.labels)
    if dataset.weights is not None and (dataset.weights % 1).any():
        lines.append("The weights are not whole, so they shape the density but add no evidence.")
    elif dataset.weights is not None:
        counted_rows = int(dataset.weights.sum())
        lines.append(
            "The weights are whole, so each counts independent observations. If they are sampling "
            "weights, that overstates the evidence: divide them by their mean."
        )
    if fit.rows_used < counted_rows:
        which = "most central" if fit.is_on_grid else "randomly drawn"
        lines.append(
            f"The estimate is of the {fit.rows_used:,} {which} rows; the others take the label "
            "of the nearest."
        )
    return lines


def _where(peaks: Peaks) -> str:
    fit, names = peaks.fit, peaks.dataset.columns
    if len(names) > 3:
        return ""
    significant = sorted(mode.location.tolist() for mode in fit.modes[: fit.n_significant])
    places = [", ".join(map(_to_a_tenth, location, fit.bandwidth)) for location in significant]
    if len(names) == 1:
        return f", at {names[0]} = {listed(places, 6)}"
    return f", at ({', '.join(names)}) = {listed([f'({place})' for place in places], 4)}"


def mode_table(peaks: Peaks) -> tuple[list[list[str]], str]:
    """Tabulate the significant modes and the next few, with the columns' alignments."""
    fit = peaks.fit
    sizes, names = np.bincount(fit.labels), peaks.dataset.columns[:_COLUMNS_SHOWN]
    rows = [["mode", *names, "rows", "density", "prominence", "significant"]]
    shown = fit.modes[: fit.n_significant + _OTHERS_SHOWN]
    for mode in sorted(shown, key=lambda mode: (mode.label < 0, mode.label)):
        is_top, is_labelled = mode.prominence == np.inf, mode.label >= 0
        rows.append(
            [
                str(mode.label) if is_labelled else "",
                *map(_to_a_tenth, mode.location[: len(names)], fit.bandwidth),
                f"{sizes[mode.label]:,}" if is_labelled else "",
                f"{mode.peak:.3g}",
                "highest" if is_top else f"{mode.prominence:.3g}",
                "yes" if mode.significant else "not established",
            ]
        )
    return rows, ">" * (len(names) + 4) + "<"


def _to_a_tenth(value: float, bandwidth: float) -> str:
    digits = 1 - int(np.floor(np.log10(bandwidth))) if bandwidth else 12
    return f"{round(value, digits) + 0.0:.12g}"


def merge_table(peaks: Peaks) -> tuple[list[list[str]], str]:
    """Tabulate the merges of the significant modes, with the columns' alignments."""
    fit = peaks.fit
    rows = [["modes", "merge at density", f"{fit.level * 100:g}% interval", "above the next merge"]]
    for merge, lower in pairwise([*fit.merges, None]):
        assert merge is not None
        order = ""
        if lower:
            order = "established" if fit.ordered(merge.modes, lower.modes) else "not established"
        labels = " and ".join(str(fit.modes[mode].label) for mode in merge.modes)
        rows.append([labels, f"{merge.height:.3g}", f"{merge.low:.3g} to {merge.high:.3g}", order])
    return rows, "<>><"
