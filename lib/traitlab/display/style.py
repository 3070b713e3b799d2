"""The look that all figures share."""

import io
import textwrap
from collections.abc import Iterable
from itertools import cycle
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.items.traits import trait_of

# Inches. With its margins and its note, a figure fits a journal's page of 7 by 9.
WIDTH, MAX_HEIGHT = 6.9, 8.5

# Okabe and Ito's colour-blind-safe set, and three of Paul Tol's.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072B2 #E69F00 #009E73 #CC79A7 #56B4E9 #D55E00".split()  # noqa: SIM905
INDIGO, OLIVE, WINE = "#332288", "#999933", "#882255"
GREY, PALE = "#666666", "#BBBBBB"
DIVERGING = "RdBu_r"
SEQUENTIAL = "Blues"
BENCHMARK: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": "--"}

# Each colour has a marker of its own, which tells it from the others in black and white.
MARKERS = {
    BLUE: "o",
    ORANGE: "s",
    GREEN: "D",
    RED: "^",
    PINK: "v",
    SKY: "P",
    INDIGO: "X",
    OLIVE: "<",
    WINE: ">",
    "black": "*",
}
MODEL_COLOURS = {
    "VAE": BLUE,
    "Latents in use only": BLUE,
    "Linear": ORANGE,
    "Paper's rule": RED,
    "Sum scores": GREEN,
}
RECIPE_COLOURS = {"paper": GREY, "keyed": GREEN, "instructed": BLUE}
RECIPE_NAMES = {
    "paper": "The paper's recipe",
    "keyed": "The keyed recipe",
    "instructed": "The default writer",
}
_TRAIT_COLOURS = {
    "Extraversion": ORANGE,
    "Agreeableness": GREEN,
    "Conscientiousness": BLUE,
    "Neuroticism": RED,
    "Emotionality": RED,
    "Openness": PINK,
    "Honesty-humility": SKY,
}


def use_style() -> None:
    """Make traitlab's style matplotlib's default."""
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=list(MARKERS)),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.figsize": (WIDTH, 3.6),
            "figure.labelsize": "medium",
            "figure.titlesize": 10,
            "font.size": 8.5,
            "hatch.color": "white",
            "legend.fontsize": 8,
            "legend.frameon": False,
            "lines.linewidth": 1.2,
            "lines.markersize": 4,
            "pdf.fonttype": 42,
            "savefig.pad_inches": 0.04,
            "text.hinting": "no_hinting",  # so that one layout holds at any resolution and in PDF
            "text.parse_math": False,  # an item such as "$5 or $10" shows as typed
            "xtick.labelsize": 8,
            "ytick.labelsize": 8,
        }
    )


def axes(ax: Axes | None = None, height: float = 3.6) -> Axes:
    """Return `ax`, or the axes of a new page-wide figure."""
    return ax or panels(1, 1, height)[1][0]


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """Return a new page-wide figure and its panels in reading order."""
    use_style()
    figure, grid = plt.subplots(rows, columns, figsize=(WIDTH, height), squeeze=False, **options)
    return figure, list(grid.flat)


def rows_height(n_rows: int, margin: float, pitch: float) -> float:
    """Give the height for labelled rows, closed up to fit the page while they stay legible."""
    return max(min(margin + pitch * n_rows, MAX_HEIGHT), margin + 0.1 * n_rows)


def marked(colour: str) -> dict[str, Any]:
    """Return the options that draw a series in `colour`, with that colour's marker."""
    if colour == GREY:
        return {"color": GREY, "marker": "o", "markerfacecolor": "white"}
    return {"color": colour, "marker": MARKERS[colour]}


def trait_colours(traits: Iterable[str]) -> dict[str, str]:
    """Give each well-known trait its fixed colour, and the others the colours left over."""
    fixed = {trait: _TRAIT_COLOURS.get(trait_of(trait)) for trait in traits}
    unused = [colour for colour in MARKERS if colour not in fixed.values()]
    spare = cycle(sorted(unused, key=lambda colour: colour in _TRAIT_COLOURS.values()))
    return {trait: colour or next(spare) for trait, colour in fixed.items()}


def legend_beside(ax: Axes, **options: Any) -> None:
    """Put the legend to the right of the axes, clear of the data."""
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), **options)


def nothing(ax: Axes, reason: str) -> Axes:
    """Say why there is nothing to draw, in place of empty axes."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, textwrap.fill(reason, 80), ha="center", va="center", color=GREY)
    return ax


def shorten(text: str, width: int = 55) -> str:
    """Fit an item's text on an axis."""
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def stamp(figure: Figure, note: str) -> None:
    """Write beneath a figure what it rests on, where no cropping of the caption can lose it."""
    # Settle the layout first, or a legend below the axes would follow the note down.
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for legend in figure.legends:
        if legend.get_bbox_to_anchor() is figure.bbox:
            legend.set_bbox_to_anchor((0, 0, 1, 1), figure.transFigure)
    below = -0.03 / figure.get_figheight()
    figure.text(0.006, below, textwrap.fill(note, 125), va="top", size=7, style="italic", c=GREY)


def png(figure: Figure) -> bytes:
    """Close a figure and return its picture, for a widget to show.

    An Output widget could draw it too, but nbclient can wait on one for ever (its issue 312).
    """
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, bbox_inches="tight")
    plt.close(figure)
    return picture.getvalue()
