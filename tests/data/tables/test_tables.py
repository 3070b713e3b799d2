import csv
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.tables import sheet
from traitlab.data.tables.reading import read_sheets, read_table, to_numbers

CLEAN = 'item,text,country\nq1,"Ich rede gern, viel und überall",NA\nq2,None,\n'
EXPECTED = {
    "item": ["q1", "q2"],
    "text": ["Ich rede gern, viel und überall", "None"],
    "country": ["NA", ""],
}
SEMICOLONS = "item;text;country\nq1;Ich rede gern, viel und überall;NA\nq2;None;\n"
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "title": f"My items, second draft\n\n{SEMICOLONS}".encode(),
    "empty rows": CLEAN.replace("\nq2", "\n\n  \n,,\nq2").encode(),
    "padding": CLEAN.replace("q1,", " q1\xa0, ").replace("text", " text ").encode(),
    "letter case": CLEAN.replace("item,text", "ITEM,Text").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "pasted from a chat": f"```csv\n{CLEAN}```\n".encode(),
    "short row": CLEAN.replace("None,", "None").encode(),
    "separate accents": CLEAN.replace("ü", "u\u0308").encode(),
}


def saved(folder, content, name="items.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, how):
    assert read_table(saved(tmp_path, SAVED[how]), ["item", "text"]).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Müller", "cp1252"),
        ("Søren på Ærø", "cp1252"),
        ("I don’t talk", "cp1252"),
        ("Vuë Rödö-Deçnômü", "utf-8"),
        ("Plutôt d’accord", "cp1252"),
        ("−3", "utf-8"),
    ],
)
def test_a_few_letters_among_digits_are_decoded(tmp_path, text, encoding):
    path = saved(tmp_path, f"id;q1;text\n1;2;{text}\n2;4;b\n".encode(encoding))
    assert read_table(path)["text"].iloc[0] == text


@pytest.mark.parametrize(
    ("text", "encoding"), [("często", "cp1250"), ("согласен", "cp1251"), ("für", "utf-16-le")]
)
def test_any_other_encoding_can_be_named(tmp_path, text, encoding):
    path = saved(tmp_path, f"id;text\n1;{text}\n".encode(encoding))
    assert read_table(path, encoding=encoding)["text"].iloc[0] == text
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(InputError, match=f"not text in the encoding '{wrong}'"):
            read_table(path, encoding=wrong)


def test_a_long_cell_is_read_and_changes_nothing_in_the_process(tmp_path):
    limit = csv.field_size_limit()
    assert len(read_table(saved(tmp_path, f"id,text\n1,{'a' * 10**6}\n"))["text"].iloc[0]) == 10**6
    assert csv.field_size_limit() == limit


def test_a_title_above_a_file_of_many_blocks(tmp_path):
    rows = "".join(f"{number},{'x' * 100}\n" for number in range(25_000))
    cells = read_sheets(saved(tmp_path, f"Title\nid,text\n{rows}last\n"))[0].cells
    assert cells[1][[1, 2, 3, 25_002, 25_003]].tolist() == ["Title", "id", "0", "24999", "last"]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    path = saved(tmp_path, 'Title\n\nitem,text\na,"two\nlines"\n\nb,c\n')
    assert read_table(path, ["item"]).index.tolist() == [4, 6]


def test_one_column_of_sentences_is_not_split_at_its_commas(tmp_path):
    path = saved(tmp_path, "text\nI am calm, mostly\nI worry\nI talk a lot\n")
    assert read_table(path, ["text"])["text"].iloc[0] == "I am calm, mostly"


def test_the_header_is_found_in_any_worksheet_and_by_an_alias(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for row in [["Pool"], [], [None, "Item Text", "KEY"], [None, "I worry", -1]]:
        (workbook["pool"] if "pool" in workbook else workbook.create_sheet("pool")).append(row)
    workbook.save(tmp_path / "pool.xlsx")
    table = read_table(tmp_path / "pool.xlsx", ["text"], ["key", "facet"], {"text": ["item_text"]})
    assert table.to_dict("index") == {4: {"text": "I worry", "key": "-1"}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("name,words\na,b\n", "no column named 'item'.*name, words"),
        ("item,Item\na,b\n", "two columns named 'item'"),
        ("item,text\na,I am calm, mostly\nb,c\n", "row 2: 3 cells under a header of 2"),
        ('item,text\na,"I am calm\nb,c\nd,e\n', "row 2: a quotation mark"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a CSV"),
        (b"PK\x03\x04 cut off", "cannot be read"),
        (b"$FL2 cut off", "cannot be read"),
        (b"PAR1 cut off", "cannot be read"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"items.csv.*{message}"):
        read_table(saved(tmp_path, content), ["item"])


def test_what_is_no_table_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("export.csv", CLEAN)
    for name, message in [("export.zip", "Unpack"), ("", "folder"), ("no.csv", "does not exist")]:
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / name)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".dta"])
@pytest.mark.parametrize("unit", ["rows", "columns", "cells", "bytes"])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, suffix, unit):
    table, path = pd.DataFrame(1, range(9), list("abcdefgh")), tmp_path / f"big{suffix}"
    writers = {".csv": "to_csv", ".xlsx": "to_excel", ".parquet": "to_parquet", ".dta": "to_stata"}
    getattr(table, writers[suffix])(path)
    monkeypatch.setattr(sheet, f"MAX_{unit.upper()}", 5)
    with pytest.raises(InputError, match=f"{unit}, and the limit is 5"):
        read_table(path)


def test_a_workbook_with_one_far_cell_is_refused_before_it_is_unpacked(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["NTP1000000"] = "x"
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="10,000,000,000 cells"):
        read_table(tmp_path / "far.xlsx")


def test_numbers_may_have_a_decimal_comma():
    numbers = to_numbers(pd.Series(["1,5", "−2", "+3.", "1e2", "", "nan", "1.234,5", "two"]))
    assert numbers.iloc[:4].tolist() == [1.5, -2, 3, 100]
    assert numbers.iloc[4:].isna().all()


CELLS = st.text('ab1,;"\nü ', max_size=5).map(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_it_reads_what_the_csv_module_wrote(tmp_path_factory, rows, separator):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "x", "y"], *rows])
    path = saved(tmp_path_factory.mktemp("parsers"), text.getvalue())
    assert read_table(path, ["id"]).to_numpy().tolist() == rows
