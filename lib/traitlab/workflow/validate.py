"""One call from keyed answers to verdicts, tables and a Word file."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from traitlab.psychometrics.validation.evidence import Evidence, gather


@dataclass(frozen=True, repr=False)
class Validation(Evidence):
    """A verdict on each scale, and the results behind it; `Evidence` lists the tables."""

    def write_docx(
        self, path: str | Path, *, title: str = "Scale validation", note: str = ""
    ) -> Path:
        """Write Method and Results paragraphs, APA-style tables and figures to a Word file.

        Parameters
        ----------
        path : str or Path
            Ends in `.docx`.
        title : str
        note : str
            What must stand at the head of every page, such as that the answers are simulated.
        """
        from traitlab.display.scales.document import write_document  # matplotlib is slow to import

        return write_document(self, Path(path), title, note)


def validate(
    answers: pd.DataFrame,
    items: pd.DataFrame,
    group: pd.Series | None = None,
    criteria: pd.DataFrame | None = None,
    *,
    bootstrap: int = 500,
    seed: int = 0,
) -> Validation:
    """Judge keyed scales by their reliability, structure, distinctness and invariance.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_columns)
        Ratings or sliders as they were given, before any reversal. Only the items are read.
    items : DataFrame indexed by item
        With the columns `domain` (the item's scale) and `key` (1 or -1), and optionally `text`.
        A missing key is found in the answers.
    group : Series beside `answers`, optional
        People without a group are left out of the invariance tests alone.
    criteria : DataFrame beside `answers`, optional
        Numeric outside variables to correlate the scales with.
    bootstrap : int
        The number of resamples for each omega's interval.
    seed : int
    """
    return Validation(**vars(gather(answers, items, group, criteria, bootstrap, seed)))
