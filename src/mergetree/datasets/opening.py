"""From a file, a frame or an array to its content: a table, an array or a tree."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mergetree.datasets.arrays import load_archived, load_array, load_matrix_market
from mergetree.datasets.inputs import Input
from mergetree.datasets.molecules import is_molecule, table_of_sdf
from mergetree.datasets.withholding import without_left_out
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, load_tree
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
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


def open_input(given: Any, options: Options, marks: Sequence[str] = ()) -> Input:
    """Parse an input, once. The marks stand for a missing value, as those of ``na`` do."""
    if isinstance(given, str | os.PathLike):
        source = str(Path(given))
        content, options = _open_file(Path(given), options)
    elif isinstance(given, ClusterTree):
        source, content = "the tree", given
    elif is_frame(given):
        from mergetree.tables.arrow import table_of_frame  # Slow to import.

        refuse_options(options, "a frame")
        source, content = "the frame", table_of_frame("The frame", given)
    else:
        source, content = "the array", given
    if not isinstance(content, Table):
        if not isinstance(content, ClusterTree):
            refuse_options(options, "an array")
        return Input(source, content, options)
    whole = replace(content, decimal=options.decimal)
    table = without_marks(whole, [*marks, *(options.na or ())])
    table = table if options.smiles or options.text else without_totals(table)
    return Input(source, without_left_out(table, options), options, whole)


def _open_file(path: Path, options: Options) -> tuple[Any, Options]:
    """Tell the kinds of file apart by their content. An array on disk is mapped, not read."""
    if is_archive(path, TREE_ENTRY):
        return load_tree(path), options
    if is_archive(path, MODEL_ENTRY):
        raise InputError(f"{path} is a saved model. Apply it with: mergetree assign MODEL FILE")
    start = first_bytes(path, len(_NPY))
    content = None if path.is_dir() or start.startswith((_NPY, _PARQUET)) else read_bytes(path)
    start = start if content is None else content
    if start.startswith(_ZIP) and content and path.suffix.lower() == ".npz":
        return load_archived(path, content), options
    if start.startswith(_ZIP) and content:
        from mergetree.tables.workbooks import read_workbook  # Both libraries are slow to import.

        return read_workbook(path, content, options.sheet, options.header, options.skip), options
    refuse_options(options, "a file that is not xlsx")
    if path.is_dir() or start.startswith(_PARQUET):
        from mergetree.tables.parquet import read_parquet

        refuse_options(options, "Parquet")
        return read_parquet(path, content), options
    if content is None or start.startswith(_NPY):
        return load_array(path, content), options
    if content.startswith(_MATRIX_MARKET):
        return load_matrix_market(path, content), options
    return _read_text(path, content, options)


def _read_text(path: Path, content: bytes, options: Options) -> tuple[Table, Options]:
    """Read text. A file of molecules needs no option to say so, and seldom has a header."""
    text = decoded(path, content, options.encoding, options.skip)
    if _END_OF_MOLECULE.search(content, 0, 2**16):
        return table_of_sdf(path, text.letters), _implying_smiles(options, "smiles")
    if options.text:
        return read_documents(path, text, str(options.text), options.header), options
    may_be_smi = bool(_SMILES_SUFFIXES & {suffix.lower() for suffix in path.suffixes})
    if not (may_be_smi or options.smiles):
        return read_text(path, text, options.header), options
    first = first_cells(text)
    line = "".join(islice((line for line in lines_of(text.letters) if line.strip()), 1))
    is_smi = may_be_smi and "," not in line.split()[0]
    if is_smi or (len(first) == 1 and " " in first[0] and options.smiles not in (None, first[0])):
        table = read_text(path, text, options.header, is_smi=True)
        return table, _implying_smiles(options, table.names[0])
    if options.smiles and options.header is None and _starts_with_molecule(first, options.smiles):
        if options.smiles in first:
            options = replace(options, smiles=f"column{first.index(options.smiles) + 1}")
        return read_text(path, text, False), options
    return read_text(path, text, options.header), options


def _implying_smiles(options: Options, column: str) -> Options:
    """Read molecules from this column, unless the options say what to measure."""
    return replace(options, smiles=options.smiles or (None if options.columns else column))


def _starts_with_molecule(first: list[str], column: str) -> bool:
    if column in first and not is_molecule(column):
        return False
    return any(map(is_molecule, first)) and not any("smiles" in cell.casefold() for cell in first)
