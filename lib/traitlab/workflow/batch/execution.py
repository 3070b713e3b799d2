"""One notebook through papermill, in this Python, with a clear account of any failure."""

import contextlib
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from traitlab.core.errors import NotebookError
from traitlab.core.progress import RELAY
from traitlab.workflow.batch.kernel import watched_kernel
from traitlab.workflow.outputs import folder
from traitlab.workflow.parameters import with_values


def execute(notebook: Path, out: Path, values: Mapping[str, Any]) -> None:
    """Run `notebook` with `values`, and save it in `out`: beside its last good copy if it fails."""
    with tempfile.TemporaryDirectory(dir=out, prefix=".running-") as scratch:
        running, relay = Path(scratch) / notebook.name, Path(scratch) / "progress"
        kernel, ending = watched_kernel({RELAY: str(relay)}), ""
        with _relayed_progress(relay):
            try:
                papermill.execute_notebook(
                    nbformat.read(notebook, 4),
                    # papermill reads braces in a path as a template.
                    str(running).replace("{", "{{").replace("}", "}}"),
                    dict(values),
                    kernel_name="python3",
                    kernel_manager_class=kernel,
                    cwd=out,
                    progress_bar=sys.stderr.isatty()
                    and {"desc": notebook.stem, "leave": False, "ncols": 79},
                    request_save_on_cell_execute=True,
                    shutdown_kernel="immediate",  # ipykernel 7 prints errors when asked to leave
                    extra_arguments=["--log-level=ERROR", "--HistoryManager.enabled=False"],
                )
            except papermill.PapermillExecutionError:
                pass  # the saved notebook tells the cell and the cause
            except DeadKernelError:
                ending = kernel.cause_of_death()
        executed = nbformat.read(running, 4)
    executed.metadata.pop("traitlab", None)  # it vouches for the published outputs alone
    _fold_in_parameters(executed, values)
    failure, failed = _failure(executed, ending), f"{notebook.stem}.failed.ipynb"
    with folder.writing(out, failed if failure else notebook.name) as scratch_copy:
        nbformat.write(executed, scratch_copy)
    if failure:
        raise NotebookError(
            f"{notebook.stem} failed in {failure}\nThe notebook up to that cell is {out / failed}."
        )
    folder.remove(out, [failed])


def _fold_in_parameters(notebook: Any, values: Mapping[str, Any]) -> None:
    """Drop papermill's own cell, which would override whatever a reader types above it."""
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.tags:
            cell.source = with_values(cell.source, values)


def _failure(notebook: Any, ending: str) -> str:
    """Name the cell that failed and the cause; `ending` is why the kernel went, if it did."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    for number, cell in enumerate(code, start=1):
        # papermill counts sys.exit(0) as success, so look for errors ourselves.
        causes = [f"{o.ename}: {o.evalue}" for o in cell.outputs if o.output_type == "error"]
        if ending and not any(later.metadata.papermill.start_time for later in code[number:]):
            causes.append(ending)
        if causes:
            source = "\n".join(f"    {line}" for line in cell.source.splitlines())
            return f"code cell {number}:\n{source}\n{causes[0]}"
    return ""


@contextlib.contextmanager
def _relayed_progress(relay: Path) -> Iterator[None]:
    """Copy the progress bars that a kernel writes to `relay` to our own terminal, if any."""
    finished = threading.Event()

    def follow() -> None:
        with relay.open(encoding="utf-8", errors="ignore", newline="") as bars:
            while not finished.wait(0.2):
                print(bars.read(), end="", file=sys.stderr, flush=True)

    relay.touch()
    if not sys.stderr.isatty():
        yield
        return
    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
