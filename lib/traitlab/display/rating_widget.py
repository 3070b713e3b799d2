"""Rating items by clicking, in JupyterLab."""

import html
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

import ipywidgets as widgets
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.display.rating_page import GUIDE, LABELS, PAUSE
from traitlab.items.fielding import ratings
from traitlab.items.fielding.offers import offer

_IDLE = 300  # seconds after which somebody else may have sat down


def rating_widget(
    candidates: pd.DataFrame, folder: str | Path, judges: Sequence[str], *, seed: int = 0
) -> widgets.VBox:
    """Show the study's items one at a time, blind and shuffled, and save each click in `folder`.

    Any `candidates` that are new join the study. The judge picks their name and carries on at
    their first unrated item; what they rated on a sheet or page is left out. No rating is ever
    shown, since anybody can pick any name.
    """
    ratings.check_judges(judges)
    return RatingWidget(offer(candidates, folder), Path(folder), list(judges), seed)


class RatingWidget(widgets.VBox):
    """The controls, and one judge's place in their queue."""

    def __init__(self, items: pd.DataFrame, folder: Path, judges: list[str], seed: int):
        self.items, self.folder, self.seed = items, folder, seed
        self.queue, self.position = items.iloc[:0], 0
        self.clicked: set[str] = set()
        self.shown_at = self.rated_at = -float("inf")

        self.judge = widgets.Dropdown(options=judges, value=None, description="Judge")
        self.judge.observe(lambda _: self._resume(), "value")
        self.leave = widgets.Button(description="Stop for now")
        self.leave.on_click(lambda _: self._sign_out())
        self.card = widgets.HTML(layout={"min_height": "9em"})
        self.status = widgets.HTML()
        self.buttons = {
            code: widgets.Button(description=LABELS[word]) for word, code in ratings.RATINGS.items()
        }
        for code, button in self.buttons.items():
            button.on_click(lambda _, code=code: self._rate(code))
        self.back = widgets.Button(description="Back")
        self.back.on_click(lambda _: self._step_back())
        who = widgets.HBox([self.judge, self.leave])
        controls = widgets.HBox([*self.buttons.values(), self.back])
        super().__init__([widgets.HTML(GUIDE), who, self.card, controls, self.status])
        self._show(0)

    def __repr__(self) -> str:
        return "The rating widget appears here when this cell runs in JupyterLab."

    def _resume(self) -> None:
        judge, self.queue, problem = self.judge.value, self.items.iloc[:0], ""
        try:
            if judge:
                rows = ratings.read_rows(self.folder, judge).dropna(subset="rating")
                self.clicked = set(rows["id"][rows["clicked"]])
                queue = ratings.shuffled(self.items, judge, self.seed)
                self.queue = queue[~queue["id"].isin(ratings.sent_by(rows, judge))]
        except (InputError, OSError) as error:
            problem = str(error)
        # Rated items come first, so that Back reaches them and none comes up again.
        is_rated = self.queue["id"].isin(self.clicked)
        self.queue = pd.concat([self.queue[is_rated], self.queue[~is_rated]])
        self._show(int(is_rated.sum()), problem)

    def _sign_out(self, why: str = "") -> None:
        self.judge.value = None
        self._show(0, why)

    def _is_still_there(self) -> bool:
        if is_stale := monotonic() - self.shown_at > _IDLE:
            self._sign_out("That click was not counted, as the widget had been left alone.")
        return not is_stale

    def _step_back(self) -> None:
        if self._is_still_there():
            self._show(self.position - 1)

    def _rate(self, code: int) -> None:
        is_double = monotonic() - self.rated_at < PAUSE
        if is_double or self.position >= len(self.queue) or not self._is_still_there():
            return
        item = self.queue["id"].iloc[self.position]
        try:
            ratings.save_rating(self.folder, self.judge.value, item, code)
        except (InputError, OSError) as error:
            self._show(self.position, problem=f"That rating was not saved. {error}")
            return
        self.clicked.add(item)
        self._show(self.position + 1)
        self.rated_at = monotonic()

    def _show(self, position: int, problem: str = "") -> None:
        self.position, self.shown_at = max(position, 0), monotonic()
        is_open, judge = self.position < len(self.queue), self.judge.value
        if is_open:
            item = self.queue.iloc[self.position].astype(str).map(html.escape)
            again = "You have rated this item. A click replaces that." * (
                item["id"] in self.clicked
            )
            # The class keeps MathJax from typesetting "$5 or $10".
            self.card.value = (
                f'<div class="mathjax_ignore tex2jax_ignore">Trait: <b>{item["construct"]}</b><br>'
                f'{item["definition"]}<p style="font-size:1.5em">{item["text"]}</p>{again}</div>'
            )
        elif problem and judge:
            self.card.value = "Put this right, then run the cell again."
        else:
            self.card.value = f"{judge} has rated every item." if judge else "Pick your name."
        for button in self.buttons.values():
            button.disabled = not is_open
        self.back.disabled, self.leave.disabled = self.position == 0, not judge
        n_rated = self.queue["id"].isin(self.clicked).sum()
        saved = f"{n_rated} of {len(self.queue)} rated and saved. You are rating as <b>{judge}</b>."
        self.status.value = f"<b>{html.escape(problem)}</b>" if problem else saved * bool(judge)
