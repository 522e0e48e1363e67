import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mergetree as mt


@pytest.fixture
def lines(write):
    def lines(*clouds):
        return [
            write("x\n" + "".join(f"{x}\n" for x in cloud), f"cloud{number}.csv")
            for number, cloud in enumerate(clouds)
        ]

    return lines


def test_two_files(cli, lines):
    files = lines([0, 1, 3, 7, 10], [0, 1, 4, 6, 10])
    facts, text = cli.json("compare", *files), cli("compare", *files).stdout
    assert (facts["mergegram_distance"], facts["persistence_distance"]) == (0.5, 0)
    assert facts["merge_distortion"] == 2
    assert 0.5 - 1e-12 < facts["hausdorff_at_least"] <= 0.5
    for part in ("The cause:", "No rigid motion", "row 2 (line 4) and row 3 (line 5)"):
        assert part in text


@pytest.mark.parametrize("option", [["--min-samples", 2], ["--metric", "manhattan"], ["--short"]])
def test_rigid_motions_are_for_exact_euclidean_single_linkage(cli, lines, option):
    assert "rigid motion" not in cli("compare", *lines([0, 10], [0, 0, 3, 30]), *option).stdout


def test_all_files_get_one_scaling(cli, write):
    a, b = write("x,y\n0,5\n2,5\n", "a.csv"), write("Y,X\n5,0\n5,8\n5,8\n", "b.csv")
    facts = cli.json("compare", a, b, "--scale", "range")
    assert (facts["mergegram_distance"], facts["merge_distortion"]) == (0.375, None)


def test_rows_are_matched_by_name(cli, write):
    a, b = write("n,x\np,0\nq,1\nr,5\n", "a.csv"), write("n,x\nr,5\np,0\nq,1\n", "b.csv")
    assert cli.json("compare", a, b, "--names", "n")["merge_distortion"] == 0
    assert cli.json("compare", a, b)["merge_distortion"] == 3


def test_cluster_reads_the_matrix_of_many_files(cli, lines):
    files = lines([0, 1], [0, 50], [5, 6.2], [0, 51])
    assert (
        "Furthest apart: cloud0.csv against cloud3.csv" in cli("compare", *files, "-o", "D").stdout
    )
    facts = cli.json("cluster", "D", "--height", 1)
    assert (facts["metric"], facts["sizes"]) == ("precomputed", [2, 2])


def test_trees_that_were_scaled_apart_are_refused(cli, lines):
    for name, file in zip("ab", lines([0, 1], [0, 5]), strict=True):
        cli("tree", file, "--scale", "range", "-o", name)
    assert "differ in their scaling" in cli.error("compare", "a", "b")
    assert "at least two" in cli.error("compare", "a")


def test_a_column_is_measured_in_all_files_or_in_none(cli, write):
    a, b = (
        write("x,y,z\n" + "".join(f"{k / 7},{k / 3},{k % 3 + e}\n" for k in range(20)), f"{e}.csv")
        for e in (0, 0.001)
    )
    assert "'z' is measured in" in cli.error("compare", a, b)
    assert cli.json("compare", a, b, "--columns", "x,y,z")["hausdorff_at_least"] <= 0.001


def test_logarithms_are_compared_only_with_logarithms(cli, lines):
    files = lines([1, 2, 9], [1, 5, 30])
    cli("tree", files[0], "--log", "-o", "logged")
    assert "in logarithms" in cli.error("compare", "logged", files[0])
    assert "clouds of logarithms" in cli("compare", *files, "--log").stdout


@pytest.mark.parametrize("count", [3, 5, 14])
def test_the_headline_covers_a_shift_that_the_furthest_pair_does_not_show(cli, count):
    random = np.random.default_rng(0)
    rows = random.normal(size=(120, 3))
    rough = [rows + random.normal(0, 0.3, rows.shape) for _ in range(count - 2)]
    files = [f"{number}.csv" for number in range(count)]
    for file, values in zip(files, [rows, *rough, rows + np.array([0, 0, 2])], strict=True):
        pd.DataFrame(values, columns=["a", "b", "c"]).to_csv(file, index=False)
    text = cli("compare", *files, "--report", "page.html").stdout
    page = Path("page.html").read_text()
    headline = re.search("<h1>(.*)</h1>", page)[1]
    assert headline.startswith("Among the 14" if count == 14 else f"{count - 1}.csv differs")
    assert f"0.csv against {count - 1}.csv" in text
    assert headline in text
    assert headline in mt.analyze_differences(files).verdict
    assert "differ (p &lt; 0.001), in c" in page
    assert "no difference found" in page


def test_the_odd_file_and_its_column_are_named_and_drawn(cli, tmp_path):
    for seed, name in enumerate("abc"):
        X = np.random.default_rng(seed).normal(size=(200, 2)) + np.array([0, 2 * (name == "b")])
        np.savetxt(f"{name}.csv", X, delimiter=",", header="zinc,lead", comments="")
    cli("compare", "a.csv", "b.csv", "c.csv", "--report", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<h1>b.csv differs from the others, in lead.</h1>" in page
    assert "lead in each data set" in page and "dendrogram of b.csv" in page
