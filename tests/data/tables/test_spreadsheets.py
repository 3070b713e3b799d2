import csv
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.tables import writing
from traitlab.data.tables.reading import read_table
from traitlab.data.tables.writing import write_table

AWKWARD = ["=SUM(A1)", "+1", "@home", "#Anxiety@I worry", "-ish", "'=quoted", "'tis", "#N/A", "NA"]
AWKWARD += ["None", "007", 'say "no", twice', "two\nlines", "a;b;c", "<script>", "$5 or $10", "Ünï"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_text_comes_back_as_typed(tmp_path, suffix):
    table = pd.DataFrame({"text": AWKWARD, "=key": -1, "loading": -0.25})
    back = read_table(write_table(table, tmp_path / f"t{suffix}"), ["text"])
    assert back.to_dict("list") == {
        "text": AWKWARD,
        "=key": ["-1"] * len(AWKWARD),
        "loading": ["-0.25"] * len(AWKWARD),
    }


def test_no_csv_cell_starts_a_formula_and_numbers_are_bare(tmp_path):
    table = pd.DataFrame({"=a": ["=1+1", "\t@x", "-2+3", -3]}, index=["+r", "b", "c", "d"])
    path = write_table(table, tmp_path / "t.csv", index=True)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["", "'=a"], ["'+r", "'=1+1"], ["b", "'\t@x"], ["c", "'-2+3"], ["d", "-3"]]


def test_workbook_cells_have_the_right_types(tmp_path):
    table = pd.DataFrame({"text": ["=SUM(A1)", "#N/A", "a\x07"], "r": [-0.5, np.nan, 2]})
    sheet = openpyxl.load_workbook(write_table(table, tmp_path / "t.xlsx")).active
    assert [cell.data_type for cell in sheet["A"]] == ["s"] * 4
    assert [cell.value for cell in sheet["B"]] == ["r", -0.5, None, 2]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    path = write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.xlsx")

    def fill_the_disk(table, scratch):
        scratch.write_bytes(b"half")
        raise OSError("no space left")

    monkeypatch.setattr(writing, "_write_workbook", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        write_table(pd.DataFrame({"a": [2]}), path)
    assert read_table(path)["a"].tolist() == ["1"]
    assert list(tmp_path.iterdir()) == [path]


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.xlsx"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.sav")


TEXTS = st.text("ab1 =+-@'\",;|\t\n#äЖ漢_x", min_size=1, max_size=12).map(str.strip).filter(bool)


@given(st.lists(TEXTS, min_size=1, max_size=6), st.sampled_from([".csv", ".xlsx"]), st.booleans())
def test_any_text_survives_a_round_trip(tmp_path_factory, texts, suffix, alone):
    table = pd.DataFrame({"text": texts} if alone else {"id": range(len(texts)), "text": texts})
    path = write_table(table, tmp_path_factory.mktemp("trip") / f"t{suffix}")
    composed = [unicodedata.normalize("NFC", text) for text in texts]
    assert read_table(path, ["text"])["text"].tolist() == composed
