"""Figures of what `discover` found."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from traitlab.display.style import BLUE, ORANGE, PALE, SKY, nothing, panels, shorten
from traitlab.factors.discovery.result import Discovery

_ROLES = {
    "trait": (BLUE, "", "Traits"),
    "curve": (ORANGE, "////", "Curves or products of the traits"),
    "minor": (PALE, "", "Minor"),
}
_LEVELS = {
    0: (BLUE, "-", "Model"),
    -1: (SKY, ":", "Other trait at −1 SD"),
    1: (ORANGE, "-.", "Other trait at +1 SD"),
}


def plot_count(result: Discovery) -> Figure:
    """Show the linear dimensions that beat chance, and the count in subsamples of the people."""
    figure, (sizes, counts) = panels(1, 2, 3.0, width_ratios=(3, 1))
    figure.suptitle(f"How many traits are there? (N = {result.n_people:,})")
    for role, (colour, hatch, label) in _ROLES.items():
        theirs = result.dimensions[result.dimensions["role"] == role]
        if len(theirs):
            sizes.bar(theirs.index, theirs["variance"], color=colour, hatch=hatch, label=label)
    if result.dimensions.empty:
        nothing(sizes, "No dimension beats chance.")
    else:
        sizes.legend()
        sizes.set_xlim(0.4, len(result.dimensions) + 0.6)
        sizes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    sizes.set(xlabel="Linear dimension", ylabel="Common variance, in items")

    shares = result.count_shares
    colours = [BLUE if count == result.n_factors else PALE for count in shares.index]
    counts.bar(shares.index, shares, color=colours)
    seen = [result.n_factors, *shares.index]
    counts.set(xlim=(min(seen) - 1.5, max(seen) + 1.5), ylim=(0, 1), xticks=sorted({*seen}))
    counts.set(xlabel="Traits counted", ylabel="Share of subsamples")
    return figure


def plot_response_curves(result: Discovery, text: pd.Series | None = None, n: int = 6) -> Figure:
    """Draw the `n` most non-linear items, or the items that load most if none is non-linear.

    `text` gives the items' wording, by name.
    """
    items, title = result.nonlinear_items.index[:n], "How do the most non-linear items respond?"
    if items.empty and result.n_factors:
        items = pd.Index(result.loadings.abs().idxmax().unique()[:n])
        title = "No item is non-linear. How does each factor's best item respond?"
    n_rows = max(-(-len(items) // 3), 1)
    figure, grid = panels(n_rows, 3, 2.0 * n_rows + 0.9, sharex=True, sharey=True)
    figure.suptitle(title if len(items) else "There is no factor, and so no response curve.")
    keys = {}
    for ax, item in zip(grid, items, strict=False):
        curves = result.curves[result.curves["item"].isin([item])]
        for other_level, line in curves.groupby("other_level"):
            colour, dashes, label = _LEVELS[other_level]
            (keys[label],) = ax.plot(line["level"], line["nonlinear"], dashes, color=colour)
            if other_level == 0:
                (keys["Nearest linear item"],) = ax.plot(
                    line["level"], line["linear"], color=PALE, linewidth=3.5, zorder=1
                )
        factor, other = curves[["factor", "other"]].iloc[0]
        wording = shorten(str(item if text is None else text[item]), 64)
        ax.set_title(textwrap.fill(wording, 34), size=8)
        ax.set_xlabel(f"Factor {factor}, in SDs" + (f" (other: {other})" if other else ""))
        ax.tick_params(labelbottom=True)
    for ax in grid[len(items) :]:
        ax.set_axis_off()
    if len(items):
        figure.supylabel(f"Expected answer (N = {result.n_people:,})")
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=4)
    return figure
