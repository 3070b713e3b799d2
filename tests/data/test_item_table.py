import numpy as np
import pytest

from traitlab.core.errors import InputError
from traitlab.data.item_table import read_item_table


def items_from(folder, text):
    (folder / "items.csv").write_text(text, encoding="utf-8")
    return read_item_table(folder / "items.csv")


def test_columns_are_found_under_their_usual_names(tmp_path):
    items = items_from(tmp_path, "Item;Wording;Construct;Keying\nq1;None;Calm;+\nq2;;;-\n")
    assert list(items.columns) == ["text", "domain", "facet", "key", "author"]
    assert items["text"].to_dict() == {"q1": "None", "q2": "q2"}
    assert items["key"].tolist() == [1, -1]
    assert items["domain"].isna().tolist() == [False, True]
    assert items["facet"].isna().all()


@pytest.mark.parametrize(
    ("column", "cells", "keys"),
    [
        ("key", ["1", "-1", ""], [1, -1, np.nan]),
        ("key", ["+1", "−1", "1,0"], [1, -1, 1]),
        ("key", ["", "R", ""], [1, -1, 1]),
        ("key", ["", "-1", ""], [np.nan, -1, np.nan]),
        ("key", ["Positive", "reverse-keyed", "NA"], [1, -1, np.nan]),
        ("reverse", ["0", "1", ""], [1, -1, 1]),
        ("reversed", ["FALSE", "TRUE", "no"], [1, -1, 1]),
    ],
)
def test_keys_as_people_write_them(tmp_path, column, cells, keys):
    rows = "".join(f"q{number};{cell}\n" for number, cell in enumerate(cells))
    np.testing.assert_array_equal(items_from(tmp_path, f"item;{column}\n{rows}")["key"], keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,key\nq1,1\nq2,0\n", "row 3, column key: '0'"),
        ("item,key\nq1,1\nq1,-1\n", "rows 2 and 3"),
        ("item,key\n,1\n", "row 2: the item has no name"),
        ("item,key\n", "no items"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        items_from(tmp_path, text)


@pytest.mark.parametrize(
    ("rows", "keys"),
    [("a,,yes\nb,,\n", [-1, 1]), ("a,-1,\nb,1,\n", [-1, 1]), ("a,-1,\nb,,no\n", [-1, 1])],
)
def test_key_and_reversed_fill_each_others_blanks(tmp_path, rows, keys):
    assert items_from(tmp_path, f"item,key,reversed\n{rows}")["key"].tolist() == keys
    with pytest.raises(InputError, match=r"row 4.*contradict"):
        items_from(tmp_path, f"item,key,reversed\n{rows}c,1,yes\n")


def test_a_codebook_has_the_wording_in_item(tmp_path):
    items = items_from(tmp_path, "variable,Item,Keying\nA1,Am kind.,-1\n")
    assert items.loc["A1", ["text", "key"]].tolist() == ["Am kind.", -1]


def test_a_codebook_names_its_items_in_variable(shared):
    items = read_item_table(shared("data/sapa/bfi_dictionary.csv"))
    assert items.loc["A1", "key"] == -1
    assert items.loc["A1", "text"].startswith("Am indifferent")


def test_a_scale_is_not_split_by_its_spelling(tmp_path):
    items = items_from(tmp_path, "item,scale\na,CALM\nb,Calm\nc,Calm.\nd,Calm\ne,Bold\n")
    assert items["domain"].tolist() == ["Calm"] * 4 + ["Bold"]
