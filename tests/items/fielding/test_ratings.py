import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from traitlab import InputError
from traitlab.display.rating_page import ask_judges
from traitlab.items.fielding import judging, ratings
from traitlab.items.fielding.judging import collect_ratings
from traitlab.items.fielding.offers import offer
from traitlab.items.rating_sheets import offered

read_sheet = partial(pd.read_excel, engine="openpyxl")
JUDGES = ["judge1", "judge2"]
TEXTS = ["=SUM(A1)", "<script>x</script>", "I owe $5 or $10.", "I don’t like cafés; sorry, no."]


def candidates(n=12):
    texts = [*TEXTS, *(f"I like thing {number}." for number in range(n - len(TEXTS)))]
    ids = [f"m{number}" for number in range(n)]
    return pd.DataFrame({"id": ids, "text": texts, "construct": "Grit", "key": 1, "heat": 0.9})


def write_sheets(items, folder, judges=JUDGES, **options):
    return ask_judges(items, folder, judges, **options)[len(judges) :]


def fill(path, words):
    """Type `words` (by id) into a sheet and save it, as a judge would."""
    book = openpyxl.load_workbook(path)
    for row in book.worksheets[0].iter_rows(min_row=2):
        row[2].value = words.get(row[3].value)
    book.save(path)


def test_sheets_are_blind_shuffled_and_hold_text_as_typed(tmp_path):
    first, second = map(read_sheet, write_sheets(candidates(), tmp_path, constructs="Grit: pluck"))
    assert set(first["definition"]) == {"pluck"}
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
    sheet = write_sheets(candidates(), tmp_path, ["Zoë", "other"])[0]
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
    sheet = write_sheets(candidates(), tmp_path)[0]
    table = read_sheet(sheet).assign(rating="trait")
    table.loc[0, column] = value
    table.to_csv(tmp_path / "returned.csv", index=False)
    with pytest.raises(InputError, match=message):
        ratings.read_ratings(candidates(), tmp_path)


def test_neither_of_two_contradicting_sheets_wins(tmp_path):
    sheet = write_sheets(candidates(), tmp_path)[0]
    fill(shutil.copy(sheet, tmp_path / "returned.xlsx"), {"m5": "reject"})
    fill(sheet, {"m5": "trait"})
    with pytest.raises(InputError, match=r"judge1-1\.xlsx, row \d+ and returned\.xlsx"):
        ratings.read_ratings(candidates(), tmp_path)


def test_of_two_files_from_a_page_the_later_rating_holds(tmp_path):
    rows = read_sheet(write_sheets(candidates(), tmp_path)[0]).set_index("id")
    earlier = rows.loc[["m1", "m2"]].assign(rating="trait", rated_at="2027-01-05T09:00:00.000Z")
    later = rows.loc[["m1"]].assign(rating="reject", rated_at="2027-01-05T10:00:00.000Z")
    earlier.to_csv(tmp_path / "b.csv")
    later.to_csv(tmp_path / "a.csv")
    verdicts = ratings.read_ratings(candidates(), tmp_path)
    assert verdicts["judge1"].dropna().to_dict() == {"m1": 0, "m2": 1}


def finish(sheets, word="trait"):
    for sheet in sheets:
        fill(sheet, dict.fromkeys(read_sheet(sheet)["id"], word))


@pytest.mark.parametrize("judges", [JUDGES, ["first", "second"]])
def test_a_trial_click_voids_nobodys_work(tmp_path, judges):
    ratings.save_rating(tmp_path, "judge1", "m5", 0)
    finish(write_sheets(candidates(), tmp_path, judges))
    judged = collect_ratings(tmp_path, judges)
    assert len(judged.endorsed) == 12
    assert ("Not counted" in str(judged)) == ("judge1" not in judges)


def test_nothing_of_a_round_shows_until_all_have_finished_it(tmp_path):
    first, second = write_sheets(candidates(), tmp_path)
    finish([first])
    fill(second, dict.fromkeys(candidates()["id"][1:], "trait"))
    waiting = collect_ratings(tmp_path, JUDGES)
    assert (waiting.n_rated, len(waiting.endorsed), waiting.table.sum().sum()) == (0, 0, 0)
    assert set(waiting.outcome) == {"not rated by all"}
    assert "judge2 has rated 11 of 12" in str(waiting)

    finish([second])
    # Other settings bring other items, for another construct, and the judges begin on them.
    others = candidates(16)[12:].assign(construct="Zeal")
    later = [sheet for sheet in write_sheets(others, tmp_path, seed=3) if "-2" in sheet.name]
    for sheet in later:
        fill(sheet, {"m12": "opposite"})
    judged = collect_ratings(tmp_path, JUDGES)
    assert set(judged.endorsed["id"]) == set(candidates()["id"])
    assert "4 items wait" in str(judged)
    finish(later, "opposite")
    keys = collect_ratings(tmp_path, JUDGES).endorsed.groupby("construct")["key"].sum()
    assert keys.to_dict() == {"Grit": 12, "Zeal": -4}


@settings(max_examples=8)
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("xXy")), min_size=1), max_size=4
    )
)
def test_an_offered_item_stays_once_whatever_comes_after(tmp_path_factory, batches):
    folder, rounds = tmp_path_factory.mktemp("ratings"), {}
    for batch in batches:
        distinct = {(text, name.lower()): (text, name) for text, name in batch}
        rounds = dict.fromkeys(distinct, max(rounds.values(), default=0) + 1) | rounds
        # The same few ids name other items in every batch.
        items = pd.DataFrame(distinct.values(), columns=["text", "construct"])
        study = offer(items.set_axis([f"m{n}" for n in items.index]), folder)
        assert study["id"].is_unique
        assert study["construct"].nunique() == study["construct"].str.lower().nunique()
        assert {(r.text, r.construct.lower()): r.round for r in study.itertuples()} == rounds


def test_a_study_of_the_first_release_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored/ratings", tmp_path / "ratings")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ask_judges(["I work on."], folder, ["first", "second"], "Grit: pluck")
    assert offered(folder)["round"].tolist() == [1, 1, 1, 2, 3]
    judged = collect_ratings(folder, ["first", "second"])
    assert judged.n_rated == 3
    assert judged.endorsed.set_index("text")["key"].to_dict() == {
        "I finish what I start.": 1,
        "I give up when work gets dull.": -1,
    }
    assert before == {path: path.read_bytes() for path in before}


def test_a_wrong_folder_and_a_damaged_record_are_named(tmp_path):
    with pytest.raises(InputError, match="ratngs does not exist"):
        collect_ratings(tmp_path / "ratngs", JUDGES)
    with pytest.raises(InputError, match="holds no items"):
        offered(tmp_path)
    write_sheets(candidates(), tmp_path)
    (tmp_path / "offered.json").write_text("{")
    with pytest.raises(InputError, match="move the file away"):
        offered(tmp_path)
    (tmp_path / "offered.json").unlink()
    assert set(offered(tmp_path)["text"]) == set(candidates()["text"])


@pytest.mark.parametrize("judges", [["../up", "b"], ["", "b"], ["a", "A"], ["a"], "ab"])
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
