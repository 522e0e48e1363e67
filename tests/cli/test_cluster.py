import csv
import gzip
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from mergetree.cli.waiting import LongRunNotice
from mergetree.runtime.progress import NEIGHBOURS

PLACES = """\
name,code,latitude,longitude
Windhoek,NA,-22.56,17.08
"Katutura, north",NA,-22.520,17.06
Nowhere,,,
Oslo,NO,59.91,10.75
"""


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def labels_of(path):
    return [row[-1] for row in rows_of(path)[1:]]


def test_the_output_keeps_every_row_and_cell(cli, write):
    source = write(gzip.compress(PLACES.encode()), "places.csv.gz")
    facts = cli.json("cluster", source, "--metric", "haversine", "--height", 10, "-o", "out.csv")
    assert (facts["rows"], facts["rows_used"], facts["sizes"]) == (4, 3, [2, 1])
    assert facts["columns"] == ["latitude", "longitude"]
    assert [row[:-2] for row in rows_of("out.csv")] == list(csv.reader(PLACES.splitlines()))
    assert labels_of("out.csv") == ["0", "0", "", "1"]


def test_the_summary_says_what_was_read(cli, penguins):
    options = "--exclude", "year", "--scale", "zscore", "--min-samples", 5, "--height", 0.8
    text = cli("cluster", penguins, *options).stdout
    for part in ("344 rows", "342 used", "year (excluded)", "species (text)", "zscore scaling"):
        assert part in text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n1,2\n3,inf\n", [], "row 1 (line 3)"),
        ("x,y\n", [], "no rows"),
        ("", [], "no rows"),
        ("x,y\n1,\n,2\n", ["--missing", "drop"], "missing value"),
        ("x,y\n1,2\n3,~0.01\n", [], "'~0.01' in row 1"),
        ("x,y\n1,2\n", ["--columns", "xx"], "Did you mean 'x'"),
        ("x,y\n1,2\n", ["--metric", "cosin"], "Did you mean 'cosine'"),
        ("a,b\n,\n1,\n120,2\n", ["--metric", "haversine"], "row 2 (line 4)"),
        (PLACES, ["--metric", "haversine", "--columns", "longitude,latitude"], "swapped"),
        ("x,y\n1,2\n", ["--similarity", 0.5], "--height does not go with --similarity"),
        (",a,b\na,0,1\nb,5,0\n", [], "not symmetric"),
        ("source,target,distance\na,b,-1\n", [], "negative"),
    ],
)
def test_bad_input_leaves_the_output_untouched(cli, write, content, options, message):
    output = write("precious", "out.csv")
    assert message in cli.error("cluster", write(content), "--height", 1, "-o", output, *options)
    assert output.read_text() == "precious"


def test_the_input_is_never_overwritten(cli, write):
    source = write(PLACES)
    assert "is the input" in cli.error("cluster", source, "--height", 1, "-o", source.name)
    assert source.read_text() == PLACES


def test_a_missing_file(cli):
    assert "absent.csv" in cli.error("cluster", "absent.csv", "--height", 1)


def test_users_text_cannot_steer_the_terminal(cli, write):
    source = write("name,x\x1b[2J\n\x1b]0;a\x07,1\nb,2\n")
    assert "\x1b" not in cli("cluster", source, "--height", 0, "--names", "name").output


@pytest.mark.parametrize(
    "content",
    [
        ",a,b,c\na,0,1,7\nb,1,0,5\nc,7,5,0\n",
        "town,c,a,b\na,7,0,1\nb,5,1,0\nc,0,7,5\n",
        ",a,b,c\na,0,,\nb,1,0,\nc,7,5,0\n",
        "c,b,a,town\n7,1,0,a\n5,0,1,b\n0,5,7,c\n",
        ",a,b,c\n,-,-,-\na,0,1,7\nb,1,0,5\nc,7,5,0\nSource: an atlas\n",
        ",a,b,c\na,,,\nb,1,,\nc,7,5,\n",
        "0,1,7\n1,0,5\n7,5,0\n",
        "source,target,distance\na,b,1\nc,b,5\na,c,7\nb,a,1\n",
    ],
)
def test_distances_are_not_clustered_as_points(cli, write, content):
    facts = cli.json("cluster", write(content), "--height", 1)
    assert (facts["metric"], facts["tree_length"], facts["sizes"]) == ("precomputed", 6, [2, 1])


def test_a_matrix_read_as_points_gets_a_warning(cli, write):
    source = write("0,1,7\n1,0,5\n7,5,0\n")
    result = cli("cluster", source, "--height", 1, "--metric", "euclidean")
    assert "looks like a matrix of distances" in result.stderr


def test_npy_rows_and_matrices(cli):
    X = np.array([[0, 0], [3, 4], [np.nan, 1], [3, 5]])
    np.save("rows.npy", X)
    np.save("square.npy", squareform(pdist(X[[0, 1, 3]])))
    assert (
        cli.json("cluster", "rows.npy", "--missing", "drop", "--height", 1, "-o", "out.csv")[
            "tree_length"
        ]
        == 6
    )
    assert labels_of("out.csv") == ["1", "0", "", "0"]
    assert cli.json("cluster", "square.npy", "--height", 1)["tree_length"] == 6


def test_molecules_that_do_not_parse_shift_no_rows(cli, write):
    source = write("smiles,id\nCCCCCCO,1\nC1CC,2\nc1ccccc1,3\nCCCCCCCO,4\n")
    result = cli("cluster", source, "--smiles", "SMILES", "--similarity", 0.7, "-o", "out.csv")
    assert "did not parse: row 1 (line 3)" in result.stdout
    assert labels_of("out.csv") == ["0", "", "1", "0"]


def test_a_missing_extra_names_its_install_command(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    error = cli.error("cluster", write("smiles\nCCO\n"), "--smiles", "smiles", "--height", 1)
    assert "pip install" in error


def test_representatives_are_medoids_and_chaining_gets_a_warning(cli, write):
    source = write("x\n" + "".join(f"{x}\n" for x in [*range(21), 99]))
    assert cli.json("cluster", source, "--height", 1)["representatives"] == [10, 21]
    assert "chaining" in cli("cluster", source, "--height", 1).stderr


def test_a_short_tree_says_that_it_is_one(cli, write):
    assert "short tree" in cli("cluster", write("x\n1\n2\n"), "--height", 1, "--short").stdout


@pytest.mark.parametrize(("share", "is_said"), [(0.002, True), (0.5, False)])
def test_long_exact_work_names_the_short_tree(capsys, share, is_said):
    notice = LongRunNotice(iter([0, 0, 3]).__next__)
    notice(NEIGHBOURS, 0.001)
    notice(NEIGHBOURS, share)
    assert ("--short" in capsys.readouterr().err) == is_said


def test_columns_that_name_or_colour_the_rows_are_not_measured(cli, write):
    rows = "".join(
        f"{k * 37 % 101},{int((4 * k) ** 0.5)},{k % 7 + 0.5},{k % 5 * 20 + k}\n" for k in range(36)
    )
    options = write("sample,shade,x,y\n" + rows), "--names", "sample", "--report", "page.html"
    assert cli.json("cluster", *options, "--color-by", "shade")["columns"] == ["x", "y"]
    assert cli.json("cluster", *options, "--color-by", "y")["columns"] == ["shade", "x", "y"]
    assert "[0, " in Path("page.html").read_text(encoding="utf-8")
