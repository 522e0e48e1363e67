import datetime
import gzip
import io
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mergetree.runtime import memory
from mergetree.tables import sources, workbooks

DAY = datetime.datetime(2020, 1, 2)
ROWS = [["code", "day", "x", "y"], ["007", DAY, 0, 0.5], ["=1+1", DAY, 3, 4.5], ["@x", DAY, 3, 5.5]]
CSV = "code,x,y\n007,0,0.5\n=1+1,3,4.5\n@x,3,5.5\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if isinstance(cell.value, str)):
            cell.data_type = "s"
    book.save("data.xlsx")
    return "data.xlsx"


def parquet():
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet("data.parquet")
    return "data.parquet"


def test_a_sheet_is_found_behind_its_cover(cli):
    messy = [
        ["Survey"],
        [],
        ROWS[0],
        [None, None, "mm", "mm"],
        *ROWS[1:],
        [],
        ["Total", None, 6, 10.5],
    ]
    file = workbook(About=[["Notes"]], Data=messy, Other=[["x"], [0], [2]])
    facts = cli.json("tree", file)
    assert (facts["columns"], facts["rows_used"], facts["tree_length"]) == (["x", "y"], 3, 6)
    assert "'Other'" in facts["notes"][0]
    assert cli.json("tree", file, "--sheet", "other")["tree_length"] == 2
    assert "Did you mean 'Data'" in cli.error("tree", file, "--sheet", "Datum")


def test_parquet_with_a_column_of_embeddings(cli):
    pd.DataFrame({"text": list("abc"), "vector": [[0, 0.5], [3, 4.5], [3, 5.5]]}).to_parquet("data")
    facts = cli.json("tree", "data")
    assert (facts["columns"], facts["tree_length"]) == (["vector_0", "vector_1"], 6)


@pytest.mark.parametrize("kind", ["text", "gzip", "xlsx", "parquet", "npy"])
def test_standard_input(cli, kind):
    np.save("data.npy", [row[2:] for row in ROWS[1:]])
    files = {"xlsx": workbook(Data=ROWS), "parquet": parquet(), "npy": "data.npy"}
    text = {"text": CSV.encode(), "gzip": gzip.compress(CSV.encode())}
    assert (
        cli.json("tree", "-", input=text.get(kind) or Path(files[kind]).read_bytes())["tree_length"]
        == 6
    )


@pytest.mark.parametrize("source", ["text", "xlsx", "parquet"])
def test_each_output_keeps_text_as_text_and_numbers_as_numbers(cli, write, source):
    file = {"text": write(CSV), "xlsx": workbook(Data=ROWS), "parquet": parquet()}[source]
    for suffix in ("csv", "xlsx", "parquet"):
        cli("cluster", file, "--height", 1, "-o", f"out.{suffix}")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"][1:]] == [
        (row[0], "s") for row in ROWS[1:]
    ]
    assert [cell.value for cell in sheet[3]][-4:] == [3, 4.5, "high x, high y", 0]
    frame = pd.read_parquet("out.parquet")
    assert frame[["code", "x", "y", "cluster"]].iloc[0].tolist() == ["007", 0, 0.5, 1]
    if source == "xlsx":
        assert sheet["B2"].value == frame.day[0] == DAY
    assert pd.read_csv("out.csv").code[1] == ("=1+1" if source == "text" else "'=1+1")


def test_one_sparse_column_is_named(cli, write):
    rows = "".join(f"{k / 7},{k % 3 / 2},{k / 3 if k < 4 else 'n/a'}\n" for k in range(20))
    path = write("a,b,c\n" + rows)
    assert cli.json("tree", path)["columns_left_out"] == {"c": "too few values"}
    assert (
        "sparse column 'c' costs most of the rows" in cli("tree", path, "--missing", "drop").stderr
    )


@pytest.mark.parametrize("make", [lambda: workbook(Data=ROWS), parquet])
def test_a_file_that_was_cut_off(cli, write, make):
    assert "damaged" in cli.error("tree", write(Path(make()).read_bytes()[:-40]))


def test_an_archive_that_unpacks_too_far(cli, write, monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 10**5)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(10**6))
    for content in (packed.getvalue(), gzip.compress(b"1\n" * 10**6), b"1\n" * 10**6):
        assert "too large" in cli.error("tree", write(content))


@pytest.mark.parametrize(
    ("content", "options", "written"),
    [
        ("a;b\n0,5;1.624\n2,25;819\n", [], [1624, 819]),
        ("a\tb\n1\t1.624\n2\t819\n", ["--decimal", ","], [1624, 819]),
        ("a;b\n1;1.624\n2;819\n", ["--columns", "a"], ["1.624", "819"]),
        ('a,b,c\n1,1.624,"1,4"\n2,2.819,"2,5"\n', ["--exclude", "c"], [1.624, 2.819]),
        ('a,b\n1,"1,4"\n2,"2,5"\n', ["--exclude", "b"], ["1,4", "2,5"]),
        ("a,b\n1,1.624\n2,0.819\n", [], [1.624, 0.819]),
    ],
)
def test_numbers_are_written_as_they_were_read(cli, write, content, options, written):
    cli("cluster", write(content), *options, "--height", 1, "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").b.tolist() == written


def test_formulas_that_were_never_computed_are_named(cli):
    book = openpyxl.Workbook()
    for row in ["x", "twice", "y"], [1, "=2*A2", 3], [2, "=2*A3", 5]:
        book.active.append(row)
    book.save("data.xlsx")
    assert "formulas in 'twice' have no saved values" in cli.error("tree", "data.xlsx")
    assert cli.json("tree", "data.xlsx", "--exclude", "twice")["columns"] == ["x", "y"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_numbers_are_never_read_as_text(cli, suffix):
    frame = pd.DataFrame({"x": [1.125, 4.125, 8.125], "y": ["0,5", "0,5", "0,5"], "on": True})
    getattr(frame, "to_excel" if suffix == "xlsx" else "to_parquet")(f"data.{suffix}", index=False)
    found = cli.json("cluster", f"data.{suffix}", "--height", 1, "-o", "out.parquet")
    assert (found["columns"], found["tree_length"]) == (["x", "y", "on"], 7)
    assert pd.read_parquet("out.parquet").on.dtype == bool


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_nanoseconds_and_a_stored_index_are_not_measured(cli, suffix):
    when = pd.date_range("2020-01-01", periods=3, freq="1001ns", tz="Europe/Oslo")
    pd.DataFrame({"when": when, "x": [0.0, 1, 3]}, index=[5, 90, 700]).to_parquet("data.parquet")
    assert cli.json("cluster", "data.parquet", "--height", 1, "-o", f"o.{suffix}")["columns"] == [
        "x"
    ]


def test_a_folder_is_read_as_arrow_reads_it(cli):
    frame = pd.DataFrame({"x": [0.0, 1, 3, 7], "year": [2020, 2020, 2021, 2021]})
    frame.to_parquet("data", partition_cols=["year"])
    Path("data/_temporary").mkdir()
    frame.to_parquet("data/_temporary/part.parquet")
    Path("data/year=2020/._part.parquet").write_bytes(b"junk")
    assert cli.json("cluster", "data", "--height", 1, "-o", "out.csv")["tree_length"] == 7
    assert pd.read_csv("out.csv").year.tolist() == frame.year.tolist()


@pytest.mark.parametrize("show", [str, lambda vector: str(np.array(vector))])
def test_vectors_in_text_cells(cli, show):
    vectors = [[0, 0.5], [3, 4.5], [3, 5.5]]
    pd.DataFrame({"v": map(show, vectors), "tokens": [9, 500, 70]}).to_csv("data.csv", index=False)
    assert cli.json("tree", "data.csv")["tree_length"] == 6
    pd.DataFrame({"v": [str(np.arange(2000.0))] * 3, "x": 1}).to_csv("data.csv", index=False)
    assert "cut short" in cli.error("tree", "data.csv")


def test_hidden_rows_and_sheets_are_named(cli):
    book = openpyxl.load_workbook(workbook(Old=ROWS, Data=ROWS))
    book["Old"].sheet_state, book["Data"].row_dimensions[3].hidden, book.active = "hidden", True, 1
    book.save("data.xlsx")
    notes = " ".join(cli.json("tree", "data.xlsx")["notes"])
    assert "'Old' (hidden)" in notes
    assert "1 hidden row too: line 3" in notes


def test_formulas_with_a_stand_in_of_zero_are_refused(cli):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for row in ["x", "twice"], [1, "=2*A2"], [2, "=2*A3"]:
        book.active.append(row)
    book.save(packed)
    with zipfile.ZipFile(packed) as old, zipfile.ZipFile("data.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", old.read(name)))
    assert "formulas in 'twice'" in cli.error("tree", "data.xlsx")


def test_inputs_past_a_limit_are_refused_before_they_are_read(cli, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_CELLS", 5)
    assert "too large" in cli.error("tree", workbook(Data=ROWS))
    np.save("data.npy", np.zeros((4000, 2000), np.int8))
    monkeypatch.setattr(memory, "_free_bytes", lambda: 10**6)
    assert "GB of memory" in cli.error("tree", "data.npy")


@pytest.mark.parametrize("output", ["o.png", "o.PDF", "o.json", "o.npy", "o.xlsx.gz", "o.html"])
def test_the_suffix_of_another_format_is_refused(cli, output):
    assert "cannot be written" in cli.error("cluster", "absent.csv", "-o", output)
