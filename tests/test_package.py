"""What the wheel, the source archive and an editable install hold. Needs a package index."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
from uv import find_uv_bin

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("package")]

ROOT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
BUNDLED = "traitlab/bundled"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A copy of the project with an executed notebook, and files that must not be shipped."""
    copy = tmp_path_factory.mktemp("tree")
    for folder in ("lib", "data", "notebooks"):
        skipped = shutil.ignore_patterns("__pycache__", "downloads", "runs")
        shutil.copytree(ROOT / folder, copy / folder, ignore=skipped)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    for name in ("data/downloads/BIG5.zip", "notebooks/runs/report.html"):
        (copy / name).parent.mkdir()
        (copy / name).write_text("private")

    notebook = nbformat.read(NOTEBOOKS[0], 4)
    notebook.metadata.traitlab = {"profile": "paper"}
    cell = next(cell for cell in notebook.cells if cell.cell_type == "code")
    cell.update(execution_count=1, outputs=[nbformat.v4.new_output("stream", text="planted")])
    nbformat.write(notebook, copy / "notebooks" / NOTEBOOKS[0].name)
    return copy


@pytest.fixture(scope="module")
def hatchling(tmp_path_factory):
    """Call the build backend as pip does, with nothing but itself installed."""
    tools = tmp_path_factory.mktemp("tools")
    install = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", tools]
    subprocess.run([*install, "hatchling"], check=True)

    def build(kind, source):
        out = tmp_path_factory.mktemp(kind)
        code = (
            "import sys; sys.path.append(sys.argv[1]); "
            f"from hatchling.build import build_{kind}; build_{kind}(sys.argv[2])"
        )
        subprocess.run([sys.executable, "-I", "-S", "-c", code, tools, out], cwd=source, check=True)
        (built,) = out.iterdir()
        return built

    return build


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def wheel(hatchling, tree):
    return contents(hatchling("wheel", tree))


def test_the_wheel_holds_the_library_its_data_and_its_notebooks_and_no_more(wheel, tree):
    lib = tree / "lib"
    own = [*tree.glob("data/*.*"), *tree.glob("notebooks/*.ipynb"), tree / "notebooks/profiles.yml"]
    assert {name for name in wheel if ".dist-info/" not in name} == {
        *(path.relative_to(lib).as_posix() for path in lib.glob("traitlab/**/*.*")),
        *(f"{BUNDLED}/{path.relative_to(tree).as_posix()}" for path in own),
    }
    assert wheel["traitlab/workflow/outputs/report.html"]
    assert wheel[f"{BUNDLED}/data/predictor.safetensors"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_wheels_notebooks_keep_their_cells_and_lose_their_outputs(wheel, path):
    shipped = nbformat.reads(wheel[f"{BUNDLED}/notebooks/{path.name}"].decode(), 4)
    nbformat.validate(shipped)
    assert "traitlab" not in shipped.metadata
    for cell, original in zip(shipped.cells, nbformat.read(path, 4).cells, strict=True):
        assert (cell.source, cell.metadata) == (original.source, original.metadata)
        assert (cell.get("outputs", []), cell.get("execution_count")) == ([], None)


def test_building_leaves_the_checkouts_outputs(wheel, tree):
    assert b"planted" in (tree / "notebooks" / NOTEBOOKS[0].name).read_bytes()


def test_the_source_archive_builds_the_same_wheel(hatchling, tree, wheel, tmp_path):
    shutil.unpack_archive(hatchling("sdist", tree), tmp_path)
    (unpacked,) = tmp_path.iterdir()
    assert contents(hatchling("wheel", unpacked)) == wheel


def test_an_editable_install_only_points_to_the_checkout(hatchling, tree):
    files = contents(hatchling("editable", tree))
    (pointer,) = (name for name in files if ".dist-info/" not in name)
    assert Path(files[pointer].decode().strip()) == (tree / "lib").resolve()
