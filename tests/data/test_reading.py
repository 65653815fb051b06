import numpy as np
import pandas as pd
import pytest

from tests.support import assert_close
from tfzoo import InputError
from tfzoo.data.formats.tables.reading import read_table
from tfzoo.data.formats.tables.writing import write_table

CLEAN = 'id,Full Name,size\n007,"Li, 明",1.5\nNA,"two\nlines",\n8,x,-2\n'


def read(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / name, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("size\n", "size\r\n").replace("5\n", "5\r\n"),
        'id;Full Name;size\n007;Li, 明;1,5\nNA;"two\nlines";\n8;x;-2\n',
        'ID\tfull_name\tSIZE\n007\tLi, 明\t1.5\nNA\t"two\nlines"\tN/A\n8\tx\t-2',
        ' id , Full Name,size \n 007 , "Li, 明", 1.5\nNA,"two\nlines",\n\n,,\n  \n8,x,-2\n\n',
        "Members\n\n" + CLEAN,
        CLEAN + "Total,,-0.5\n",
        "Members,,\nExported on,Monday,\n,,\n" + CLEAN,
        'sep=;\nid;Full Name;size;\n007;Li, 明;1,5;\nNA;"two\nlines";;\n8;x;-2;\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    table = read(tmp_path, text)
    assert len(table.columns) == 3
    assert list(table.unique_ids(table.column("id"))) == ["007", "NA", "8"]
    assert list(table.text(table.column("full name"))) == ["Li, 明", "two\nlines", "x"]
    np.testing.assert_array_equal(table.numbers(table.column("size")), [1.5, np.nan, -2])


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ['"1,234.5"', "$7", "(2)", "3-"], [1234.5, 7, -2, -3]),
        (";", ["1.234,5", "1 000 000", "50%"], [1234.5, 1e6, 0.5]),
        (";", ["1,234", "2"], [1.234, 2]),
        (",", ['"1,234"', "1e-2"], [1234, 0.01]),
    ],
)
def test_numbers_in_other_spellings(tmp_path, delimiter, cells, expected):
    text = "\n".join(f"a{delimiter}{cell}" for cell in ["x", *cells])
    assert_close(read(tmp_path, text).numbers("x"), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\na,1\n\nb,inf\n", r"t.csv, column 'x', row 4: 'inf' is infinite"),
        ("id,x\na,1\nb,lots\n", "row 3: 'lots' is not a number"),
        ("id\tx\na\t1,234\nb\t1\n", "decimal or a thousands comma"),
        ("id,x\na,1\na,2\n", "row 3: 'a' is repeated; row 2"),
        ("id,x\na,1\n,2\n", "row 3: the cell is empty"),
        ("id,y\na,1\n", "Unknown column 'x'"),
        ("id,x,x\na,1,2\n", "2 columns named 'x'"),
        ("id,x\na,1\nb,2\nc,3,4\n", "line 4"),
        ("id,x\né,1\n".encode("cp1252"), "not UTF-8"),
        ("id,x\na,1\n".encode("utf-16"), "not UTF-8"),
        ("\n", "empty"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        table = read(tmp_path, text)
        table.unique_ids("id")
        table.numbers(table.column("x"))


def test_an_edge_list_with_comments_and_no_header(tmp_path):
    table = read(
        tmp_path, "# From a crawl\n# Nodes: 3 Edges: 2\n1 2\n2 3\n3 1\n", "e.txt", header=False
    )
    assert table.frame.to_numpy().tolist() == [["1", "2"], ["2", "3"], ["3", "1"]]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet", "out.csv.gz"])
def test_written_text_stays_text(tmp_path, name):
    write_table(
        pd.DataFrame({"=id": ["=1+1", "-5", "007", "@a"], "n": [-1.5, 2, 3, 4]}), tmp_path / name
    )
    table, mark = read_table(tmp_path / name), "'" * ("parquet" not in name)
    assert list(table.text(f"{mark}=id")) == [f"{mark}=1+1", "-5", "007", f"{mark}@a"]
    assert_close(table.numbers("n"), [-1.5, 2, 3, 4])
