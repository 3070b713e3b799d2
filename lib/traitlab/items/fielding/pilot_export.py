"""Finding a questionnaire's items among the columns of an export, or of a typed table."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.responses.layout import read_layout
from traitlab.data.responses.reading import Responses, read_responses
from traitlab.data.tables.sheet import listed
from traitlab.data.words import understand
from traitlab.items.fielding.questionnaire import CHECK_ID, Questionnaire, key_files, read_key

# A researcher may delete a few items before fielding; fewer matches mean the wrong key.
_LEAST_SHARE = 0.8
_SEEN_BUT_UNANSWERED = -99  # an option of Qualtrics' export
# R puts an X before a heading that is a number, and SPSS a V or an @.
_NUMBER = re.compile(r"(?:item|question|no\.?|[qvx@#])?[ _]?(\d{1,4})(?:\.0*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    """A scoring key, and the export's column for each of its items that the export has."""

    key_file: Path
    form: Questionnaire
    columns: dict[str, str]
    by_number: bool = False


def read_export(
    path: Path, scoring_key: Path, missing: Sequence[float | str]
) -> tuple[Match, Responses]:
    """Pick the key that `path` answers, and read its items, by id, as the questionnaire's codes.

    Columns may be headed by the items' ids, texts or printed numbers, and hold codes or words.
    """
    layout = read_layout(path, set())
    match = _best_match(path, layout.questions, scoring_key)
    names, options = list(match.columns.values()), match.form.options
    words = {answer for answer in map(understand, options.values()) if isinstance(answer, str)}
    in_words = any(
        understand(cell) in words for name in names for cell in layout.cells[name].unique()
    )
    scale = list(options.values() if in_words else options)
    responses = read_responses(path, names, scale, [_SEEN_BUT_UNANSWERED, *missing])
    # Words come back as their positions, counted from 1.
    answers = responses.answers[names] + in_words * (min(options) - 1)
    answers = answers.set_axis(list(match.columns), axis=1)
    notes = (*_notes(path, match, layout.questions), *responses.notes)
    return match, replace(responses, answers=answers, notes=notes)


def _best_match(path: Path, header: dict[str, str], scoring_key: Path) -> Match:
    forms = {file: read_key(file) for file in key_files(scoring_key)}
    for code in {found[1] for name in header if (found := CHECK_ID.match(name))}:
        forms = {file: form for file, form in forms.items() if form.code == code}
        if not forms:
            raise InputError(
                f"{path.name} answers questionnaire {code}, and {scoring_key} has no key for it. "
                f"Set `scoring_key` to the folder {code} that was written with it."
            )
    matches = [Match(file, form, _columns(header, form.items)) for file, form in forms.items()]

    def merit(match: Match) -> tuple[int, int, int]:
        return len(match.columns), -len(_reworded(match, header)), -len(match.form.items)

    best = max(matches, key=merit)
    items, numbered = best.form.items, _numbered(header)
    # Q1 to Q15 are printed numbers, though twelve of the fifteen items may have such ids.
    is_numbered = not best.columns or len(numbered) == len(items)
    if is_numbered and set(best.columns.values()) < set(numbered):
        return _match_numbers(path, numbered, forms)
    is_found = items.index.isin(best.columns)
    # Established items come back in many questionnaires, so new ones tell best if the key is right.
    is_telling = items["author"].eq("machine" if "machine" in set(items["author"]) else "human")
    if not is_found.any() or is_found[is_telling].sum() < _LEAST_SHARE * is_telling.sum():
        raise InputError(
            f"{path.name} has no column for {(~is_found).sum()} of the {len(items)} items in "
            f"{best.key_file}: {listed(items.index[~is_found], 4)}. Head its columns by the items' "
            "ids or printed numbers, or set `scoring_key` to the key of what was fielded."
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
    # LimeSurvey can write "id. text", and the user's ext_1 has the id ext1.
    by_id = {_letters(name.split(". ")[0]): name for name in header}
    by_text = {_letters(wording or name): name for name, wording in header.items()}
    found = {
        item: by_id.get(str(item).casefold()) or by_text.get(_letters(text) or text)
        for item, text in items["text"].items()
    }
    return {str(item): name for item, name in found.items() if name}


def _numbered(header: dict[str, str]) -> dict[str, int]:
    """Return the number of each column that is headed by one alone."""
    # A heading that is repeated has had "(2)" added.
    found = {name: _NUMBER.fullmatch(re.sub(r" \(\d+\)$", "", name)) for name in header}
    return {name: int(number[1]) for name, number in found.items() if number and not header[name]}


def _match_numbers(path: Path, headings: dict[str, int], forms: dict[Path, Questionnaire]) -> Match:
    numbered = {number: name for name, number in headings.items()}
    if twice := [number for name, number in headings.items() if numbered[number] != name]:
        raise InputError(f"{path.name} has two columns for item {twice[0]}. Rename one.")
    if len(forms) > 1:
        raise InputError(
            f"{path.name} is headed by numbers, which do not tell which questionnaire it answers. "
            "Set `scoring_key` to the folder whose code is printed above the items: "
            f"{', '.join(str(file.parent) for file in forms)}."
        )
    ((file, form),) = forms.items()
    numbers = form.items["number"]
    if numbers.hasnans:
        raise InputError(f"{file} no longer gives the printed order. Head {path.name} by ids.")
    columns = {str(item): numbered[n] for item, n in numbers.items() if n in numbered}
    # If any number is amiss, the items may have been renumbered, or be another questionnaire's.
    if max(numbered) != numbers.max() or len(columns) < len(numbers):
        raise InputError(
            f"{path.name} has {len(numbered)} columns numbered up to {max(numbered)}, but "
            f"questionnaire {form.code} runs from 1 to {numbers.max():.0f}. Give every printed "
            "number a column, or set `scoring_key` to the key of what was fielded."
        )
    return Match(file, form, columns, by_number=True)


def _notes(path: Path, match: Match, header: dict[str, str]) -> list[str]:
    how = ", by the printed numbers" * match.by_number
    notes = [f"{path.name} was matched to the key of questionnaire {match.form.code}{how}."]
    if len(absent := match.form.items.index.difference(list(match.columns))):
        notes.append(f"It has no column for {listed(absent)}, left out of all that follows.")
    if reworded := _reworded(match, header):
        notes.append(f"Its wording differs from the key's for {listed(reworded)}.")
    return notes


def _reworded(match: Match, header: dict[str, str]) -> list[str]:
    texts = match.form.items["text"]
    return [
        item
        for item, name in match.columns.items()
        if header[name] and _letters(texts[item]) not in _letters(header[name])
    ]


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", html.unescape(text).casefold())


def _scoring(match: Match) -> tuple[dict[int, str], dict[str, tuple[str, ...]]]:
    scored = match.form.items[["text", "construct", "key", "author", "expected"]]
    columns = {name: tuple(map(str, scored.loc[item])) for item, name in match.columns.items()}
    return match.form.options, columns
