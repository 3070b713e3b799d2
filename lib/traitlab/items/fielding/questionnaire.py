"""A questionnaire ready to field, and the scoring key that its answers are matched to."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.archive import fingerprint
from traitlab.core.errors import InputError, check_seed
from traitlab.core.files import replacing
from traitlab.data.item_table import parse_keys
from traitlab.data.tables.reading import read_table, tidy, to_numbers
from traitlab.data.tables.writing import csv_text
from traitlab.data.words import is_no_opinion, understand
from traitlab.items.fielding import questionnaire_formats as formats
from traitlab.items.fielding.item_lists import AUTHORS, Items, item_list
from traitlab.items.versions import check_format

Options = Iterable[str | int] | Mapping[int, str]

FORMAT = "traitlab scoring key 2"
KEY_FILE = "scoring_key.csv"
CHECK_ID = re.compile(r"check\dx([0-9a-f]{6})\b")
MAX_OPTIONS, MAX_CHECKS = 11, 9
_LATEST, _STAND_INS, _DRAFT = "latest.txt", "stand_ins.txt", "draft-"
_COLUMNS = ["text", "construct", "key", "author", "expected"]


@dataclass(frozen=True)
class Questionnaire:
    """What is asked, and how it is scored.

    Attributes
    ----------
    items : DataFrame indexed by id, in the order of the printed page
        The printed `number`, `text`, `construct`, `key` (1 or -1), `author` ("machine", "human"
        or "check"), a check's `expected` answer, and the user's own `name` for the item.
    code : str
        Tells this questionnaire from all others.
    options : dict
        The answers' labels by their codes, from lowest to highest.
    """

    items: pd.DataFrame
    code: str
    options: dict[int, str]

    def __repr__(self) -> str:
        n = self.items["author"].value_counts()
        kinds = {"machine": "machine-written items", "human": "human-written items"}
        kinds["check"] = "instructed-response checks"
        counts = [f"{kind}: {n[author]}" for author, kind in kinds.items() if author in n]
        return f"Questionnaire {self.code}, on {len(self.options)} points ({'; '.join(counts)})."


def write_questionnaire(
    items: Items,
    folder: str | Path,
    *,
    title: str = formats.TITLE,
    instructions: str = formats.INSTRUCTIONS,
    options: Options = formats.SCALE,
    checks: int = 0,
    shuffle: bool = False,
    language: str = "en",
    draft: bool = False,
    stand_in: str = "",
    seed: int = 0,
) -> Path:
    """Write a questionnaire for Qualtrics, LimeSurvey and paper, with its scoring key.

    Parameters
    ----------
    items : DataFrame, a table's path, or a list of texts
        `text` and, as far as known, `id`, `construct`, `key` and `author` ("human" unless it says
        "machine"). A row with an `expected` answer is an instructed-response check.
    folder : path
        Each questionnaire gets a folder of its own in there, and none is ever overwritten.
    options : list of str, or dict
        The 2 to 11 answers from lowest to highest, coded from 1. A dict gives other codes, as in
        ``{0: "Never", 1: "Sometimes", 2: "Often"}``. An empty label shows only its code.
    checks : int
        How many instructed-response checks to add, evenly spread.
    shuffle : bool
        Ask in a random order: one for all on paper, and a new one for each person in LimeSurvey.
    language : str
        The texts' language, as LimeSurvey and browsers name it: "de", "pt-BR".
    draft : bool
        Mark every file as a draft.
    stand_in : str
        A sentence that goes with the key to every result of the pilot.

    Returns
    -------
    Path
        The questionnaire's own folder.
    """
    if not re.fullmatch(r"[a-z]{2,3}(-\w+)*", str(language)):
        raise InputError(f"The language is {language!r}. Give its code, such as 'en' or 'de'.")
    if not (isinstance(title, str) and title.strip() and isinstance(instructions, str)):
        raise InputError("Give `title` and `instructions` as text; the title cannot be empty.")
    title = f"DRAFT: {title}" if draft else title
    setting = formats.Setting(title, instructions, language, bool(shuffle))
    form = assemble(items, options, checks, setting, seed)
    key = form.items.astype({"key": "Int64", "expected": "Int64"}).assign(
        options=json.dumps(form.options, ensure_ascii=False),
        questionnaire=f"Q{form.code}",
        format=FORMAT,
    )
    texts = form.items["text"]
    contents = {
        KEY_FILE: f"\ufeff{csv_text(key.reset_index())}",
        "qualtrics.txt": formats.qualtrics(texts, form.options, setting),
        "limesurvey.txt": formats.limesurvey(texts, form.options, setting),
        "printable.html": formats.printable(texts, form.options, setting, form.code),
    }
    folder = Path(folder).expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the questionnaire.")
    own = folder / f"{_DRAFT * draft}{form.code}"
    for name, text in contents.items():
        if not (own / name).exists():  # it may have been corrected, and fielded
            _write(own / name, text)
    _write(own / _STAND_INS, stand_in.strip())
    if not draft or _latest(folder) == "" or _latest(folder).startswith(_DRAFT):
        _write(folder / _LATEST, own.name)
    return own


def assemble(
    items: Items, options: Options, checks: int, setting: formats.Setting, seed: int = 0
) -> Questionnaire:
    """Put the items in order, spread `checks` through them, and derive the code."""
    check_seed(seed)
    if not (isinstance(checks, int | np.integer) and 0 <= checks <= MAX_CHECKS):
        raise InputError(f"`checks` is {checks!r}. Give a whole number from 0 to {MAX_CHECKS}.")
    labels, asked = coded(options), item_list(items)
    asked["author"] = asked["author"].replace("", "human")
    if asked["construct"].eq("").all():
        asked["construct"] = np.where(asked["author"].eq("check"), "", "Scale")
    if setting.shuffled:
        asked = asked.sort_values("id").iloc[np.random.default_rng(seed).permutation(len(asked))]
    rows = asked.to_dict("records")
    code = fingerprint([asked.astype(str).fillna("").to_numpy().tolist(), labels, checks, setting])
    codes = list(labels)
    # No single answer, given throughout, passes two checks in a row.
    answers = dict.fromkeys([codes[1], codes[-1], *codes])
    for number, answer in enumerate(np.resize(list(answers), checks), 1):
        text = f"To show that you are reading, choose the answer {labels[answer].rstrip('.')}."
        check = {"id": f"check{number}x{code[:6]}", "text": text, "construct": "", "name": ""}
        place = number * len(asked) // (checks + 1) + number - 1
        rows.insert(place, check | {"author": "check", "expected": answer})
    table = pd.DataFrame(rows).set_index("id").assign(number=range(1, len(rows) + 1))
    return _checked(
        Questionnaire(table[["number", *_COLUMNS, "name"]], code[:6], labels), "The questionnaire"
    )


def stand_ins(key_file: Path) -> str:
    """Return the `stand_in` that was written with a scoring key."""
    path = key_file.with_name(_STAND_INS)
    return path.read_text("utf-8") if path.is_file() else ""


def read_key(path: str | Path) -> Questionnaire:
    """Read a scoring key; from a folder of questionnaires, that of the latest one."""
    path = key_files(path)[0]
    added = ["number", "name", "options"]
    table = read_table(path, ["id", *_COLUMNS, "questionnaire", "format"], added)
    if table.empty:
        raise InputError(f"{path} lists no items. Give the scoring key as it was written.")
    if check_format(table, FORMAT, path) == 1:
        table = _upgraded(table)
    try:
        options = {
            int(code): str(text) for code, text in json.loads(table["options"].iloc[0]).items()
        }
        numbers = to_numbers(table["number"])
    except KeyError, ValueError, AttributeError:
        raise InputError(f"{path} has lost its `options` or `number`. Restore them.") from None
    items = table.assign(
        number=numbers,
        key=parse_keys(table["key"], path),
        author=table["author"].str.casefold(),
        expected=to_numbers(table["expected"]),
    ).set_index("id")
    items = items.reindex(columns=["number", *_COLUMNS, "name"], fill_value="")
    form = Questionnaire(items, table["questionnaire"].iloc[0][1:].casefold(), options)
    return _checked(replace(form, items=items.sort_values("number", kind="stable")), str(path))


def key_files(path: str | Path) -> list[Path]:
    """List the scoring keys that `path` is or holds, the latest questionnaire's first."""
    path = Path(path).expanduser()
    found = (
        [path] if path.is_file() else sorted([*path.glob(KEY_FILE), *path.glob(f"*/{KEY_FILE}")])
    )
    if not found:
        raise InputError(
            f"There is no scoring key at {path}. Set `scoring_key` to the {KEY_FILE} that was "
            "written with the questionnaire, or to its folder."
        )
    return sorted(found, key=lambda file: file.parent.name != _latest(path))


def _upgraded(table: pd.DataFrame) -> pd.DataFrame:
    """Complete a key of version 1, which had five points and its rows in the printed order."""
    # Sorting by any column brings the checks together, and the printed order is then lost.
    is_sorted = (np.diff(np.flatnonzero(table["author"].str.casefold().eq("check"))) == 1).any()
    numbers = "" if is_sorted else [str(number + 1) for number in range(len(table))]
    return table.assign(number=numbers, options=json.dumps(coded(formats.SCALE)))


def coded(options: Options) -> dict[int, str]:
    """Give each answer its code. A label such as "0" or "3 = Often" must show its own code."""
    if isinstance(options, str) or not isinstance(options, Iterable):
        raise InputError(f"`options` is {options!r}. List the answers: ['No', 'Perhaps', 'Yes'].")
    labels = [tidy(str(o)) for o in (options.values() if isinstance(options, Mapping) else options)]
    if not 2 <= len(labels) <= MAX_OPTIONS:
        raise InputError(f"`options` lists {len(labels)} answers. Give 2 to {MAX_OPTIONS}.")
    meant = [understand(label) for label in labels]
    starts = {answer - place for place, answer in enumerate(meant) if isinstance(answer, float)}
    if isinstance(options, Mapping):
        starts |= {int(c) - n if str(c).isdecimal() else -1 for n, c in enumerate(options)}
    if starts - {0} and starts - {1}:
        raise InputError(
            f"The answers in `options` ({', '.join(labels)}) must be numbered 0, 1, 2 and so on, "
            "or from 1, or not at all. Renumber them, or use words."
        )
    codes = {n: text or str(n) for n, text in enumerate(labels, int(min(starts, default=1)))}
    meant = [understand(label) for label in codes.values()]
    for label, answer in zip(codes.values(), meant, strict=True):
        if answer is None or is_no_opinion(answer):
            raise InputError(
                f"The answer {label!r} has no place on a scale, and would be scored as if it had. "
                "Leave it out of `options`: people can skip an item."
            )
        if meant.count(answer) > 1:
            raise InputError(f"`options` lists {label!r} twice. List each answer once.")
    return codes


def _checked(form: Questionnaire, source: str) -> Questionnaire:
    items = form.items
    is_check, is_offered = items["author"].eq("check"), items["expected"].isin(form.options)
    faults = {
        "an id that another item has too": items.index.str.lower().duplicated(),
        "a number that another item has too": items["number"].notna()
        & items["number"].duplicated(),
        f"an author other than {', '.join(AUTHORS)}": ~items["author"].isin(AUTHORS),
        f"an expected answer other than the codes {list(form.options)}": is_check & ~is_offered,
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            item = items.index[is_faulty][0]
            raise InputError(f"{source}: the item {item!r} has {fault}. Correct it.")
    return form


def _latest(folder: Path) -> str:
    return (folder / _LATEST).read_text("utf-8").strip() if (folder / _LATEST).is_file() else ""


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
