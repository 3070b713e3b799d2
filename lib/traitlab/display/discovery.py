"""Figures of what `discover` found."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from traitlab.display.style import BLUE, GREY, ORANGE, PALE, RED, SKY, nothing, panels, shorten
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
_LINK = 0.4  # the correlation from which a factor is joined to a second parent


def plot_count(result: Discovery) -> Figure:
    """Show the linear dimensions that beat chance, and the probability of each count."""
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

    shares = result.count_shares[result.count_shares >= 0.01]
    colours = [BLUE if count == result.n_factors else PALE for count in shares.index]
    counts.bar(shares.index, shares, color=colours)
    seen = [result.n_factors, *shares.index]
    counts.set(xlim=(min(seen) - 1.5, max(seen) + 1.5), ylim=(0, 1), xticks=sorted({*seen}))
    counts.set(xlabel="Number of traits", ylabel="Probability")
    return figure


def plot_levels(result: Discovery, text: pd.Series | None = None) -> Figure:
    """Show how the factors split, from the broadest level that the answers support to the finest.

    Each factor is named with its best item, whose wording `text` gives by name.
    """
    levels = result.level_loadings
    figure, (ax,) = panels(1, 1, min(1.5 + 0.42 * max(levels, default=1), 8.5))
    figure.suptitle(f"How do the factors split? (N = {result.n_people:,})")
    if not levels:
        nothing(ax, "There is no factor." if not result.n_factors else "No levels were saved.")
        return figure
    width, places = int(92 / len(levels)), pd.Series(0.5, next(iter(levels.values())).columns)
    for x, (count, loadings) in enumerate(levels.items()):
        order = loadings.columns
        if x:
            theirs = result.splits[result.splits["level"] == count]
            links = theirs.pivot(index="factor", columns="parent", values="correlation")
            main = links.abs().idxmax(axis=1)
            # Each factor lies beside its main parent, on the side of its other ones.
            lean = links**2 @ places / (links**2).sum(axis=1)
            order = (main.map(places) + lean / 1000).sort_values().index
        above, places = places, pd.Series((np.arange(count) + 0.5) / count, order)
        for _, link in theirs.iterrows() if x else ():
            size = abs(link["correlation"])
            if size >= _LINK or main[link["factor"]] == link["parent"]:
                ends = above[link["parent"]], places[link["factor"]]
                colour, dashes = (RED, "--") if link["correlation"] < 0 else (GREY, "-")
                ax.plot([x - 0.68, x - 0.32], ends, dashes, color=colour, linewidth=3 * size**2)
        for factor, item in loadings.abs().idxmax().items():
            label = f"{factor}: {item if text is None else text[item]}"
            lines = textwrap.wrap(shorten(label, width * (2 if count <= 16 else 1)), width + 4)
            is_headline = count == result.n_factors
            box = {"boxstyle": "round", "fc": "white", "ec": BLUE if is_headline else PALE}
            ax.text(x, places[factor], "\n".join(lines), ha="center", va="center", size=7, bbox=box)
    chances = result.levels["probability"]
    headings = [
        f"{count} factor{'s' * (count > 1)}{' (fitted)' * (count == result.n_factors)}\n"
        f"probability {chances[count]:.0%}"
        for count in levels
    ]
    ax.set_xticks(range(len(levels)), headings)
    ax.set(xlim=(-0.5, len(levels) - 0.5), ylim=(1, 0), yticks=[])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    if len(levels) > 1:
        ax.set_xlabel("A thicker line is a higher correlation; a dashed red one is negative.")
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
        ax.set_xlabel(f"{factor}, in SDs" + (f" (other: {other})" if other else ""))
        ax.tick_params(labelbottom=True)
    for ax in grid[len(items) :]:
        ax.set_axis_off()
    if len(items):
        figure.supylabel(f"Expected answer (N = {result.n_people:,})")
        figure.legend(keys.values(), keys, loc="outside lower center", ncols=4)
    return figure
