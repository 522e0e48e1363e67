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
from mergetree.hierarchy.archive import is_saved_tree
from mergetree.hierarchy.tree import load
from mergetree.runtime.choices import choose
from mergetree.space.metrics import metric_name
from mergetree.space.scaling import scale_method
from mergetree.tables.columns import UNLABELLED, Labelling
from mergetree.tables.sources import read_bytes
from mergetree.tables.table import Table
from mergetree.tables.text import read_text

_NPY = b"\x93NUMPY"
TABLE_OPTIONS = ("columns", "exclude", "header", "encoding", "decimal", "smiles", "sheet")


def read_dataset(
    path: Path, reading: Reading, labelling: Labelling = UNLABELLED, *, keeps_units: bool = False
) -> Dataset:
    """Read whichever kind of file this is. ``keeps_units`` stops the automatic choices."""
    if reading.metric is not None:
        reading = replace(reading, metric=metric_name(reading.metric))
    if reading.decimal is not None:
        choose("decimal mark", reading.decimal, (".", ","))
    scale = choose("scale", reading.scale or "auto", ("auto", "none", "zscore", "range"))
    dataset = _read_file(path, reading)
    if isinstance(dataset, Table):
        dataset = _interpret(path, replace(dataset, decimal=reading.decimal), reading, labelling)
    if not dataset.has_rows:
        return dataset
    dataset = replace(dataset, min_samples=reading.min_samples, short=bool(reading.short))
    dataset = take_logarithms(dataset) if reading.log else dataset
    if scale != "auto":
        dataset = replace(dataset, scale=scale_method(scale))
    return (
        dataset if keeps_units else choose_units(dataset, reading.metric is None, scale == "auto")
    )


def _read_file(path: Path, reading: Reading) -> Dataset | Table:
    """Tell the kinds of file apart by their content. An array on disk is mapped, not read."""
    if is_saved_tree(path):
        return _read_saved(path, reading)
    content = None if path.is_dir() or _starts_with(path, _NPY) else read_bytes(path)
    if content is not None and content.startswith(b"PK\x03\x04"):
        from mergetree.tables.workbooks import read_workbook  # Both libraries are slow to import.

        return read_workbook(path, content, reading.sheet, reading.header)
    refuse_options(reading, "a file that is not xlsx", ["sheet"])
    if path.is_dir() or (content and content.startswith(b"PAR1")):
        from mergetree.tables.parquet import read_parquet

        return read_parquet(path, content)
    if content is None or content.startswith(_NPY):
        refuse_options(reading, "a .npy file", TABLE_OPTIONS)
        return read_array(path, content, reading.metric)
    return read_text(path, content, reading.header, reading.encoding)


def _interpret(path: Path, table: Table, reading: Reading, labelling: Labelling) -> Dataset:
    if reading.smiles is not None:
        if reading.metric not in (None, "jaccard") or reading.columns or reading.exclude:
            raise InputError("--smiles compares by Tanimoto, with no other --metric or columns.")
        return read_molecules(path, table, reading.smiles)
    if reading.metric in (None, "precomputed"):
        if given := read_matrix(path, table, reading) or read_edge_list(path, table, reading):
            return given
    elif read_matrix(path, table, replace(reading, metric=None)):
        warn_of_matrix(reading.metric)
    return read_measurements(path, table, reading, labelling)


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
    floors = tree.origin.log_floors
    notes = ("The tree is of natural logarithms.",) * bool(floors)
    return Dataset(
        path,
        tree,
        n_rows,
        used,
        tree.origin.metric,
        columns=tree.origin.column_names,
        notes=notes,
        log_floors=floors,
    )
