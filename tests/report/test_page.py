import html
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

EVIL = "</script><script>alert(1)</script><img src=x> $x^$"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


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


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_in_a_browser(cli, table):
    cli(
        "cluster",
        table,
        "--names",
        "name",
        "--color-by",
        "<b>",
        "--error",
        0.1,
        "--report",
        "page.html",
    )
    address, troubles, requests = Path("page.html").resolve().as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: troubles.append(what))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert page.inner_text("h1") == "2 clusters."
        assert EVIL in page.inner_text("body")
        assert not page.query_selector("img, b")

        page.click("[data-choice='1']")
        for figure in page.query_selector_all("figure")[:3]:
            assert figure.query_selector("[data-cluster='0'].dimmed")
            assert figure.query_selector("[data-cluster='1']:not(.dimmed)")
        page.click("[data-choice='1']")
        assert not page.query_selector(".dimmed")

        dot = (
            page.locator("figure [data-cluster='0']")
            .first.locator("use, path:not(defs path)")
            .first
        )
        dot.scroll_into_view_if_needed()
        page.wait_for_timeout(100)  # Scrolling hides the name.
        dot.hover(force=True)
        assert page.inner_text("#tip").startswith(f"0 {EVIL} (line 2)")

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (troubles, requests) == ([], [address])


def test_the_sections_and_a_command_that_repeats_the_run(cli, table):
    cli("cluster", table, "--header", "--clusters", 2, "--report", "page.html")
    page = Path("page.html").read_text()
    assert re.findall("<h2>(.*)</h2>", page) == [
        "What was read",
        "Clusters",
        "Figures",
        "Outliers",
        "Methods",
    ]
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
        "modes": "in the density",
        "graph": "neighbour graph",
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
