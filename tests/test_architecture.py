import ast
import subprocess
import sys

import pytest

import traitlab
from traitlab.core.files import PACKAGE

LEVELS = {
    "core": 0,
    "data": 1,
    "psychometrics": 2,
    "factors": 3,
    "items": 3,
    "papers": 4,
    "display": 5,
    "workflow": 6,
}
DRAWING = ("matplotlib", "seaborn", "ipywidgets")


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path.name} has a relative import"
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("layer", LEVELS)
def test_imports_point_one_way(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for name in imports(path):
            where = f"{layer}/{path.name} imports {'.'.join(name)}"
            if name[0] == "traitlab":
                assert name[1] == layer or LEVELS[name[1]] < LEVELS[layer], where
            assert name[0] not in DRAWING or LEVELS[layer] >= LEVELS["display"], where


def test_every_module_lives_in_a_layer():
    places = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert places == {*LEVELS, "__init__.py"}


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = "import sys, traitlab.workflow.cli; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_every_public_name_loads_and_is_documented():
    assert [name for name in traitlab.__all__ if not getattr(traitlab, name).__doc__] == []
