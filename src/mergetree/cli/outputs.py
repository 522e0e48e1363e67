"""Check the files that a command will write, before it does any work."""

import os
import sys
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from mergetree.errors import InputError
from mergetree.runtime.files import is_same_file
from mergetree.tables.sources import STANDARD_INPUT
from mergetree.tables.writing import text_file

_TABLES, _PAGES, _TREES = {"csv", "tsv", "xlsx", "parquet"}, {"html", "htm"}, {"nwk", "newick"}
_OTHERS = (
    "png jpg jpeg gif svg pdf eps ps tif tiff webp bmp doc docx ppt pptx odt rtf tex md ipynb xls "
    "xlsm xlsb ods json jsonl geojson xml yaml yml toml npy npz pkl pickle h5 hdf5 h5ad nc mat rds "
    "rdata rda sav dta sas7bdat feather arrow orc avro db sqlite zip tar bz2 xz zst 7z sdf mol smi "
    "shp kml fasta nex nexus phy graphml gml"
)
_FORMATS = _TABLES | _PAGES | _TREES | set(_OTHERS.split())
"""Suffixes from which other programs expect a format."""


def check_outputs(
    sources: list[Path],
    output: Path | None,
    report: Path | None = None,
    *,
    form: str = "table",
    model: Path | None = None,
) -> None:
    """Refuse an output that cannot be written, has a misleading name, or would destroy a file."""
    named = {"-o": output, "--report": report, "--save-model": model}
    for (one, path), (other, second) in combinations(named.items(), 2):
        if path and second and is_same_file(path, second):
            raise InputError(f"{one} and {other} both name {path}. Choose two names.")
    allowed = {"newick": _TREES, "saved": {"npz"}}.get(form, _TABLES)
    for path, suffixes in ((output, allowed), (report, _PAGES), (model, {"npz"})):
        if path is None:
            continue
        if any(_would_change(path, source) for source in sources):
            raise InputError(f"The output {path} is the input file. Choose another name.")
        if path.is_dir() or path == STANDARD_INPUT:
            raise InputError(f"The output {path} is no file. Give the name of one.")
        _check_suffix(path, suffixes)
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} for the output does not exist.")


def write_page(path: Path | None, html: str) -> list[str]:
    """Write the report if one was asked for, and return the lines that say so."""
    if path is None:
        return []
    with text_file(path) as text:
        text.write(html)
    return ["", f"Wrote the report {path}."]


def _check_suffix(path: Path, allowed: set[str]) -> None:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix.lstrip(".")
    is_packed = name.endswith(".gz") and suffix in ("xlsx", "parquet")
    if suffix in _FORMATS - allowed or is_packed:
        choices = ", ".join(f".{each}" for each in sorted(allowed))
        raise InputError(
            f".{suffix}{'.gz' if is_packed else ''} cannot be written here. Choose {choices}."
        )


def _would_change(output: Path, source: Path) -> bool:
    if source == STANDARD_INPUT:
        with suppress(OSError):  # It may have no file behind it.
            return output.is_file() and os.path.samestat(
                output.stat(), os.fstat(sys.stdin.fileno())
            )
        return False
    if source.is_dir():
        return output.suffix.lower() == ".parquet" and source.resolve() in output.resolve().parents
    return is_same_file(output, source)
