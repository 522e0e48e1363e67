"""A density's modes in words and tables, for the terminal and the report alike."""

from itertools import pairwise

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.terminal import counted, listed
from mergetree.density.modes import DensityFit

_OTHERS_SHOWN, _COLUMNS_SHOWN = 3, 6


def verdict(dataset: Dataset, fit: DensityFit) -> list[str]:
    """Say what is established, and no more."""
    widths = [
        f"{h:.4g} in {name}" for name, h in zip(dataset.columns, fit.bandwidth, strict=True) if h
    ]
    what = "the density" if fit.is_on_grid else "the neighbour graph, with the density"
    lines = [
        f"At least {counted(fit.n_significant, 'mode')} in {what} smoothed at this bandwidth "
        f"({fit.level * 100:g}%, bootstrap): {listed(widths, _COLUMNS_SHOWN)}.",
        "There may be more: a peak that is not significant may still be real. "
        "Rows are taken to be independent.",
    ]
    if fit.rows_used < len(fit.labels):
        which = "most central" if fit.is_on_grid else "randomly drawn"
        lines.append(
            f"The estimate is of the {fit.rows_used:,} {which} rows; the others take the label "
            "of the nearest."
        )
    return lines


def mode_table(dataset: Dataset, fit: DensityFit) -> tuple[list[list[str]], str]:
    """Tabulate the significant modes and the next few, with the columns' alignments."""
    sizes, names = np.bincount(fit.labels), dataset.columns[:_COLUMNS_SHOWN]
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


def merge_table(fit: DensityFit) -> tuple[list[list[str]], str]:
    """Tabulate the merges of the significant modes, with the columns' alignments."""
    rows = [["modes", "merge at density", f"{fit.level * 100:g}% interval", "above the next merge"]]
    for merge, lower in pairwise([*fit.merges, None]):
        assert merge is not None
        order = lower and (
            "established" if fit.ordered(merge.modes, lower.modes) else "not established"
        )
        labels = " and ".join(str(fit.modes[mode].label) for mode in merge.modes)
        rows.append(
            [labels, f"{merge.height:.3g}", f"{merge.low:.3g} to {merge.high:.3g}", order or ""]
        )
    return rows, "<>><"
