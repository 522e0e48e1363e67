import pandas as pd
import pytest
from rdkit import Chem

SMILES = ["CCCCCCO", "CCCCCCCO", "C[C@H](N)c1ccccc1 |&1:1|", "C[C@@H](N)c1ccccc1"]


def sdf():
    return "".join(
        Chem.MolToMolBlock(Chem.MolFromSmiles(each)) + "> <pKa>\n9\n\n$$$$\n" for each in SMILES
    )


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.smi", "".join(f"{s} name {k}\n" for k, s in enumerate(SMILES)), []),
        ("a.smi", "SMILES\tID\n" + "".join(f"{s}\t{k}\n" for k, s in enumerate(SMILES)), []),
        ("a.txt", "".join(f"{s}\tM{k}\n" for k, s in enumerate(SMILES)), ["--smiles", "column1"]),
        ("a.txt", "smiles name\n" + "".join(f"{s} M\n" for s in SMILES), ["--smiles", "smiles"]),
        ("a.csv", "smiles\n" + "".join(f"{s}\n" for s in SMILES), ["--smiles", "smiles"]),
        ("a.sdf", sdf(), []),
    ],
)
def test_each_file_gives_all_its_molecules(cli, write, name, content, options):
    found = cli.json("cluster", write(content, name), *options, "--similarity", 0.7, "-o", "o.csv")
    assert (found["rows"], found["sizes"]) == (4, [2, 2])
    assert "chirality" in " ".join(found["notes"])
    assert pd.read_csv("o.csv").cluster.tolist() == [0, 0, 1, 1]
