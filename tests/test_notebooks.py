import html
import json
import re
import shutil
import statistics

import nbformat
import pytest

from traitlab.core.files import bundled
from traitlab.workflow import parameters
from traitlab.workflow.cli import main
from traitlab.workflow.outputs import folder, publish
from traitlab.workflow.parameters import sources

NOTEBOOKS = parameters.notebooks()
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def solutions(path):
    folded = re.findall(r"<details>.*?</details>", "\n".join(sources(path, "markdown")), re.DOTALL)
    return [code for text in folded for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)]


def test_nine_notebooks_agree_on_each_parameters_default():
    assert len(NOTEBOOKS) == 9
    first = {}
    for path in NOTEBOOKS:
        for name, value in parameters.defaults(path).items():
            assert repr(first.setdefault(name, value)) == repr(value), f"{name} in {path.stem}"


@pytest.mark.parametrize("profile", ["smoke", "quick", "paper"])
def test_profiles_set_only_real_parameters(profile, tmp_path):
    values = parameters.profile(profile)
    assert parameters.checked(values, tmp_path).keys() == values.keys()


@each_notebook
def test_plain_papermill_sees_every_parameter(path):
    import papermill

    assert papermill.inspect_notebook(str(path)).keys() == parameters.defaults(path).keys()


@each_notebook
def test_notebooks_are_short_steps_with_prose_and_exercises(path):
    code = sources(path, "code")
    assert statistics.median(len([*filter(None, cell.splitlines())]) for cell in code) <= 5
    assert len(sources(path, "markdown")) >= 0.9 * len(code)
    assert len(solutions(path)) >= 3


@each_notebook
def test_published_outputs_are_those_of_the_present_code(path):
    assert not publish.is_stale(path), "Run the notebooks again with --publish."
    outputs = [o for cell in nbformat.read(path, 4).cells for o in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]


@pytest.mark.parametrize(
    "numbers",
    [
        pytest.param(
            ["01", "02", "03", "04", "05"], marks=pytest.mark.xdist_group("traits"), id="traits"
        ),
        pytest.param(["06", "07", "08", "09"], marks=pytest.mark.xdist_group("items"), id="items"),
    ],
)
def test_the_smoke_profile_executes_every_cell_and_solution(numbers, tmp_path, monkeypatch):
    home, out = shutil.copytree(bundled("notebooks"), tmp_path / "notebooks"), tmp_path / "run"
    for path in NOTEBOOKS:
        notebook = nbformat.read(path, 4)
        notebook.cells += map(nbformat.v4.new_code_cell, solutions(path))
        nbformat.write(notebook, home / path.name)
    monkeypatch.setattr(parameters, "bundled", lambda name: tmp_path / name)

    assert main(["run", "--profile", "smoke", "--only", *numbers, "--out", str(out)]) == 0

    manifest = json.loads((out / "manifest.json").read_bytes())
    assert [name[:2] for name in manifest["notebooks"]] == numbers
    report = html.unescape((out / "report.html").read_text(encoding="utf-8"))
    for name, record in folder.records(out).items():
        assert {"figure", "finding", "method"} <= {output["kind"] for output in record["outputs"]}
        (verdicts,) = [output["rows"] for output in record["outputs"] if "rows" in output]
        judged = [row["claim"] for row in verdicts if row["verdict"] != "not tested"]
        assert judged == (["Similarity examples"] if name.startswith("07") else [])
        for output in record["outputs"]:
            assert output["text"] in report
            # With no data given, everything rests on a stand-in and must say so.
            assert output["note"] or output["kind"] == "method", f"{output['name']} in {name}"
        cells = nbformat.read(out / f"{name}.ipynb", 4).cells
        shown = [output for cell in cells for output in cell.get("outputs", [])]
        assert [output.text for output in shown if output.get("name") == "stderr"] == []
