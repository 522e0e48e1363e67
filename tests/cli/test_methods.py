import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

from tests import oracles

RANDOM = np.random.default_rng(0)
CLOUD = RANDOM.normal(size=(200, 3))
GROUPS = CLOUD + np.tile([[0, 0, 0], [7, 7, 7]], (100, 1))


def save(X, **more):
    pd.DataFrame(X).add_prefix("c").assign(**more).to_csv("data.csv", index=False)
    return "data.csv"


def test_penguins_need_no_options(cli, penguins):
    facts = cli.json("cluster", penguins, "-o", "out.csv")
    assert (facts["clusters"], facts["scale"], facts["tendency"]) == (3, "zscore", None)
    assert facts["columns_left_out"]["year"] == "category"
    assert list(pd.read_csv("out.csv").columns[-6:]) == [
        "outlier_score",
        "is_outlier",
        "is_core",
        "confidence",
        "cluster_name",
        "cluster",
    ]


def test_one_cluster_leads_with_its_outliers(cli):
    text = cli("cluster", save(np.vstack([CLOUD, [0, 0, 14]])), "--scale", "none").stdout
    assert "1 outlier. Otherwise one cluster: no group of rows stands apart." in text
    assert "row 200 (line 202): " in text
    assert "high c2" in text


@pytest.mark.parametrize("method", ["ward", "average", "complete"])
def test_scipys_linkages_have_no_certificates(cli, method):
    options = "cluster", save(CLOUD), "--method", method, "--clusters", 4
    assert "survive" not in cli(*options, "-o", "out.csv").stdout
    expected = hierarchy.fcluster(hierarchy.linkage(CLOUD, method), 4, "maxclust")
    assert oracles.partition(pd.read_csv("out.csv").cluster) == oracles.partition(expected)
    assert "no certificates" in cli.error(*options, "--error", 1)


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--short"],
        ["--clusters", 2],
        ["--method", "single", "--clusters", 2],
        ["--method", "HDBSCAN"],
        ["--method", "leaf", "--min-cluster-size", 40],
    ],
)
def test_the_other_methods_have_them(cli, options):
    error = [] if "--short" in options else ["--error", 0.01]
    facts = cli.json("cluster", save(GROUPS), *options, *error)
    assert facts["sizes"] == [100, 100]
    assert [c["core_size"] for c in facts.get("certificates", [])] == [100, 100][: len(error)]


def test_a_saved_tree_needs_no_options_either(cli):
    cli("tree", save(GROUPS), "-o", "saved")
    assert cli.json("cluster", "saved")["sizes"] == [100, 100]
    assert "needs the rows" in cli.error("cluster", "saved", "--method", "ward", "--clusters", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "single"], "needs --height or --similarity or --clusters"),
        (["--method", "hdbscan", "--clusters", 2], "does not apply"),
        (["--method", "auto", "--height", 2], "does not apply"),
        (["--method", "ward", "--clusters", 2, "--metric", "cosine"], "needs Euclidean"),
        (["--clusters", 2, "--min-cluster-size", 9], "does not apply"),
        (["--clusters", 201], "--clusters must"),
        (["--log"], "needs values above 0, but 'c1'"),
    ],
)
def test_options_that_do_not_fit(cli, options, message):
    assert message in cli.error("cluster", save(CLOUD), *options)


@pytest.mark.parametrize(
    ("X", "options", "metric", "scale"),
    [
        (CLOUD * [1, 1, 100], [], "euclidean", "zscore"),
        (CLOUD * [1, 1, 100], ["--height", 1], "euclidean", "none"),
        (CLOUD * [1, 2, 3], [], "euclidean", "none"),
        (CLOUD / np.linalg.norm(CLOUD, axis=1)[:, None], [], "cosine", "none"),
        (CLOUD / np.linalg.norm(CLOUD, axis=1)[:, None], ["--height", 1], "euclidean", "none"),
    ],
)
def test_automatic_units(cli, X, options, metric, scale):
    facts = cli.json("cluster" if options else "tree", save(X), *options)
    assert (facts["metric"], facts["scale"]) == (metric, scale)


def test_identifiers_and_categories_are_left_out_unless_named(cli):
    file = save(CLOUD, ID=RANDOM.integers(900, size=200), batch=np.arange(200) % 3)
    assert cli.json("tree", file)["columns_left_out"] == {"ID": "identifier", "batch": "category"}
    assert cli.json("tree", file, "--columns", "c0,batch")["columns"] == ["c0", "batch"]
    assert not cli.json("tree", save(CLOUD.round().astype(int)))["columns_left_out"]


def test_an_error_before_logarithms_is_in_the_files_units(cli, write):
    assert "consider --log" in cli("tree", save(np.exp(CLOUD))).stdout
    options = "cluster", write("x\n1\n1.001\n16\n"), "--log", "--height", 1
    assert "2 rows would survive errors below ±0.49 in x" in cli(*options, "--error", 0).stdout
    assert "0: not certified" in cli(*options, "--error", 0.51).stdout


def test_percolate(cli, write):
    source = write("x\n0\n1\n3\n7\n10\n")
    assert cli.json("percolate", source, "-o", "curve.csv")["threshold"] == 4
    assert pd.read_csv("curve.csv").largest.tolist() == [1, 2, 3, 3, 5]
    assert "no spanning threshold" in cli("percolate", write(",a,b\na,0,1\nb,1,0\n")).stdout


def test_detail_picks_a_level_and_says_if_it_lacks_evidence(cli, penguins):
    levels = cli.json("cluster", penguins)["levels"]
    assert [
        cli.json("cluster", penguins, "--detail", k)["clusters"] for k in range(len(levels))
    ] == levels
    assert "slices of a larger" in cli("cluster", penguins, "--detail", len(levels) - 1).stdout
    assert "--detail must be from 0 to" in cli.error("cluster", penguins, "--detail", 9)
    assert "Gap test" not in cli("cluster", penguins).stdout
