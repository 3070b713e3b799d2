from types import SimpleNamespace

import matplotlib.text
import pandas as pd
import pytest

import traitlab as tl
from traitlab.display.style import axes

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1)", "$5 or $10^"]
TABLE = pd.DataFrame({"a": [1]})


def test_users_text_stays_text_and_stand_ins_are_named_everywhere(tmp_path):
    run = tl.start("01_example", str(tmp_path))
    run.use("Simulated answers.")
    ax = axes()
    ax.barh(HOSTILE, [1, 2, 3])
    run.figure("bars", ax)
    run.table("items", pd.DataFrame({"loading": [-0.5, 0.6, 0.7]}, index=HOSTILE), HOSTILE[0])
    run.finding("best", HOSTILE[0])

    page = tl.write_report(tmp_path).read_text()
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 3
    assert "data:image/png;base64,iVBOR" in page
    assert "Simulated answers." in [t.get_text() for t in ax.figure.findobj(matplotlib.text.Text)]
    saved = pd.read_csv(tmp_path / "tables/01_items.csv")
    assert not saved.iloc[1, 0].startswith("=")
    assert saved["loading"][0] == -0.5
    assert set(saved["rests on"]) == {"Simulated answers."}


def test_a_rerun_removes_its_own_old_outputs_at_its_end_and_no_others(tmp_path):
    tl.start("01_example", str(tmp_path)).table("old", TABLE, "Old title")
    tl.start("02_example", str(tmp_path)).table("other", TABLE, "Other")
    (tmp_path / "tables/01_mine.csv").write_text("my own")
    run = tl.start("01_example", str(tmp_path))
    run.use("Answers that turn out to be unusable.")
    assert (tmp_path / "tables/01_old.csv").exists()
    assert "Old title" in tl.write_report(tmp_path).read_text()
    run.finish()
    assert {p.name for p in (tmp_path / "tables").iterdir()} == {"01_mine.csv", "02_other.csv"}


def test_an_edited_table_is_copied_before_it_is_replaced_or_removed(tmp_path):
    for _ in range(2):
        tl.start("01_example", tmp_path).table("a", TABLE, "A")
    assert not (tmp_path / "edited").exists()
    (tmp_path / "tables/01_a.csv").write_text("first edit")
    tl.start("01_example", tmp_path).table("a", TABLE, "A")
    (tmp_path / "tables/01_a.csv").write_text("second edit")
    tl.start("01_example", tmp_path).finish()
    assert {p.read_text() for p in (tmp_path / "edited").iterdir()} == {"first edit", "second edit"}


def test_an_output_names_its_own_source_whichever_was_used_last(tmp_path):
    run = tl.start("01_example", tmp_path)
    run.use(SimpleNamespace(stand_in="", caption="humor.csv: 1,071 people."))
    simulated = SimpleNamespace(origin=SimpleNamespace(stand_in="Simulated.", caption="N = 50."))
    ax = axes()
    run.figure("curve", ax, of=simulated)
    assert [text.get_text() for text in ax.figure.texts] == ["N = 50. Simulated."]
    run.finding("count", "There are four.")
    assert "four. <i>humor.csv: 1,071 people." in tl.write_report(tmp_path).read_text()


def test_the_report_says_when_notebooks_read_different_versions_of_a_file(tmp_path):
    for second, is_mixed in ("old", False), ("new", True):
        for name, digest in ("01_example", "old"), ("02_example", second):
            source = SimpleNamespace(stand_in="", files={"a.csv": digest})
            tl.start(name, str(tmp_path)).finding("any", "Any.", of=source)
        assert ("the same a.csv" in tl.write_report(tmp_path).read_text()) == is_mixed


def test_a_name_that_the_report_would_miss_or_that_is_taken_is_refused(tmp_path):
    tl.start("10_first", tmp_path).finding("kept", "It stays.")
    for name, cause in ("analysis", "two digits"), ("10_second", "10_first has the number"):
        with pytest.raises(tl.InputError, match=cause):
            tl.start(name, tmp_path)
