"""What notebook 08 shows: figures of what screening keeps, the rating widget, links to files."""

import html
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from IPython.display import HTML
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.display.rating_widget import rating_widget as rating_widget
from traitlab.display.style import (
    BLUE,
    GREY,
    ORANGE,
    RECIPE_COLOURS,
    RECIPE_NAMES,
    axes,
    legend_beside,
    marked,
    nothing,
    panels,
    rows_height,
    shorten,
    trait_colours,
)


def links(paths: Iterable[Path]) -> HTML:
    """List files as links that lead from the notebook's own folder, where its kernel runs."""
    places = (Path(os.path.relpath(path)).as_posix() for path in paths)
    rows = (f'<li><a href="{quote(place)}">{html.escape(place)}</a></li>' for place in places)
    return HTML(f"<ul>{''.join(rows)}</ul>")


def plot_funnel(funnel: pd.DataFrame, title: str, ax: Axes | None = None) -> Axes:
    """Draw the items left and dropped at each stage of `ledger.funnel`."""
    ax = axes(ax, 1.3 + 0.26 * len(funnel))
    places = -np.arange(len(funnel))
    ax.barh(places, funnel["left"], color=BLUE, label="Left")
    bars = ax.barh(places, funnel["dropped"], left=funnel["left"], color=ORANGE, label="Dropped")
    counts = [
        f"−{r.dropped:,} → {r.left:,}" if r.dropped else f"{r.left:,}" for r in funnel.itertuples()
    ]
    ax.bar_label(bars, counts, padding=3, size=8)
    ax.set_yticks(places, funnel.index)
    ax.set(xlabel="Items", xlim=(0, 1.22 * funnel["left"].max()), title=title)
    ax.figure.legend(loc="outside lower right", ncols=2)
    return ax


def plot_yield(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `yields.usable_yield`, indexed by recipe and temperature."""
    ax = axes(ax, 3.0)
    for recipe, rows in table.groupby(level=0):
        line = rows["per_1000"].droplevel(0).sort_index()
        label = f"{_name(recipe)} ({rows['drawn'].sum():,} samples)"
        ax.plot(line, label=label, clip_on=False, **marked(RECIPE_COLOURS.get(recipe, ORANGE)))
    ax.set_xticks(table.index.unique(1))
    ax.set(xlabel="Temperature", ylabel="Distinct items passing, per 1,000")
    ax.set_ylim(0, 1.2 * table["per_1000"].max() + 1)
    ax.set_title("At which temperature do most samples pass the screen?")
    ax.figure.legend(loc="outside lower center", ncols=2)
    return ax


def plot_accumulation(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each recipe's `yields.accumulation`."""
    figure, drawn = panels(1, len(curves), 3.6, sharex=True, sharey=True)
    for ax, (recipe, table) in zip(drawn, curves.items(), strict=True):
        for name, colour in trait_colours(table.columns).items():
            ax.plot(table[name], markevery=0.15, label=shorten(name, 24), **marked(colour))
        ax.set_title(_name(recipe), size=9)
        ax.set_xlabel("Samples drawn for the construct")
    drawn[0].set_ylabel("Distinct items passing the screen")
    drawn[0].locator_params(integer=True)
    legend_beside(drawn[-1])
    figure.suptitle("Is the model running out of new items?")
    return figure


def plot_predicted_alpha(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw `choosing.compare_with_chance`."""
    ax = axes(ax, rows_height(len(table), 1.6, 0.24))
    ax.set_title("How reliable are the scales predicted to be?")
    if table["chosen"].isna().all():
        return nothing(ax, "There is no scale of two or more English items yet.")
    places = -np.arange(len(table))
    ax.hlines(places, table["low"], table["high"], color=GREY, lw=1)
    chance = "Random items of the paper's recipe (median, 10th to 90th percentile)"
    ax.plot(table["random"], places, linestyle="", label=chance, **marked(GREY))
    ax.plot(table["chosen"], places, "o", color=BLUE, label="Chosen items")
    names = [f"{shorten(name, 30)} ({size})" for name, size in table["items"].items()]
    ax.set_yticks(places, names)
    ax.set(xlabel="Predicted alpha", ylabel="Scale (items)", ylim=(0.4 - len(table), 0.6))
    ax.set_xlim(min(0, table["low"].min() - 0.02), 1)
    ax.figure.legend(loc="outside lower center", ncols=2)
    return ax


def _name(recipe: str) -> str:
    return RECIPE_NAMES.get(recipe, f"The {recipe} writer")
