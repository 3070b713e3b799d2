"""From an export's rows to one row for each person."""

import json
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.responses import platforms
from traitlab.data.tables.reading import fold
from traitlab.data.tables.sheet import as_text, is_filled, listed
from traitlab.data.words import is_quotable

# Patterns for column names as `fold` leaves them, the surest first.
_PERSON = (
    "participantprivateid|record(id)?",
    "(participant|subject|subj|respondent|person|patient|study|user|worker|prolific|run)(p?id|nr)",
    "participant|subject|respondent|person|p?id|vpn?",
)
_ITEM = ("questionkey", "item(id|name)?|variable|qname", "question(id|name)?|stimulus")
_ANSWER = ("responses?", "answer|rating|value|dv|score")
_EVENT = ("(redcap)?(eventname|repeatinstrument|repeatinstance)",)
_MOST_EVENTS = 60


def without_trials(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out previews, tests and spam, unless the file holds nothing else."""
    patterns = platforms.recognise(cells.columns).trials
    marks = [name for name in cells if fold(name) in patterns]
    is_trial = np.zeros(len(cells), bool)
    for name in marks:
        is_trial |= cells[name].str.fullmatch(patterns[fold(name)], case=False).to_numpy(bool)
    if is_trial.all():
        notes.append(f"{listed(marks)} marks every row as a preview, test or spam. All were kept.")
    elif is_trial.any():
        notes.append(f"Rows marked as a preview, a test or spam were left out: {is_trial.sum():,}.")
        return cells[~is_trial]
    return cells


def one_row_each(
    cells: pd.DataFrame, events: list[str], notes: list[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Keep the rows of `events`, and spread a long file's answers over a column for each item.

    Also returns the wording of those columns, where the file has it.
    """
    person = _named(cells, _PERSON)
    if not person and (trial := _named(cells, ("trialindex",))):  # jsPsych's runs, end to end
        person, runs = "participant", (cells[trial] == "0").cumsum()
        cells = cells.assign(participant=runs.astype("str").astype("category"))
    if not person or (long := _as_long(cells, person)) is None:
        return _one_event(cells, [person] if person else [], events, notes), {}
    long = _one_event(long, [person, "(item)"], events, notes).astype("str")
    items = long["(item)"].unique().tolist()
    wide = long.drop_duplicates([person, "(item)"], keep="last")
    wide = wide.pivot(index=person, columns="(item)", values="(answer)")[items].fillna("")
    about = long.drop(columns=["(item)", "(answer)", *items], errors="ignore").groupby(person)
    wording = long.groupby("(item)")["Question"].first() if "Question" in long else {}
    # What never changes within a person describes the person.
    constant = [name for name, most in about.nunique().max().items() if most == 1]
    wide = long.drop_duplicates(person)[[person, *constant]].join(wide, on=person)
    notes.append(f"The file has several rows per person; they were joined by {person}.")
    return wide.astype("category"), {name: text for name, text in wording.items() if text != name}


def _named(names: Iterable[str], patterns: tuple[str, ...]) -> str | None:
    folded = {name: fold(name) for name in names}
    return next((n for p in patterns for n in folded if re.fullmatch(p, folded[n])), None)


def _as_long(cells: pd.DataFrame, person: str) -> pd.DataFrame | None:
    """Give a file with a row for each answer or page the columns `(item)` and `(answer)`."""
    item, answer = _named(cells, _ITEM), _named(cells, _ANSWER)
    if not answer or 1.5 * cells[person].nunique() > len(cells):
        return None
    if (pages := cells[answer].str.match(r'\{"').to_numpy(bool)).any():
        try:
            pairs = [list(_unpacked(json.loads(page))) for page in cells[answer][pages]]
        except json.JSONDecodeError as error:
            row = (cells[answer] == error.doc).idxmax()
            raise InputError(f"row {row} has broken JSON. Repair it, or export again.") from None
        cells = (
            cells[pages].drop(columns=answer).iloc[np.repeat(range(len(pairs)), [*map(len, pairs)])]
        )
        names, answers = zip(*(pair for page in pairs for pair in page), strict=True)
    elif {"Object Name", "Object ID", "Key", "Response Type"} <= set(cells):  # Gorilla's second
        cells = cells[cells["Response Type"] == "response"]
        name, number, key = (cells[n].astype("str") for n in ("Object Name", "Object ID", "Key"))
        name = name.where(number.groupby(name).transform("nunique") == 1, name + " " + number)
        names, answers = (name + "-" + key).str.removesuffix("-value"), cells[answer]
    elif item:
        cells = cells[~cells[item].isin(["", "BEGIN QUESTIONNAIRE", "END QUESTIONNAIRE"])]
        names, answers = cells[item], cells[answer]
    else:
        return None
    return cells.assign(**{"(item)": list(names), "(answer)": list(answers)})


def _unpacked(page: dict) -> Iterator[tuple[str, str]]:
    for name, answer in page.items():
        if isinstance(answer, dict):  # a grid
            yield from ((f"{name}[{row}]", cell) for row, cell in _unpacked(answer))
        else:
            yield name, ", ".join(map(as_text, answer)) if type(answer) is list else as_text(answer)


def _one_event(
    cells: pd.DataFrame, key: list[str], events: list[str], notes: list[str]
) -> pd.DataFrame:
    """Leave one row for each value of `key`, or ask which event is meant."""
    if events == ["all"]:
        return cells
    marks = [name for name in cells if _named([name], _EVENT)]
    key = key or cells.columns[: bool(marks)].tolist()  # REDCap puts the id first
    has_id = is_filled(cells[key[0]]) if key else np.zeros(len(cells), bool)
    known = cells if has_id.all() else cells[has_id]
    is_again = known.duplicated(key).to_numpy() if key else has_id
    n_repeats = is_again.sum()
    n_people = known[key[0]].nunique() if n_repeats else 0
    # A few people take part twice, and many may share a placeholder.
    is_usual = n_people >= 5 and 5 * known[is_again][key[0]].nunique() > n_people
    is_usual &= 5 * n_repeats > len(known)
    if not events and not (is_usual or (n_repeats and marks)):
        notes += [f"Rows that repeat an earlier {key[0]}: {n_repeats:,}."] if n_repeats else []
        return cells
    if not marks:
        few = sorted((n, name) for name, n in known.nunique().items() if 1 < n <= _MOST_EVENTS)
        fitting = [n for _, n in few if known.duplicated([*key, n]).sum() <= n_repeats / 10]
        marks = [name for name in fitting if not events or cells[name].isin(events).any()][:1]
    labels = pd.Series("", cells.index, dtype="str")
    for name in marks:
        labels = (labels + " " + cells[name].astype("str")).str.strip()
    labels = labels.replace("", "main")
    counts = labels.value_counts(sort=False)
    found = listed([repr(label) for label, n in counts.items() if is_quotable(label, n)], 12)
    if not events:
        ask = f'Choose among {found} with event=..., or pass event="all" to count each row'
        raise InputError(
            f"there are several rows per person: {key[0]} repeats across {listed(marks)} "
            f"({n_people:,} people, {len(counts):,} events). {ask} as a person."
            if marks
            else f"there are several rows per person: {key[0]} has {n_people:,} values in "
            f'{len(known):,} rows. Save one row for each person, or pass event="all".'
        )
    if unknown := [event for event in events if event not in counts]:
        advice = f"Choose among {found}." if marks else "Leave `event` out."
        raise InputError(f"there is no event {unknown[0]!r}. {advice}")
    notes.append(f"Read {listed(events)} of the {len(counts):,} events in {listed(marks)}.")
    cells = cells[labels.isin(events).to_numpy()]
    if key and len(events) > 1 and cells[key].duplicated().any():
        raise InputError(f"the events {listed(events)} share people. Choose one of them.")
    return cells
