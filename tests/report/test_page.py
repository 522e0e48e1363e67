import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mergetree as mt

EVIL = "</script><script>alert(1)</script><img src=x> $x^$"


@pytest.fixture
def table(cli):
    X = np.random.default_rng(0).normal(size=(60, 2)) + np.tile([[0, 0], [12, 12]], (30, 1))
    columns = {
        EVIL: X[:, 0],
        "y": X[:, 1],
        "name": [f"{k} {EVIL}" for k in range(60)],
        "<b>": ["<i>", EVIL] * 30,
    }
    pd.DataFrame(columns).to_csv("it's; here.csv", index=False)
    return "it's; here.csv"


def test_the_sections_and_a_command_that_repeats_the_run(cli, table):
    cli("cluster", table, "--header", "--clusters", 2, "--report", "page.html")
    page = Path("page.html").read_text()
    assert {"What was read", "Methods"} <= set(re.findall("<h2>(.*)</h2>", page))
    Path("page.html").unlink()
    cli(*shlex.split(html.unescape(re.search("<pre>(.*)</pre>", page)[1]))[1:])
    assert Path("page.html").read_text() == page


@pytest.mark.parametrize(
    ("content", "options", "caption"),
    [
        (",a,b,c\na,0,1,7\nb,1,0,5\nc,7,5,0\n", [], "Sammon"),
        (
            "source,target,distance\na,b,1\nc,d,5\n",
            ["--height", 2],
            "true edge lengths",
        ),
        (
            "smiles\nCCO\nCCCO\nc1ccccc1\n",
            ["--smiles", "smiles", "--similarity", 0.5],
            "beside its nearest neighbours",
        ),
        ("lat,lon\n0,179\n0,-179\n50,0\n", ["--metric", "haversine"], "The places"),
        ("x\n1\n", [], "principal components"),
        (
            "a,b,c\n1,2,3\n1,2,3\n2,9,1\n",
            ["--method", "ward", "--clusters", 2],
            "principal components",
        ),
        ("x\n1\n2\n4\n", ["--method", "hdbscan"], "principal components"),
    ],
)
def test_each_kind_of_input_gets_its_map(cli, write, content, options, caption):
    cli("cluster", write(content), *options, "--report", "page.html")
    assert caption in Path("page.html").read_text()


def test_the_other_commands(cli, table, penguins):
    cli("modes", table, "--names", "name", "--report", "modes.html")
    cli("modes", penguins, "--report", "graph.html")
    cli("compare", table, table, "--report", "compare.html")
    cli("tree", table, "-o", "saved")
    cli("cluster", "saved", "--report", "saved.html")
    headlines = {
        "modes": "At least 2 peaks, at (",
        "graph": "peaks",
        "compare": "No difference was found",
        "saved": "2 clusters",
    }
    for name, headline in headlines.items():
        page = Path(f"{name}.html").read_text()
        assert headline in re.search("<h1>(.*)</h1>", page)[1]
        assert "<img" not in page


def test_no_file_is_lost_to_a_report(cli, table):
    assert "is the input" in cli.error("cluster", table, "--report", table)
    assert "both name" in cli.error("cluster", table, "--report", "out", "-o", "./out")
    assert "Unknown column" in cli.error(
        "cluster", table, "--report", "page.html", "--color-by", "x"
    )
    assert not Path("page.html").exists()


def test_the_dots_of_a_large_tree_share_their_shapes(cli):
    np.save("rows.npy", np.random.default_rng(0).normal(size=(20_000, 2)))
    cli("cluster", "rows.npy", "--height", 0.03, "--report", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert page.count("<path") < page.count("<use") / 5


@pytest.mark.parametrize(
    ("form", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_figures_as_files(cli, table, form, start):
    cli("cluster", table, "--figures", "out/figures", "--figure-format", form, "--resamples", 0)
    files = {path.name: path.read_bytes() for path in Path("out/figures").iterdir()}
    assert sorted(files) == [
        f"{name}.{form}" for name in ("dendrogram", "heatmap", "map", "mergegram")
    ]
    assert all(content.startswith(start) for content in files.values())
    if form == "svg":
        assert all(f">{k} &lt;/script" in files["dendrogram.svg"].decode() for k in range(60))
        assert all(
            mt.plot.cluster_color(1).lower().encode() in content for content in files.values()
        )
    assert form != "pdf" or b"/Type3" not in files["map.pdf"]


def test_the_figures_of_the_other_commands(cli, table):
    cli("modes", table, "--figures", "modes")
    cli("compare", table, table, "--figures", "compare")
    assert Path("modes/density.svg").exists()
    assert Path("compare/dendrogram_2.svg").exists()
    assert "needs a folder" in cli.error("cluster", table, "--figure-format", "pdf")
    assert "is a file" in cli.error("cluster", table, "--figures", table)


def test_an_array_with_a_table_beside_it(cli):
    X = np.random.default_rng(0).normal(size=(60, 5)) + np.tile([[0], [9]], (30, 1))
    texts = [f"the {['lost card', 'slow transfer'][k % 2]} is case {k}" for k in range(60)]
    np.savez("rows.npz", X=X, y=np.arange(60))
    pd.DataFrame({"text": texts}).to_csv("about.csv", index=False)
    cli("cluster", "rows.npz", "--metadata", "about.csv", "--report", "page.html", "-o", "out.csv")
    assert '"name": "lost card' in Path("page.html").read_text()
    assert pd.read_csv("out.csv")["text"].tolist() == texts
    np.save("fewer.npy", X[1:])
    assert "has 60 rows" in cli.error("cluster", "fewer.npy", "--metadata", "about.csv")


@pytest.mark.parametrize("source", ["table.csv", "rows.npy --metadata table.csv"])
def test_an_excluded_class_is_nowhere_on_the_page(cli, source):
    X = np.random.default_rng(0).normal(size=(60, 2)) + np.tile([[0], [9]], (30, 1))
    np.save("rows.npy", X)
    pd.DataFrame(X, columns=["a", "b"]).assign(status=["ill", "well"] * 30).to_csv(
        "table.csv", index=False
    )
    for options, is_shown in (([], True), (["--exclude", "status"], False)):
        cli("cluster", *source.split(), *options, "--resamples", 0, "--report", "page.html")
        assert ("ill (100%" in Path("page.html").read_text()) == is_shown
