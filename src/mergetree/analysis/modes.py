"""The peaks of the columns' density."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.density.modes import DensityFit, density_tree
from mergetree.errors import InputError
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import checked, read_dataset
from mergetree.runtime.arrays import Array, Floats
from mergetree.space.numbers import read_floats


@dataclass(frozen=True)
class Peaks:
    """What ``modes`` found."""

    dataset: Dataset
    fit: DensityFit
    names: Array | None

    @property
    def rows(self) -> Floats:
        """The rows whose density it is."""
        return read_floats(self.dataset.data)

    def places(self) -> Floats:
        """Place each row in a plane: by its first columns on a grid, or else by projection."""
        widths, rows = self.fit.bandwidth, self.rows
        if self.fit.is_on_grid:
            return np.column_stack([rows[:, widths > 0], np.zeros(len(rows))])[:, :2]
        from mergetree.maps.flat import pca_map  # Slow to import.

        return pca_map(rows[:, widths > 0] / widths[widths > 0]).points


def find_peaks(given: Any, options: Options, bandwidth: Any, level: float) -> Peaks:
    """Read the input, and estimate its density."""
    refuse_options(options, "modes, which works on columns in their own units")
    options = checked(options)
    if options.missing == "fill":
        raise InputError("Modes are tested on measured values only, so gaps cannot be filled.")
    purpose = Purpose(missing="drop", chooses_units=False, spreads_limits=True)
    dataset = read_dataset(given, options, purpose).coordinates("A density")
    if dataset.recipe.log_floors:
        dataset = dataset.recording(columns=tuple(f"ln {name}" for name in dataset.columns))
    rows, row_names = dataset.data, dataset.shown_names(options.names)
    with dataset.naming_rows():
        fit = density_tree(
            rows,
            _parse_bandwidth(bandwidth),
            level,
            options.seed or 0,
            options.jobs,
            sample_weight=dataset.weights,
        )
    return Peaks(dataset, fit, row_names)


def _parse_bandwidth(bandwidth: Any) -> Any:
    if not isinstance(bandwidth, str):
        return bandwidth
    try:
        return [float(part) for part in bandwidth.split(",")]
    except ValueError as error:
        raise InputError(
            f"`bandwidth` takes numbers, as 0.5 or 0.5,20, not {bandwidth!r}."
        ) from error
