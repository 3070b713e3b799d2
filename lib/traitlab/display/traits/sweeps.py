"""Figures that compare the VAE with the linear model across settings."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from traitlab.display.style import (
    BENCHMARK,
    MODEL_COLOURS,
    axes,
    legend_beside,
    marked,
    shorten,
    trait_colours,
)

RECONSTRUCTION = "Correlation of item with reconstruction"
_DODGE = 0.014  # share of the axis between series, so that equal values do not hide each other
_SETTINGS = {
    "bottleneck": "Latents in the bottleneck, or linear factors",
    "middle": "Units in the VAE's middle layer",
    "people": "People in the sample",
    "items": "Items kept",
}


def plot_sweep(
    table: pd.DataFrame,
    title: str,
    quantity: str = RECONSTRUCTION,
    marks: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `estimate` from `low` to `high` for a table indexed by a setting and the model."""
    ax = axes(ax, height=3.3)
    settings = table.index.unique(0)
    for number, (model, rows) in enumerate(table.groupby(level="model", sort=False)):
        colour = MODEL_COLOURS[str(model)]
        shift = _DODGE * len(settings) * (number - 0.5)
        x = settings.get_indexer(rows.index.get_level_values(0)) + shift
        line = "-" if pd.api.types.is_numeric_dtype(settings) else ""
        ax.plot(x, rows["estimate"], linestyle=line, label=model, **marked(colour))
        ax.vlines(x, rows["low"], rows["high"], color=colour, linewidth=1)
    ax.set(title=title, ylabel=f"{quantity}\n(mean of runs, 95% interval)")
    return _finish(ax, settings, marks)


def plot_counts(
    counts: pd.DataFrame,
    title: str,
    marks: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each way of counting stable factors against a setting."""
    ax = axes(ax, height=3.2)
    for number, (rule, column) in enumerate(counts.items()):
        x = np.arange(len(counts)) + _DODGE * len(counts) * (number - 1)
        ax.plot(x, column, label=rule, clip_on=False, **marked(MODEL_COLOURS[str(rule)]))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(title=title, ylabel="Factors that every run finds")
    _finish(ax, counts.index, marks).set_ylim(bottom=0)
    return ax


def plot_item_fit(correlations: pd.DataFrame, items: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Set each item's reconstruction by the VAE against that by the linear model."""
    ax = axes(ax, height=4.2)
    domains = items["domain"].fillna("Items")
    for domain, colour in trait_colours(domains.unique()).items():
        own = correlations[domains == domain]
        ax.scatter(own["Linear"], own["VAE"], s=16, label=shorten(domain, 24), **marked(colour))
    ax.set(title="Which items does either model reconstruct better?", aspect="equal")
    ax.set(xlabel=f"{RECONSTRUCTION}, linear", ylabel=f"{RECONSTRUCTION}, VAE")
    limits = np.nanmin(correlations) - 0.03, np.nanmax(correlations) + 0.03
    ax.plot(limits, limits, label="Both alike", **BENCHMARK)
    ax.set(xlim=limits, ylim=limits)
    legend_beside(ax, title=f"{len(correlations)} items", ncols=1 + domains.nunique() // 22)
    return ax


def _finish(ax: Axes, settings: pd.Index, marks: Mapping[str, float] | None) -> Axes:
    """Space the settings evenly, and add labelled benchmark lines and the legend."""
    labels = [f"{value:,}" if isinstance(value, int) else str(value) for value in settings]
    ax.set_xticks(range(len(settings)), labels)
    ax.set(
        xlim=(-0.4, len(settings) - 0.6), xlabel=_SETTINGS.get(str(settings.name), settings.name)
    )
    for (name, value), dashes in zip((marks or {}).items(), ("--", ":", "-."), strict=False):
        ax.axhline(value, label=f"{name} {value:g}", **BENCHMARK).set(linestyle=dashes)
    legend_beside(ax)
    return ax
