import pytest

TABLE = "x,mass\n" + "".join(f"{x},{x % 2}\n" for x in [0, 2, 4, 10, 40, 42])


def test_without_an_error_nothing_is_called_certified(cli, write):
    text = cli("cluster", write(TABLE), "--height", 7).stdout
    assert "certif" not in text
    assert "±" not in text
    assert cli.json("cluster", write(TABLE), "--height", 7)["margins"][0]["rows"] == 4


@pytest.mark.parametrize("error", [0.1, 3, 5, 50])
def test_the_printed_margin_does_not_follow_the_error(cli, write, error):
    text = cli("cluster", write(TABLE), "--height", 7, "--error", error).stdout
    assert "4 rows would survive errors below ±4.2 in each column" in text
    assert "no evidence that clusters exist" in text


def test_a_scaled_margin_is_in_each_columns_units(cli, write):
    text = cli(
        "cluster",
        write("x,y\n0,0\n0,1\n10,1000\n"),
        "--height",
        1,
        "--scale",
        "range",
        "--error",
        1,
    ).stdout
    assert "2 rows would survive errors below ±2.4 in x, ±240 in y" in text


@pytest.mark.parametrize(
    ("error", "sentence"),
    [
        ("0.5", "0: certified: 4 of its 4 rows (100%) provably stay in one branch"),
        ("x=6.5,MASS=0", "0: certified: 3 of its 4 rows (75%)"),
        ("0,x=6.5", "0: certified: 3 of its 4 rows (75%)"),
        ("x=7,mass=0", "0: not certified: none of its 4 rows"),
    ],
)
def test_certificates(cli, write, error, sentence):
    assert sentence in cli("cluster", write(TABLE), "--height", 7, "--error", error).stdout


def test_certificates_for_a_program_and_from_a_saved_tree(cli, write):
    cli("tree", write(TABLE), "-o", "saved", "--scale", "none")
    facts = cli.json("cluster", "saved", "--height", 18, "--error", "x=5,mass=0")
    assert facts["cut_certified"]
    assert facts["certificates"][0] == {
        "certified": True,
        "core_size": 4,
        "share": 1,
        "margin": pytest.approx(6),
        "bulk_size": 4,
        "bulk_margin": pytest.approx(6),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["x=1"], "No error is given for the column 'mass'"),
        (["1,y=1"], "Unknown column 'y'"),
        (["0,5"], "decimal point"),
        (["x=1,mass=0,5"], "decimal point"),
        (["mass=0,5,x=1"], "decimal point"),
        (["-1"], "cannot be read"),
        (["x="], "cannot be read"),
        (["x=1,x=2,mass=0"], "each column once"),
        (["1", "--short"], "short tree"),
    ],
)
def test_a_bad_error_writes_nothing(cli, write, tmp_path, options, message):
    assert message in cli.error(
        "cluster", write(TABLE), "--height", 7, "-o", "o", "--error", *options
    )
    assert not (tmp_path / "o").exists()
