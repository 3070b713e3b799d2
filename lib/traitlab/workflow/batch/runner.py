"""A run: notebooks in order into one folder, resuming where an earlier run stopped."""

import json
import platform
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from traitlab.core import devices
from traitlab.core.archive import fingerprint
from traitlab.core.cache import is_presentation, source_digest
from traitlab.core.errors import InputError
from traitlab.core.files import PACKAGE, sha256
from traitlab.workflow import parameters, settings
from traitlab.workflow.batch import preflight
from traitlab.workflow.outputs import folder
from traitlab.workflow.outputs.report import write_report

MANIFEST_FORMAT = 1
_PACKAGES = (
    "traitlab numpy scipy pandas leidenalg igraph keras tensorflow "
    "torch transformers rapidfuzz matplotlib papermill"
)

Plan = dict[Path, dict[str, Any]]


def prepare(profile: str, given: Mapping[str, Any], only: Sequence[str], out: Path) -> Plan:
    """Settle each chosen notebook's parameters, and check every input that they name."""
    usual = parameters.checked(parameters.profile(profile), Path())
    chosen = parameters.notebooks(only)
    plan = {}
    for notebook in chosen:
        earlier = settings.taken_over(notebook, given, out, rerun=[path.stem for path in chosen])
        values = {**usual, **earlier, **given, "out": str(out)}
        plan[notebook] = settings.of_its_own_file(notebook, values)
    preflight.check(plan, out, needs_public_data=profile == "paper")
    return plan


def run(plan: Plan, profile: str, out: Path) -> None:
    """Execute a plan, leaving a manifest and a report of whatever has finished."""
    try:
        lock = FileLock(folder.books(out) / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {out}. Wait, or use another --out.") from None
    with lock:
        for name in ("manifest.json", "report.html", *(notebook.name for notebook in plan)):
            folder.claim(out, name)
        for left_by_a_killed_run in out.glob(".running-*"):
            shutil.rmtree(left_by_a_killed_run, ignore_errors=True)
        edited = set(out.glob(f"{folder.EDITED}/*"))
        print(devices.describe(next(iter(plan.values()))["device"]), file=sys.stderr)
        try:
            for notebook, values in plan.items():
                print(
                    f"{notebook.stem}: {_bring_up_to_date(notebook, values, profile, out)}",
                    file=sys.stderr,
                )
        finally:
            _write_manifest(out)
            write_report(out)
            for copy in sorted(set(out.glob(f"{folder.EDITED}/*")) - edited):
                print(f"A file that may have been edited is kept as {copy}.", file=sys.stderr)
    for warning in settings.disagreements(folder.records(out)):
        print(warning, file=sys.stderr)


def _bring_up_to_date(notebook: Path, values: dict[str, Any], profile: str, out: Path) -> str:
    name, wish = notebook.stem, values["device"]
    inputs = preflight.input_paths(values, out)
    presentation = sorted(
        filter(is_presentation, [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.html")])
    )
    code, prose = parameters.code_digest(notebook), parameters.sources(notebook, "markdown")
    contents = {name: _contents(name, path) for name, path in inputs.items()}
    key = fingerprint(
        [code, prose, values, contents, source_digest(), presentation, devices.describe(wish)]
    )
    earlier = folder.read_record(out, name)
    is_current = earlier.get("key") == key and "failed" not in earlier
    if is_current and earlier["written"] == _written(out, notebook, earlier):
        return "unchanged since the last run"

    from traitlab.workflow.batch.execution import execute

    started, clock = datetime.now(UTC).isoformat(timespec="seconds"), time.perf_counter()
    summary: dict[str, Any] = {
        "status": "failed",
        "title": "".join(prose).partition("\n")[0].lstrip("# "),
        "code": code,
        "profile": profile,
        "parameters": values,
        "inputs": {
            n: fingerprint(p) for n, p in inputs.items() if n in parameters.PATHS and p.exists()
        },
        "device": devices.device(wish),
        "keras_device": devices.keras_device(wish),
        "keras_backend": devices.backend(wish),
        "models": {n: path.name for n, path in inputs.items() if n not in parameters.PATHS},
        "versions": {"python": platform.python_version()}
        | {package: version(package) for package in _PACKAGES.split()},
        "started": started,
    }
    try:
        with folder.all_or_nothing(out, name):
            execute(notebook, out, values)
            summary |= {"status": "finished", "seconds": round(time.perf_counter() - clock, 1)}
            record = {"data": {}, "outputs": [], **folder.read_record(out, name), "run": summary}
            written = _written(out, notebook, record)
            folder.write_record(out, name, record | {"key": key, "written": written})
    except BaseException:
        summary["seconds"] = round(time.perf_counter() - clock, 1)
        last_good = folder.read_record(out, name)
        failure = {"failed": started} if last_good.get("outputs") else {"run": summary}
        folder.write_record(out, name, {"data": {}, "outputs": []} | last_good | failure)
        raise
    return f"finished in {summary['seconds']} s"


def _contents(name: str, path: Path) -> Any:
    if name != "ratings":
        return path if path.exists() else None
    from traitlab.items.fielding.ratings import read_rows

    # The blank sheets that notebook 08 leaves there change none of its results.
    return read_rows(path).dropna(subset="rating").to_csv(index=False)


def _written(out: Path, notebook: Path, record: dict[str, Any]) -> dict[str, str]:
    names = [notebook.name, *folder.output_files(record), *record.get("wrote", [])]
    return {name: sha256(out / name) for name in names if (out / name).is_file()}


def _write_manifest(out: Path) -> None:
    records = folder.records(out)
    runs = {name: {**r["run"], "data": r["data"]} for name, r in records.items() if "run" in r}
    oldest_first = sorted(runs.values(), key=lambda run: run["started"])
    manifest = {
        "format": MANIFEST_FORMAT,
        "platform": platform.platform(),
        "device": ", ".join(sorted({run["device"] for run in runs.values()})),
        "seeds": sorted({run["parameters"]["seed"] for run in runs.values()}),
        "data": {file: digest for run in oldest_first for file, digest in run["data"].items()},
        "seconds": round(sum(run["seconds"] for run in runs.values()), 1),
        "notebooks": runs,
    }
    folder.write_text(out, "manifest.json", json.dumps(manifest, indent=2, ensure_ascii=False))
