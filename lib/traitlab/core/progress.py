"""Progress bars for long work: a widget in JupyterLab, a line on a terminal, nothing in a log."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

# A batch run names a file here that its terminal follows, which keeps bars out of the notebooks.
RELAY = "TRAITLAB_PROGRESS"


def progress(steps: Iterable[Any] | None, label: str, total: int | None = None) -> tqdm:
    """Wrap `steps` in a bar that appears after two seconds and vanishes when done.

    With `steps=None`, advance the bar yourself with its `update` method.
    """
    look: dict[str, Any] = {"desc": label, "total": total, "delay": 2, "leave": False}
    if relay := os.environ.get(RELAY):
        return tqdm(steps, file=_opened(relay), position=1, ncols=79, mininterval=1, **look)
    from tqdm.auto import tqdm as widget_or_line

    return widget_or_line(steps, disable=None, **look)


@cache
def _opened(relay: str) -> TextIO:
    return Path(relay).open("a", encoding="utf-8")
