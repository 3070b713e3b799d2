"""The items that a study has offered to its judges. The list only ever grows."""

import json
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import replacing
from traitlab.items.constructs import Constructs, as_constructs
from traitlab.items.fielding import ratings
from traitlab.items.fielding.item_lists import Items, item_list
from traitlab.items.ledger import item_id

FORMAT = "traitlab offered items 1"
RECORD = "offered.json"
# Judges may see the folder, so nothing here hints at a key or a verdict.
_COLUMNS = ["id", "text", "construct", "definition", "author", "round"]


def offer(items: Items, folder: str | Path, constructs: Constructs = ()) -> pd.DataFrame:
    """Add the `items` that are new to the study as one further round, and return all its items.

    `constructs` gives the definitions that the judges see, in place of any earlier ones.
    """
    folder, named, new = Path(folder).expanduser(), as_constructs(constructs), item_list(items)
    new = new[new["author"].ne("check")]
    if len(named) == 1:
        new["construct"] = new["construct"].replace("", named[0].name)
    if new["construct"].eq("").any():
        raise InputError(
            "Judges need each item's construct. Add a column `construct`, or give one construct "
            "for all, as in constructs='Envy: resenting what others have'."
        )
    with ratings.lock(folder):
        old = _read(folder)
        spelling = {name.casefold(): name for name in old["construct"]}
        new["construct"] = [spelling.get(name.casefold(), name) for name in new["construct"]]
        new = new[~_by_content(new).isin(_by_content(old)) & ~_by_content(new).duplicated()]
        # A reworded item is another item, and the ratings of its old wording keep their id.
        is_free = new["name"].ne("") & ~new["id"].isin(old["id"])
        new["id"] = new["id"].where(is_free, _by_content(new))
        new = new.assign(definition="", round=max(old["round"], default=0) + 1)
        study = pd.concat([old, new[_COLUMNS]], ignore_index=True).astype({"round": int})
        defined = [*zip(old["construct"], old["definition"], strict=True)]
        defined += [(construct.name, construct.definition) for construct in named]
        definitions = {name.casefold(): text for name, text in defined if text}
        study["definition"] = [definitions.get(name.casefold(), "") for name in study["construct"]]
        record = {"format": FORMAT, "items": study.to_dict("records")}
        with replacing(folder / RECORD) as scratch:
            scratch.write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
    return study


def offered(folder: str | Path) -> pd.DataFrame:
    """Return a study's items: `id`, `text`, `construct`, `definition`, `author` and `round`."""
    folder = Path(folder).expanduser()
    items = _read(folder)
    if items.empty:
        problem = "holds no items to rate" if folder.is_dir() else "does not exist"
        raise InputError(
            f"The folder {folder.absolute()} {problem}. Name the study's ratings folder, which "
            "has the judges' pages and sheets."
        )
    return items


def _read(folder: Path) -> pd.DataFrame:
    if not (path := folder / RECORD).exists():
        return _from_sheets(folder)
    try:
        record = json.loads(path.read_bytes())
        if record["format"] == FORMAT:
            return pd.DataFrame(record["items"])[_COLUMNS]
    except ValueError, LookupError, TypeError:
        pass
    raise InputError(
        f"{path} is damaged, or of a newer traitlab. Update traitlab, or move the file away: the "
        "list of items is then rebuilt from the sheets."
    )


def _from_sheets(folder: Path) -> pd.DataFrame:
    """List the items of a study that has sheets but no record; each sheet begins a round."""
    rows = ratings.read_rows(folder)
    rows = rows[~rows["clicked"]]
    rounds = rows.assign(file=pd.factorize(rows["file"])[0]).groupby("id")["file"].transform("min")
    rows = rows.assign(definition="", author="", round=rounds.rank(method="dense").astype(int))
    # Where a judge has edited a text, another sheet may still have the one that gave the id.
    intact_first = _by_content(rows).ne(rows["id"]).sort_values(kind="stable").index
    return rows.loc[intact_first, _COLUMNS].drop_duplicates("id", ignore_index=True)


def _by_content(items: pd.DataFrame) -> pd.Series:
    ids = map(item_id, items["text"], items["construct"], strict=True)
    return pd.Series(list(ids), items.index, dtype="str")
