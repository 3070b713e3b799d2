import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from traitlab import InputError
from traitlab.display.rating_widget import rating_widget
from traitlab.items.fielding import judging, ratings
from traitlab.items.rating_sheets import offered, write_sheets

read_sheet = partial(pd.read_excel, engine="openpyxl")
JUDGES = ["judge1", "judge2"]
TEXTS = ["=SUM(A1)", "<script>x</script>", "I owe $5 or $10.", "I don’t like cafés; sorry, no."]


def candidates(n=12):
    texts = [*TEXTS, *(f"I like thing {number}." for number in range(n - len(TEXTS)))]
    ids = [f"m{number}" for number in range(n)]
    return pd.DataFrame({"id": ids, "text": texts, "construct": "Grit", "key": 1, "heat": 0.9})


def fill(path, words):
    """Type `words` (by id) into a sheet and save it, as a judge would."""
    book = openpyxl.load_workbook(path)
    for row in book.worksheets[0].iter_rows(min_row=2):
        row[2].value = words.get(row[3].value)
    book.save(path)


def test_sheets_are_blind_shuffled_and_hold_text_as_typed(tmp_path):
    first, second = map(read_sheet, write_sheets(candidates(), tmp_path, JUDGES))
    assert not {"key", "heat"} & set(first.columns)
    assert sorted(first["text"]) == sorted(candidates()["text"])
    assert len({tuple(table["id"]) for table in (first, second, candidates())}) == 3
    cells = openpyxl.load_workbook(tmp_path / "judge1-1.xlsx").worksheets[0]["B"]
    assert {cell.data_type for cell in cells} == {"s"}
    assert set(offered(tmp_path)["text"]) == set(candidates()["text"])


def test_a_rerun_keeps_every_rating_when_the_candidates_change(tmp_path):
    old, new = candidates(14).iloc[:12], candidates(14).iloc[1:]
    sheet = write_sheets(old, tmp_path, JUDGES)[0]
    fill(sheet, {"m0": "trait", "m1": " Opposite "})
    ratings.save_rating(tmp_path, "judge2", "m1", 0)
    before = sheet.read_bytes()

    assert len(write_sheets(old, tmp_path, JUDGES, seed=5)) == 2
    assert len(write_sheets(new, tmp_path, JUDGES)) == 4
    assert sheet.read_bytes() == before
    assert set(read_sheet(tmp_path / "judge1-2.xlsx")["id"]) == {"m12", "m13"}
    assert ratings.read_ratings(new, tmp_path).loc["m1"].tolist() == [-1, 0]
    assert ratings.read_ratings(old, tmp_path).loc["m0", "judge1"] == 1


@pytest.mark.parametrize(
    ("sep", "encoding"), [(";", "cp1252"), ("\t", "utf-16"), (",", "utf-8-sig")]
)
def test_a_sheet_reads_back_sorted_renamed_and_resaved_as_text(tmp_path, sep, encoding):
    (sheet,) = write_sheets(candidates(), tmp_path, ["Zoë"])
    table = read_sheet(sheet).sort_values("text").assign(rating="Reject", remark="hm")
    table.to_csv(tmp_path / "returned.csv", sep=sep, encoding=encoding, index=False)
    (tmp_path / "~$Zoë-1.xlsx").write_bytes(b"Excel's lock")
    assert ratings.read_ratings(candidates(), tmp_path)["Zoë"].tolist() == [0] * 12


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("rating", "maybe", "row 2 has the rating 'maybe'"),
        ("text", "I repaired this.", "row 2 rates 'I repaired this.'"),
        ("format", "traitlab ratings 2", "update traitlab"),
        ("id", "", "row 2 has lost its id"),
    ],
)
def test_a_damaged_row_is_named(tmp_path, column, value, message):
    (sheet,) = write_sheets(candidates(), tmp_path, ["judge1"])
    table = read_sheet(sheet).assign(rating="trait")
    table.loc[0, column] = value
    table.to_csv(tmp_path / "returned.csv", index=False)
    with pytest.raises(InputError, match=message):
        ratings.read_ratings(candidates(), tmp_path)


def test_neither_of_two_contradicting_ratings_wins(tmp_path):
    fill(write_sheets(candidates(), tmp_path, ["judge1"])[0], {"m5": "trait"})
    ratings.save_rating(tmp_path, "judge1", "m5", 0)
    with pytest.raises(InputError, match=r"judge1-1\.xlsx, row \d+ and judge1-clicks\.csv"):
        ratings.read_ratings(candidates(), tmp_path)


@pytest.mark.parametrize("judges", [["../up"], [""], ["judge1", "Judge1"]])
def test_judges_need_names_that_make_distinct_files(tmp_path, judges):
    with pytest.raises(InputError, match="name"):
        write_sheets(candidates(), tmp_path, judges)


@pytest.mark.slow
def test_processes_that_rate_at_once_lose_nothing(tmp_path):
    script = (
        "import sys; from traitlab.items.fielding.ratings import save_rating\n"
        "for n in range(int(sys.argv[3]), 40, 2): save_rating(*sys.argv[1:3], f'm{n}', 1)"
    )
    commands = [[sys.executable, "-c", script, tmp_path, j, n] for j in JUDGES for n in "01"]
    assert [process.wait() for process in [*map(subprocess.Popen, commands)]] == [0] * 4
    assert ratings.read_ratings(candidates(40), tmp_path).count().tolist() == [40, 40]


def test_agreement_keeps_what_both_endorse_in_one_direction():
    items = candidates(8)
    verdicts = pd.DataFrame(
        {"a": [1, -1, 1, 0, 0, 1, 0, 1], "b": [1, -1, -1, 0, 1, 1, 0, np.nan]}, index=items["id"]
    )
    result = judging.agreement(items, verdicts)
    assert result.endorsed.set_index("id")["key"].to_dict() == {"m0": 1, "m1": -1, "m5": 1}
    assert result.outcome[["m2", "m3", "m7"]].tolist() == [
        "judges disagree",
        "rejected",
        "not rated by all",
    ]
    assert result.kappa == pytest.approx(cohen_kappa_score(*verdicts.dropna().ne(0).T.to_numpy()))
    assert result.interval[0] < result.kappa < result.interval[1]
    assert result.table.loc["a: trait", "b: opposite"] == 1
    assert result.n_rated == result.table.sum().sum() == 7


def test_one_judge_is_not_enough(tmp_path):
    assert ratings.read_ratings(candidates(), tmp_path / "absent").shape == (12, 0)
    ratings.save_rating(tmp_path, "judge1", "m1", 1)
    verdicts = ratings.read_ratings(candidates(), tmp_path)
    assert not judging.ready(verdicts)
    with pytest.raises(InputError, match="judge1 has rated 1 of 12"):
        judging.agreement(candidates(), verdicts)


def open_widget(folder, judge="judge1"):
    widget = rating_widget(candidates(), folder, JUDGES)
    widget.judge.value = judge
    return widget


def test_the_widget_saves_each_click_resumes_and_corrects(tmp_path):
    order = ratings.shuffled(candidates(), "judge1")["id"]
    widget = open_widget(tmp_path)
    widget.buttons[1].click()
    widget.buttons[0].click()
    assert ratings.read_ratings(candidates(), tmp_path)["judge1"][order[:2]].tolist() == [1, 0]

    resumed = open_widget(tmp_path)
    assert resumed.card.value == widget.card.value
    resumed.back.click()
    resumed.buttons[-1].click()
    assert ratings.read_ratings(candidates(), tmp_path)["judge1"][order[:2]].tolist() == [1, -1]
    assert open_widget(tmp_path, "judge2").status.value.startswith("0 of 12")


def test_the_widget_leaves_out_what_a_sheet_has_rated(tmp_path):
    sheet = write_sheets(candidates(), tmp_path, JUDGES)[0]
    fill(sheet, dict.fromkeys(candidates()["id"].drop(1), "trait"))
    widget = open_widget(tmp_path)
    assert "&lt;script&gt;x" in widget.card.value
    widget.buttons[0].click()
    widget.buttons[1].click()
    assert ratings.read_ratings(candidates(), tmp_path)["judge1"].sum() == 11


def test_the_widget_stays_on_an_item_that_it_could_not_save(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(28, os.strerror(28))

    widget = open_widget(tmp_path)
    card = widget.card.value
    monkeypatch.setattr(Path, "replace", full_disk)
    widget.buttons[1].click()
    assert "not saved" in widget.status.value
    assert widget.card.value == card
