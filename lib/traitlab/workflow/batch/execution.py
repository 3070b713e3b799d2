"""One notebook through papermill, in this Python, with a clear account of any failure."""

import contextlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from traitlab.core.errors import NotebookError
from traitlab.core.files import replacing
from traitlab.workflow.parameters import with_values


class _ThisPython(AsyncKernelManager):
    """Ignore installed kernels, whose `python3` may belong to another environment."""

    def _kernel_spec_manager_default(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])


def execute(notebook: Path, copy: Path, values: Mapping[str, Any]) -> None:
    """Run `notebook` with `values` and save it as `copy`, also when it fails."""
    with tempfile.TemporaryDirectory(dir=copy.parent, prefix=".running-") as scratch:
        # papermill reads braces in a path as a template.
        running = Path(scratch) / notebook.name
        template = str(running).replace("{", "{{").replace("}", "}}")
        died = False
        with _relayed_progress(Path(scratch) / "progress"):
            try:
                papermill.execute_notebook(
                    nbformat.read(notebook, 4),
                    template,
                    dict(values),
                    kernel_name="python3",
                    kernel_manager_class=_ThisPython,
                    cwd=copy.parent,
                    progress_bar={"desc": notebook.stem, "leave": False, "ncols": 79},
                    request_save_on_cell_execute=True,
                    extra_arguments=["--log-level=ERROR", "--HistoryManager.enabled=False"],
                )
            except papermill.PapermillExecutionError:
                pass  # the saved notebook tells the cell and the cause
            except DeadKernelError:
                died = True
        executed = nbformat.read(running, 4)
    executed.metadata.pop("traitlab", None)  # it vouches for the published outputs alone
    _fold_in_parameters(executed, values)
    with replacing(copy) as whole:
        nbformat.write(executed, whole)
    _raise_for_failure(executed, copy, died)


def _fold_in_parameters(notebook: Any, values: Mapping[str, Any]) -> None:
    """Drop papermill's own cell, which would override whatever a reader types above it."""
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for cell in notebook.cells:
        if "parameters" in cell.metadata.tags:
            cell.source = with_values(cell.source, values)


def _raise_for_failure(notebook: Any, copy: Path, died: bool) -> None:
    code = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    for number, cell in enumerate(code, start=1):
        # papermill counts sys.exit(0) as success, so look for errors ourselves.
        causes = [f"{o.ename}: {o.evalue}" for o in cell.outputs if o.output_type == "error"]
        if died and not any(later.metadata.papermill.start_time for later in code[number:]):
            causes.append("The kernel died, most often for lack of memory.")
        if causes:
            source = "\n".join(f"    {line}" for line in cell.source.splitlines())
            raise NotebookError(
                f"{copy.stem} failed in code cell {number}:\n{source}\n{causes[0]}\n"
                f"The notebook up to that cell is {copy}."
            )


@contextlib.contextmanager
def _relayed_progress(relay: Path) -> Iterator[None]:
    """Copy the progress bars that a kernel writes to `relay` to our own terminal."""
    finished = threading.Event()

    def follow() -> None:
        with relay.open(encoding="utf-8", errors="ignore", newline="") as bars:
            while not finished.wait(0.2):
                print(bars.read(), end="", file=sys.stderr, flush=True)

    relay.touch()
    os.environ["TRAITLAB_PROGRESS"] = str(relay)
    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
        del os.environ["TRAITLAB_PROGRESS"]
