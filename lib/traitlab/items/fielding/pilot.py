"""A pilot's answers, matched to their items and screened for careless respondents."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.data.answers import MIN_ROWS
from traitlab.data.item_table import read_item_table
from traitlab.data.responses.careless import screen_careless
from traitlab.data.responses.reading import read_responses
from traitlab.data.tables.sheet import listed
from traitlab.items.fielding.pilot_export import read_export
from traitlab.items.fielding.questionnaire import stand_ins
from traitlab.items.traits import counterparts, trait_of

Missing = float | str | Sequence[float | str] | None

_FILES = ("items.csv", "responses.csv")


@dataclass(frozen=True)
class Pilot:
    """Answers that are ready for validation: `validate(pilot.answers, pilot.items)`.

    Attributes
    ----------
    answers : DataFrame of shape (n_kept, n_items)
        As given, not reversed, with NaN for no answer and without the checks.
    items : DataFrame indexed like the columns of `answers`
        `text`, `construct`, `key` (1 or -1), `author` ("human" or "machine"), and `domain`, the
        name of the scale: the construct's, with the author where both have written for it.
    exclusions : DataFrame
        By rule, the people `flagged`, `removed` and `remaining`; the first row has everyone.
    source : {"own", "other", "simulated"}
        The user's own answers, those of a published study, or made-up ones.
    stand_in : str
        What tables and figures must say of stand-ins for the answers, the judges or the pool.
    notes : tuple of str
    files : dict
        The sha256 of each file read, by name.
    name : str
        That of the file or folder.
    other : DataFrame indexed like the rows of `answers`
        The file's remaining columns, such as a group. They may identify people.
    """

    answers: pd.DataFrame
    items: pd.DataFrame
    exclusions: pd.DataFrame
    source: str = "own"
    stand_in: str = ""
    notes: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    name: str = "Pilot"
    other: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def caption(self) -> str:
        """The pilot's name and size, for the foot of a figure."""
        return f"{self.name}: {len(self.answers):,} people, {len(self.items)} items."

    def __repr__(self) -> str:
        counts = self.items["author"].value_counts().items()
        authors = " and ".join(f"{n} {author}-written" for author, n in counts)
        size = f"{self.name}: {len(self.answers):,} people, {authors} items."
        return "\n".join(filter(None, [size, self.stand_in, *self.notes]))


def read_pilot(
    pilot: str | Path,
    scoring_key: str | Path = "",
    *,
    missing: Missing = None,
    max_speed: float = 2.0,
) -> Pilot:
    """Read a pilot, and leave out those who failed a check or rushed.

    Parameters
    ----------
    pilot : path
        The answers to a questionnaire from `write_questionnaire`, as a platform exports them or
        typed under the printed numbers. Or a folder with `responses.csv` and `items.csv` (item,
        construct, key and, if you like, text and author).
    scoring_key : path
        For a file: its scoring key, or a folder of questionnaires to find it in.
    missing : list, optional
        Codes or words that mean no answer.
    max_speed : float
        The relative speed index from which a respondent is left out.
    """
    return screen(*read_unscreened(pilot, scoring_key, missing), max_speed)


def read_unscreened(
    pilot: str | Path, scoring_key: str | Path, missing: Missing
) -> tuple[Pilot, pd.Series | None]:
    """Return everyone's answers, with the checks still among the items, and everyone's time."""
    path = Path(pilot).expanduser()
    codes = [missing] if isinstance(missing, int | float | str) else list(missing or ())
    if path.is_dir():
        paths, stand_in = [path / name for name in _FILES], ""
        items, notes = _folder_items(path)
        responses = read_responses(paths[1], list(items.index), missing=codes)
    else:
        match, responses = read_export(path, Path(scoring_key), codes)
        paths, stand_in = [path, match.key_file], stand_ins(match.key_file)
        items, notes = _scored(match.form.items.loc[list(match.columns)], match.key_file)
    unscreened = Pilot(
        responses.answers[items.index],
        items,
        everyone(len(responses.answers)),
        stand_in=stand_in,
        notes=(*responses.notes, *notes),
        files={file.name: sha256(file) for file in paths},
        name=path.resolve().name,
        other=responses.other,
    )
    return unscreened, responses.seconds


def everyone(n_people: int) -> pd.DataFrame:
    """Begin a table of exclusions."""
    index = pd.Index(["before screening"], name="rule")
    return pd.DataFrame({"flagged": 0, "removed": 0, "remaining": n_people}, index)


def screen(pilot: Pilot, seconds: pd.Series | None, max_speed: float) -> Pilot:
    """Leave out careless people and then the checks, and put the items in order by scale."""
    answers, exclusions = pilot.answers, pilot.exclusions
    is_check = pilot.items["author"].eq("check")
    checks = {item: int(pilot.items.at[item, "expected"]) for item in pilot.items.index[is_check]}
    if seconds is None or seconds.isna().all():
        seconds = None
    else:
        # The short times of those who broke off would lower the median that others are held to.
        last_answers = answers[list(checks)].notna().all(axis=1) & answers.notna().any(axis=1)
        seconds = seconds[answers.index].where(last_answers)
    if len(answers) >= MIN_ROWS and (checks or seconds is not None):
        screening = screen_careless(answers, checks, seconds, max_speed)
        answers, exclusions = screening.answers, pd.concat([exclusions, screening.counts[1:]])
    if len(answers) < MIN_ROWS:
        raise InputError(
            f"The pilot has {len(answers)} usable respondents of {exclusions['remaining'].max()}, "
            f"and the analyses need at least {MIN_ROWS}. Collect more answers."
        )
    lacks = {"instructed-response checks": not checks, "completion times": seconds is None}
    notes = [f"There are no {what} to screen by." for what, is_so in lacks.items() if is_so]
    items = _by_scale(pilot.items.loc[~is_check, ["text", "construct", "key", "author"]])
    return replace(
        pilot,
        answers=answers[list(items.index)],
        items=items,
        exclusions=exclusions,
        notes=(*pilot.notes, *notes),
        other=pilot.other.reindex(answers.index),
    )


def _folder_items(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    if absent := [name for name in _FILES if not (folder / name).is_file()]:
        raise InputError(
            f"The folder {folder} lacks {' and '.join(absent)}. Set `pilot` to a folder that has "
            "both, or to the file that the survey platform exported."
        )
    path = folder / _FILES[0]
    items = read_item_table(path).rename(columns={"domain": "construct"})
    is_anonymous = items["author"].isna().all()
    items["author"] = "human" if is_anonymous else items["author"].str.casefold()
    if len(faulty := items.index[~items["author"].isin(["human", "machine"])]):
        raise InputError(f"{path}: the item {faulty[0]!r} needs the author 'human' or 'machine'.")
    items, notes = _scored(items, path)
    unnamed = [f"{path.name} names no authors, so all items count as human-written."]
    return items, notes + unnamed * int(is_anonymous)


def _scored(items: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """Set aside the items that belong to no scale, and insist on the others' keys."""
    is_check = items["author"].eq("check")
    is_filler = items["construct"].fillna("").eq("") & ~is_check
    if (is_filler | is_check).all():
        raise InputError(f"{path} gives no item a construct. Fill in the column `construct`.")
    if len(unkeyed := items.index[items["key"].isna() & ~is_filler & ~is_check]):
        raise InputError(
            f"{path} has no key for {listed(unkeyed, 4)}. Fill in the column `key`: 1 where a "
            "high answer marks the construct, and -1 for a reversed item."
        )
    note = f"Left out, since they have no construct: {listed(items.index[is_filler])}."
    return items[~is_filler], [note] * int(is_filler.any())


def _by_scale(items: pd.DataFrame) -> pd.DataFrame:
    """Name the scales, and put each human-written one above the machine's for the same trait."""
    is_machine = items["author"].eq("machine")
    partner = items["construct"].map(counterparts(items)).astype(str).where(is_machine)
    order = items.assign(
        alone=is_machine & partner.isna(), trait=partner.fillna(items["construct"]).str.casefold()
    ).sort_values(["alone", "trait", "author", "construct"], kind="stable")
    is_shared = items["author"].groupby(items["construct"].map(trait_of)).transform("nunique") > 1
    domain = items["construct"].mask(is_shared, items["construct"] + " (" + items["author"] + ")")
    return items.assign(domain=domain).loc[order.index].astype({"key": int}).rename_axis("item")
