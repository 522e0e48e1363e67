"""The files that commands write."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.terminal import listed
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.tables.sources import STANDARD_INPUT
from mergetree.tables.writing import Columns, text_file, write_beside, write_columns


def check_outputs(sources: list[Path], *outputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy another file."""
    named = [output for output in outputs if output]
    for number, output in enumerate(named):
        if any(_is_same_file(output, source) for source in sources):
            raise InputError(f"The output {output} is the input file. Choose another name.")
        if any(_is_same_file(output, other) for other in named[:number]):
            raise InputError(f"-o and --report both name {output}. Choose two names.")
        if output.is_dir() or output == STANDARD_INPUT:
            raise InputError(f"The output {output} is no file. Give the name of one.")
        if output.suffix.lower() in (".xls", ".xlsm", ".ods", ".json"):
            raise InputError(
                f"{output.suffix} cannot be written. Choose .csv, .tsv, .xlsx or .parquet."
            )
        if not output.parent.is_dir():
            raise InputError(f"The folder {output.parent} for the output does not exist.")


def _is_same_file(output: Path, source: Path) -> bool:
    if source == STANDARD_INPUT:
        with suppress(OSError):  # It may have no file behind it.
            return output.is_file() and os.path.samestat(
                output.stat(), os.fstat(sys.stdin.fileno())
            )
        return False
    if source.is_dir():
        return output.suffix.lower() == ".parquet" and source.resolve() in output.resolve().parents
    if output.exists() and source.exists():
        return output.samefile(source)
    return output.resolve() == source.resolve()


def write_page(path: Path | None, html: str) -> list[str]:
    """Write the report if one was asked for, and return the lines that say so."""
    if path is None:
        return []
    with text_file(path) as text:
        text.write(html)
    return ["", f"Wrote the report {path}."]


def write_labels(output: Path, dataset: Dataset, found: dict[str, Array]) -> list[str]:
    """Write a value of each kind for each row, and return the lines that say so."""
    columns: Columns = {name: dataset.for_each_row(values) for name, values in found.items()}
    if dataset.table:
        kept, names = "the input's rows", write_beside(output, dataset.table, columns)
    else:
        key = "row" if dataset.labels is None else "node"
        rows = np.arange(dataset.n_rows) if dataset.labels is None else dataset.labels
        write_columns(output, {key: rows.tolist()} | columns)
        kept, names = f"each {key}", list(columns)
    return ["", f"Wrote {output}: {kept}, with {listed([repr(name) for name in names])}."]
