"""A page for each judge, which needs nothing but a browser."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from traitlab.core.archive import fingerprint
from traitlab.core.errors import check_seed
from traitlab.core.files import replacing
from traitlab.data.tables.writing import csv_text
from traitlab.items.constructs import Constructs
from traitlab.items.fielding import ratings
from traitlab.items.fielding.item_lists import Items
from traitlab.items.fielding.offers import offer
from traitlab.items.rating_sheets import write_sheets

LABELS = {"trait": "Marks the trait", "opposite": "Marks its opposite", "reject": "Reject"}
GUIDE = (
    "Work on your own, and judge each item as it is written. If it is correct language, and "
    "agreeing with it clearly marks the trait or its opposite, say which. Otherwise reject it."
)
# Nobody reads an item faster, and systems count two clicks this close as a double-click.
PAUSE = 0.5  # seconds


def ask_judges(
    items: Items,
    folder: str | Path,
    judges: Sequence[str],
    constructs: Constructs = (),
    *,
    seed: int = 0,
) -> list[Path]:
    """Add items to a study, and write a page and a sheet for each judge.

    Items that the study has already stay, with their ratings. A judge needs only one of the two
    files, and what they send back goes into `folder`, for `collect_ratings`.

    Parameters
    ----------
    items : DataFrame, a table's path, or a list of texts
        `text` and, unless there is only one construct, `construct`.
    judges : list of str
        Two names or more.
    constructs : optional
        "Name: definition" for each construct, for the judges to read.

    Returns
    -------
    list of Path
        The pages, `<judge>.html`, and then the sheets.
    """
    ratings.check_judges(judges, least=2)
    check_seed(seed)
    folder = Path(folder).expanduser()
    study, rows = offer(items, folder, constructs), ratings.read_rows(folder)
    # Browsers keep all local files' storage in one place, so each study needs a name there.
    name = fingerprint([str(folder.resolve()), *sorted(study["text"][study["round"].eq(1)])])[:12]
    pages = [folder / f"{judge}.html" for judge in judges]
    for judge, path in zip(judges, pages, strict=True):
        left = study[~study["id"].isin(ratings.sent_by(rows, judge))]
        with replacing(path) as scratch:
            scratch.write_text(_page(ratings.shuffled(left, judge, seed), judge, name), "utf-8")
    return pages + write_sheets(study, folder, judges, seed=seed)


def _page(items: pd.DataFrame, judge: str, study: str) -> str:
    # The page only appends its two cells to each line, and so needs no CSV writer of its own.
    known = items[["construct", "text", "id"]].assign(judge=judge, format=ratings.FORMAT)
    header, *lines = csv_text(known).removesuffix("\r\n").split("\r\n")
    content = {
        "judge": judge,
        "storage": f"traitlab {study} {judge}",
        "pause": PAUSE * 1000,
        "header": f"{header},rating,rated_at",
        "items": items[["id", "text", "construct", "definition"]]
        .assign(line=lines)
        .to_dict("records"),
    }
    source = Path(__file__).with_suffix(".html").read_text("utf-8")
    return jinja2.Template(source, autoescape=True).render(
        judge=judge, guide=GUIDE, labels=LABELS, content=content
    )
