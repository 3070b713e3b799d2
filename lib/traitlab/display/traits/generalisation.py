"""Figures of group differences, score reliability and prediction."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.display.style import (
    GREY,
    MARKERS,
    MAX_HEIGHT,
    MODEL_COLOURS,
    axes,
    legend_beside,
    marked,
    nothing,
    panels,
    rows_height,
    shorten,
)
from traitlab.factors.generalisation.invariance import ScaleInvariance


def plot_groups(differences: pd.DataFrame, notable: float) -> Figure:
    """Draw how each group's factor means, SDs and correlations differ from the training group's."""
    if differences.empty:
        return _no_figure(
            "Do the VAE's scores look alike in every group?",
            "These data have no groups to compare.",
        )
    vae = differences.loc["VAE"]
    groups, factors = vae.index.unique("group"), vae.xs("mean").index.unique("factor")
    height = min(2.2 + len(factors) * max(0.07 * len(groups), 0.25), MAX_HEIGHT)
    figure, axs = panels(1, 3, height, sharex=True)
    for number, (group, colour) in enumerate(zip(groups, cycle(MARKERS), strict=False)):
        own = vae.xs(group, level="group")
        name = f"{shorten(str(group), 24)} (N = {own['n'].iloc[0]:,})"
        shift = 0.7 * ((number + 0.5) / len(groups) - 0.5)
        for ax, statistic in zip(axs, ["mean", "SD"], strict=False):
            _dots(ax, own.loc[statistic], np.arange(len(factors)) + shift, colour, name)
        gaps = own.loc[own.index.get_level_values("statistic") == "correlation", "estimate"]
        axs[2].plot(gaps, [number] * len(gaps), "|", color=colour)
    for ax, label in zip(
        axs, ["Mean", "SD", "Correlations\n(a tick a pair of factors)"], strict=True
    ):
        ax.axvspan(-notable, notable, color=GREY, alpha=0.12, linewidth=0)
        ax.set(yticks=[], ylim=((len(groups) if ax is axs[2] else len(factors)) - 0.5, -0.5))
        ax.set_title(label, size=9)
    axs[0].set_yticks(range(len(factors)), [shorten(factor, 24) for factor in factors])
    axs[2].yaxis.tick_right()  # its rows are groups, where the other panels' are factors
    axs[2].set_yticks(range(len(groups)), [shorten(str(group), 16) for group in groups], size=7)
    axs[2].tick_params(axis="y", length=0)
    axs[2].set_visible(len(factors) > 1)
    home = shorten(str(vae["against"].iloc[0]), 24)
    axs[1].set_xlabel(f"Difference from “{home}”, held out (95% interval; band: ±{notable:g})")
    entries = axs[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3)
    figure.suptitle("Do the VAE's scores look alike in every group?")
    return figure


def plot_latent_means(tested: ScaleInvariance, notable: float) -> Figure:
    """Draw each group's latent means against the reference group's, where they can be compared."""
    title = "How do the groups differ, where the items measure the same?"
    if tested.means.empty:
        reason = (
            "No scale passes the test." if len(tested.scales) else "There are no groups to test."
        )
        return _no_figure(title, reason)
    scales, others = tested.means.index.unique("scale"), tested.sizes[1:]
    figure, (ax,) = panels(1, 1, rows_height(len(scales), 1.6, max(0.07 * len(others), 0.25)))
    for number, ((group, size), colour) in enumerate(
        zip(others.items(), cycle(MARKERS), strict=False)
    ):
        own = tested.means.xs(group, level="group")
        places = scales.get_indexer(own.index) + 0.7 * ((number + 0.5) / len(others) - 0.5)
        _dots(ax, own, places, colour, f"{shorten(str(group), 24)} (N = {size:,})")
    ax.axvspan(-notable, notable, color=GREY, alpha=0.12, linewidth=0)
    ax.set_yticks(range(len(scales)), [shorten(scale, 28) for scale in scales])
    home = shorten(str(tested.sizes.index[0]), 24)
    ax.set_xlabel(f"Latent mean, in SDs from “{home}” (95% interval; band: ±{notable:g})")
    ax.set_ylim(len(scales) - 0.5, -0.5)
    legend_beside(ax, title="Group")
    figure.suptitle(title)
    return figure


def plot_reliability(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each factor's split-half reliability, and the true one where it is known."""
    ax, places = axes(ax, rows_height(len(table), 1.3, 0.19)), np.arange(len(table))
    for model in table.index.unique("model"):
        own = table.index.get_level_values("model") == model
        _dots(ax, table[own], places[own], MODEL_COLOURS[model], model)
    if "true" in table:
        ax.plot(table["true"], places, "x", color="black", label="True reliability")
    ax.set_yticks(places, [shorten(factor, 28) for factor in table.index.get_level_values(1)])
    ax.set(xlim=(0, 1), ylim=(len(table) - 0.5, -0.5), title="How reliable are the scores?")
    ax.set_xlabel("Split-half reliability among held-out people (95% interval)")
    legend_beside(ax)
    return ax


def plot_prediction(table: pd.DataFrame) -> Figure:
    """Draw the cross-validated R² of each criterion, in one panel for each number of scores."""
    title = "Do the scores predict anything outside the questionnaire?"
    if table.empty:
        return _no_figure(title, "These data have no outside criteria.")
    sizes, criteria = table.index.unique("scores"), table.index.unique("criterion")
    figure, axs = panels(
        1, len(sizes), rows_height(len(criteria), 1.7, 0.36), sharex=True, sharey=True
    )
    for ax, size in zip(axs, sizes, strict=True):
        for number, (model, rows) in enumerate(table.xs(size).groupby(level="model", sort=False)):
            places = np.arange(len(criteria)) + 0.22 * (number - 1)
            _dots(ax, rows, places, MODEL_COLOURS[str(model)], str(model))
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set_title(f"{size} score{'s' * (size > 1)}", size=9)
        ax.set_xlabel("Cross-validated R² (95% interval)")
    axs[0].set_yticks(range(len(criteria)), criteria)
    axs[0].set_ylim(len(criteria) - 0.5, -0.5)
    figure.legend(*axs[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(title)
    return figure


def _dots(ax: Axes, rows: pd.DataFrame, y: np.ndarray, colour: str, name: str) -> None:
    ax.plot(rows["estimate"], y, linestyle="", markersize=3.5, label=name, **marked(colour))
    ax.hlines(y, rows["low"], rows["high"], color=colour, linewidth=1)


def _no_figure(title: str, reason: str) -> Figure:
    figure, (ax,) = panels(1, 1, 0.8)
    nothing(ax, reason)
    figure.suptitle(title)
    return figure
