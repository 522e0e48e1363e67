import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import mergetree as mt
from mergetree.tables.phylip import read_phylip

D = squareform(pdist([[0], [0.01], [0.04], [0.34], [0.36]])).round(6)
NAMES = ["ant", "bee 2", "cat", "a_long_one", "eel"]
PAIRS = [(i, j) for i in range(5) for j in range(5)]


def phylip(places, join=" ".join):
    rows = [
        name.ljust(10) + join(f"{D[i, j]:.4f}" for j in places(i)) for i, name in enumerate(NAMES)
    ]
    return "    5\n" + "\n".join(rows) + "\n"


def pairs(header, value, kept=PAIRS):
    return header + "".join(f"n{i},n{j},{value(D[i, j])}\n" for i, j in kept)


LOWER = [(i, j) for i, j in PAIRS if j < i]
FILES = {
    "square": phylip(lambda i: range(5)),
    "wrapped": phylip(lambda i: range(5), "\n  ".join),
    "lower": phylip(range),
    "lower with its diagonal": phylip(lambda i: range(i + 1)),
    "upper": phylip(lambda i: range(i + 1, 5)),
    "similarities under names": pd.DataFrame(1 - D, columns=NAMES).to_csv(index=False),
    "percentages": pd.DataFrame(100 - 100 * D, NAMES, NAMES).to_csv(),
    "all pairs": "".join(f"n{i}\tn{j}\t{D[i, j]}\t0\t5/1000\n" for i, j in PAIRS),
    "all similar pairs": pairs("", lambda d: 1 - d),
    "tanimoto": pairs("source,target,tanimoto\n", lambda d: 1 - d, LOWER),
    "identity": pairs("query,reference,ANI\n", lambda d: 100 - 100 * d, LOWER),
    "named distances": pairs("a,b,dist\n", float, LOWER),
}


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_tree(cli, write, name):
    found = cli.json("cluster", write(FILES[name]), "--similarity", 0.97)
    assert (found["sizes"], found["tree_length"]) == ([3, 2], pytest.approx(0.36))


@pytest.mark.parametrize("header", ["source,target,weight\n", "a,b,value\n", ""])
def test_values_that_could_be_either_are_asked_about(cli, write, header):
    file = write(pairs(header, lambda d: 1 - d, LOWER))
    assert "--values similarities" in cli.error("tree", file)
    assert cli.json("tree", file, "--values", "similarities")["tree_length"] == pytest.approx(0.36)
    assert cli.json("tree", file, "--values", "distances")["tree_length"] > 2


def test_games_between_teams_are_rows(cli, write):
    rows = "".join(f"t{i},t{j},{i + j / 7},{j * 1.5}\n" for i, j in PAIRS if i != j)
    assert cli.json("tree", write("home,away,goals,shots\n" + rows))["columns"] == [
        "goals",
        "shots",
    ]


def test_points_under_their_count_are_no_matrix():
    assert read_phylip("3\n1.5 2\n3 4\n5 7\n") is None


@pytest.mark.parametrize("form", [np.asarray, squareform, sparse.csr_array])
def test_a_distance_below_zero_by_rounding_is_zero(form):
    matrix = D.copy()
    matrix[0, 1] = matrix[1, 0] = -2e-16
    assert mt.spanning_tree(form(matrix), "precomputed").weights[0] == 0
    matrix[0, 1] = matrix[1, 0] = -0.01
    with pytest.raises(mt.InputError, match="negative"):
        mt.spanning_tree(form(matrix), "precomputed")


def test_the_library_warns_of_a_matrix_given_as_rows():
    with pytest.warns(UserWarning, match="precomputed"):
        mt.cluster_tree(D)
    assert mt.analyze(pd.DataFrame(D, NAMES, NAMES)).to_dict()["metric"] == "precomputed"
