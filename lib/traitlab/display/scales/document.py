"""The Word file of a validation: verdicts, Method, Results, references, tables and figures."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.core.errors import InputError
from traitlab.core.files import replacing
from traitlab.display.scales import prose
from traitlab.display.scales.figures import MOST_ARCS, path_diagram, plot_information, plot_loadings
from traitlab.display.scales.references import references
from traitlab.display.scales.tables import tables
from traitlab.display.scales.word import Manuscript
from traitlab.psychometrics.printing import bare
from traitlab.psychometrics.validation.evidence import Evidence
from traitlab.psychometrics.validation.verdicts import WEAK_LOADING

_ITEMS_IN_A_DIAGRAM = 40
_LONGEST_DRAWN = 60  # items of one scale
_PANELS_IN_A_FIGURE = 30


class _Picture(NamedTuple):
    title: str
    draw: Callable[[], Figure | Axes]
    note: str


def write_document(evidence: Evidence, path: Path, title: str, note: str) -> Path:
    """Write the file whole or not at all."""
    if path.suffix.lower() != ".docx" or path.is_dir():
        raise InputError(f"{path.name!r} is no name for a Word file. Give one that ends in .docx.")
    shown, pictures = tables(evidence), _pictures(evidence)
    labels = {name: f"Table {place}" for place, name in enumerate(shown, 1)}
    labels |= {name: f"Figure {place}" for place, name in enumerate(pictures, 1)}

    paper = Manuscript(title, note)
    paper.heading("Verdicts", 1)
    for verdict in evidence.verdicts["verdict"]:
        paper.paragraph(verdict.replace("`", ""), "Reference")
    if evidence.notes:
        paper.paragraph(f"Notes. {' '.join(evidence.notes)}".replace("`", ""), "Note")
    method = prose.method(evidence)
    for part, sections in {"Method": method, "Results": prose.results(evidence, labels)}.items():
        paper.heading(part, 1)
        for heading, paragraphs in sections.items():
            paper.heading(heading, 2)
            for paragraph in paragraphs:
                paper.paragraph(paragraph)
    paper.heading("References", 1)
    for entry in references(" ".join(method["Analyses"])):
        paper.paragraph(entry, "Reference")

    paper.heading("Tables and Figures", 1, new_page=True)
    for name, parts in shown.items():
        for place, table in enumerate(parts):
            paper.table(labels[name] + " (continued)" * bool(place), *table)
    with mpl.rc_context():  # drawing sets traitlab's style, which must not outlast this call
        for name, series in pictures.items():
            for place, picture in enumerate(series):
                figure = picture.draw().figure
                assert isinstance(figure, Figure)
                label = labels[name] + " (continued)" * bool(place)
                paper.figure(label, picture.title, figure, picture.note)
    try:
        with replacing(path) as scratch:
            paper.document.save(str(scratch))
    except OSError as error:
        raise InputError(
            f"{path.name} could not be written ({error.strerror}). Close it if it is open in Word, "
            "or choose another folder."
        ) from None
    return path


def _pictures(evidence: Evidence) -> dict[str, list[_Picture]]:
    fitted = "loading" in evidence.items and evidence.items["loading"].notna().any()
    weak = f"Each mark is an item. Triangles, named on the right, load under {bare(WEAK_LOADING)}."
    graded = [(name, scale.irt) for name, scale in evidence.scales.items() if scale.irt]
    curves = "From the graded response model. A score's standard error is about 1/√information."
    pictures = {
        "loadings figure": [
            _Picture(
                "Loadings of the Items on Their Scales", partial(plot_loadings, evidence), weak
            )
        ]
        * int(fitted),
        "path diagram": _diagrams(evidence) if fitted else [],
        "information": [
            _Picture(
                "Information Curves",
                partial(plot_information, dict(graded[start : start + _PANELS_IN_A_FIGURE])),
                curves,
            )
            for start in range(0, len(graded), _PANELS_IN_A_FIGURE)
        ],
    }
    return {name: series for name, series in pictures.items() if series}


def _diagrams(evidence: Evidence) -> list[_Picture]:
    """The model of all scales or else each scale's own, with as many scales as fit on a page."""
    model, items = evidence.model, evidence.items
    if model and not model.problems:
        loadings = model.loadings.set_axis(evidence.modelled, axis=1)
        correlations = pd.DataFrame(model.factor_correlations.to_numpy(), *[loadings.columns] * 2)
        source = "the model of all scales"
    else:
        loadings = pd.get_dummies(items["domain"], dtype=float).mul(
            items["loading"].fillna(0), axis=0
        )
        loadings, correlations, source = (
            loadings[list(evidence.scales)],
            None,
            "each scale's own model",
        )
    reversed_items = items["key"].reindex(loadings.index) < 0
    loadings.index = pd.Index([f"{item}{' (R)' * back}" for item, back in reversed_items.items()])
    sizes = (loadings != 0).sum().loc[lambda size: size.between(1, _LONGEST_DRAWN)]
    pages: list[list] = []
    for name, size in sizes.items():
        if not pages or sizes[pages[-1]].sum() + size > _ITEMS_IN_A_DIAGRAM:
            pages.append([])
        pages[-1].append(name)
    note = (
        f"Standardised estimates of {source}, after reversing the items marked (R). Residuals are "
        "not drawn"
    )
    if correlations is not None and (len(pages) > 1 or len(sizes) > MOST_ARCS):
        correlations, note = None, f"{note}, nor are the correlations between the factors"
    return [
        _Picture("Path Diagram", partial(path_diagram, loadings[page], correlations), f"{note}.")
        for page in pages
    ]
