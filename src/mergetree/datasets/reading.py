"""From a file, a frame or an array, and the reading options, to a data set."""

import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.advice import advising, refuse_options
from mergetree.datasets.arrays import load_archived, load_array, read_array
from mergetree.datasets.columns import find_column, find_columns
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.gaps import POLICIES
from mergetree.datasets.matrices import read_matrix, warn_of_matrix
from mergetree.datasets.measurements import own_names, read_measurements
from mergetree.datasets.molecules import is_molecule, read_molecules, table_of_sdf
from mergetree.datasets.options import UNLABELLED, ColumnNames, Labelling, Reading
from mergetree.datasets.pairs import read_pairs
from mergetree.datasets.roles import Role, role_beside
from mergetree.datasets.similarities import KINDS
from mergetree.datasets.transforms import TRANSFORMS
from mergetree.datasets.withholding import without_left_out
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, load_tree
from mergetree.runtime.archives import MODEL_ENTRY, TREE_ENTRY, is_archive
from mergetree.runtime.choices import choose
from mergetree.space.metrics import metric_name
from mergetree.space.scaling import SCALINGS
from mergetree.spanning.exact import exact_span
from mergetree.spanning.short import short_span
from mergetree.tables.sources import read_bytes
from mergetree.tables.table import Table
from mergetree.tables.text import decoded, read_text
from mergetree.tables.totals import without_labelled_totals

_NPY, _PARQUET, _ZIP = b"\x93NUMPY", b"PAR1", b"PK\x03\x04"
_END_OF_MOLECULE = re.compile(rb"[\r\n]M  END[\r\n]")
_TEXT_OPTIONS = ("header", "encoding")
_ROW_OPTIONS = ("transpose", "weights")
_TABLE_OPTIONS = (
    "columns",
    "exclude",
    "decimal",
    "smiles",
    "sheet",
    "ordered",
    "weights",
    *_TEXT_OPTIONS,
)


def checked(reading: Reading) -> Reading:
    """Check the options that take one of a few words, and spell those as the code does."""
    if reading.decimal is not None:
        choose("decimal mark", reading.decimal, (".", ","))
    scale = choose("scale", reading.scale or "auto", ("auto", "none", *SCALINGS))
    reading = replace(
        reading,
        columns=_names(reading.columns),
        exclude=_names(reading.exclude),
        metric=None if reading.metric is None else metric_name(str(reading.metric)),
        scale=None if scale == "auto" else scale,
        values=reading.values and choose("kind of values", reading.values, KINDS),
        transform=reading.transform and choose("transform", reading.transform, TRANSFORMS),
        missing=reading.missing and choose("rule for missing values", reading.missing, POLICIES),
        transpose=reading.transpose or None,
    )
    if reading.ordered and reading.metric != "gower":
        raise InputError("`ordered` applies only to `metric='gower'`.")
    if reading.transpose and (reading.weights or reading.metric in ("gower", "haversine")):
        raise InputError("`transpose` does not go with `weights`, nor with places or categories.")
    if reading.weights and (reading.short or reading.transform == "rank"):
        raise InputError("`weights` goes neither with `short` nor with `transform='rank'`.")
    if reading.transform and reading.log:
        raise InputError("Give only one of `transform` and `log`.")
    return reading


def _names(given: Any) -> ColumnNames:
    """A frame's columns may be named by numbers, and come as an index or an array."""
    if given is None or isinstance(given, str):
        return given
    return [str(name) for name in (given if np.iterable(given) else [given])]


def read_dataset(given: Any, reading: Reading, labelling: Labelling = UNLABELLED) -> Dataset:
    """Read whichever kind of input this is. The choice of units comes after."""
    beside = Reading()
    if reading.metadata is not None:  # An array's columns have no names, so these are the table's.
        beside, reading = Reading(exclude=reading.exclude), replace(reading, exclude=None)
    with advising():
        source, opened, reading = open_input(given, reading)
        if isinstance(opened, ClusterTree):
            return _of_tree(source, opened, reading)
        if isinstance(opened, Table):
            dataset = _interpret(source, opened, reading, labelling)
        else:
            dataset = read_array(source, opened, reading)
        if reading.metadata is not None:
            dataset = _with_metadata(dataset, reading.metadata, beside, labelling)
    spanner = short_span if reading.short else exact_span
    return replace(dataset, min_samples=reading.min_samples, spanner=spanner)


def _excluding(dataset: Dataset, names: ColumnNames) -> Dataset:
    """Keep some of the columns that only describe the rows out of the results."""
    assert dataset.table is not None
    hidden = [dataset.table.names[column] for column in find_columns(dataset.table, names)]
    if set(hidden) & set(dataset.columns) - set(dataset.columns_left_out):
        raise InputError("`exclude` names the column that is measured.")
    roles = dataset.columns_left_out | dict.fromkeys(hidden, str(Role.EXCLUDED))
    return replace(dataset, columns_left_out=roles)


def _with_metadata(dataset: Dataset, given: Any, reading: Reading, labelling: Labelling) -> Dataset:
    """Let a table stand beside an array, to name its rows and to take the labels."""
    is_file = isinstance(given, str | os.PathLike)
    source, whole, _ = open_input(given, Reading(header=True if is_file else None))
    if dataset.table is not None or not isinstance(whole, Table):
        raise InputError("`metadata` is a table that describes the rows of an array.")
    table = without_left_out(whole, reading, labelling)
    records = np.flatnonzero(table.is_record)
    if dataset.n_rows not in (len(table), len(records)):
        raise InputError(
            f"{source} has {len(records):,} rows, and {dataset.source} has {dataset.n_rows:,}."
        )
    used = dataset.used if dataset.n_rows == len(table) else records[dataset.used]
    roles = {name: str(role_beside(table, column)) for column, name in enumerate(table.names)}
    dataset = replace(
        dataset,
        table=table,
        whole=whole,
        n_rows=len(table),
        used=used,
        columns_left_out=dataset.columns_left_out | roles,
        labels=own_names(table),
    )
    return _excluding(dataset, reading.exclude)


def open_input(given: Any, reading: Reading) -> tuple[str, Any, Reading]:
    """Name the input, and give it as a table, an array or a tree. A file may imply options."""
    if isinstance(given, str | os.PathLike):
        return str(Path(given)), *_open_file(Path(given), reading)
    if isinstance(given, ClusterTree):
        return "the tree", given, reading
    if hasattr(type(given), "collect"):
        raise InputError("This frame is lazy, and holds no rows yet. Call its collect() first.")
    if hasattr(given, "columns") or type(given) is dict:
        from mergetree.tables.arrow import table_of_frame  # Slow to import.

        refuse_options(reading, "a frame", ("sheet", *_TEXT_OPTIONS))
        return "the frame", table_of_frame("The frame", given), reading
    refuse_options(reading, "an array", _TABLE_OPTIONS)
    return "the array", given, reading


def _open_file(path: Path, reading: Reading) -> tuple[Any, Reading]:
    """Tell the kinds of file apart by their content. An array on disk is mapped, not read."""
    if is_archive(path, TREE_ENTRY):
        return load_tree(path), reading
    if is_archive(path, MODEL_ENTRY):
        raise InputError(f"{path} is a saved model. Apply it with: mergetree assign MODEL FILE")
    start = _start_of(path)
    content = None if path.is_dir() or start.startswith((_NPY, _PARQUET)) else read_bytes(path)
    start = start if content is None else content
    if start.startswith(_ZIP) and content and path.suffix.lower() == ".npz":
        refuse_options(reading, "a .npz file", _TABLE_OPTIONS)
        return load_archived(path, content), reading
    if start.startswith(_ZIP) and content:
        from mergetree.tables.workbooks import read_workbook  # Both libraries are slow to import.

        return read_workbook(path, content, reading.sheet, reading.header), reading
    refuse_options(reading, "a file that is not xlsx", ["sheet"])
    if path.is_dir() or start.startswith(_PARQUET):
        from mergetree.tables.parquet import read_parquet

        return read_parquet(path, content), reading
    if content is None or start.startswith(_NPY):
        refuse_options(reading, "a .npy file", _TABLE_OPTIONS)
        return load_array(path, content), reading
    return _read_text(path, content, reading)


def _read_text(path: Path, content: bytes, reading: Reading) -> tuple[Table, Reading]:
    """Read text. A file of molecules needs no option to say so, and seldom has a header."""
    if _END_OF_MOLECULE.search(content, 0, 2**16):
        table = table_of_sdf(path, decoded(path, content, reading.encoding)[0])
        return table, _implying_smiles(reading, "smiles")
    is_smi = bool({".smi", ".smiles", ".cxsmiles"} & {suffix.lower() for suffix in path.suffixes})
    is_smi = is_smi and b"," not in re.split(rb"[ \t\r\n]", content.lstrip()[:4096], maxsplit=1)[0]
    table = read_text(path, content, reading.header, reading.encoding, is_smi=is_smi)
    first = table.names[0]
    if reading.smiles and len(table.names) == 1 and " " in first and reading.smiles != first:
        is_smi = True
        table = read_text(path, content, reading.header, reading.encoding, is_smi=True)
    if is_smi:
        return table, _implying_smiles(reading, table.names[0])
    if reading.smiles and reading.header is None and _has_molecule_for_header(table):
        is_title = reading.smiles in table.names
        if is_title and not is_molecule(reading.smiles):
            return table, reading
        if is_title:
            reading = replace(reading, smiles=f"column{table.names.index(reading.smiles) + 1}")
        table = read_text(path, content, False, reading.encoding)
    return table, reading


def _implying_smiles(reading: Reading, column: str) -> Reading:
    """Read molecules from this column, unless the options say what to measure."""
    return replace(reading, smiles=reading.smiles or (None if reading.columns else column))


def _has_molecule_for_header(table: Table) -> bool:
    has_molecule = any(map(is_molecule, table.header or ()))
    return has_molecule and not any("smiles" in name.casefold() for name in table.names)


def _interpret(source: str, whole: Table, reading: Reading, labelling: Labelling) -> Dataset:
    whole = replace(whole, decimal=reading.decimal)
    if reading.smiles is None:
        whole = without_labelled_totals(whole)
    table = without_left_out(whole, reading, labelling)
    dataset = _by_content(source, table, whole, reading, labelling)
    if dataset.table is None:
        return dataset
    return replace(dataset, whole=replace(whole, decimal=dataset.table.decimal))


def _by_content(
    source: str, table: Table, whole: Table, reading: Reading, labelling: Labelling
) -> Dataset:
    if reading.smiles is not None:
        if reading.metric not in (None, "jaccard") or reading.columns:
            raise InputError(
                "Molecules are compared by Tanimoto, with no other `metric` or `columns`."
            )
        refuse_options(reading, "molecules", _ROW_OPTIONS)
        molecules = read_molecules(source, table, find_column(table, reading.smiles))
        return _excluding(molecules, reading.exclude)
    if reading.metric in (None, "precomputed"):
        if given := read_matrix(source, table, reading) or read_pairs(source, table, reading):
            refuse_options(reading, "given distances", _ROW_OPTIONS)
            return given
    elif reading.values:
        raise InputError(
            "`values` applies to a matrix or a list of pairs, which needs no `metric`."
        )
    elif read_matrix(source, table, replace(reading, metric=None)):
        warn_of_matrix(reading.metric)
    return read_measurements(source, table, whole, reading, labelling)


def _start_of(path: Path) -> bytes:
    if not path.is_file():  # A pipe can be read only once.
        return b""
    with path.open("rb") as file:
        return file.read(len(_NPY))


def _of_tree(source: str, tree: ClusterTree, reading: Reading) -> Dataset:
    options = [name for name in asdict(reading) if name != "missing"]
    refuse_options(reading, "a saved tree, which is built already and holds no rows", options)
    origin, n_rows = tree.origin, tree.n_points + len(tree.origin.skipped_rows)
    units = "natural logarithms" if origin.log_floors else TRANSFORMS.get(origin.transform or "")
    return Dataset(
        source,
        tree,
        n_rows,
        np.delete(np.arange(n_rows), list(origin.skipped_rows)),
        origin.metric,
        columns=origin.column_names,
        notes=(f"The tree is of {units}.",) if units else (),
        log_floors=origin.log_floors,
    )
