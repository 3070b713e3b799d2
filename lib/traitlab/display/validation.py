"""Figures of a pilot's scales and items."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.display.scales import plot_information as plot_information
from traitlab.display.scales import plot_loadings as plot_loadings
from traitlab.display.style import (
    BENCHMARK,
    BLUE,
    DIVERGING,
    GREY,
    axes,
    nothing,
    panels,
    rows_height,
    shorten,
)
from traitlab.items.fielding.forecast import Forecast
from traitlab.papers.hommel.structure import Structure
from traitlab.papers.hommel.validation import RELIABLE, SALIENT, Reliabilities

_AUTHORS: dict[str, dict[str, Any]] = {
    "human": {"color": "black", "marker": "s", "markerfacecolor": "white", "markersize": 4.5},
    "machine": {"color": BLUE, "marker": "o", "markersize": 4.5},
}


def plot_omegas(result: Reliabilities, ax: Axes | None = None) -> Axes:
    """Draw each scale's omega with its bootstrap interval."""
    ax = _scale_rows(result.omega, ax)
    for row, ((_, author), scale) in enumerate(result.omega.iterrows()):
        if pd.isna(scale["omega"]):
            _remark(ax, row, _why_missing(scale["items"]))
            continue
        ax.hlines(row, scale["low"], scale["high"], color=_AUTHORS[author]["color"], linewidth=1.2)
        ax.plot(scale["omega"], row, **_AUTHORS[author])
        if scale["note"]:
            _remark(ax, row, "in doubt: see the table")
    _benchmark(ax, "Reliable", RELIABLE)
    ax.set_xlim(0, np.nanmax([1, result.omega["high"].max() + 0.01]))
    ax.set_xlabel(f"Omega with its 95% bootstrap interval (N = {_span(result.omega['n'])})")
    ax.set_title("How reliable is each scale?", pad=14)
    return ax


def plot_added(added: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each machine-written item's loading among the human items, over their range."""
    shown = added.dropna(subset="lowest human")
    ax = axes(ax, rows_height(max(len(shown), 4), 1.3, 0.17))
    ax.set_title(
        "Does a machine-written item hold its own among the human items?", pad=14, x=1, ha="right"
    )
    if shown.empty:
        return nothing(ax, "No trait has both machine-written items and a sound human scale.")
    shown = pd.concat(
        items.sort_values("loading", ascending=False)
        for _, items in shown.groupby("construct", sort=False)
    )
    rows = np.arange(len(shown))
    widths = shown["highest human"] - shown["lowest human"]
    ax.barh(rows, widths, 1, shown["lowest human"], color="0.9")
    ax.plot(shown["loading"], rows, linestyle="", **_AUTHORS["machine"])
    for row in rows[shown["loading"].isna()]:
        _remark(ax, row, "no sound fit")
    _item_rows(ax, shown, 76)
    ax.set(ylim=(len(shown) - 0.5, -0.5), xlim=(np.nanmin([0, shown["loading"].min() - 0.05]), 1))
    label = f"Loading, R items reversed (N = {_span(shown['n'])})"
    ax.set_xlabel(f"{label}\nGrey: range of the human items' loadings")
    _benchmark(ax, "Salient", SALIENT)
    return ax


def plot_parallel(structure: Structure, ax: Axes | None = None) -> Axes:
    """Draw the first eigenvalues against those of chance."""
    ax = axes(ax, 2.8)
    ax.set_title("How many factors are stronger than chance?")
    if structure.eigenvalues.empty:
        return nothing(ax, structure.note)
    shown = structure.eigenvalues.head(max(12, structure.n_factors + 3))
    ax.plot(shown["observed"], marker="o", label="Observed")
    ax.plot(shown["chance"], label="95th percentile of chance", **BENCHMARK)
    ax.set(xticks=shown.index, ylim=(0, None), ylabel="Polychoric eigenvalue")
    ax.set_xlabel(f"Factor ({len(structure.eigenvalues)} items, N = {structure.n:,})")
    ax.legend()
    return ax


def plot_pattern(structure: Structure, items: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the rotated loadings, with the items grouped by the construct they were written for."""
    loadings = structure.loadings
    ax = axes(ax, rows_height(max(len(loadings), 4), 1.2, 0.17))
    ax.set_title("Do the items sort into the constructs they were written for?", x=1, ha="right")
    if loadings.empty:
        return nothing(ax, structure.note)
    ax.imshow(loadings, cmap=DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none")
    for (row, column), value in np.ndenumerate(loadings):
        if abs(value) >= 0.3:
            ink = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", size=6.5, color=ink)
    _item_rows(ax, items.loc[loadings.index], 76 if loadings.shape[1] <= 6 else 50)
    ax.set_xticks(range(loadings.shape[1]), loadings.columns)
    label = f"Oblimin loading, R items reversed (N = {structure.n:,})"
    ax.set_xlabel(f"{label}\nRed: positive; blue: negative")
    return ax


def plot_forecast(forecast: Forecast) -> Figure:
    """Draw predicted against observed correlations and reliabilities."""
    figure, (left, right) = panels(1, 2, 4.2)
    size = 4 if len(forecast.pairs) > 300 else 16
    for author, look in _AUTHORS.items():
        pairs = forecast.pairs[forecast.pairs["machine"].eq(author == "machine")]
        label = "Both machine-written" if author == "machine" else "One or both human-written"
        colour = look["color"] if author == "machine" else "0.65"
        left.scatter(
            pairs["predicted"], pairs["observed"], size, colour, alpha=0.5, lw=0, label=label
        )
        alphas = forecast.alphas[forecast.alphas.index.get_level_values("author") == author]
        points = alphas["predicted alpha"], alphas["observed alpha"]
        right.plot(*points, linestyle="", label=f"{author.capitalize()}-written", **look)
    lowest = np.nanmin([0, forecast.alphas.filter(like="alpha").min(axis=None) - 0.05])
    for ax, what, low in (left, "correlation", -1), (right, "standardised alpha", lowest):
        ax.axline((0, 0), slope=1, **BENCHMARK)
        ax.locator_params(nbins=5)
        ax.set(xlim=(low, 1), ylim=(low, 1), aspect="equal")
        ax.set(xlabel=f"Predicted {what}", ylabel=f"Observed {what}")
    below: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, -0.16),
        "handletextpad": 0,
    }
    left.legend(markerscale=5 / size**0.5, **below)
    right.legend(**below)
    left.set_title(f"Pairs of items ({len(forecast.pairs):,})", size=9)
    right.set_title(f"Scales ({len(forecast.alphas)})", size=9)
    figure.suptitle(f"Could the wording alone have told us? (N = {forecast.n:,})")
    return figure


def _scale_rows(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = axes(ax, rows_height(len(table), 1.2, 0.2))
    labels = [
        f"{shorten(construct, 30)}, {n} {author} item{'s' * (n != 1)}"
        for (construct, author), n in table["items"].items()
    ]
    ax.set_yticks(range(len(table)), labels, size=8)
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.grid(axis="y", color="0.93")
    ax.set_axisbelow(True)
    return ax


def _item_rows(ax: Axes, items: pd.DataFrame, width: int) -> None:
    """Write the items' texts on the left, and their constructs on the right."""
    labels = [shorten(item.text, width) + " (R)" * (item.key < 0) for item in items.itertuples()]
    ax.set_yticks(range(len(items)), labels, size=7)
    groups = pd.Series(range(len(items))).groupby(items["construct"].to_numpy(), sort=False)
    for last in groups.max().iloc[:-1]:
        ax.axhline(last + 0.5, color="black", linewidth=0.6)
    names = ax.secondary_yaxis("right")
    wrapped = [
        textwrap.fill(shorten(name, 30), 12, break_long_words=False) for name in groups.groups
    ]
    names.set_yticks(groups.mean(), wrapped, size=7)
    names.tick_params(length=0)


def _benchmark(ax: Axes, name: str, value: float) -> None:
    ax.axvline(value, **BENCHMARK)
    place = ax.get_xaxis_transform()
    label = f"{name} from {value:.2f}"
    ax.text(value, 1, label, transform=place, ha="center", va="bottom", size=7.5, c=GREY)


def _why_missing(n_items: int) -> str:
    return "too few items" if n_items < 3 else "no sound fit"


def _remark(ax: Axes, row: int, reason: str) -> None:
    place = ax.get_yaxis_transform()
    ax.text(0.01, row, reason, transform=place, va="center", size=7.5, style="italic", c=GREY)


def _span(counts: pd.Series) -> str:
    return " to ".join(f"{n:,.0f}" for n in sorted({counts.min(), counts.max()}))
