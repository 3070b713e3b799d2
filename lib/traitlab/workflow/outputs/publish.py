"""A finished run, turned into the checkout's notebooks with outputs, figures and findings."""

import base64
import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from PIL import Image

from traitlab.core.cache import cache_folder
from traitlab.core.errors import InputError
from traitlab.core.files import bundled, replacing
from traitlab.workflow import parameters
from traitlab.workflow.outputs import folder

MAX_BYTES = 15_000_000
_WIDGET = "application/vnd.jupyter.widget-view+json"


def checkout() -> Path:
    """Return the folder to publish into."""
    root = bundled("notebooks").parent
    if not (root / "pyproject.toml").exists():
        raise InputError(
            "--publish writes into a checkout of traitlab, and this is an installed copy."
        )
    return root


def publish(out: Path, only: Iterable[str] = ()) -> str:
    """Write the run in `out`, or `only` some of its notebooks, into the checkout.

    A published notebook carries its findings in its metadata, and the pages are made from those
    of all nine. Nothing is written unless all of it is fit to publish.
    """
    root, chosen = checkout(), parameters.notebooks(only)
    records = {source.stem: folder.read_record(out, source.stem) for source in chosen}
    files: dict[Path, bytes] = {}
    chapters = {}
    for source in parameters.notebooks():
        if source in chosen:
            _check_finished(source, records[source.stem], out)
            notebook, place = _with_outputs(source, out, records[source.stem]), out
            files[source] = f"{nbformat.writes(notebook)}\n".encode()
        else:
            notebook, place = nbformat.read(source, 4), root
            files[source] = source.read_bytes()
        if "outputs" in (chapter := notebook.metadata.get("traitlab", {})):
            chapters[source.stem] = chapter
            files |= {root / n: (place / n).read_bytes() for n in folder.output_files(chapter)}
    if (size := sum(map(len, files.values()))) > MAX_BYTES:
        raise InputError(
            f"Notebooks and figures come to {size / 1e6:.1f} MB, and the limit is "
            f"{MAX_BYTES / 1e6:.0f} MB. Publish a run with shorter sweeps."
        )
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("traitlab.workflow", "outputs"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters["plain"] = lambda text: re.sub(r"([\\`*_<>|$])", r"\\\1", str(text))
    for page, name in ("findings.md", "docs/findings.md"), ("figures.md", "figures/README.md"):
        files[root / name] = pages.get_template(page).render(chapters=chapters).encode()
    _refuse_machine_paths(files, [root, out, cache_folder(), Path.home(), *_folders(records)])

    for earlier in (root / "figures").glob("[0-9][0-9]_*.p[nd][gf]"):
        if earlier not in files:
            earlier.unlink()
    for path, content in files.items():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return f"Published {size / 1e6:.1f} MB of notebooks and figures, and docs/findings.md."


def is_stale(notebook: Path) -> bool:
    """Tell whether a notebook's code differs from the code that made its outputs."""
    made_by = json.loads(notebook.read_bytes())["metadata"].get("traitlab", {}).get("code")
    return made_by != parameters.code_digest(notebook)


def copy_without_outputs(notebook: Path, copy: Path) -> None:
    """Copy a notebook for editing."""
    nbformat.write(_cleared(notebook), copy)


def _check_finished(source: Path, record: dict[str, Any], out: Path) -> None:
    run = record.get("run", {})
    if (
        run.get("status") != "finished"
        or "failed" in record
        or run.get("code") != parameters.code_digest(source)
    ):
        raise InputError(
            f"{out} holds no finished run of the present {source.name}. Run it, or publish "
            "others with --only."
        )


def _cleared(source: Path) -> Any:
    notebook = nbformat.read(source, 4)
    notebook.metadata.pop("traitlab", None)
    for cell in _code(notebook):
        cell.outputs, cell.execution_count = [], None
    return notebook


def _with_outputs(source: Path, out: Path, record: dict[str, Any]) -> Any:
    """Give the source its executed copy's outputs, and none of that copy's values or metadata."""
    notebook, executed = _cleared(source), nbformat.read(out / source.name, 4)
    for count, (cell, done) in enumerate(zip(_code(notebook), _code(executed), strict=True), 1):
        cell.execution_count = count
        cell.outputs = [_shown(o, count) for o in done.outputs if o.get("name") != "stderr"]
        if "parameters" in cell.metadata.get("tags", []):
            cell.outputs = [_text(_provenance(source, record["run"]))]
    notebook.metadata["traitlab"] = _chapter(record)
    return notebook


def _chapter(record: dict[str, Any]) -> dict[str, Any]:
    """Keep what the findings page and the list of figures need of a notebook's record."""
    run, outputs = record["run"], []
    for output in record["outputs"]:
        if rows := output.get("rows"):  # a notebook's keys are saved in alphabetical order
            outputs.append(
                {"kind": "verdicts", "note": output["note"], "rows": rows, "columns": [*rows[0]]}
            )
        elif output["kind"] in ("figure", "finding"):
            outputs.append(output)
    made = f"the `{run['profile']}` profile with seed {run['parameters']['seed']}"
    return {
        "code": run["code"],
        "title": run["title"],
        "made": f"{made}, on the {'GPU' if run['device'] == 'cuda' else 'CPU'}",
        "outputs": outputs,
    }


def _code(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def _shown(output: Any, count: int) -> Any:
    if _WIDGET in output.get("data", {}):  # it needs a kernel, and its state may hold a path
        return _text("[Run this cell in JupyterLab to use the widget.]")
    if "image/png" in output.get("data", {}):
        output.data["image/png"] = _with_palette(output.data["image/png"])
    if "execution_count" in output:
        output.execution_count = count
    return output


def _with_palette(picture: str) -> str:
    """Store a picture in 256 colours, at a third of its size; `figures/` has the original."""
    image, smaller = Image.open(io.BytesIO(base64.b64decode(picture))), io.BytesIO()
    image.convert("RGB").quantize().save(smaller, "png")
    return base64.b64encode(smaller.getvalue()).decode()


def _text(text: str) -> Any:
    return nbformat.v4.new_output("stream", name="stdout", text=f"{text}\n")


def _provenance(source: Path, run: dict[str, Any]) -> str:
    defaults = parameters.defaults(source)
    changed = [
        f"  {name} = {value!r}"
        for name, value in parameters.without_folders(run["parameters"]).items()
        if value != defaults[name]
    ]
    heading = f"The outputs below are from the {run['profile']} profile"
    return "\n".join([f"{heading}, with:" if changed else f"{heading}.", *changed])


def _folders(records: dict[str, dict[str, Any]]) -> list[Path]:
    values = [record["run"]["parameters"] for record in records.values()]
    return [Path(v[name]) for v in values for name in parameters.PATHS if v.get(name)]


def _refuse_machine_paths(files: dict[Path, bytes], folders: list[Path]) -> None:
    for place in {str(place) for place in folders if len(place.parts) > 1}:
        # A picture's Base64 can spell a short path by chance, but never after a space or a quote.
        named = re.compile(rb"""[\s'"(=>]""" + re.escape(place.encode()) + rb"\b")
        for path, content in files.items():
            if path.suffix in (".ipynb", ".md") and named.search(content):
                raise InputError(f"{path.name} would show the path {place}. Stop printing it.")
