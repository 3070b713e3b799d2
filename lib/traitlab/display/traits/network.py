"""Figures of one VAE: its layers, its training and the latents that it uses."""

from itertools import pairwise, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from traitlab.display.style import BENCHMARK, BLUE, GREY, ORANGE, PALE, SKY, axes, legend_beside
from traitlab.factors.held_out import USED_VARIANCE


def plot_network(n_items: int, n_middle: int, n_latent: int, ax: Axes | None = None) -> Axes:
    """Draw the layers from left to right. A dot stands for several units, and the labels count."""
    ax, narrow = axes(ax, height=3.4), min(n_latent, 3)
    layers = [
        (7, GREY, f"{n_items} answers\nas z-scores"),
        (10, SKY, f"{n_middle} middle\nunits (ReLU)"),
        (narrow, ORANGE, "A mean and an SD\nfor each latent"),
        (narrow, ORANGE, f"{n_latent} latent{'s' * (n_latent > 1)}:\nthe bottleneck"),
        (10, SKY, f"{n_middle} middle\nunits (ReLU)"),
        (7, GREY, f"{n_items} rebuilt\nanswers"),
    ]
    dots = [[(x, y - (n - 1) / 2) for y in range(n)] for x, (n, _, _) in enumerate(layers)]
    for x, (left, right) in enumerate(pairwise(dots)):
        if x != 2:
            ax.add_collection(LineCollection(list(product(left, right)), color=PALE, lw=0.4))
    for start, end in zip(dots[2], dots[3], strict=True):
        ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "shrinkA": 7, "shrinkB": 7})
    for x, (_, colour, label) in enumerate(layers):
        ax.scatter([x] * len(dots[x]), [y for _, y in dots[x]], s=70, color=colour, zorder=3)
        ax.text(x, -5.3, label, ha="center", va="top", size=8)
    ax.text(2.5, narrow / 2 + 0.2, "a random draw", ha="center", size=8)
    for name, x in ("Encoder: answers to latents", 0), ("Decoder: latents to answers", 3):
        ax.plot([x, x + 2], [5.4, 5.4], color=GREY, linewidth=0.8)
        ax.text(x + 1, 5.7, name, ha="center")
    ax.set(title="What is inside the network?", xlim=(-0.4, 5.4), ylim=(-7, 7))
    ax.set_axis_off()
    return ax


def plot_training(history: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each run's validation loss, with a dot at the epoch whose weights it kept."""
    ax = axes(ax, height=3)
    ax.plot(history, color=BLUE, linewidth=0.8, alpha=0.6)
    ax.plot(history.idxmin(), history.min(), "o", color=BLUE, label="Weights kept")
    ax.set(title=f"Did the {history.shape[1]} runs finish learning?", xlabel="Training steps")
    ax.set_ylabel("Validation loss per person\n(one line a run)")
    ax.legend()
    return ax


def plot_latent_variance(variances: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw every run's latent variances from the largest down."""
    ax = axes(ax, height=3)
    ranked = -np.sort(-variances.to_numpy().clip(min=1e-6), axis=1)
    ax.plot(ranked.T, "o-", color=BLUE, linewidth=0.5, markersize=3, alpha=0.5)
    ax.set(title="Which latents does the VAE use?", yscale="log")
    ax.set_ylabel("Variance of the latent's mean\n(one line a run)")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("")
    ax.set_xticks(range(ranked.shape[1]), map(str, range(1, ranked.shape[1] + 1)))
    ax.set_xlabel("Latent, from most to least varying")
    ax.axhline(USED_VARIANCE, label=f"In use above {USED_VARIANCE:g}", **BENCHMARK)
    legend_beside(ax)
    return ax
