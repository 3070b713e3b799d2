"""The three journeys of docs/journeys.md, and a killed run, through the real command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import openpyxl
import pandas as pd
import pytest

import traitlab as tl
from traitlab.data.pools import starter_pool
from traitlab.items.fielding.choosing import UNRATED
from traitlab.items.fielding.pilot_simulation import simulate_answers
from traitlab.items.fielding.questionnaire import read_key
from traitlab.items.fielding.questionnaire_formats import SCALE
from traitlab.workflow import parameters

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]
SMOKE = [sys.executable, str(ROOT / "run_all.py"), "--profile", "smoke"]
AWKWARD = ["<script>alert(1)</script>", "=SUM(A1)", "$5 or $10"]
PRIVATE = ["R_private", "my secret remark"]


def run_all(home, *arguments):
    done = subprocess.run([*SMOKE, *arguments], cwd=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


def write_qualtrics(path, answers, texts, **other):
    """Save answers in words under three header rows, beside an id and a free text."""
    table = answers.map(lambda code: SCALE[int(code) - 1], na_action="ignore").assign(
        ResponseId=[f"{PRIVATE[0]}{n}" for n in range(len(answers))],
        Remarks=[f"{PRIVATE[1]} {n}" for n in range(len(answers))],
        **other,
    )
    headers = [
        (c, texts.get(c, c), json.dumps({"ImportId": f"QID{n}"})) for n, c in enumerate(table)
    ]
    table.set_axis(pd.MultiIndex.from_tuples(headers), axis=1).to_csv(path, index=False)


def assert_nothing_private(out):
    for path in [
        out / "report.html",
        out / "manifest.json",
        *out.glob("*.ipynb"),
        *out.glob("tables/*"),
    ]:
        text = path.read_text(encoding="utf-8")
        assert not any(secret in text for secret in PRIVATE), path.name


def tables(out):
    return {path.name: path.read_bytes() for path in out.glob("tables/*.csv")}


@pytest.mark.xdist_group("traits")
def test_my_answers_my_traits(tmp_path):
    survey = tl.simulate("plain", n_people=500, n_traits=3, items_per_trait=5).survey
    names = survey.answers.columns
    texts = dict(zip(names, [*AWKWARD, *(f"I say thing {n}." for n in range(12))], strict=True))
    write_qualtrics(tmp_path / "export.csv", survey.answers, texts, Site=["Bern", "Graz"] * 250)
    survey.items[["domain", "key"]].rename_axis("item").to_excel(tmp_path / "items.xlsx")
    (tmp_path / "study.yml").write_text(
        "only: [01, 02, 03, 05]\n"
        "parameters:\n  responses: export.csv\n  item_table: items.xlsx\n  group: Site\n"
    )
    run_all(tmp_path, "--study", "study.yml")

    out = tmp_path / "runs/study"
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "export.csv" in report
    assert "Graz" in report
    assert "&lt;script&gt;alert" in report
    assert "<script>" not in report
    assert "bfi" not in report.split("base64")[0]
    assert_nothing_private(out)


@pytest.mark.xdist_group("items")
def test_my_construct_my_scale_and_my_pilot_my_verdict(tmp_path):
    out = tmp_path / "study"
    writing = [
        "--out",
        "study",
        "-p",
        "constructs",
        "[Patience, Curiosity]",
        "-p",
        "n_samples",
        "30",
    ]
    run_all(tmp_path, "--only", "06", "07", "08", *writing)

    endorsed = set()
    for sheet in sorted(out.glob("ratings/*.xlsx")):
        book = openpyxl.load_workbook(sheet)
        header, *rows = (r for r in book.active.iter_rows() if sum(bool(c.value) for c in r) > 2)
        column = {cell.value: number for number, cell in enumerate(header)}
        ids = sorted(row[column["id"]].value for row in rows)
        endorsed = set(ids[2:])
        for row in rows:
            row[column["rating"]].value = (
                "trait" if row[column["id"]].value in endorsed else "reject"
            )
        book.save(sheet)
    rated = {path: path.read_bytes() for path in out.glob("ratings/*.xlsx")}
    assert len(rated) == 2
    assert all(folder.name.startswith("draft") for folder in out.glob("questionnaire/*/"))
    # Another seed brings other samples, and the rated ones still make the questionnaire.
    run_all(tmp_path, "--only", "08", *writing, "-p", "seed", "1")

    assert rated == {path: path.read_bytes() for path in rated}
    assert len(list(out.glob("ratings/*.xlsx"))) == 4
    assert list(out.glob("items/ledger-earlier-*.csv"))
    form = read_key(out / "questionnaire")
    fielded = form.items.query("author == 'machine'")
    assert set(fielded.index) <= endorsed
    assert set(fielded["construct"]) == {"Patience", "Curiosity"}

    answers = simulate_answers(form, 250)
    seconds = {"Duration (in seconds)": answers.pop("Duration (in seconds)")}
    write_qualtrics(tmp_path / "pilot.csv", answers, form.items["text"], **seconds)
    run_all(tmp_path, "--only", "09", "--out", "study", "-p", "pilot", "pilot.csv")

    omegas = (out / "tables/09_omega.csv").read_text(encoding="utf-8")
    assert "Patience" in omegas
    assert "imulated" not in omegas
    assert UNRATED not in omegas
    assert starter_pool().stand_in in omegas
    assert "pilot.csv" in json.loads((out / "manifest.json").read_bytes())["data"]
    assert_nothing_private(out)


@pytest.mark.xdist_group("traits")
def test_a_killed_run_resumes_to_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.setenv("TRAITLAB_CACHE", str(tmp_path / "first"))
    run_all(tmp_path, "--only", "01", "--out", "whole")

    monkeypatch.setenv("TRAITLAB_CACHE", str(tmp_path / "second"))
    arguments = ["--only", "01", "--out", "killed"]
    victim = subprocess.Popen([*SMOKE, *arguments], cwd=tmp_path, start_new_session=True)
    while victim.poll() is None and len(list(tmp_path.glob("second/[a-z]*.zip"))) < 2:
        time.sleep(0.05)
    os.killpg(victim.pid, signal.SIGKILL)
    assert victim.wait() == -signal.SIGKILL
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("second/[a-z]*.zip")}
    run_all(tmp_path, *arguments)

    assert tables(tmp_path / "killed") == tables(tmp_path / "whole") != {}
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


@pytest.mark.parametrize("notebook", parameters.notebooks(["03", "08", "09"]), ids=lambda p: p.stem)
def test_plain_papermill_runs_a_notebook_alone(notebook, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TRAITLAB_CACHE", str(tmp_path / "cache"))
    known = parameters.defaults(notebook)
    tiny = {name: value for name, value in parameters.profile("smoke").items() if name in known}
    command = ["papermill", str(notebook), "out.ipynb", "-p", "seed", "2", "-y", json.dumps(tiny)]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert nbformat.read(tmp_path / "out.ipynb", 4).metadata.papermill.parameters["seed"] == 2
    assert list(tmp_path.glob("runs/notebooks/figures/*.png"))
