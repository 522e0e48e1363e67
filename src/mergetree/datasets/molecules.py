"""Molecules: a column of SMILES, or an SD file."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.datasets.advice import notes_of
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.inputs import Input
from mergetree.datasets.recipe import Recipe
from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags
from mergetree.runtime.progress import report
from mergetree.runtime.wording import counted, listed
from mergetree.tables.assembly import distinct_names
from mergetree.tables.cells import TEXT
from mergetree.tables.table import Column, Kind, Table

_RADIUS, _BITS = 2, 2048


def read_molecules(given: Input, column: int, recipe: Recipe) -> Dataset:
    """Fingerprint the molecules that parse, and list the others."""
    table = given.content
    smiles = np.strings.strip(table.columns[column].text)
    bits = _fingerprints(smiles.tolist())
    is_parsed = bits.any(axis=1)
    used, failed = np.flatnonzero(is_parsed), np.flatnonzero(~is_parsed & table.is_record)
    notes = (
        *notes_of(table),
        f"Fingerprints: Morgan, radius {_RADIUS}, {_BITS} bits. They ignore chirality, so "
        "stereoisomers count as the same molecule.",
    )
    if len(failed):
        places = listed([table.place(row) for row in failed.tolist()], 100)
        notes += (f"Left out {counted(len(failed), 'molecule')} that did not parse: {places}.",)
    rows = given.source, len(table), used, table, given.whole, smiles
    return Dataset(*rows, data=bits[used], recipe=recipe, notes=notes)


def is_molecule(text: str) -> bool:
    """Say whether a cell is a SMILES, of more atoms than a column's name spells by chance."""
    chem, base = _rdkit()
    with base.BlockLogs():
        molecule = chem.MolFromSmiles(text)
    return molecule is not None and molecule.GetNumAtoms() > 2


def structures(smiles: list[str]) -> list[str]:
    """Draw molecules that parse, as SVG."""
    chem, base = _rdkit()
    from rdkit.Chem.Draw import rdMolDraw2D

    drawings = []
    with base.BlockLogs():
        for text in smiles:
            drawer = rdMolDraw2D.MolDraw2DSVG(200, 130)
            rdMolDraw2D.PrepareAndDrawMolecule(drawer, chem.MolFromSmiles(text))
            drawer.FinishDrawing()
            drawings.append(drawer.GetDrawingText())
    return drawings


def table_of_sdf(path: Path, text: str) -> Table:
    """Give each record's SMILES, title and properties. One that does not parse stays empty."""
    chem, base = _rdkit()
    records = []
    with base.BlockLogs():
        for molecule in chem.ForwardSDMolSupplier(BytesIO(f"{text.rstrip()}\n".encode())):
            record = {}
            if molecule is not None:
                record = {"smiles": chem.MolToSmiles(molecule), "name": molecule.GetProp("_Name")}
                # The blank keeps a property called "name" or "smiles" apart from those two.
                record |= {f"{name} ": molecule.GetProp(name) for name in molecule.GetPropNames()}
            records.append(record)
    if not any(records):
        raise InputError(f"{path} holds no molecule that RDKit can read.")
    titles = list(dict.fromkeys(name for record in records for name in record))
    cells = [np.array([record.get(title, "") for record in records], TEXT) for title in titles]
    names = distinct_names(titles)
    columns = tuple(Column(Kind.TEXT, each.view) for each in cells)
    return Table(names, names, columns, np.ones(len(records), np.bool_))


def _rdkit() -> tuple[Any, Any]:
    try:
        from rdkit import Chem, rdBase
    except ImportError as error:
        raise InputError('Molecules need RDKit. In a clone, run: pip install ".[chem]"') from error
    return Chem, rdBase


def _fingerprints(smiles: list[str]) -> Flags:
    """Give a row of bits for each text, and no bits where it is no molecule."""
    chem, base = _rdkit()
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    generator = GetMorganGenerator(radius=_RADIUS, fpSize=_BITS)
    bits = np.zeros((len(smiles), _BITS), np.bool_)
    with base.BlockLogs():
        for row, text in enumerate(smiles):
            if molecule := chem.MolFromSmiles(text):
                bits[row] = generator.GetFingerprintAsNumPy(molecule)
            report("Reading molecules", (row + 1) / len(smiles))
    return bits
