"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import re

import pytest

CLEAN = """\
id,site,width,mass
1,Tromsø,1.5,1200.25
2,São Paulo,2.25,1350.5
3,Zürich,4.75,980.75
4,Besançon,3.5,2210.5
"""
LINES = CLEAN.splitlines(keepends=True)
VARIANTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(" ", "_").replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": re.sub(r"(\d)(\d{3}\.\d+)", r'"\1,\2"', CLEAN),
    "european thousands": re.sub(
        r"(\d)(\d{3},)", r"\1.\2", CLEAN.replace(",", ";").replace(".", ",")
    ),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Survey of 2020\n\n" + CLEAN,
    "padded title": "Survey of 2020,,,\n,,,\n" + CLEAN,
    "comments": "# made by hand\n# mass in g, width in cm\n" + CLEAN,
    "many comments": "# a, b\n" * 300 + CLEAN + "# the end\n",
    "a marked header": "# made by hand\n# " + CLEAN,
    "a marked header with spaces": "# " + CLEAN.replace(" ", "_").replace(",", " "),
    "a column named #": CLEAN.replace("id,", "#,"),
    "full-width digits": CLEAN.replace("2.25", "\uff12\uff0e\uff12\uff15"),
    "an error cell": CLEAN + "5,Oslo,#DIV/0!,1000\n",
    "empty rows": "".join([*LINES[:3], "\n,,,\n", *LINES[3:], ",,,\n\n"]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "units row": "".join([LINES[0], ",,cm,g\n", *LINES[1:]]),
    "groups above the header": "where,,size,size\n" + CLEAN,
    "totals": CLEAN + ",Total,12,5742\n",
    "totals and a footnote": CLEAN + ",Total,12,5742\nWeighed twice\n",
    "totals without a label": CLEAN + ",,12,5742\n",
    "mean and deviation": CLEAN + ",Mean,3,1435.5\n,SD,1.4,539\n",
    "more statistics": CLEAN + ",Mean,3,1435.5\n,SD,1.4,539\n,RSD %,47,38\n",
    "statistics as typed": CLEAN + ",Average (n=4),3,1435.5\n,Std. dev.,1.4,539\n",
    "statistics without a mean": CLEAN + ",Min,1.5,980.75\n,Median,2.9,1275\n,Maximum,4.75,2210\n",
    "quartiles": CLEAN + ",Mean,3,1435.5\n,Q1,2,1145\n,Q3,3.8,1565\n",
    "pandas' description": CLEAN + ",count,4,4\n,mean,3,1435.5\n,std,1.4,539\n,25%,2,1145\n",
    "German totals": CLEAN + ",Mittelwert,3,1435.5\n,Summe,12,5742\n",
    "a spreadsheet's subtotals": "".join(
        [*LINES[:3], ",A Total,3.75,2550.75\n", *LINES[3:], ",B Total,8.25,3191.25\n"]
    ),
    "a name like a total": CLEAN.replace("Zürich", "Total Recall"),
    "signs in the cells": re.sub(r"([\d.]+),([\d.]+)\n", r"\1%,$\2\n", CLEAN),
    "units in the cells": re.sub(r"([\d.]+),([\d.]+)\n", r"\1 cm,\2 g\n", CLEAN),
    "a subtotal": "".join(
        [*LINES[:3], ",Subtotal,3.75,2550.75\n", *LINES[3:], ",Grand Total,12,5742\n"]
    ),
    "an earlier output": CLEAN.replace("\n", ",0.5\n").replace("mass,0.5", "mass,outlier_score"),
    "missing cell": CLEAN + "5,Oslo,n/a,1000\n",
    "row names as R writes them": CLEAN.removeprefix("id,"),
    "index as pandas writes it": CLEAN.removeprefix("id"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(cli, write, name):
    clean = cli.json("tree", write(CLEAN), "--scale", "range")
    variant = cli.json("tree", write(VARIANTS[name]), "--scale", "range", "--missing", "drop")
    assert clean["columns"] == ["width", "mass"]
    for key in ("columns", "rows_used", "tree_length"):
        assert variant[key] == clean[key]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1,234;5\n2,345;6\n", "--decimal"),
        ("a;b\n1.234;5\n817;6\n", "--decimal"),
        ("400,402,404\n7,1,5\n3,9,2\n", "--header"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ('a,b\n1,2\n"3,4\n', "quotes"),
        ("n,a,b\nS1,lost,lost\nS2,1,2\nS3,2,4\nS4,3,1\n", "'lost' in row 0"),
        ("a,b\n1,25%\n2,32%\n4,0.45\n", "'25%' in row 0"),
        ("a,b\n1,2.5 g\n2,3.5 g\n4,0.1 kg\n", "'0.1 kg' in row 2"),
        ("a,b\n1,2\n4,6\n".encode("utf-16-le"), "--encoding"),
        ("a,b\nx,y\n", "No column of numbers"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-9], "damaged gzip"),
        (bytes(range(256)) * 9, "not a text file"),
    ],
)
def test_doubt_gets_a_message(cli, write, content, message):
    assert message in cli.error("tree", write(content))


def test_long_integers_stay_exact(cli, write):
    source = write("time\n1731000000000000001\n1731000000000000004\n")
    assert cli.json("tree", source)["tree_length"] == 3


def test_a_name_is_no_statistic(cli, write):
    assert cli.json("tree", write("name,x\nAl,1\nBo,2\nMax,4\n"))["rows_used"] == 3


def test_new_columns_have_the_files_decimal_mark(cli, write, tmp_path):
    cli("cluster", write(VARIANTS["decimal commas"]), "-o", "out.csv")
    assert "." not in (tmp_path / "out.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "header", ["Cu µg/g,Temp °C", "Größe,Höhe", "año,tamaño", "price €,Å", "°C,±"]
)
@pytest.mark.parametrize("rows", [3, 300])
def test_western_headers_among_numbers(cli, write, header, rows):
    text = header + "\n" + "".join(f"{k / 7:.3f},{k / 3:.3f}\n" for k in range(rows))
    assert cli.json("tree", write(text.encode("cp1252")))["columns"] == header.split(",")


@pytest.mark.parametrize("name", ["✗", "Ã", "é ±°"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_symbols_are_not_garbled(cli, write, name, encoding):
    content = f"{name},y\n1,2\n4,6\n".encode(encoding, "replace")
    expected = content.decode(encoding).split(",")[0]
    for options in [], ["--encoding", encoding]:
        assert cli.json("tree", write(content), "--header", *options)["columns"][0] == expected


def test_another_encoding_is_given(cli, write):
    source = write("長さ,重さ\n1,2\n4,6\n".encode("cp932"))
    assert cli.json("tree", source, "--encoding", "cp932")["columns"] == ["長さ", "重さ"]
    assert "nonsense" in cli.error("tree", source, "--encoding", "nonsense")


def test_dates_and_doses_stay_labels(cli, write):
    source = write("day,dose,engine,x\n5 Jan.,10 mg/L,1.6 TDI,1\n6 Jan.,20 mg/L,2.0 TDI,2\n")
    assert cli.json("tree", source)["columns"] == ["x"]


@pytest.mark.parametrize(
    ("names", "closing"),
    [
        ("1S 2S 3S 1N 2N 3N", "Mean"),
        ("Oil Oil Bank Media Media Media", "Average"),
        ("min median max min median max", ""),
        ("a b c count range variance", ""),
        ("CA NY TX OH FL SD", "Total"),
        ("Ain Somme AVG Tarn Oise Var", "Total"),
        ("Y Y N N N N", "Mean"),
    ],
)
def test_names_that_look_like_statistics_are_records(cli, write, names, closing):
    rows = [f"{name},{k * k + 0.5},{7.25 - k}\n" for k, name in enumerate(names.split())]
    source = write("".join(["name,x,y\n", *rows, f"{closing},9,4\n" * bool(closing)]))
    assert cli.json("tree", source)["rows_used"] == 6


def test_equal_rows_are_no_subtotal(cli, write):
    source = write("name,x,y\nTotal Corn,110,2\nTotal Grain,110,2\nOats,90,5\n")
    assert cli.json("tree", source)["rows_used"] == 3


def test_a_file_that_needs_replacement_characters_is_refused(cli, write):
    source = write("city,x\n東京,1\n京都,2\n福岡,9\n".encode("cp932") + b"\x81\x8d,3\n")
    assert "--encoding" in cli.error("tree", source)
    assert "utf-8" in cli.error("tree", source, "--encoding", "utf-8")


@pytest.mark.parametrize(
    ("name", "codec", "mark"),
    [
        ("utf-16", "utf-16-be", "\ufeff"),
        ("UTF-8", "utf-8", "\ufeff"),
        ("macintosh", "mac_roman", ""),
    ],
)
def test_a_named_encoding_is_obeyed(cli, write, name, codec, mark):
    source = write(f"{mark}Köln,y\n1,2\n4,6\n".encode(codec))
    assert cli.json("tree", source, "--encoding", name)["columns"] == ["Köln", "y"]
