"""The percolation threshold of a lattice."""

import re

from mergetree.errors import InputError
from mergetree.percolation.lattices import LatticeThreshold, bethe_percolation, lattice_percolation


def simulate(shape: str, kind: str, runs: int, seed: int, jobs: int | None) -> LatticeThreshold:
    """Read a shape such as ``128x128`` or ``bethe3``, and run it."""
    text = shape.strip().casefold()
    if bethe := re.fullmatch(r"bethe[ :]?(\d+)", text):
        return bethe_percolation(int(bethe[1]), kind, runs, seed, jobs)
    if not re.fullmatch(r"\d+(\s*[x,\N{MULTIPLICATION SIGN}]\s*\d+)*", text):
        raise InputError(
            f"The lattice must be given as 128x128, 24x24x24 or bethe3, not {shape!r}."
        )
    return lattice_percolation([*map(int, re.findall(r"\d+", text))], kind, runs, seed, jobs)
