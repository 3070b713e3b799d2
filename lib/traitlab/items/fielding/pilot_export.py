"""Finding a questionnaire's items among the columns of a platform's export."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.responses.layout import read_layout
from traitlab.data.responses.reading import Responses, read_responses
from traitlab.data.tables.sheet import listed
from traitlab.items.fielding.questionnaire import CHECK_ID, Questionnaire, key_files, read_key
from traitlab.items.fielding.questionnaire_formats import SCALE

# A researcher may delete a few items before fielding; fewer matches mean the wrong key.
_LEAST_SHARE = 0.8
_SEEN_BUT_UNANSWERED = -99  # an option of Qualtrics' export


@dataclass(frozen=True)
class Match:
    """A scoring key, and the export's column for each of its items that the export has."""

    key_file: Path
    form: Questionnaire
    columns: dict[str, str]


def read_export(path: Path, scoring_key: Path) -> tuple[Match, Responses]:
    """Pick the key that `path` answers, and read its items as the codes 1 to 5.

    Columns may be headed by the items' ids, their texts or both, and hold numbers or words.
    """
    match = _best_match(path, read_layout(path, set()).questions, scoring_key)
    return match, read_responses(path, match.columns.values(), SCALE, [_SEEN_BUT_UNANSWERED])


def _best_match(path: Path, header: dict[str, str], scoring_key: Path) -> Match:
    forms = {file: read_key(file) for file in key_files(scoring_key)}
    for code in {found[1] for name in header if (found := CHECK_ID.match(name))}:
        forms = {file: form for file, form in forms.items() if form.code == code}
        if not forms:
            raise InputError(
                f"{path.name} answers questionnaire {code}, and {scoring_key} has no key for it. "
                f"Set `scoring_key` to the folder {code} that notebook 08 wrote."
            )
    matches = [Match(file, form, _columns(header, form.items)) for file, form in forms.items()]

    def merit(match: Match) -> tuple[int, int]:
        return len(match.columns), -len(match.form.items)

    best = max(matches, key=merit)
    items = best.form.items
    is_found = items.index.isin(best.columns)
    # Every questionnaire has the bfi items, so they say nothing of whether the key is right.
    is_machine = items["author"].eq("machine").to_numpy()
    if not is_found.any() or is_found[is_machine].sum() < _LEAST_SHARE * is_machine.sum():
        raise InputError(
            f"{path.name} has no column for {(~is_found).sum()} of the {len(items)} items in "
            f"{best.key_file}: {listed(items.index[~is_found], 4)}. Export it with question codes "
            "as headings, or set `scoring_key` to the key of the questionnaire that was fielded."
        )
    columns = pd.Series(best.columns)
    if len(alike := columns.index[columns.duplicated(keep=False)]):
        raise InputError(
            f"The items {listed(alike)} have the same text, and {path.name} names its columns by "
            "text. Export it with question codes as headings."
        )
    for rival in matches:
        if merit(rival) == merit(best) and _scoring(rival) != _scoring(best):
            raise InputError(
                f"{path.name} fits both {best.key_file} and {rival.key_file}, which score it "
                "differently. Set `scoring_key` to the one that was fielded."
            )
    return best


def _columns(header: dict[str, str], items: pd.DataFrame) -> dict[str, str]:
    """Find each item by its id or else its text; `header` maps column names to their wording."""
    # LimeSurvey can write "id. text".
    by_id = {name.split(". ")[0].casefold(): name for name in header}
    by_text = {_letters(wording or name): name for name, wording in header.items()}
    found = {
        item: by_id.get(str(item).casefold()) or by_text.get(_letters(text))
        for item, text in items["text"].items()
    }
    return {str(item): name for item, name in found.items() if name}


def _letters(text: str) -> str:
    return re.sub(r"\W", "", html.unescape(text).casefold())


def _scoring(match: Match) -> dict[str, tuple[str, ...]]:
    scored = match.form.items[["construct", "key", "author", "expected"]]
    return {name: tuple(map(str, scored.loc[item])) for item, name in match.columns.items()}
