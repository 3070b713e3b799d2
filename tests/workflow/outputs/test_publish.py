from pathlib import Path

import nbformat
import pytest

from traitlab.workflow.cli import main
from traitlab.workflow.outputs import publish

CHAPTER = """import warnings
import ipywidgets, matplotlib.pyplot as plt, pandas as pd, traitlab as tl
run = tl.start("11_first", out)
warnings.warn("a warning")
run.figure("line", plt.subplots()[1])
claims = {"claim": ["Holds", "a|b", "Open"], "published": [1, 2, 3], "this run": [seed] * 3}
verdicts = ["replicated", "not replicated", "not tested"]
run.verdicts(pd.DataFrame(claims).assign(verdict=verdicts).set_index("claim"), "Claims")
exec(ending)
ipywidgets.IntSlider()
"""


@pytest.fixture
def root(toy_notebooks, monkeypatch):
    root, path = toy_notebooks.parent, toy_notebooks / "11_first.ipynb"
    (toy_notebooks / "12_second.ipynb").unlink()
    notebook = nbformat.read(path, 4)
    notebook.cells[1].source = CHAPTER
    nbformat.write(notebook, path)
    (root / "pyproject.toml").touch()
    (root / "figures").mkdir()
    (root / "figures/11_gone.png").touch()
    monkeypatch.setattr(publish, "bundled", lambda name: root / name)
    return root


def test_a_finished_run_is_published_clean_until_its_code_changes(root, capsys):
    path = root / "notebooks/11_first.ipynb"
    assert main(["run", "-p", "seed", "7"]) == 0
    assert main(["run", "--publish"]) == 0

    text, notebook = path.read_text(), nbformat.read(path, 4)
    assert notebook.cells[0].source.startswith("seed = 0")
    assert "seed = 7" in notebook.cells[0].outputs[0].text
    assert "image/png" in text
    for residue in "UserWarning", "papermill", "widget-view", str(root.parent):
        assert residue not in text
    figures = {file.name for file in (root / "figures").iterdir()}
    assert figures == {"11_line.png", "11_line.pdf", "README.md"}
    findings = (root / "docs/findings.md").read_text()
    assert r"| a\|b | 2 | 7 | not replicated |" in findings
    assert "| Not tested | 1 |" in findings
    assert not publish.is_stale(path)

    capsys.readouterr()
    assert main(["run", "-p", "seed", "7"]) == 0
    assert "unchanged" in capsys.readouterr().err
    assert main(["notebooks", "mine"]) == 0
    assert "image/png" not in Path("mine/11_first.ipynb").read_text()

    notebook.cells[2].source = "1 + 1"
    nbformat.write(notebook, path)
    assert publish.is_stale(path)
    assert main(["run", "--publish"]) == 2
    assert "no finished run of the present 11_first" in capsys.readouterr().err


def test_one_notebook_is_published_alone_beside_the_others_findings(root):
    first = root / "notebooks/11_first.ipynb"
    second = first.with_name("12_second.ipynb")
    second.write_text(first.read_text().replace("11_first", "12_second"))
    assert main(["run", "--publish", "-p", "seed", "7"]) == 0
    untouched = first.read_bytes()

    assert main(["run", "--publish", "--only", "12", "-p", "seed", "8", "--out", "other"]) == 0
    findings = (root / "docs/findings.md").read_text()
    assert "| Holds | 1 | 7 | replicated |" in findings
    assert "| Holds | 1 | 8 | replicated |" in findings
    assert first.read_bytes() == untouched
    assert {path.name for path in root.glob("figures/*.png")} == {"11_line.png", "12_line.png"}


def test_a_machine_path_or_too_many_bytes_stop_publishing(root, capsys, monkeypatch):
    before = (root / "notebooks/11_first.ipynb").read_bytes()
    assert main(["run", "--publish", "-p", "ending", "print(out)"]) == 2
    assert "would show the path" in capsys.readouterr().err
    monkeypatch.setattr(publish, "MAX_BYTES", 100)
    assert main(["run", "--publish"]) == 2
    assert "the limit is" in capsys.readouterr().err
    assert (root / "notebooks/11_first.ipynb").read_bytes() == before
    assert (root / "figures/11_gone.png").exists()
