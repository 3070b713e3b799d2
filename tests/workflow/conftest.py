import nbformat
import pytest

from traitlab.workflow import parameters

PARAMETERS = """seed = 0  # für alle
out = ""
device = "auto"
rate = 1e-3
sizes = [2, 4]
constructs = []
missing = []
syntax = "F =~ a + b"
shuffle = False
scoring_key = ""
ending = "pass"
"""
BODY = """import sys
from pathlib import Path
from traitlab.workflow.outputs import folder
text = Path(scoring_key).read_text() if scoring_key else sys.executable
finding = dict(kind="finding", name="double", text=text, note="", value=2 * seed)
folder.write_record(Path(out), NAME, {"data": {}, "outputs": [finding]})
"""


@pytest.fixture
def toy_notebooks(tmp_path, monkeypatch):
    """Two notebooks that take no time, in place of the nine."""
    home = tmp_path / "bundle/notebooks"
    home.mkdir(parents=True)
    (home / "profiles.yml").write_text("quick: {}\nsmoke: {rate: 5e-4}\n")
    for name, last in ("11_first", "pass"), ("12_second", "exec(ending)"):
        cells = [
            nbformat.v4.new_code_cell(s)
            for s in (PARAMETERS, BODY.replace("NAME", repr(name)), last)
        ]
        cells[0].metadata.tags = ["parameters"]
        kernel = {"name": "python3", "language": "python", "display_name": "Python 3"}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, home / f"{name}.ipynb")
    monkeypatch.setattr(parameters, "bundled", lambda name: home.parent / name)
    monkeypatch.chdir(tmp_path)
    return home
