"""From a file, a frame or an array, and the reading options, to a data set."""

import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.advice import advising, refuse_options
from mergetree.datasets.arrays import load_array, read_array
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.matrices import read_matrix, warn_of_matrix
from mergetree.datasets.measurements import read_measurements
from mergetree.datasets.molecules import is_molecule, read_molecules, table_of_sdf
from mergetree.datasets.options import UNLABELLED, ColumnNames, Labelling, Reading
from mergetree.datasets.pairs import read_pairs
from mergetree.datasets.roles import find_columns
from mergetree.datasets.similarities import KINDS
from mergetree.errors import InputError
from mergetree.hierarchy.archive import is_saved_tree
from mergetree.hierarchy.tree import ClusterTree, load
from mergetree.runtime.choices import choose
from mergetree.space.metrics import metric_name
from mergetree.tables.sources import read_bytes
from mergetree.tables.table import Table
from mergetree.tables.text import decoded, read_text
from mergetree.tables.totals import without_labelled_totals

_NPY, _PARQUET, _ZIP = b"\x93NUMPY", b"PAR1", b"PK\x03\x04"
_END_OF_MOLECULE = re.compile(rb"[\r\n]M  END[\r\n]")
_TEXT_OPTIONS = ("header", "encoding")
_TABLE_OPTIONS = ("columns", "exclude", "decimal", "smiles", "sheet", *_TEXT_OPTIONS)


def checked(reading: Reading) -> Reading:
    """Check the options that take one of a few words, and spell those as the code does."""
    if reading.decimal is not None:
        choose("decimal mark", reading.decimal, (".", ","))
    return replace(
        reading,
        columns=_names(reading.columns),
        exclude=_names(reading.exclude),
        metric=None if reading.metric is None else metric_name(str(reading.metric)),
        scale=None
        if (scale := choose("scale", reading.scale or "auto", ("auto", "none", "zscore", "range")))
        == "auto"
        else scale,
        values=None if reading.values is None else choose("kind of values", reading.values, KINDS),
    )


def _names(given: Any) -> ColumnNames:
    """A frame's columns may be named by numbers, and come as an index or an array."""
    if given is None or isinstance(given, str):
        return given
    return [str(name) for name in (given if np.iterable(given) else [given])]


def read_dataset(given: Any, reading: Reading, labelling: Labelling = UNLABELLED) -> Dataset:
    """Read whichever kind of input this is. The choice of units comes after."""
    with advising():
        if isinstance(given, str | os.PathLike):
            dataset = _read_file(Path(given), reading, labelling)
        elif isinstance(given, ClusterTree):
            dataset = _of_tree("the tree", given, reading)
        elif hasattr(type(given), "collect"):
            raise InputError("This frame is lazy, and holds no rows yet. Call its collect() first.")
        elif hasattr(given, "columns") or type(given) is dict:
            from mergetree.tables.arrow import table_of_frame  # Slow to import.

            refuse_options(reading, "a frame", ("sheet", *_TEXT_OPTIONS))
            dataset = _interpret(
                "the frame", table_of_frame("The frame", given), reading, labelling
            )
        else:
            refuse_options(reading, "an array", _TABLE_OPTIONS)
            dataset = read_array("the array", given, reading)
    if not dataset.has_rows:
        return dataset
    return replace(dataset, min_samples=reading.min_samples, short=bool(reading.short))


def _read_file(path: Path, reading: Reading, labelling: Labelling) -> Dataset:
    """Tell the kinds of file apart by their content. An array on disk is mapped, not read."""
    if is_saved_tree(path):
        return _of_tree(str(path), load(path), reading)
    start = _start_of(path)
    content = None if path.is_dir() or start.startswith((_NPY, _PARQUET)) else read_bytes(path)
    start = start if content is None else content
    if start.startswith(_ZIP) and content:
        from mergetree.tables.workbooks import read_workbook  # Both libraries are slow to import.

        return _interpret(
            str(path),
            read_workbook(path, content, reading.sheet, reading.header),
            reading,
            labelling,
        )
    refuse_options(reading, "a file that is not xlsx", ["sheet"])
    if path.is_dir() or start.startswith(_PARQUET):
        from mergetree.tables.parquet import read_parquet

        return _interpret(str(path), read_parquet(path, content), reading, labelling)
    if content is None or start.startswith(_NPY):
        refuse_options(reading, "a .npy file", _TABLE_OPTIONS)
        return read_array(str(path), load_array(path, content), reading)
    table, reading = _read_text(path, content, reading)
    return _interpret(str(path), table, reading, labelling)


def _read_text(path: Path, content: bytes, reading: Reading) -> tuple[Table, Reading]:
    """Read text. A file of molecules needs no option to say so, and seldom has a header."""
    if _END_OF_MOLECULE.search(content, 0, 2**16):
        table = table_of_sdf(path, decoded(path, content, reading.encoding)[0])
        return table, replace(
            reading, smiles=reading.smiles or (None if reading.columns else "smiles")
        )
    is_smi = bool({".smi", ".smiles", ".cxsmiles"} & {suffix.lower() for suffix in path.suffixes})
    is_smi = is_smi and b"," not in re.split(rb"[ \t\r\n]", content.lstrip()[:4096], maxsplit=1)[0]
    table = read_text(path, content, reading.header, reading.encoding, is_smi=is_smi)
    if (
        reading.smiles
        and len(table.names) == 1
        and " " in table.names[0]
        and reading.smiles != table.names[0]
    ):
        table, is_smi = (
            read_text(path, content, reading.header, reading.encoding, is_smi=True),
            True,
        )
    if is_smi:
        return table, replace(
            reading, smiles=reading.smiles or (None if reading.columns else table.names[0])
        )
    if (
        reading.smiles
        and reading.header is None
        and any(map(is_molecule, table.header or ()))
        and not any("smiles" in name.casefold() for name in table.names)
    ):
        is_title = reading.smiles in table.names
        if not is_title or is_molecule(reading.smiles):
            column = (
                f"column{table.names.index(reading.smiles) + 1}" if is_title else reading.smiles
            )
            return read_text(path, content, False, reading.encoding), replace(
                reading, smiles=column
            )
    return table, reading


def _interpret(source: str, table: Table, reading: Reading, labelling: Labelling) -> Dataset:
    table = replace(table, decimal=reading.decimal)
    if reading.smiles is not None:
        if reading.metric not in (None, "jaccard") or reading.columns or reading.exclude:
            raise InputError(
                "Molecules are compared by Tanimoto, with no other `metric` or `columns`."
            )
        return read_molecules(source, table, find_columns(table, [reading.smiles])[0])
    table = without_labelled_totals(table)
    if reading.metric in (None, "precomputed"):
        if given := read_matrix(source, table, reading) or read_pairs(source, table, reading):
            return given
    elif reading.values:
        raise InputError(
            "`values` applies to a matrix or a list of pairs, which needs no `metric`."
        )
    elif read_matrix(source, table, replace(reading, metric=None)):
        warn_of_matrix(reading.metric)
    return read_measurements(source, table, reading, labelling)


def _start_of(path: Path) -> bytes:
    if not path.is_file():  # A pipe can be read only once.
        return b""
    with path.open("rb") as file:
        return file.read(len(_NPY))


def _of_tree(source: str, tree: ClusterTree, reading: Reading) -> Dataset:
    refuse_options(
        reading, "a saved tree, which is built already and holds no rows", asdict(reading)
    )
    origin, n_rows = tree.origin, tree.n_points + len(tree.origin.skipped_rows)
    return Dataset(
        source,
        tree,
        n_rows,
        np.delete(np.arange(n_rows), list(origin.skipped_rows)),
        origin.metric,
        columns=origin.column_names,
        notes=("The tree is of natural logarithms.",) if origin.log_floors else (),
        log_floors=origin.log_floors,
    )
