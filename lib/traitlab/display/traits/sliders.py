"""Sliders over tables that are already computed, for exploring in JupyterLab."""

import html
from collections.abc import Callable

import ipywidgets
import pandas as pd


def threshold_slider(by_threshold: pd.DataFrame, chosen: float) -> ipywidgets.VBox:
    """Show the number of stable and of mixed clusters at any congruence threshold."""

    def describe(threshold: float) -> str:
        stable, mixed = by_threshold.loc[threshold]
        return f"Clusters found in every run: {stable}. Clusters that hold a run twice: {mixed}."

    options = [(f"{threshold:g}", threshold) for threshold in by_threshold.index]
    start = min(chosen, by_threshold.index[-1])
    slider = ipywidgets.SelectionSlider(options=options, value=start, description="Threshold")
    return _live(describe, slider)


def muting_slider(drops: pd.DataFrame, text: pd.Series, threshold: float) -> ipywidgets.VBox:
    """List the items whose drop exceeds any threshold, for any factor."""

    def describe(factor: str, limit: float) -> str:
        marked = drops[factor][drops[factor] > limit].sort_values(ascending=False)
        lines = [f"{drop:.2f} {html.escape(text[item])}" for item, drop in marked.items()]
        return "<br>".join(lines) or "No item drops that much."

    menu = ipywidgets.Dropdown(options=list(drops), description="Factor")
    slider = ipywidgets.FloatSlider(threshold, min=0, max=1, step=0.01, description="Threshold")
    return _live(describe, menu, slider)


def _live(describe: Callable[..., str], *controls: ipywidgets.ValueWidget) -> ipywidgets.VBox:
    page = ipywidgets.HTML()

    def refresh(_change: object = None) -> None:
        page.value = describe(*(control.value for control in controls))

    for control in controls:
        control.observe(refresh, "value")
    refresh()
    return ipywidgets.VBox([*controls, page])
