"""One self-contained page for a co-author, from what a run's notebooks recorded."""

import base64
from pathlib import Path

import jinja2

from traitlab.core.errors import InputError
from traitlab.workflow.outputs import folder
from traitlab.workflow.parameters import without_folders
from traitlab.workflow.settings import disagreements, recorded


def write_report(out: str | Path) -> Path:
    """Write `report.html` from every notebook that has run into the folder `out`."""
    out = Path(out)
    if not out.is_dir():
        raise InputError(f"There is no run folder {out}. Name the `out` of your notebooks.")
    records = folder.records(out)
    failed = [n for n, r in records.items() if r.get("run", {}).get("status") == "failed"]
    chapters = {name: record for name, record in records.items() if name not in failed}
    stand_ins: dict[str, dict[str, None]] = {}
    versions: dict[str, dict[str, list[str]]] = {}
    for name, record in chapters.items():
        for file, digest in record["data"].items():
            versions.setdefault(file, {}).setdefault(digest, []).append(name[:2])
        for output in record["outputs"]:
            if output["note"] and output["kind"] == "finding":
                stand_ins.setdefault(output["note"], {})[name[:2]] = None

    def picture(file: str) -> str:
        return base64.b64encode((out / file).read_bytes()).decode() if (out / file).exists() else ""

    def settings(values: dict[str, object]) -> str:
        shown = without_folders(values)
        return "; ".join(f"{name} = {v}" for name, v in shown.items() if v not in ("", []))

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("traitlab.workflow", "outputs"), autoescape=True
    )
    page = pages.get_template("report.html").render(
        chapters=chapters,
        failed=failed,
        disagreements=disagreements(chapters),
        recorded=recorded,
        versions=versions,
        stand_ins=stand_ins,
        picture=picture,
        settings=settings,
    )
    return folder.write_text(out, "report.html", page)
