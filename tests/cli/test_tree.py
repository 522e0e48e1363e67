from pathlib import Path

import pytest

TABLE = "name,x\na,0\nskipped,\nb,1\nc,3\n"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-o", "out.nwk", "--names", "name"], ["(c:2.0,(a:1.0,b:1.0):1.0);"]),
        (
            ["-o", "out", "--format", "linkage"],
            ["left,right,height,size", "0,1,1.0,2", "2,3,2.0,3"],
        ),
        (
            ["-o", "out", "--format", "mergegram"],
            ["birth,death", "0.0,0.5", "0.0,0.5", "0.0,1.0", "0.5,1.0", "1.0,inf"],
        ),
    ],
)
def test_formats(cli, write, options, expected):
    assert cli.json("tree", write(TABLE), *options)["tree_length"] == 3
    assert Path(options[1]).read_text().splitlines() == expected


def test_edges_count_the_files_rows_and_read_back(cli, write):
    cli("tree", write(TABLE), "-o", "edges.csv")
    rows = [line.split(",") for line in Path("edges.csv").read_text().splitlines()[1:]]
    assert [({a, b}, length) for a, b, length in rows] == [({"0", "2"}, "1.0"), ({"2", "3"}, "2.0")]
    assert cli.json("tree", "edges.csv")["tree_length"] == 3


def test_a_saved_tree_stands_in_for_its_file(cli, write):
    cli("tree", write(TABLE), "-o", "saved")
    cli("cluster", "saved", "--height", 1, "-o", "out.csv")
    assert Path("out.csv").read_text().splitlines() == [
        "row,cluster_name,cluster",
        "0,cluster 0,0",
        "1,,",
        "2,cluster 0,0",
        "3,cluster 1,1",
    ]
    assert "needs the rows" in cli.error("tree", "saved", "-o", "edges.csv")
    assert "--scale does not apply" in cli.error("tree", "saved", "--scale", "range")
