"""Rating items by clicking, in JupyterLab."""

import html
from collections.abc import Sequence
from pathlib import Path

import ipywidgets as widgets
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.fielding import ratings

_LABELS = {1: "Marks the trait", -1: "Marks its opposite", 0: "Reject"}


def rating_widget(
    candidates: pd.DataFrame, folder: str | Path, judges: Sequence[str], *, seed: int = 0
) -> widgets.VBox:
    """Show one item at a time, blind and shuffled, and save each click in `folder`.

    The judge picks their name and carries on at their first unrated item. Items that they
    rated on a sheet are left out, so that no click contradicts a sheet.
    """
    ratings.check_judges(list(judges))
    return RatingWidget(candidates, Path(folder), list(judges), seed)


class RatingWidget(widgets.VBox):
    """The controls, and one judge's place in their queue."""

    def __init__(self, candidates: pd.DataFrame, folder: Path, judges: list[str], seed: int):
        self.candidates, self.folder, self.seed = candidates, folder, seed
        self.queue, self.position = candidates.iloc[:0], 0
        self.clicked: dict[str, float] = {}

        self.judge = widgets.Dropdown(options=judges, value=None, description="Judge")
        self.judge.observe(lambda _: self._resume(), "value")
        self.card = widgets.HTML(layout={"min_height": "7em"})
        self.status = widgets.HTML()
        self.buttons = {code: widgets.Button(description=text) for code, text in _LABELS.items()}
        for code, button in self.buttons.items():
            button.on_click(lambda _, code=code: self._rate(code))
        self.back = widgets.Button(description="Back")
        self.back.on_click(lambda _: self._show(self.position - 1))
        guide = widgets.HTML("<br>".join(map(html.escape, ratings.INSTRUCTIONS)))
        controls = widgets.HBox([*self.buttons.values(), self.back])
        super().__init__([guide, self.judge, self.card, controls, self.status])
        self._show(0)

    def __repr__(self) -> str:
        return "The rating widget appears here when this cell runs in JupyterLab."

    def _resume(self) -> None:
        judge = self.judge.value
        try:
            rows = ratings.read_rows(self.folder, judge).dropna(subset="rating")
        except (InputError, OSError) as error:
            self.queue = self.queue.iloc[:0]
            self._show(0, problem=str(error))
            return
        is_click = rows["file"].eq(ratings.clicks_file(self.folder, judge).name)
        self.clicked = dict(zip(rows["id"][is_click], rows["rating"][is_click], strict=True))
        queue = ratings.shuffled(self.candidates, judge, self.seed)
        queue = queue[~queue["id"].isin(rows["id"][~is_click])]
        # Rated items come first, so that Back reaches them and none comes up again.
        self.queue = queue.sort_values("id", key=lambda ids: ~ids.isin(self.clicked), kind="stable")
        self._show(int(self.queue["id"].isin(self.clicked).sum()))

    def _rate(self, code: int) -> None:
        if self.position >= len(self.queue):  # a second click can arrive before the page updates
            return
        item = self.queue["id"].iloc[self.position]
        try:
            ratings.save_rating(self.folder, self.judge.value, item, code)
        except (InputError, OSError) as error:
            self._show(self.position, problem=f"That rating was not saved. {error}")
            return
        self.clicked[item] = code
        self._show(self.position + 1)

    def _show(self, position: int, problem: str = "") -> None:
        self.position = max(position, 0)
        is_open, earlier = self.position < len(self.queue), None
        if is_open:
            item = self.queue.iloc[self.position]
            earlier = self.clicked.get(item["id"])
            # The class keeps MathJax from typesetting "$5 or $10".
            self.card.value = (
                f'<div class="mathjax_ignore tex2jax_ignore">Construct: '
                f"<b>{html.escape(item['construct'])}</b>"
                f'<p style="font-size:1.5em">{html.escape(item["text"])}</p></div>'
            )
        else:
            self.card.value = "Nothing is left to rate." if self.judge.value else "Pick your name."
        if problem and self.queue.empty:
            self.card.value = "Put this right, then run the cell again."
        for code, button in self.buttons.items():
            button.disabled = not is_open
            button.button_style = "info" if code == earlier else ""
        self.back.disabled = self.position == 0
        n_rated = self.queue["id"].isin(self.clicked).sum()
        saved = f"{n_rated} of {len(self.queue)} rated and saved." if len(self.queue) else ""
        self.status.value = f"<b>{html.escape(problem)}</b>" if problem else saved
