"""From a file, a frame or an array to its content: a table, an array or a tree."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from mergetree.datasets.arrays import load_archived, load_array, load_matrix_market
from mergetree.datasets.compatibility import refuse_options
from mergetree.datasets.molecules import is_molecule, table_of_sdf
from mergetree.datasets.options import UNLABELLED, Labelling, Reading
from mergetree.datasets.withholding import without_left_out
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, load_tree
from mergetree.runtime.archives import MODEL_ENTRY, TREE_ENTRY, is_archive
from mergetree.space.frames import is_frame
from mergetree.tables.marks import without_marks
from mergetree.tables.sources import first_bytes, read_bytes
from mergetree.tables.table import Table
from mergetree.tables.text import decoded, first_cells, lines_of, read_documents, read_text
from mergetree.tables.totals import without_totals

_NPY, _PARQUET, _ZIP, _MATRIX_MARKET = b"\x93NUMPY", b"PAR1", b"PK\x03\x04", b"%%MatrixMarket"
_END_OF_MOLECULE = re.compile(rb"[\r\n]M  END[\r\n]")
_SMILES_SUFFIXES = {".smi", ".smiles", ".cxsmiles"}


class Input(NamedTuple):
    """What was given, with the options as they stand now that its kind is known."""

    source: str
    content: Any
    """A ``ClusterTree``, an array, or a ``Table`` without totals and left-out columns."""
    reading: Reading
    whole: Table | None = None
    """The table with all its cells as they were."""


def open_input(
    given: Any, reading: Reading, labelling: Labelling = UNLABELLED, marks: Sequence[str] = ()
) -> Input:
    """Parse an input, once. The marks stand for a missing value, as those of ``na`` do."""
    if isinstance(given, str | os.PathLike):
        source = str(Path(given))
        content, reading = _open_file(Path(given), reading)
    elif isinstance(given, ClusterTree):
        source, content = "the tree", given
    elif is_frame(given):
        from mergetree.tables.arrow import table_of_frame  # Slow to import.

        refuse_options(reading, "a frame")
        source, content = "the frame", table_of_frame("The frame", given)
    else:
        source, content = "the array", given
    if not isinstance(content, Table):
        if not isinstance(content, ClusterTree):
            refuse_options(reading, "an array")
        return Input(source, content, reading)
    whole = replace(content, decimal=reading.decimal)
    table = without_marks(whole, [*marks, *(reading.na or ())])
    table = table if reading.smiles or reading.text else without_totals(table)
    return Input(source, without_left_out(table, reading, labelling), reading, whole)


def _open_file(path: Path, reading: Reading) -> tuple[Any, Reading]:
    """Tell the kinds of file apart by their content. An array on disk is mapped, not read."""
    if is_archive(path, TREE_ENTRY):
        return load_tree(path), reading
    if is_archive(path, MODEL_ENTRY):
        raise InputError(f"{path} is a saved model. Apply it with: mergetree assign MODEL FILE")
    start = first_bytes(path, len(_NPY))
    content = None if path.is_dir() or start.startswith((_NPY, _PARQUET)) else read_bytes(path)
    start = start if content is None else content
    if start.startswith(_ZIP) and content and path.suffix.lower() == ".npz":
        return load_archived(path, content), reading
    if start.startswith(_ZIP) and content:
        from mergetree.tables.workbooks import read_workbook  # Both libraries are slow to import.

        return read_workbook(path, content, reading.sheet, reading.header, reading.skip), reading
    refuse_options(reading, "a file that is not xlsx")
    if path.is_dir() or start.startswith(_PARQUET):
        from mergetree.tables.parquet import read_parquet

        refuse_options(reading, "Parquet")
        return read_parquet(path, content), reading
    if content is None or start.startswith(_NPY):
        return load_array(path, content), reading
    if content.startswith(_MATRIX_MARKET):
        return load_matrix_market(path, content), reading
    return _read_text(path, content, reading)


def _read_text(path: Path, content: bytes, reading: Reading) -> tuple[Table, Reading]:
    """Read text. A file of molecules needs no option to say so, and seldom has a header."""
    text = decoded(path, content, reading.encoding, reading.skip)
    if _END_OF_MOLECULE.search(content, 0, 2**16):
        return table_of_sdf(path, text.letters), _implying_smiles(reading, "smiles")
    if reading.text:
        return read_documents(path, text, str(reading.text), reading.header), reading
    may_be_smi = bool(_SMILES_SUFFIXES & {suffix.lower() for suffix in path.suffixes})
    if not (may_be_smi or reading.smiles):
        return read_text(path, text, reading.header), reading
    first = first_cells(text)
    line = "".join(islice((line for line in lines_of(text.letters) if line.strip()), 1))
    is_smi = may_be_smi and "," not in line.split()[0]
    if is_smi or (len(first) == 1 and " " in first[0] and reading.smiles not in (None, first[0])):
        table = read_text(path, text, reading.header, is_smi=True)
        return table, _implying_smiles(reading, table.names[0])
    if reading.smiles and reading.header is None and _starts_with_molecule(first, reading.smiles):
        if reading.smiles in first:
            reading = replace(reading, smiles=f"column{first.index(reading.smiles) + 1}")
        return read_text(path, text, False), reading
    return read_text(path, text, reading.header), reading


def _implying_smiles(reading: Reading, column: str) -> Reading:
    """Read molecules from this column, unless the options say what to measure."""
    return replace(reading, smiles=reading.smiles or (None if reading.columns else column))


def _starts_with_molecule(first: list[str], column: str) -> bool:
    if column in first and not is_molecule(column):
        return False
    return any(map(is_molecule, first)) and not any("smiles" in cell.casefold() for cell in first)
