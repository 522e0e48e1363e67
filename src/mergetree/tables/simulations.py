"""Recognise the files of molecular simulations, which look like tables and are none."""

import re
from pathlib import Path

from mergetree.errors import InputError
from mergetree.tables.phylip import read_phylip

_HEAD = 2**18
_POSITION = r"(?:[ \t]+[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?){3}"
_COUNT = r"[ \t]*\d+[ \t]*\r?\n"
_FORMATS = {
    "an XYZ file, whose frames each start with a count and a comment": (
        rf"{_COUNT}.*\n[ \t]*\w{{1,4}}{_POSITION}"
    ),
    "a LAMMPS dump": r"ITEM: (?:TIMESTEP|NUMBER OF ATOMS|BOX BOUNDS|ATOMS)\b",
    "a LAMMPS data file": r"[-+\d.eE \t]+ xlo xhi\b",
    "a GROMACS structure": rf"{_COUNT} *\d+[A-Za-z]\w* +[\w']+(?: +\d+)?{_POSITION}",
    "a PDB file": r"(?:ATOM  |HETATM)[ \d]{4}\d .{18}[ \d-]{4}\.\d{3}",
}
"""What starts a frame in each format."""


def refuse_simulation(path: Path, letters: str, skip: int) -> None:
    """Refuse such a file, unless skipping lines leaves only the atoms of one frame."""
    for name, pattern in _FORMATS.items():
        start = re.compile(f"^{pattern}", re.MULTILINE)
        found = start.match(letters) if "XYZ" in name else start.search(letters, 0, _HEAD)
        if found and start.search(letters.split("\n", skip)[-1]) and not read_phylip(letters):
            raise InputError(
                f"{path} is {name}. That is no table, and would be misread as one. Read it with "
                "ASE or MDAnalysis, and give one frame's positions as an array, or as .npy."
            )
