"""A table with a column of SMILES."""

from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.terminal import counted, listed
from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags
from mergetree.runtime.progress import report
from mergetree.tables.columns import find_columns
from mergetree.tables.table import Table

_RADIUS, _BITS = 2, 2048


def read_molecules(path: Path, table: Table, column_name: str) -> Dataset:
    """Fingerprint the molecules that parse, and list the others."""
    column = find_columns(table, column_name)[0]
    smiles = np.strings.strip(table.cells[:, column])
    bits = _fingerprints(smiles.tolist())
    is_parsed = bits.any(axis=1)
    used, failed = np.flatnonzero(is_parsed), np.flatnonzero(~is_parsed & table.is_record)
    if not len(used):
        raise InputError(f"No cell of the column {table.names[column]!r} is a valid SMILES.")
    notes = (*table.notes, f"Fingerprints: Morgan, radius {_RADIUS}, {_BITS} bits.")
    if len(failed):
        places = listed([table.place(row) for row in failed.tolist()], 100)
        notes += (f"Left out {counted(len(failed), 'molecule')} that did not parse: {places}.",)
    columns = (table.names[column],)
    return Dataset(
        path,
        bits[used],
        len(table),
        used,
        "jaccard",
        table=table,
        columns=columns,
        notes=notes,
        labels=smiles,
    )


def _fingerprints(smiles: list[str]) -> Flags:
    """Give a row of bits for each text, and no bits where it is no molecule."""
    try:
        from rdkit import Chem, rdBase
        from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator
    except ImportError as error:
        raise InputError('--smiles needs RDKit. Run: pip install "mergetree[chem]"') from error
    generator = GetMorganGenerator(radius=_RADIUS, fpSize=_BITS)
    bits = np.zeros((len(smiles), _BITS), np.bool_)
    with rdBase.BlockLogs():
        for row, text in enumerate(smiles):
            if molecule := Chem.MolFromSmiles(text):
                bits[row] = generator.GetFingerprintAsNumPy(molecule)
            report("Reading molecules", (row + 1) / len(smiles))
    return bits
