from types import SimpleNamespace

import matplotlib.text
import pandas as pd
import pytest

import traitlab as tl
from traitlab.display.style import axes

HOSTILE = ["<script>alert(1)</script>", "=SUM(A1)", "$5 or $10^"]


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


def test_a_rerun_removes_its_own_old_outputs_and_no_others(tmp_path):
    table = pd.DataFrame({"a": [1]})
    tl.start("01_example", str(tmp_path)).table("old", table, "Old")
    tl.start("02_example", str(tmp_path)).table("other", table, "Other")
    (tmp_path / "tables/01_mine.csv").write_text("my own")
    tl.start("01_example", str(tmp_path))
    assert sorted(p.name for p in (tmp_path / "tables").iterdir()) == [
        "01_mine.csv",
        "02_other.csv",
    ]


def test_the_report_says_when_notebooks_read_different_versions_of_a_file(tmp_path):
    for second, is_mixed in ("old", False), ("new", True):
        for name, digest in ("01_example", "old"), ("02_example", second):
            tl.start(name, str(tmp_path)).use(SimpleNamespace(stand_in="", files={"a.csv": digest}))
        assert ("the same a.csv" in tl.write_report(tmp_path).read_text()) == is_mixed


def test_a_name_that_the_report_would_miss_or_that_is_taken_is_refused(tmp_path):
    tl.start("10_first", tmp_path).finding("kept", "It stays.")
    for name, cause in ("analysis", "two digits"), ("10_second", "10_first has the number"):
        with pytest.raises(tl.InputError, match=cause):
            tl.start(name, tmp_path)
