import json
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from traitlab.workflow.batch import kernel
from traitlab.workflow.cli import main
from traitlab.workflow.outputs import folder

pytestmark = pytest.mark.usefixtures("toy_notebooks")


def test_a_run_uses_this_python_and_redoes_only_what_changed(tmp_path, monkeypatch, capsys):
    impostor = tmp_path / "jupyter/kernels/python3/kernel.json"
    impostor.parent.mkdir(parents=True)
    impostor.write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    command = ["run", "--profile", "smoke", "--only", "11", "-p", "seed", "4", "--out", "a {b}"]
    out = tmp_path / "a {b}"

    assert main(command) == 0
    assert sys.executable in (out / "report.html").read_text()
    manifest = json.loads((out / "manifest.json").read_text())
    assert (manifest["seeds"], manifest["notebooks"]["11_first"]["parameters"]["rate"]) == (
        [4],
        5e-4,
    )
    cells = nbformat.read(out / "11_first.ipynb", 4).cells
    assert cells[0].source.startswith("seed = 4  # für alle")
    assert not any("injected-parameters" in cell.metadata.tags for cell in cells)

    capsys.readouterr()
    assert main(command) == 0
    assert "unchanged" in capsys.readouterr().err

    for content in "first key", "second key":
        Path("key.csv").write_text(content)
        assert main([*command, "-p", "scoring_key", "key.csv"]) == 0
        assert content in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("sys.exit(0)", "SystemExit"),
        ("import os; os._exit(1)", "kernel died"),
    ],
)
def test_a_failed_notebook_names_itself_the_cell_and_the_cause(capsys, ending, cause):
    assert main(["run", "--only", "12", "-p", "ending", ending]) == 1
    message = capsys.readouterr().err
    assert "12_second failed in code cell 3:\n    exec(ending)" in message
    assert cause in message
    assert "left out: 12_second" in Path("runs/quick/report.html").read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        ["-p", "sed", "1"],
        ["--only", "13"],
        ["--profile", "fast"],
        ["--device", "tpu"],
        ["--cell", "1"],
        ["-p", "scoring_key", "absent.csv"],
    ],
)
def test_bad_input_stops_the_run_before_it_writes(capsys, arguments):
    assert main(["run", *arguments]) == 2
    assert "Traceback" not in capsys.readouterr().err
    assert not Path("runs").exists()


def test_an_idle_kernel_ends_the_run_and_a_busy_one_does_not(capsys, monkeypatch):
    monkeypatch.setattr(kernel, "PATIENCE", 3)
    assert main(["run", "--only", "12", "-p", "ending", "import time; time.sleep(5)"]) == 0
    lose_the_reply = (
        "s = get_ipython().kernel.session; send = s.send; "
        "s.send = lambda to, kind, *a, **k: kind == 'execute_reply' or send(to, kind, *a, **k)"
    )
    assert main(["run", "--only", "12", "-p", "ending", lose_the_reply]) == 1
    message = capsys.readouterr().err
    assert "12_second failed in code cell 3" in message
    assert "sat idle" in message


def test_a_failed_rerun_leaves_the_last_good_results_and_any_edits(capsys):
    tables = (
        "import pandas, traitlab; run = traitlab.start('12_second', out); "
        "[run.table(n, pandas.Series([seed]), 'T') for n in ('a', str(seed))]; 1 / seed"
    )
    command, out = ["run", "--only", "12", "-p", "ending", tables, "-p", "seed"], Path("runs/quick")

    def results():
        paths = [out / "12_second.ipynb", *out.glob("tables/*")]
        return {path.name: path.read_bytes() for path in paths}

    assert main([*command, "1"]) == 0
    (out / "tables/12_a.csv").write_text("my edit")
    (out / ".running-killed").mkdir()
    before = results()
    assert main([*command, "0"]) == 1
    assert results() == before
    assert "latest run of 12_second failed" in (out / "report.html").read_text()
    assert not list(out.glob(".running-*"))

    (out / "12_second.ipynb").write_text("my notes")
    assert main([*command, "2"]) == 0
    assert results().keys() == {"12_second.ipynb", "12_a.csv", "12_2.csv"}
    assert {path.read_text() for path in out.glob("edited/*")} == {"my edit", "my notes"}
    assert not list(out.glob("*.failed.ipynb"))
    message = capsys.readouterr().err
    assert "may have been edited" in message
    assert "\x1b[A" not in message


def test_a_later_notebook_takes_over_the_settings_or_the_difference_is_told(capsys):
    assert main(["run", "--only", "11", "-p", "seed", "4"]) == 0
    assert main(["run", "--only", "12"]) == 0
    assert json.loads(Path("runs/quick/manifest.json").read_text())["seeds"] == [4]
    assert "not of one study" not in capsys.readouterr().err
    assert main(["run", "--only", "12", "-p", "seed", "0"]) == 0
    for told in capsys.readouterr().err, Path("runs/quick/report.html").read_text():
        assert "`seed` is 4 in notebook 11, but 0 in notebook 12" in told


def test_files_of_the_users_own_are_never_replaced(toy_notebooks, capsys):
    before = (toy_notebooks / "11_first.ipynb").read_bytes()
    assert main(["run", "--out", str(toy_notebooks)]) == 2
    assert "not written by traitlab" in capsys.readouterr().err
    assert (toy_notebooks / "11_first.ipynb").read_bytes() == before


def test_grid_cells_run_alone_or_together_into_one_table():
    Path("seeds.yml").write_text("only: [11]\ngrid: {seed: [3, 5]}")
    assert main(["run", "--study", "seeds.yml", "--cell", "2"]) == 0
    assert not Path("runs/seeds/cell_001").exists()
    started = folder.read_record(Path("runs/seeds/cell_002"), "11_first")["run"]["started"]
    assert main(["run", "--study", "seeds.yml"]) == 0
    table = pd.read_csv("runs/seeds/comparison.csv")
    assert table[["seed", "11 double"]].to_numpy().tolist() == [[3, 6], [5, 10]]
    assert folder.read_record(Path("runs/seeds/cell_002"), "11_first")["run"]["started"] == started

    assert main(["run", "--study", "seeds.yml", "--cell", "1", "-p", "rate", "0.5"]) == 0
    assert pd.read_csv("runs/seeds/comparison.csv")["11 double"].isna().tolist() == [False, True]


def test_copying_the_notebooks_spares_edited_ones():
    assert main(["notebooks", "mine"]) == 0
    Path("mine/11_first.ipynb").write_text("edited")
    assert main(["notebooks", "mine"]) == 2
    assert Path("mine/11_first.ipynb").read_text() == "edited"
