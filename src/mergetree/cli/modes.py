"""``mergetree modes``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.cli.inputs import read_dataset, refuse_options
from mergetree.cli.options import Reading, Running, Smoothing
from mergetree.cli.outputs import check_outputs, write_labels, write_page
from mergetree.cli.peaks import merge_table, mode_table, verdict
from mergetree.cli.terminal import aligned, finite, show
from mergetree.cli.waiting import showing_progress
from mergetree.density.modes import DensityFit, density_tree
from mergetree.errors import InputError
from mergetree.tables.columns import Labelling

_TREE_OPTIONS = ("metric", "min_samples", "smiles", "short")


def run_modes(
    file: Path,
    reading: Reading,
    smoothing: Smoothing,
    names: str | None,
    output: Path | None,
    page: Path | None,
    running: Running,
    command: str,
) -> None:
    """Estimate the file's density, print its modes and write the labels."""
    refuse_options(reading, "modes, which works on columns in their own units", _TREE_OPTIONS)
    check_outputs([file], output, page)
    with showing_progress():
        dataset = read_dataset(file, reading, Labelling(names), keeps_units=True)
        if dataset.log_floors:
            dataset = replace(dataset, columns=tuple(f"ln {name}" for name in dataset.columns))
        rows, row_names = dataset.coordinates("A density"), dataset.given_names(names)
        with dataset.naming_rows():
            bandwidth = _bandwidth(smoothing.bandwidth)
            fit = density_tree(rows, bandwidth, smoothing.level, smoothing.seed, running.jobs)
        lines = [*dataset.describe(), "", *verdict(dataset, fit)]
        lines += ["", *aligned(*mode_table(dataset, fit)), *_merge_lines(fit)]
        html = ""
        if page:
            from mergetree.cli.pages.modes import modes_page

            html = modes_page(dataset, fit, row_names, command).html()
        lines += write_labels(output, dataset, {"mode": fit.labels}) if output else []
        lines += write_page(page, html)
    show(lines, dataset.facts() | _facts(fit), running.json)


def _bandwidth(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError as error:
        raise InputError(f"--bandwidth takes numbers, as 0.5 or 0.5,20, not {text!r}.") from error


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
