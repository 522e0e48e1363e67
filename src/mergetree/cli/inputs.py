"""From a file and the reading options to a data set."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from mergetree.cli.arrays import read_array
from mergetree.cli.dataset import Dataset
from mergetree.cli.distances import read_edge_list, read_matrix, warn_of_matrix
from mergetree.cli.measurements import read_measurements
from mergetree.cli.molecules import read_molecules
from mergetree.cli.options import Reading
from mergetree.cli.units import choose_units, take_logarithms
from mergetree.errors import InputError
from mergetree.hierarchy.tree import load
from mergetree.runtime.choices import choose
from mergetree.space.metrics import metric_name
from mergetree.space.scaling import scale_method
from mergetree.tables.reading import read_table
from mergetree.tables.table import Table

TABLE_OPTIONS = ("columns", "exclude", "header", "decimal", "smiles")


def check_output(output: Path | None, source: Path) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy the input."""
    if output is None:
        return
    if output.exists() and output.samefile(source):
        raise InputError(f"The output {output} is the input file. Choose another name.")
    if output.is_dir():
        raise InputError(f"The output {output} is a folder. Give the name of a file.")
    if not output.parent.is_dir():
        raise InputError(f"The folder {output.parent} for the output does not exist.")


def read_dataset(path: Path, reading: Reading, *, keeps_units: bool = False) -> Dataset:
    """Read whichever kind of file this is. ``keeps_units`` stops the automatic choices."""
    if reading.metric is not None:
        reading = replace(reading, metric=metric_name(reading.metric))
    if reading.decimal is not None:
        choose("decimal mark", reading.decimal, (".", ","))
    scale = choose("scale", reading.scale or "auto", ("auto", "none", "zscore", "range"))
    if _starts_with(path, b"PK\x03\x04"):
        return _read_saved(path, reading)
    if _starts_with(path, b"\x93NUMPY"):
        refuse_options(reading, "a .npy file", TABLE_OPTIONS)
        dataset = read_array(path, reading.metric)
    else:
        dataset = _interpret(path, read_table(path, reading.header), reading)
    dataset = replace(dataset, min_samples=reading.min_samples, short=bool(reading.short))
    dataset = take_logarithms(dataset) if reading.log else dataset
    if scale != "auto":
        dataset = replace(dataset, scale=scale_method(scale))
    return (
        dataset if keeps_units else choose_units(dataset, reading.metric is None, scale == "auto")
    )


def _interpret(path: Path, table: Table, reading: Reading) -> Dataset:
    if reading.smiles is not None:
        if reading.metric not in (None, "jaccard") or reading.columns or reading.exclude:
            raise InputError("--smiles compares by Tanimoto, with no other --metric or columns.")
        return read_molecules(path, table, reading.smiles)
    if reading.metric in (None, "precomputed"):
        if given := read_matrix(path, table, reading) or read_edge_list(path, table, reading):
            return given
    elif read_matrix(path, table, replace(reading, metric=None)):
        warn_of_matrix(reading.metric)
    return read_measurements(path, table, reading)


def _starts_with(path: Path, signature: bytes) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def refuse_options(reading: Reading, kind: str, names: Iterable[str]) -> None:
    """Refuse options that would otherwise be ignored."""
    for name in names:
        if getattr(reading, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")


def _read_saved(path: Path, reading: Reading) -> Dataset:
    tree = load(path)
    refuse_options(
        reading, "a saved tree, which is built already and holds no rows", asdict(reading)
    )
    skipped = list(tree.origin.skipped_rows)
    n_rows = tree.n_points + len(skipped)
    used = np.delete(np.arange(n_rows), skipped)
    return Dataset(path, tree, n_rows, used, tree.origin.metric, columns=tree.origin.column_names)
