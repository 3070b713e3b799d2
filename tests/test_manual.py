"""The manual stays true: it matches the code, its examples run, and its links lead on."""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import traitlab

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
API = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/api/*.md"))
ENTRIES = dict(re.findall(r"^## (\w+)\n(.*?)(?=^##? [\w ]+\n\n|\Z)", API, re.M | re.S))
WITH_EXAMPLES = [page for page in PAGES if b"```python" in page.read_bytes()]
CALLABLES = [name for name in traitlab.__all__ if name != "InputError"]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(text):
    return re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)


def prose(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.M | re.S)


def anchors(page):
    """Name a page's headings as GitHub does."""
    headings = re.findall(r"^#+ (.+)", prose(page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_has_an_entry_and_an_example_for_each_public_name():
    assert sorted(ENTRIES) == sorted(traitlab.__all__)
    contents = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for name, entry in ENTRIES.items():
        assert f"`{name}`" in contents
        assert re.search(rf"\btl\.{name}\b", "".join(examples(entry))), name


@pytest.mark.parametrize("name", CALLABLES)
def test_an_entry_opens_with_the_codes_signature(name):
    parameters = inspect.signature(getattr(traitlab, name)).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    written = ast.parse(f"def {ENTRIES[name].strip().splitlines()[0].strip('`')}: ...").body[0]
    assert f"{written.name}({ast.unparse(written.args)})" == f"{name}{bare}"


@pytest.mark.parametrize("name", CALLABLES)
def test_an_entry_names_only_fields_that_its_result_has(name):
    call = getattr(traitlab, name)
    result = call if inspect.isclass(call) else inspect.get_annotations(call)["return"]
    fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
    named = set(re.findall(r"`\.(\w+)", prose(ENTRIES[name])))
    assert named <= {*dir(result), *(field.name for field in fields)}


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_a_pages_examples_run_in_order(page, tmp_path):
    traitlab.read_bfi().answers[:600].to_csv(tmp_path / "export.csv", index=False)
    script = "\n".join(examples(page.read_text(encoding="utf-8")))
    (tmp_path / "examples.py").write_text(script, encoding="utf-8")
    # In a process of their own, since `start` sets the device and the figure style.
    command = [sys.executable, "examples.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_and_anchors_resolve(page):
    text = re.sub(r"`[^`]*`", "", prose(page.read_text(encoding="utf-8")))
    broken = []
    for link in map(urlsplit, re.findall(r"\]\(([^)\s]+)", text)):
        target = page.parent / unquote(link.path) if link.path else page
        if link.scheme:
            continue
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            broken.append(link.geturl())
    assert broken == []
