"""The common core of a group of molecules."""

from functools import lru_cache
from typing import Any

_COMPARED, _CHECKED = 6, 200
_FEWEST_ATOMS, _MOSTLY = 5, 0.7
_SECONDS = 1


@lru_cache(maxsize=1024)  # The levels share many clusters.
def common_core(smiles: tuple[str, ...]) -> str | None:
    """Give the SMILES of the largest substructure of a few molecules, if most others have it."""
    from rdkit import Chem, rdBase  # RDKit is an extra.
    from rdkit.Chem import rdFMCS

    with rdBase.BlockLogs():
        molecules = [Chem.MolFromSmiles(each) for each in smiles[:: len(smiles) // _CHECKED + 1]]
        if len(molecules) == 1:
            return str(Chem.MolToSmiles(molecules[0]))
        for most in (_COMPARED, 3 * _COMPARED):
            some = molecules[:: -(-len(molecules) // most)]
            found = rdFMCS.FindMCS(
                some,
                ringMatchesRingOnly=True,
                completeRingsOnly=True,
                bondCompare=rdFMCS.BondCompare.CompareOrderExact,
                timeout=_SECONDS,
            )
            if found.numAtoms < _FEWEST_ATOMS:
                return None
            query = found.queryMol
            atoms = some[0].GetSubstructMatch(query)
            if sum(each.HasSubstructMatch(query) for each in molecules) >= _MOSTLY * len(molecules):
                ends = ((each.GetBeginAtomIdx(), each.GetEndAtomIdx()) for each in query.GetBonds())
                bonds = [some[0].GetBondBetweenAtoms(atoms[a], atoms[b]).GetIdx() for a, b in ends]
                return _written(some[0], list(atoms), bonds)
    return None


def _written(molecule: Any, atoms: list[int], bonds: list[int]) -> str | None:
    """Cut from its neighbours, an aromatic nitrogen needs a hydrogen. Kekulé's form adds that."""
    from rdkit import Chem

    kekulised = Chem.Mol(molecule)
    Chem.Kekulize(kekulised, clearAromaticFlags=True)
    for form in (molecule, kekulised):
        core = Chem.MolFromSmiles(
            Chem.MolFragmentToSmiles(form, atoms, bonds, isomericSmiles=False)
        )
        if core is not None and molecule.HasSubstructMatch(core):
            return str(Chem.MolToSmiles(core))
    return None
