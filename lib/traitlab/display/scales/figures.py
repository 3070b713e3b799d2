"""Loadings, information curves and the path diagram."""

import textwrap
from collections.abc import Hashable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyArrowPatch, Rectangle
from matplotlib.path import Path

from traitlab.display.style import (
    BENCHMARK,
    BLUE,
    GREY,
    MAX_HEIGHT,
    PALE,
    RED,
    WIDTH,
    axes,
    nothing,
    panels,
    rows_height,
    shorten,
)
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.irt import IRT
from traitlab.psychometrics.printing import bare, listed
from traitlab.psychometrics.validation.evidence import Evidence
from traitlab.psychometrics.validation.verdicts import WEAK_LOADING

MOST_ARCS = 6  # factors whose correlations a diagram can show
_ON_WHITE = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}


def plot_loadings(validation: Evidence, ax: Axes | None = None) -> Axes:
    """Draw every item's loading on its own scale, one row a scale, and name the weak items."""
    scales = validation.scales
    ax = axes(ax, rows_height(len(scales), 1.0, 0.32))
    loadings = validation.items.reindex(columns=["loading"])["loading"]
    for row, scale in enumerate(scales.values()):
        own = loadings[scale.items.index].dropna()
        weak = own[own.round(2) < WEAK_LOADING].sort_values()
        ax.plot(own.drop(weak.index), [row] * (len(own) - len(weak)), "o", color=BLUE, alpha=0.7)
        ax.plot(weak, [row] * len(weak), "^", color=RED)
        remark = shorten(listed(weak.index, 3), 34) if len(own) else "no factor was fitted"
        ax.text(
            1.01,
            row,
            remark,
            transform=ax.get_yaxis_transform(),
            va="center",
            size=7.5,
            color=RED if len(own) else GREY,
        )
    ax.axvline(WEAK_LOADING, **BENCHMARK)
    ax.text(
        WEAK_LOADING,
        1,
        "Weak to the left",
        transform=ax.get_xaxis_transform(),
        ha="center",
        va="bottom",
        size=7.5,
        color=GREY,
    )
    ax.set_yticks(range(len(scales)), [shorten(str(name), 30) for name in scales])
    ax.set_ylim(len(scales) - 0.5, -0.5)
    ax.set_xlim(np.nanmin([0, loadings.min() - 0.05]), np.nanmax([1, loadings.max() + 0.05]))
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    ax.set_xlabel(f"Standardised loading after keying (N = {validation.n:,})")
    ax.set_title("How strongly does each item mark its scale?", pad=14)
    return ax


def plot_information(models: IRT | Evidence | Mapping[Hashable, IRT]) -> Figure:
    """Draw each scale's information over the trait, above that of its items."""
    if isinstance(models, Evidence):
        models = {name: scale.irt for name, scale in models.scales.items() if scale.irt}
    models = {"": models} if isinstance(models, IRT) else models
    if not models:
        figure, (ax,) = panels(1, 1, 1)
        nothing(ax, "No scale has a graded response model, which needs three ordered items.")
        return figure
    columns = 2 if len(models) == 4 else min(len(models), 3 if len(models) <= 12 else 5)
    rows = -(-len(models) // columns)
    figure, grid = panels(rows, columns, min(1 + 1.7 * rows, MAX_HEIGHT), sharey=True)
    theta = np.linspace(-4, 4, 161)
    for ax, (name, model) in zip(grid, models.items(), strict=False):
        lines = ax.plot(model.item_information(theta), color=GREY, linewidth=0.6)[:1]
        lines += ax.plot(model.information(theta), color=BLUE, linewidth=1.6)
        lines.append(ax.axhline(4, **BENCHMARK))
        ax.set_title(shorten(str(name), 110 // columns), size=8.5)
        ax.set_xlim(-4, 4)
    grid[0].set_ylim(bottom=0)
    grid[(rows - 1) // 2 * columns].set_ylabel("Information")
    for ax in grid[len(models) :]:
        ax.set_axis_off()
    labels = ["One item", "The scale", "Reliability of .80"]
    figure.legend(
        lines,
        labels,
        loc="outside lower center",
        ncols=3,
        title="Across: the trait, in standard deviations from the mean",
    )
    figure.suptitle("At which levels of the trait is a scale precise?")
    return figure


def plot_path_diagram(fit: CFA, ax: Axes | None = None) -> Axes:
    """Draw a fit's standardised loadings and, for up to six factors, their correlations."""
    if not fit.converged or fit.groups:
        return nothing(axes(ax, 1), "A path diagram needs a fit of one group that converged.")
    return path_diagram(fit.loadings, fit.factor_correlations, ax)


def path_diagram(
    loadings: pd.DataFrame, correlations: pd.DataFrame | None, ax: Axes | None = None
) -> Axes:
    """Draw factors on the left and their items on the right; a loading of 0 is no path."""
    loadings = loadings.loc[(loadings != 0).any(axis=1), (loadings != 0).any()]
    # An item stands with the narrowest factor that it loads on, so that few paths cross.
    sizes = (loadings != 0).sum()
    home = ((loadings != 0) / sizes + loadings.abs() * 1e-3).to_numpy().argmax(axis=1)
    order = np.argsort(home, kind="stable")
    steps = np.arange(len(order)) + 0.7 * np.r_[0, np.diff(home[order]) > 0].cumsum()
    pitch = min(0.26, (MAX_HEIGHT - 1.3) / (steps[-1] + 1))
    y = pd.Series(steps * pitch, loadings.index[order])
    ax = axes(ax, y.max() + 1.1)
    ax.set(
        xlim=(0, WIDTH),
        ylim=(y.max() + 0.35, -0.35),
        title="How do the factors relate to their items?",
    )
    ax.set_axis_off()

    size, left, right, boxes = min(8.0, pitch * 56), 1.85, 3.25, 5.3
    for item, level in y.items():
        ax.add_patch(
            Rectangle((boxes, level - 0.42 * pitch), 1.55, 0.84 * pitch, fill=False, linewidth=0.6)
        )
        ax.text(boxes + 0.775, level, shorten(str(item), 24), ha="center", va="center", size=size)
    centres = {factor: y[paths.index[paths != 0]].mean() for factor, paths in loadings.items()}
    levels = np.array(sorted(centres.values()))
    if len(levels) > 1 and np.diff(levels).min() < 0.3:
        spaced = np.linspace(0.1, y.max() - 0.1, len(levels))
        centres = dict(zip(sorted(centres, key=centres.__getitem__), spaced, strict=True))
    height = min(0.55, 0.9 * np.diff(sorted(centres.values())).min(initial=1))
    for factor, centre in centres.items():
        ax.add_patch(
            Ellipse(((left + right) / 2, centre), right - left, height, fill=False, linewidth=0.8)
        )
        name = textwrap.fill(shorten(str(factor), 36), 20, max_lines=2, placeholder="…")
        ax.text((left + right) / 2, centre, name, ha="center", va="center", size=7.5)
        for item, loading in loadings[factor][loadings[factor] != 0].items():
            _arrow(ax, Path([(right, centre), (boxes - 0.55, y[item]), (boxes, y[item])]), "-|>")
            # Above its path, which would otherwise read as a minus sign.
            x = boxes - (0.32 if (loadings.loc[item, :factor] != 0).sum() == 1 else 0.62)
            ax.text(x, y[item], bare(loading), ha="center", va="bottom", size=size - 0.5)
    if correlations is not None and len(centres) <= MOST_ARCS:
        ranked = sorted(centres, key=centres.__getitem__)
        for (i, first), (j, second) in combinations(enumerate(ranked), 2):
            if r := correlations.loc[first, second]:
                top, bottom, bulge = (
                    centres[first],
                    centres[second],
                    1.6 * (j - i) / max(len(ranked) - 1, 3),
                )
                corners = [
                    (left, top),
                    (left - bulge * 4 / 3, top),
                    (left - bulge * 4 / 3, bottom),
                    (left, bottom),
                ]
                _arrow(ax, Path(corners, [Path.MOVETO, *[Path.CURVE4] * 3]), "<|-|>")
                ax.text(
                    left - bulge,
                    (top + bottom) / 2,
                    bare(r),
                    ha="center",
                    va="center",
                    size=7.5,
                    bbox=_ON_WHITE,
                )
    return ax


def _arrow(ax: Axes, path: Path, style: str) -> None:
    ax.add_patch(
        FancyArrowPatch(path=path, arrowstyle=style, mutation_scale=7, linewidth=0.5, color="black")
    )
