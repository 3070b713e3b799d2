"""A questionnaire ready to field, and the scoring key that its answers are matched to."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.archive import fingerprint
from traitlab.core.errors import InputError
from traitlab.core.files import replacing
from traitlab.data.item_table import parse_keys
from traitlab.data.public import read_bfi
from traitlab.data.tables.reading import read_table, to_numbers
from traitlab.data.tables.writing import csv_text
from traitlab.items.fielding import questionnaire_formats as formats
from traitlab.items.versions import check_format

FORMAT = "traitlab scoring key 1"
KEY_FILE = "scoring_key.csv"
CHECK_ID = re.compile(r"check\dx([0-9a-f]{6})\b")
_LATEST = "latest.txt"
_STAND_INS = "stand_ins.txt"
_COLUMNS = ["text", "construct", "key", "author", "expected"]
_AUTHORS = ("machine", "human", "check")
# No single answer, given throughout, passes more than one check.
_CHECK_ANSWERS = (2, 5, 1)


@dataclass(frozen=True)
class Questionnaire:
    """The items in the order of the printed page.

    Attributes
    ----------
    items : DataFrame indexed by id
        `text`, `construct`, `key` (1 or -1), `author` ("machine", "human" or "check") and, for
        the instructed-response checks, the `expected` answer from 1 to 5.
    code : str
        Tells this questionnaire from all others. It is part of the checks' ids, so an export
        shows which questionnaire it answers.
    """

    items: pd.DataFrame
    code: str

    def __repr__(self) -> str:
        n = self.items["author"].value_counts().reindex(_AUTHORS, fill_value=0)
        return (
            f"Questionnaire {self.code}: {n['machine']} machine-written items, {n['human']} "
            f"human-written items and {n['check']} instructed-response checks, on a 5-point scale."
        )


def assemble(items: pd.DataFrame, *, seed: int = 0) -> Questionnaire:
    """Shuffle `items` among the 25 human-written bfi items, and spread three checks through them.

    Parameters
    ----------
    items : DataFrame with the columns `id`, `text`, `construct` and `key`
        They count as machine-written, unless a column `author` says "human".
    """
    if absent := {"id", "text", "construct", "key"} - set(items.columns):
        raise InputError(f"The items lack the columns {sorted(absent)}. Add them.")
    if items.empty:
        raise InputError("There are no items to field. Generate more, or rate the rest.")
    own = items.set_index("id").reindex(columns=_COLUMNS).astype({"author": object})
    bfi = read_bfi().items.rename(columns={"domain": "construct"}, index="bfi{}".format)
    bfi = bfi.assign(author="human").reindex(columns=_COLUMNS)
    asked = pd.concat([own.fillna({"author": "machine"}), bfi])
    _check(asked, "The questionnaire")
    asked = asked.astype({"key": float}).sort_index()
    asked = asked.iloc[np.random.default_rng(seed).permutation(len(asked))]
    code = fingerprint(asked.reset_index().astype(str).to_numpy().tolist())[:6]

    rows = list(asked.itertuples(name=None))
    for number, answer in enumerate(_CHECK_ANSWERS, 1):
        text = f"To show that you are reading, choose the answer {formats.SCALE[answer - 1]}."
        check = (f"check{number}x{code}", text, "", np.nan, "check", answer)
        rows.insert(number * len(asked) // 4 + number - 1, check)
    return Questionnaire(pd.DataFrame(rows, columns=["id", *_COLUMNS]).set_index("id"), code)


def export(form: Questionnaire, folder: str | Path, stand_in: str = "") -> Path:
    """Write the platforms' files, the printable page and the key into `folder/<code>/`.

    A file that is there already stays as it is: it may have been fielded. `stand_in` says what
    took the place of real judges or a real pool, and goes with the key to the pilot's results.
    """
    folder = Path(folder).expanduser()
    key = form.items.astype({"key": "Int64", "expected": "Int64"})
    key = key.assign(questionnaire=f"Q{form.code}", format=FORMAT)
    contents = {
        KEY_FILE: csv_text(key.reset_index()),
        "qualtrics.txt": formats.qualtrics(form.items["text"]),
        "limesurvey.txt": formats.limesurvey(form.items["text"]),
        "printable.html": formats.printable(form.items["text"]),
    }
    for name, text in contents.items():
        if not (path := folder / form.code / name).exists():
            _write(path, text, "utf-8-sig" if name == KEY_FILE else "utf-8")
    _write(folder / form.code / _STAND_INS, stand_in.strip())
    _write(folder / _LATEST, form.code)
    return folder / form.code


def stand_ins(key_file: Path) -> str:
    """Return the `stand_in` that was exported with a scoring key."""
    path = key_file.with_name(_STAND_INS)
    return path.read_text("utf-8") if path.is_file() else ""


def read_key(path: str | Path) -> Questionnaire:
    """Read a scoring key; from a folder of questionnaires, that of the latest one."""
    path = key_files(path)[0]
    table = read_table(path, required=["id", *_COLUMNS, "questionnaire", "format"])
    if table.empty:
        raise InputError(f"{path} lists no items. Give the scoring key as it was exported.")
    check_format(table, FORMAT, path)
    items = table.assign(
        key=parse_keys(table["key"], path),
        author=table["author"].str.casefold(),
        expected=to_numbers(table["expected"]),
    ).set_index("id")[_COLUMNS]
    _check(items, str(path))
    return Questionnaire(items, table["questionnaire"].iloc[0][1:])


def key_files(path: str | Path) -> list[Path]:
    """List the scoring keys that `path` is or holds, the latest questionnaire's first."""
    path = Path(path).expanduser()
    found = (
        [path] if path.is_file() else sorted([*path.glob(KEY_FILE), *path.glob(f"*/{KEY_FILE}")])
    )
    if not found:
        raise InputError(
            f"There is no scoring key at {path}. Set `scoring_key` to the {KEY_FILE} that "
            "notebook 08 wrote with the questionnaire, or to its folder."
        )
    latest = (path / _LATEST).read_text("utf-8").strip() if (path / _LATEST).is_file() else ""
    return sorted(found, key=lambda file: file.parent.name != latest)


def _check(items: pd.DataFrame, source: str) -> None:
    ids, is_check = items.index.astype(str), items["author"].eq("check")
    faults = {
        # LimeSurvey renames other codes on import, and ignores their case.
        "an id that is not a letter and up to 19 more letters or digits": ~ids.str.fullmatch(
            "[A-Za-z][A-Za-z0-9]{0,19}"
        ),
        "an id that another item has too": ids.str.lower().duplicated(),
        "no text": items["text"].fillna("").str.strip().eq(""),
        f"an author other than {', '.join(_AUTHORS)}": ~items["author"].isin(_AUTHORS),
        "no construct": items["construct"].fillna("").eq("") & ~is_check,
        "a key other than 1 or -1": ~items["key"].isin([1, -1]) & ~is_check,
        "an expected answer other than 1 to 5": ~items["expected"].isin(range(1, 6)) & is_check,
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(f"{source}: the item {ids[is_faulty][0]!r} has {fault}. Correct it.")


def _write(path: Path, text: str, encoding: str = "utf-8") -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding=encoding, newline="")
