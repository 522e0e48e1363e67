"""Check the files that a command will write, before it does any work."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.choices import choose
from mergetree.runtime.files import STANDARD_INPUT, is_same_file, protect_inputs
from mergetree.tables.writing import text_file

if TYPE_CHECKING:
    from mergetree.report.figures import Drawing
    from mergetree.report.page import Page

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
    inputs: Sequence[Path],
    output: Path | None,
    options: Options,
    form: str = "table",
) -> None:
    """Refuse an output that cannot be written, has a misleading name, or would destroy a file."""
    report, model, profiles = options.report, options.save_model, options.profiles
    _check_figures(options)
    named = {"-o": output, "--report": report, "--save-model": model, "--profiles": profiles}
    for (one, path), (other, second) in combinations(named.items(), 2):
        if path and second and is_same_file(path, second):
            raise InputError(f"{one} and {other} both name {path}. Choose two names.")
    allowed = {"newick": _TREES, "saved": {"npz"}}.get(form, _TABLES)
    for path, suffixes in (
        (output, allowed),
        (report, _PAGES),
        (model, {"npz"}),
        (profiles, _TABLES),
    ):
        if path is None:
            continue
        protect_inputs(path, inputs)
        if path.is_dir() or path == STANDARD_INPUT:
            raise InputError(f"The output {path} is no file. Give the name of one.")
        _check_suffix(path, suffixes)
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} for the output does not exist.")


def _check_figures(options: Options) -> None:
    """Refuse a format without a folder, or a folder that is a file."""
    if options.figure_format is not None:
        choose("figure format", options.figure_format, ("svg", "pdf", "png"))
        if options.figures is None:
            raise InputError("--figure-format needs a folder to write in. Name one with --figures.")
    if options.figures and options.figures.exists() and not options.figures.is_dir():
        raise InputError(f"--figures takes a folder, and {options.figures} is a file.")


def write_shown(
    options: Options,
    inputs: Sequence[Path],
    page: Callable[[], "Page"],
    drawings: Callable[[], list["Drawing"]] | None = None,
) -> list[str]:
    """Write the report and the figures that were asked for, and return the lines that say so."""
    from mergetree.report.figures import figure_lines, write_figures

    html, lines = page().html() if options.report else "", []
    if options.figures:
        figures = drawings() if drawings else page().drawings
        paths = write_figures(options.figures, options.figure_format or "svg", figures, inputs)
        lines += figure_lines(paths)
    if options.report:
        with text_file(options.report) as text:
            text.write(html)
        lines += ["", f"Wrote the report {options.report}."]
    return lines


def _check_suffix(path: Path, allowed: set[str]) -> None:
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix.lstrip(".")
    is_packed = name.endswith(".gz") and suffix in ("xlsx", "parquet")
    if suffix in _FORMATS - allowed or is_packed:
        choices = ", ".join(f".{each}" for each in sorted(allowed))
        raise InputError(
            f".{suffix}{'.gz' if is_packed else ''} cannot be written here. Choose {choices}."
        )
