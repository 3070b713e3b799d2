"""Figures of loadings, congruence and muting."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from traitlab.display.style import (
    BENCHMARK,
    BLUE,
    DIVERGING,
    GREY,
    MAX_HEIGHT,
    MODEL_COLOURS,
    RED,
    SEQUENTIAL,
    axes,
    legend_beside,
    marked,
    nothing,
    panels,
    rows_height,
    shorten,
    trait_colours,
)

DROP = "Drop in reconstruction correlation"
_MOST_TEXTS, _MOST_COLOURS = 60, 8
_SALIENT = 0.3


def plot_item_maps(
    maps: Mapping[str, pd.DataFrame], items: pd.DataFrame, title: str, quantity: str = "Loading"
) -> Figure:
    """Draw tables of items by factors side by side, on one colour scale.

    Items are grouped by their scale, or else by their strongest factor. Up to 60 are named by
    their text, and their clearly negative cells carry a minus sign for print in black and white.
    Beyond that only the groups are named.
    """
    first = next(iter(maps.values()))
    groups = _item_groups(first, items)
    named = len(groups) <= _MOST_TEXTS
    height = min(2.2 + 0.125 * len(groups), MAX_HEIGHT)
    widths = [max(table.shape[1], 2) for table in maps.values()]
    figure, axs = panels(1, len(maps), height, sharey=True, width_ratios=widths)
    every = np.hstack([table.to_numpy(float) for table in maps.values()])
    limit = np.nanmax(np.abs(every), initial=0.1)
    starts = np.flatnonzero(groups != groups.shift())
    for ax, (name, table) in zip(axs, maps.items(), strict=True):
        shown = table if table.shape[1] else pd.DataFrame({"No factor": 0.0}, table.index)
        values = shown.loc[groups.index].to_numpy(float)
        colours = {"cmap": DIVERGING, "vmin": -limit, "vmax": limit, "interpolation": "none"}
        image = ax.imshow(values, aspect="auto", **colours)
        if named:
            rows, columns = np.nonzero(values <= -_SALIENT)
            inks = np.where(values[rows, columns] < -0.6 * limit, "white", "black")
            ax.scatter(columns, rows, 12, inks, marker="_", linewidth=0.6)
        ax.set_xticks(range(shown.shape[1]), [shorten(str(f), 22) for f in shown], rotation=90)
        ax.tick_params(labelsize=7 if sum(widths) <= 32 else 6, length=0)
        ax.set_title(name, size=9)
        for start in starts[1:]:
            ax.axhline(start - 0.5, color="black", linewidth=0.6)
    if named:
        axs[0].set_yticks(range(len(groups)), [shorten(t, 56) for t in items["text"][groups.index]])
    else:
        middles = (starts + np.append(starts[1:], len(groups)) - 1) / 2
        axs[0].set_yticks(middles, [shorten(str(group), 30) for group in groups.iloc[starts]])
        axs[0].set_ylabel(f"{len(groups)} items, one to a row")
    bar = figure.colorbar(image, ax=axs, label=quantity, shrink=0.5, aspect=40, pad=0.02)
    bar.ax.set_ylim(np.nanmin(every, initial=0), limit)
    figure.suptitle(title)
    return figure


def plot_scale_maps(maps: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Draw factors' congruence with the keys of the domains (above the line) and facets."""
    levels = next(iter(maps.values())).index
    rows = pd.DataFrame(
        {"text": levels.get_level_values("scale"), "domain": levels.get_level_values("level")}
    )
    plain = {name: table.reset_index(drop=True) for name, table in maps.items()}
    return plot_item_maps(plain, rows, title, "Congruence with the scale's key")


def _item_groups(table: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    """Give each item's group, in the order in which items are drawn."""
    known = items.reindex(index=table.index, columns=["facet", "domain"]).astype(object)
    groups = known["facet"].fillna(known["domain"])
    if groups.isna().all() and table.shape[1]:
        strongest = table.abs().fillna(0).to_numpy().argmax(axis=1)
        groups = pd.Series(table.columns[strongest], table.index)
        return groups.iloc[np.lexsort([-table.abs().max(axis=1), strongest])]
    groups = groups.fillna("Other items")
    return groups.iloc[np.lexsort([groups.factorize()[0], known["domain"].factorize()[0]])]


def plot_congruence(congruence: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the congruence of all runs' factors; the index names the stable clusters."""
    ax = axes(ax, height=4.8)
    ax.set_title("Which factors come back in every run?")
    if congruence.empty:
        return nothing(ax, "No run has a factor.")
    image = ax.imshow(congruence, cmap=SEQUENTIAL, vmin=0, vmax=1, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="Absolute Pearson congruence", shrink=0.8)
    middles = pd.Series(range(len(congruence)), congruence.index).groupby(level=0).mean()
    names = [shorten(name, 28) or "Not in every run" for name in middles.index]
    ax.set_yticks(middles, names, rotation=0)
    ax.set(xticks=[], xlabel=f"The same {len(congruence)} factors of all runs")
    return ax


def plot_thresholds(by_threshold: pd.DataFrame, chosen: float, ax: Axes | None = None) -> Axes:
    """Draw the number of stable and of mixed clusters at each congruence threshold."""
    ax = axes(ax, height=3)
    ax.plot(by_threshold["stable"], label="Clusters in every run", **marked(BLUE))
    ax.plot(by_threshold["mixed"], label="Clusters with a run twice", **marked(RED))
    ax.axvline(chosen, label=f"Threshold: {chosen:g}", **BENCHMARK)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(title="How much does the count depend on the threshold?", ylabel="Clusters")
    ax.set_xlabel("Congruences below this are dropped")
    legend_beside(ax)
    return ax


def plot_lineage(lineage: pd.DataFrame, kept: float) -> Figure:
    """Draw, for each model, how one run's factors descend from those of a narrower bottleneck."""
    sizes = list(lineage["size"].unique())
    figure, axs = panels(2, 1, min(2 + 0.3 * max(sizes), MAX_HEIGHT), sharex=True)
    frequent = lineage["factor"].value_counts(sort=False).nlargest(_MOST_COLOURS).index
    scales = lineage["factor"].where(lineage["factor"].isin(frequent), "")
    colours = {"": GREY} | trait_colours(frequent)
    keys = {}
    for ax, model in zip(axs, ["Linear", "VAE"], strict=True):
        own, before = lineage[lineage["model"] == model], {"": 0.0}
        for x, size in enumerate(sizes):
            rows = own[own["size"] == size].assign(scale=scales)
            rows = rows.assign(place=rows["parent"].map(before)).sort_values(["place", "scale"])
            places = dict(zip(rows["factor"], np.arange(len(rows)) - len(rows) / 2, strict=True))
            for row in rows.itertuples():
                y, colour = places[row.factor], colours[row.scale]
                name = shorten(row.scale, 22) or "Other factors"
                (keys[name],) = ax.plot(
                    x, y, linestyle="", markersize=5, zorder=3, **marked(colour)
                )
                if row.parent:
                    dashes = "-" if row.congruence >= kept else ":"
                    ax.plot([x - 1, x], [row.place, y], dashes, color=colour, linewidth=1)
            before = places or {"": 0.0}
        ax.set(yticks=[], ylim=(-max(sizes) / 2 - 0.6, max(sizes) / 2 - 0.4))
        ax.set_ylabel({"Linear": "Linear factors", "VAE": "VAE, latents in use"}[model])
        ax.spines["left"].set_visible(False)
    axs[1].set_xticks(range(len(sizes)), sizes)
    axs[1].set_xlabel(f"Factors asked for (solid: congruence of {kept} or more; dotted: less)")
    figure.legend(keys.values(), keys, loc="outside right center")
    figure.suptitle("Do factors split when more are asked for?")
    return figure


def plot_muted_items(
    drops: Mapping[str, pd.DataFrame],
    text: pd.Series,
    threshold: float,
    ax: Axes | None = None,
    n_items: int = 0,
) -> Axes:
    """Draw both models' drops for the items that each of the VAE's factors affects most."""
    vae = drops["VAE"]
    n_items = n_items or min(max(40 // vae.shape[1], 2), 5 if vae.shape[1] > 2 else 10)
    pairs = [(item, factor) for factor in vae for item in vae[factor].nlargest(n_items).index]
    ax = axes(ax, rows_height(len(pairs), 1.4, 0.15))
    for model, table in drops.items():
        look = marked(MODEL_COLOURS[model])
        if model == "VAE":  # smaller and on top, so that equal drops show both models
            look.update(markersize=3.5, zorder=3)
        values = [table.loc[pair] for pair in pairs]
        ax.plot(values, range(len(pairs)), linestyle="", label=model, **look)
    ax.axvline(threshold, label=f"Threshold: {threshold:g}", **BENCHMARK)
    ax.set_yticks(range(len(pairs)), [shorten(text[item], 56) for item, _ in pairs], size=7)
    for label, pair in zip(ax.get_yticklabels(), pairs, strict=True):
        label.set_color("black" if vae.loc[pair] > threshold else GREY)
    block = len(pairs) / vae.shape[1]
    for number in range(0, vae.shape[1], 2):
        ax.axhspan(number * block - 0.5, (number + 1) * block - 0.5, color=GREY, alpha=0.08, lw=0)
    names = ax.secondary_yaxis("right")
    middles = (np.arange(vae.shape[1]) + 0.5) * block - 0.5
    names.set_yticks(middles, [shorten(str(factor), 22) for factor in vae], size=7)
    names.tick_params(length=0)
    ax.set(ylim=(len(pairs) - 0.5, -0.5), xlabel=DROP)
    ax.set_xlim(left=min(0, ax.get_xlim()[0]))
    ax.set_title("Which items suffer when a factor is muted?")
    ax.figure.legend(loc="outside lower center", ncols=3)
    return ax
