"""Figures of a pool, of tuning a model on it and of decoding, and a list of the samples."""

import html
from collections.abc import Callable, Sequence

import ipywidgets
import numpy as np
import pandas as pd
import seaborn as sns
from IPython.display import HTML
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from traitlab.display.style import (
    BENCHMARK,
    BLUE,
    GREY,
    ORANGE,
    RECIPE_COLOURS,
    RECIPE_NAMES,
    axes,
    panels,
    png,
    shorten,
)
from traitlab.items.writing.tuning import Writer


def plot_labels(counts: pd.DataFrame, n: int = 25, ax: Axes | None = None) -> Axes:
    """Draw the stems of a pool's `n` commonest labels, by key (`ItemPool.labels`)."""
    shown = counts.head(n).iloc[::-1]
    ax = axes(ax, 1.2 + 0.16 * len(shown))
    places, left = np.arange(len(shown)), np.zeros(len(shown))
    for key, colour in {"positive": BLUE, "negative": ORANGE, "unknown": GREY}.items():
        if key in shown and shown[key].any():
            ax.barh(
                places,
                shown[key],
                left=left,
                color=colour,
                hatch="////" * (key == "unknown"),
                label=f"{key.capitalize()} key",
            )
            left += shown[key].to_numpy()
    ax.set_yticks(places, [shorten(label, 48) for label in shown.index])
    ax.set(xlabel=f"Stems (the {len(shown)} commonest of {len(counts)} labels)", ymargin=0.01)
    ax.set_title("Which constructs does the pool teach?")
    ax.legend(loc="lower right")
    return ax


def plot_losses(*writers: Writer) -> Figure:
    """Draw each tuned writer's training and held-out loss."""
    figure, drawn = panels(1, len(writers), 3.0, sharey=True)
    for ax, writer in zip(drawn, writers, strict=True):
        ax.plot(writer.losses["training"], color=GREY, lw=0.8, label="Training batch")
        ax.plot(writer.losses["held_out"].dropna(), "o-", color=BLUE, label="Held-out stems")
        ax.set_title(RECIPE_NAMES[writer.recipe], size=9)
        ax.set_xlabel(f"Step ({writer.settings['epochs']:.1f} epochs in all)")
    drawn[0].set_ylabel("Cross-entropy per token")
    figure.legend(*drawn[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    figure.suptitle("Does the model learn the pattern, or only the examples?")
    return figure


def plot_label_test(*writers: Writer) -> Figure:
    """Draw how much likelier each held-out stem is after its own label than after another."""
    figure, drawn = panels(1, len(writers), 3.0, sharex=True, sharey=True)
    gains = [writer.label_test["own"] - writer.label_test["other"] for writer in writers]
    reach = max(0.1, *(gain.abs().max() for gain in gains))
    for ax, writer, gain in zip(drawn, writers, gains, strict=True):
        colour = RECIPE_COLOURS[writer.recipe]
        sns.histplot(x=gain.to_numpy(), bins=24, binrange=(-reach, reach), color=colour, ax=ax)
        ax.axvline(0, color="black", lw=0.8)
        ax.set_title(f"{RECIPE_NAMES[writer.recipe]}: {writer.label_accuracy:.0%} right", size=9)
        ax.set_xlabel("Log-probability, own label less other label")
    drawn[0].set_ylabel(f"Held-out stems (N = {len(gains[0]):,})")
    drawn[0].locator_params(axis="y", integer=True)
    figure.suptitle("Is an unseen item likelier after its own label?")
    return figure


def plot_next_tokens(chances: pd.DataFrame, prompt: str, n: int = 20) -> Figure:
    """Draw the `n` likeliest next tokens under each way of sampling (`decoding.next_tokens`)."""
    figure, drawn = panels(1, chances.shape[1], 4.2, sharex=True, sharey=True)
    for ax, (name, column) in zip(drawn, chances.items(), strict=True):
        _token_bars(ax, column.head(n))
        ax.set_title(f"{name}\n{column.iloc[n:].sum():.0%} on the rest", size=8)
    figure.supxlabel("Probability of being drawn next")
    figure.suptitle(f"What may follow “{shorten(prompt)}”?")
    return figure


def temperature_slider(
    chances: pd.Series, reshape: Callable[[pd.Series, float], pd.Series]
) -> ipywidgets.VBox:
    """Return a widget that redraws the next token's probabilities as its slider moves."""

    slider = ipywidgets.FloatSlider(
        1.0, min=0.2, max=2.0, step=0.1, description="Temperature", continuous_update=False
    )
    picture = ipywidgets.Image(format="png")

    def draw(_change: object = None) -> None:
        figure, (ax,) = panels(1, 1, 3.2)
        _token_bars(ax, reshape(chances, slider.value).head(15))
        ax.set(xlim=(0, 1), xlabel="Probability of being drawn next")
        picture.value = png(figure)

    slider.observe(draw, "value")
    draw()
    return ipywidgets.VBox([slider, picture])


def plot_similarity(nearest: Sequence[tuple[str, pd.DataFrame]], threshold: float) -> Figure:
    """Draw each recipe's `similarity` to the nearest pool item."""
    figure, drawn = panels(1, len(nearest), 3.0, sharex=True, sharey=True)
    for ax, (recipe, table) in zip(drawn, nearest, strict=True):
        values = table["similarity"]
        sns.histplot(
            x=values, bins=40, binrange=(0, 1), color=RECIPE_COLOURS.get(recipe, BLUE), ax=ax
        )
        line = ax.axvline(threshold, **BENCHMARK)
        ax.set_title(f"{_recipe_name(recipe)} (N = {len(values):,})", size=9)
        ax.set_xlabel("Similarity to the nearest pool item")
    drawn[0].set_ylabel("Samples")
    drawn[0].locator_params(axis="y", integer=True)
    figure.legend([line], [f"Copies from {threshold:.2f}"], loc="outside lower center")
    figure.suptitle("Does the model write new items, or repeat the pool?")
    return figure


def browse_samples(*samples: pd.DataFrame) -> HTML:
    """List every sample of `generate_items`, folded by construct and recipe."""
    folds = []
    for (construct, recipe), rows in pd.concat(samples).groupby(["construct", "recipe"]):
        table = rows[["text", "asked_key", "facet", "temperature"]].reset_index(drop=True)
        table = table.drop(columns=[c for c in ("asked_key", "facet") if not table[c].any()])
        table.index += 1
        title = f"{construct}, {len(rows)} samples. {_recipe_name(str(recipe))}"
        with pd.option_context("display.max_colwidth", None):
            folds.append(f"<details><summary>{html.escape(title)}</summary>{table.to_html()}")
    return HTML("".join(f'<div class="mathjax_ignore">{fold}</details></div>' for fold in folds))


def _recipe_name(recipe: str) -> str:
    return RECIPE_NAMES.get(recipe, "An untuned model")


def _token_bars(ax: Axes, chances: pd.Series) -> None:
    places = -np.arange(len(chances))
    ax.barh(places, chances, color=BLUE)
    ax.set_yticks(places, [ascii(token)[1:-1].replace(" ", "·") for token in chances.index])
    ax.margins(y=0.01)
