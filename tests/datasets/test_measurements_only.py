"""What is no measurement is not measured, and what is no table is not read as one."""

import numpy as np
import pandas as pd
import pytest

import mergetree as mt

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(90, 3)).round(2), columns=list("abc"))
ATOMS = "".join(f"Ar {k}.5 {k % 3}.25 0.75\n" for k in range(6))
DUMP = "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n6\nITEM: ATOMS type x y z\n" + ATOMS


def measured(table, **options):
    return mt.analyze(table, resamples=0, **options).to_dict()["columns"]


@pytest.mark.parametrize("axes", ["x y z", "xu yu zu", "pos_x pos_y pos_z", "X Y"])
def test_only_positions_are_wrapped_in_a_box(axes):
    names = [*axes.split(), "vx", "vy", "charge"]
    table = pd.DataFrame(RANDOM.random((30, len(names))), columns=names)
    assert measured(table, box=1, height=0.1) == axes.split()
    assert measured(table, box=[1] * len(names), height=0.1) == names
    assert measured(table, box=1, height=0.1, columns=names) == names


def test_one_length_does_not_wrap_many_unknown_columns():
    with pytest.raises(mt.InputError, match="would wrap all of a, b, c, d"):
        measured(TABLE.assign(d=TABLE.a), box=9, height=1)


@pytest.mark.parametrize("name", ["phone", "Mobile No.", "homePhone", "account_number", "EAN"])
def test_assigned_numbers_are_left_out(name):
    table = TABLE.assign(**{name: RANDOM.integers(2 * 10**9, 10**10, 90)})
    assert measured(table) == ["a", "b", "c"]
    assert name in measured(table.assign(**{name: RANDOM.integers(500, size=90)}))


def test_numbers_that_are_dialled_are_left_out_under_any_name():
    numbers = RANDOM.integers(10**9, 10**10, 90)
    table = TABLE.assign(Kontakt=[f"+49{each}" for each in numbers], revenue=numbers)
    assert measured(table) == ["a", "b", "c", "revenue"]


@pytest.mark.parametrize(
    "lists", [["1, 3", "2, 6"], ["1;3", "6;2"], ["1,3,6", "2,3,6"], ["1 3", "2 6"]]
)
def test_several_answers_are_no_number(lists):
    assert "q" not in measured(TABLE.assign(q=RANDOM.choice(["1", "3", "6", *lists], 90)))


@pytest.mark.parametrize("lists", [["1,3", "2,6"], ["3,1", "6,3"]])
def test_a_comma_that_could_part_answers_is_asked_about(lists):
    table = TABLE.assign(q=RANDOM.choice(["1", "3", "6", *lists], 90))
    with pytest.raises(mt.InputError, match="between several answers"):
        measured(table)
    assert "q" in measured(table.assign(a=TABLE.a.astype(str).str.replace(".", ",")))
    assert "q" in measured(TABLE.assign(q=RANDOM.choice(["1", "1,5", "2", "2,5"], 90)))


@pytest.mark.parametrize(
    ("content", "skip", "name"),
    [
        (f'6\nLattice="9 0 0 0 9 0 0 0 9"\n{ATOMS}', None, "XYZ"),
        (f"6\n\n{ATOMS}" * 2, 2, "XYZ"),
        (DUMP, 4, "LAMMPS dump"),
        (DUMP * 2, 5, "LAMMPS dump"),
        ("title\n\n6 atoms\n0.0 9.0 xlo xhi\n\nAtoms\n1 1 0 0 0\n", None, "LAMMPS data"),
        (
            "water\n 1\n    1SOL     OW    1   0.126   1.624   1.679\n 1.8 1.8 1.8\n",
            None,
            "GROMACS",
        ),
        ("ATOM      1  N   ALA A   1      11.104   6.134  -6.504  1.00  0.00\n" * 3, None, "PDB"),
    ],
)
def test_files_of_simulations_are_refused_by_name(write, content, skip, name):
    with pytest.raises(mt.InputError, match=f"{name}.*ASE or MDAnalysis"):
        measured(write(content, "run.txt"), skip=skip)


def test_the_atoms_of_one_frame_are_a_table(write):
    assert len(measured(write(f"6\ncomment\n{ATOMS}", "one.xyz"), skip=2, height=1)) == 3
