"""What a notebook calls to keep its figures, tables and findings."""

import html
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.core.progress import RELAY
from traitlab.data.tables.writing import write_table
from traitlab.display.style import stamp, use_style
from traitlab.display.tables import table_html
from traitlab.workflow.outputs import folder
from traitlab.workflow.settings import settle


@dataclass
class Chapter:
    """One notebook's share of a run folder."""

    name: str
    out: Path
    parameters: dict[str, Any] = field(default_factory=dict)
    sources: tuple[Any, ...] = field(default=(), repr=False)
    files: dict[str, str] = field(default_factory=dict)
    products: list[str] = field(default_factory=list)
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)

    def use(self, *sources: Any) -> None:
        """Declare what the outputs from here on rest on, unless they say so with `of`.

        A source is a sentence, or has `stand_in` (a sentence, or empty), `files` (hashes) and
        perhaps a `caption` for figures, or is a result that carries such a source as `origin`.
        """
        self.sources = sources
        self._rests_on(None)

    def figure(self, name: str, drawn: Axes | Figure, note: str = "", *, of: Any = None) -> None:
        """Show a figure, and save it as PNG and PDF with any stand-in named on its face."""
        figure, (caption, note) = cast(Figure, drawn.figure), self._rests_on(of, note)
        stamp(figure, f"{caption} {note}".strip())
        stem = f"figures/{self.name[:2]}_{name}"
        box = figure.get_tightbbox().padded(0.04)  # "tight" would draw again for each format
        for kind, metadata in ("png", {}), ("pdf", {"CreationDate": None}):
            with folder.writing(self.out, f"{stem}.{kind}") as scratch:
                figure.savefig(scratch, dpi=150, bbox_inches=box, metadata=metadata)
        plt.close(figure)
        title = figure.get_suptitle() or figure.axes[0].get_title() or name
        self._keep("figure", name, title, note, files=[f"{stem}.png", f"{stem}.pdf"])
        display(Image((self.out / f"{stem}.png").read_bytes(), width=760, alt=title))

    def table(
        self,
        name: str,
        table: pd.DataFrame | pd.Series,
        title: str,
        note: str = "",
        *,
        of: Any = None,
    ) -> None:
        """Show an aggregate table, and save it as CSV. Never pass respondents' rows."""
        table, note = pd.DataFrame(table), self._rests_on(of, note)[1]
        file, labelled = f"tables/{self.name[:2]}_{name}.csv", _has_labels(table)
        saved = table.assign(**{"rests on": note}) if note else table
        with folder.writing(self.out, file) as scratch:
            write_table(saved, scratch, index=labelled)
        page = table_html(table, title, note, labelled)
        self._keep("table", name, title, note, files=[file], html=page)
        plain = table.to_string(index=labelled, max_rows=60, float_format="{:.3f}".format)
        _show(page, f"{title}\n{plain}\n{note}")

    def verdicts(self, table: pd.DataFrame, title: str, note: str = "", *, of: Any = None) -> None:
        """Show a paper's claims with a `verdict` on each, and keep them for the findings page."""
        self.table("verdicts", table, title, note, of=of)
        self.outputs["table verdicts"]["rows"] = table.reset_index().to_dict("records")
        groups = table.groupby("verdict", sort=False).groups
        lists = [
            f"{verdict.capitalize()}: {'; '.join(claims)}." for verdict, claims in groups.items()
        ]
        self.finding("verdicts", " ".join([*lists, note]).strip(), of=of)

    def finding(self, name: str, text: str, value: float | None = None, *, of: Any = None) -> None:
        """Show a conclusion made from the run's numbers, and lead the report with it.

        `value` is its headline number, by which the cells of a grid are compared.
        """
        caption, note = self._rests_on(of)
        number = None if value is None else float(value)
        self._keep("finding", name, text, note, value=number, caption=caption)
        basis = f"{caption} {note}".strip()
        _show(f"<b>{html.escape(text)}</b> <i>{html.escape(basis)}</i>", f"{text} {basis}")

    def method(self, name: str, text: str) -> None:
        """Add a sentence to the report's methods paragraph."""
        self._keep("method", name, text, "")
        _show(html.escape(text), text)

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """Yield the path at which to write a further output, such as a Word file."""
        file = f"{self.name[:2]}_{name}"
        with folder.writing(self.out, file) as scratch:
            yield scratch
        self.wrote(self.out / file)
        print(f"Wrote {file}.")

    def wrote(self, *paths: Path) -> None:
        """Name further files made under `out`, so that a rerun notices when one is gone."""
        self.products += [path.relative_to(self.out).as_posix() for path in paths]
        self._save()

    def finish(self) -> None:
        """End the notebook: remove what an earlier execution made and this one did not."""
        self._save()
        folder.remove_outdated(self.out, self.name)

    def _rests_on(self, of: Any, remark: str = "") -> tuple[str, str]:
        """Return the caption and the note of `of`, or of the sources in use, and list its files."""
        named = self.sources if of is None else of if isinstance(of, tuple) else (of,)
        sources = [getattr(source, "origin", source) for source in named]
        for source in sources:
            self.files.update(getattr(source, "files", {}))
        captions = [source.caption for source in sources if hasattr(source, "caption")]
        notes = [source if isinstance(source, str) else source.stand_in for source in sources]
        note = " ".join(dict.fromkeys(filter(None, notes)))
        caption = " ".join(dict.fromkeys(captions))
        return caption, note if remark in note else f"{note} {remark}".strip()

    def _keep(self, kind: str, name: str, text: str, note: str, **more: Any) -> None:
        self.outputs[f"{kind} {name}"] = dict(kind=kind, name=name, text=text, note=note, **more)
        self._save()

    def _save(self) -> None:
        record = {
            "parameters": self.parameters,
            "data": self.files,
            "outputs": list(self.outputs.values()),
            "wrote": self.products,
        }
        folder.write_record(self.out, self.name, record)


def start(
    name: str, out: str = "", device: str = "auto", *, parameters: dict[str, Any] | None = None
) -> Chapter:
    """Begin the notebook `name`. What it left under `out` before stays until it is replaced.

    Its name starts with two digits of its own, as its files will. `device` holds from here on
    for the whole process. traitlab's notebooks pass their `globals()` as `parameters`, which
    are then checked and converted as the command line's are, and completed with the settings
    of the earlier notebooks in `out`.
    """
    if not re.fullmatch(r"\d\d_[\w -]+", name):
        raise InputError(f"The name {name!r} must be two digits and words, as in '10_my_study'.")
    devices.choose(device)
    use_style()
    chapter = Chapter(name, Path(out or "runs/notebooks").expanduser().absolute())
    for other in folder.records(chapter.out):
        if other != name and other[:2] == name[:2]:
            raise InputError(f"{other} has the number {name[:2]} in this folder. Take another.")
    if RELAY not in os.environ:  # a batch run has done both
        if parameters is not None:
            chapter.parameters = settle(name, parameters, chapter.out)
        print(devices.describe())
    return chapter


def _has_labels(table: pd.DataFrame) -> bool:
    return any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)


def _show(page: str, plain: str) -> None:
    # JupyterLab would typeset the middle of "$5 or $10", but does not pair delimiters that
    # stand in different elements.
    page = page.replace("$", "<span>$</span>")
    display({"text/html": f"<div>{page}</div>", "text/plain": plain.strip()}, raw=True)
