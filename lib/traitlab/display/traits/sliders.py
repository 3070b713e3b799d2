"""Sliders that redraw a figure from results already computed, for exploring in JupyterLab."""

from collections.abc import Callable

import ipywidgets
import pandas as pd
from matplotlib.figure import Figure

from traitlab.display.style import panels, png
from traitlab.display.traits.factors import plot_congruence, plot_muted_items, plot_thresholds
from traitlab.factors.muting import Muting
from traitlab.factors.stability import Stability


def threshold_slider(found: Stability) -> ipywidgets.VBox:
    """Redraw the congruences that pass a threshold, and the clusters that they form."""

    def draw(threshold: float) -> Figure:
        figure, (above, below) = panels(2, 1, 6, height_ratios=(2, 1))
        plot_congruence(found.congruence.where(found.congruence >= threshold, 0), above)
        above.set_title(f"Which congruences reach {threshold:g}?")
        plot_thresholds(found.by_threshold, threshold, below)
        stable, mixed = found.by_threshold.loc[threshold]
        below.set_title(f"Clusters in every run: {stable}. Clusters with a run twice: {mixed}.")
        return figure

    options = [(f"{threshold:g}", threshold) for threshold in found.by_threshold.index]
    start = min(found.threshold, found.by_threshold.index[-1])
    slider = ipywidgets.SelectionSlider(options=options, value=start, description="Threshold")
    return _live(draw, slider)


def muting_slider(muted: Muting, text: pd.Series, threshold: float) -> ipywidgets.VBox:
    """Redraw the items that any factor's muting harms, against any threshold."""

    def draw(factor: str, limit: float) -> Figure:
        figure, (ax,) = panels(1, 1, 4.2)
        drops = {model: table[[factor]] for model, table in muted.drops.items()}
        plot_muted_items(drops, text, limit, ax, n_items=20)
        ax.set_title(f"Items that drop by more than {limit:g}: {(muted.vae[factor] > limit).sum()}")
        return figure

    menu = ipywidgets.Dropdown(options=list(muted.vae), description="Factor")
    slider = ipywidgets.FloatSlider(threshold, min=0, max=1, step=0.01, description="Threshold")
    return _live(draw, menu, slider)


def _live(draw: Callable[..., Figure], *controls: ipywidgets.ValueWidget) -> ipywidgets.VBox:
    picture = ipywidgets.Image(layout={"max_width": "760px"})

    def redraw(_change: object = None) -> None:
        picture.value = png(draw(*(control.value for control in controls)))

    controls[-1].continuous_update = False  # the slider; drawing cannot keep up with a drag
    for control in controls:
        control.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([*controls, picture])
