"""A pilot's answers, matched to their items and screened for careless respondents."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.data.answers import MIN_ROWS
from traitlab.data.responses.careless import screen_careless
from traitlab.data.tables.sheet import listed
from traitlab.items.fielding.pilot_export import read_export
from traitlab.items.fielding.pilot_folder import FILES, read_folder
from traitlab.items.fielding.pilot_simulation import (
    DURATION,
    simulate_answers,
    starter_questionnaire,
)
from traitlab.items.fielding.questionnaire import key_files, read_key, stand_ins
from traitlab.items.traits import counterparts


@dataclass(frozen=True)
class Pilot:
    """Answers that are ready for validation.

    Attributes
    ----------
    answers : DataFrame of shape (n_kept, n_items)
        As given, not reversed, with NaN for no answer and without the checks.
    items : DataFrame indexed like the columns of `answers`
        `text`, `construct`, `key` (1 or -1) and `author` ("human" or "machine").
    exclusions : DataFrame
        By rule, the people `flagged`, `removed` and `remaining`; the first row has everyone.
    source : {"own", "other", "simulated"}
        Only real answers to traitlab's own items say anything about the paper's claims.
    stand_in : str
        What tables and figures must say otherwise.
    notes : tuple of str
    files : dict
        The sha256 of each file read, by name.
    """

    answers: pd.DataFrame
    items: pd.DataFrame
    exclusions: pd.DataFrame
    source: str = "own"
    stand_in: str = ""
    notes: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        n = self.items["author"].value_counts()
        size = (
            f"{len(self.answers):,} people, {n.get('machine', 0)} machine-written and "
            f"{n.get('human', 0)} human-written items."
        )
        return "\n".join(filter(None, [size, self.stand_in, *self.notes]))


def load_pilot(
    pilot: str,
    scoring_key: str,
    out: Path,
    *,
    max_speed: float = 2.0,
    n_simulated: int = 273,
    seed: int = 0,
) -> Pilot:
    """Read `pilot`, or simulate one if it is empty. An empty `scoring_key` is the run's own."""
    key = Path(scoring_key) if scoring_key else out / "questionnaire"
    if pilot:
        return read_pilot(pilot, key, max_speed=max_speed)
    if scoring_key or any(key.glob("*/*.csv")):
        form, files = read_key(key), _hashes(key_files(key)[0])
        origin = f"questionnaire {form.code}"
    else:
        form, files = starter_questionnaire(seed), {}
        origin = "model-written items of the starter pool, as notebook 08 has left no questionnaire"
    table = simulate_answers(form, max(n_simulated, 0), seed)
    seconds = table.pop(DURATION)
    return replace(
        _screened(table, form.items, seconds, max_speed),
        source="simulated",
        stand_in="Simulated answers: they say nothing about these items, or about the paper.",
        notes=(f"No pilot was given, so answers were simulated for {origin}.",),
        files=files,
    )


def read_pilot(pilot: str | Path, scoring_key: str | Path = "", *, max_speed: float = 2.0) -> Pilot:
    """Read a pilot, and leave out those who failed a check or rushed.

    Parameters
    ----------
    pilot : path
        An export of a traitlab questionnaire from Qualtrics or LimeSurvey, or a folder with
        `responses.csv` and `items.csv` (item, author, construct, key, text).
    scoring_key : path
        For an export: its scoring key, or a folder of questionnaires to find it in.
    max_speed : float
        The relative speed index from which a respondent is left out.
    """
    path = Path(pilot).expanduser()
    if path.is_dir():
        return _from_folder(path, max_speed)
    return _from_export(path, Path(scoring_key), max_speed)


def _from_export(path: Path, scoring_key: Path, max_speed: float) -> Pilot:
    match, responses = read_export(path, scoring_key)
    items = match.form.items.loc[list(match.columns)]
    answers = responses.answers[list(match.columns.values())].set_axis(items.index, axis=1)
    notes = [f"{path.name} was matched to the key of questionnaire {match.form.code}."]
    if len(absent := match.form.items.index.difference(items.index)):
        notes.append(f"It has no column for {listed(absent)}, left out of all that follows.")
    screened = _screened(answers, items, responses.seconds, max_speed)
    notes += [*responses.notes, *screened.notes]
    stand_in, files = stand_ins(match.key_file), _hashes(path, match.key_file)
    source = "other" if stand_in else "own"
    return replace(screened, source=source, stand_in=stand_in, notes=tuple(notes), files=files)


def _from_folder(folder: Path, max_speed: float) -> Pilot:
    items, responses, kept, stand_in = read_folder(folder)
    seconds = None if responses.seconds is None else responses.seconds[kept]
    pilot = _screened(responses.answers[kept], items, seconds, max_speed)
    exclusions, n_out = pilot.exclusions.copy(), int((~kept).sum())
    if n_out:
        everyone = exclusions.iloc[:1].assign(remaining=len(kept))
        exclusions.iloc[0] = [n_out, n_out, kept.sum()]
        exclusions = exclusions.rename({everyone.index[0]: "left out by the study's author"})
        exclusions = pd.concat([everyone, exclusions])
    return replace(
        pilot,
        exclusions=exclusions,
        source="other" if stand_in else "own",
        stand_in=stand_in,
        notes=(*responses.notes, *pilot.notes),
        files=_hashes(*(folder / name for name in FILES)),
    )


def _screened(
    answers: pd.DataFrame, items: pd.DataFrame, seconds: pd.Series | None, max_speed: float
) -> Pilot:
    is_check = items["author"].eq("check")
    checks = {item: int(items.loc[item, "expected"]) for item in items.index[is_check]}
    n_people = len(answers)
    counts = pd.DataFrame({"flagged": 0, "removed": 0, "remaining": n_people}, ["before screening"])
    if seconds is None or seconds.isna().all():
        seconds = None
    else:
        # The short times of those who broke off would lower the median that others are held to.
        seconds = seconds.where(answers[list(checks)].notna().all(axis=1))
    if n_people >= MIN_ROWS and (checks or seconds is not None):
        screening = screen_careless(answers, checks, seconds, max_speed)
        answers, counts = screening.answers, screening.counts
    if len(answers) < MIN_ROWS:
        raise InputError(
            f"The pilot has {len(answers)} usable respondents of {n_people}, and the analyses "
            f"need at least {MIN_ROWS}. Collect more answers."
        )
    lacks = {"instructed-response checks": not checks, "completion times": seconds is None}
    notes = [f"There are no {what} to screen by." for what, is_so in lacks.items() if is_so]
    items = _by_trait(items.loc[~is_check, ["text", "construct", "key", "author"]])
    return Pilot(answers[items.index], items, counts.rename_axis("rule"), notes=tuple(notes))


def _by_trait(items: pd.DataFrame) -> pd.DataFrame:
    """Put each human-written scale above the machine-written ones for the same trait."""
    partner = (
        items["construct"].map(counterparts(items)).astype(str).where(items["author"].eq("machine"))
    )
    order = items.assign(
        alone=items["author"].eq("machine") & partner.isna(),
        trait=partner.fillna(items["construct"]).str.casefold(),
    ).sort_values(["alone", "trait", "author", "construct"], kind="stable")
    return items.loc[order.index].astype({"key": int}).rename_axis("item")


def _hashes(*paths: Path) -> dict[str, str]:
    return {path.name: sha256(path) for path in paths}
