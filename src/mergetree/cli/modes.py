"""``mergetree modes``."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.inputs import check_output, read_dataset, refuse_options
from mergetree.cli.labels import write_labels
from mergetree.cli.options import Reading, Running, Smoothing
from mergetree.cli.terminal import aligned, counted, finite, listed, show
from mergetree.cli.waiting import showing_progress
from mergetree.density.modes import DensityFit, density_tree
from mergetree.errors import InputError

_OTHERS_SHOWN, _COLUMNS_SHOWN = 3, 6


def run_modes(
    file: Path, reading: Reading, smoothing: Smoothing, output: Path | None, running: Running
) -> None:
    """Estimate the file's density, print its modes and write the labels."""
    refuse_options(reading, "modes, which works on columns in their own units", _TREE_OPTIONS)
    check_output(output, file)
    with showing_progress():
        dataset = read_dataset(file, reading, keeps_units=True)
        rows = dataset.coordinates("A density")
        with dataset.naming_rows():
            bandwidth = _bandwidth(smoothing.bandwidth)
            fit = density_tree(rows, bandwidth, smoothing.level, smoothing.seed, running.jobs)
        lines = [*dataset.describe(), "", *verdict(dataset, fit)]
        lines += ["", *aligned(*mode_table(dataset, fit)), *_merge_lines(fit)]
        lines += write_labels(output, dataset, {"mode": fit.labels}) if output else []
    show(lines, dataset.facts() | _facts(fit), running.json)


_TREE_OPTIONS = ("metric", "min_samples", "smiles", "short")


def _bandwidth(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError as error:
        raise InputError(f"--bandwidth takes numbers, as 0.5 or 0.5,20, not {text!r}.") from error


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


def _merge_lines(fit: DensityFit) -> list[str]:
    return ["", *aligned(*merge_table(fit))] if fit.n_significant > 1 else []


def _facts(fit: DensityFit) -> dict[str, Any]:
    modes = [
        mode._asdict()
        | {
            "location": mode.location.tolist(),
            "saddle": finite(mode.saddle),
            "prominence": finite(mode.prominence),
        }
        for mode in fit.modes
    ]
    return {
        "level": fit.level,
        "bandwidth": fit.bandwidth.tolist(),
        "rows_in_estimate": fit.rows_used,
        "significant_modes": fit.n_significant,
        "sizes": np.bincount(fit.labels).tolist(),
        "modes": modes,
        "merges": [merge._asdict() for merge in fit.merges],
    }
