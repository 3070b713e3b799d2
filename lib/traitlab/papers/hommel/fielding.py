"""The study of notebook 08, and the choices that Hommel et al. made in fielding theirs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.pools import ItemPool, starter_pool
from traitlab.data.public import read_bfi
from traitlab.items import ledger
from traitlab.items.constructs import Construct
from traitlab.items.fielding.choosing import UNRATED, automatic_agreement
from traitlab.items.fielding.judging import Agreement, collect_ratings
from traitlab.items.fielding.offers import offered
from traitlab.items.fielding.questionnaire import (
    KEY_FILE,
    Questionnaire,
    assemble,
    read_key,
    stand_ins,
    write_questionnaire,
)
from traitlab.items.fielding.questionnaire_formats import INSTRUCTIONS, SCALE, Setting
from traitlab.items.fielding.ratings import read_ratings
from traitlab.items.traits import BIG_FIVE, trait_of
from traitlab.items.yields import accumulation, usable_yield

# Three instructed-response checks, and five points of agreement.
CHECKS, OPTIONS = 3, SCALE
_LEDGER = Path("items", "ledger.csv")


def check_recipe(recipe: str) -> None:
    """Refuse anything but the two sources of items that notebook 08 can field."""
    if recipe not in ("default", "paper"):
        raise InputError(
            f"`recipe` is 'default' or 'paper', not {recipe!r}. To field the items of a model that "
            "you tuned by the keyed recipe, name its folder as `writer`."
        )


def pooled(ledgers: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join ledgers into one."""
    return pd.concat(ledgers.values(), ignore_index=True)


def compare_recipes(samples: pd.DataFrame) -> pd.DataFrame:
    """Say by recipe what share of a ledger passes the screen, and how much of that is reversed."""
    table = usable_yield(samples, "recipe").rename(columns={"usable": "passed"})
    is_reversed = (
        samples[samples["kept"]].groupby("recipe")["key"].agg(lambda key: key.lt(0).mean())
    )
    return table[["drawn", "passed"]].assign(
        **{
            "share passed": table["per_1000"] / 1000,
            "reversed among these": is_reversed,
            "mean chance of endorsement": samples.groupby("recipe")["endorsement"].mean(),
        }
    )


def accumulations(samples: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return `yields.accumulation` for each recipe of a ledger."""
    return {str(name): accumulation(rows) for name, rows in samples.groupby("recipe", sort=False)}


def describe_yield(screened: Mapping[str, pd.DataFrame]) -> str:
    """Put the yields of the "default" and the "paper" ledger into words."""
    default, paper = (
        f"{screened[name]['kept'].sum():,} of {len(screened[name]):,}"
        for name in ("default", "paper")
    )
    return f"The screen passed {default} samples by the writer, and {paper} by the paper's recipe."


def judge(candidates: pd.DataFrame, folder: str | Path, judges: Sequence[str]) -> Agreement:
    """Collect the judges' ratings. Automatic checks stand in only until somebody has begun."""
    judged = collect_ratings(folder, judges)
    if read_ratings(offered(folder), folder).columns.empty:
        return replace(automatic_agreement(candidates), progress="No person has rated an item yet.")
    return judged


def shown(chosen: pd.DataFrame, judged: Agreement) -> pd.DataFrame:
    """Leave the predicted keys out of sight of judges who have yet to give theirs."""
    return chosen[["construct", "text"] if judged.stand_in else ["construct", "key", "text"]]


def describe_scales(alphas: pd.DataFrame, constructs: Sequence[Construct], n: int) -> str:
    """Put the result of `compare_with_chance` into words, naming scales of fewer than `n` items."""
    if alphas.empty:
        return "No item has been endorsed, so there are no scales yet."
    sizes = {construct.name.casefold(): (construct.name, 0) for construct in constructs}
    sizes |= {name.casefold(): (name, size) for name, size in alphas["items"].items()}
    short = ", ".join(f"{name} ({size})" for name, size in sizes.values() if size < n)
    compared = alphas.dropna()
    means = (
        f" The scales' mean predicted alpha is {compared['chosen'].mean():.2f}, against "
        f"{compared['random'].mean():.2f} for random, unrated items of the paper's recipe."
    )
    return (
        f"Of the {alphas['items'].sum()} chosen items, {alphas['reversed'].sum()} are reversed."
        + means * (len(compared) > 0)
        + f" Too few items have been endorsed for {short}." * bool(short)
    )


def follow_up(
    samples: pd.DataFrame, judged: Agreement, chosen: pd.DataFrame, out: Path
) -> pd.DataFrame:
    """Add to a ledger the judged items of earlier runs in `out`, and what became of each item."""
    study = ledger.with_earlier(samples, judged.outcome.index, out / _LEDGER)
    return ledger.record_outcome(study, judged.outcome, judged.judges, chosen)


def field(
    chosen: pd.DataFrame,
    judged: Agreement,
    ledgers: Mapping[str, pd.DataFrame],
    pool: ItemPool,
    out: Path,
    *,
    add_bfi: bool = True,
    add_checks: bool = True,
    options: Sequence[str] = (),
    instructions: str = "",
    seed: int = 0,
) -> list[Path]:
    """Save the ledgers and, if anything is chosen, a questionnaire; return the files.

    It is a draft unless people endorsed the items. The defaults are the paper's choices.
    """
    everything = pooled(ledgers)
    ledger.write_ledger(everything, out / _LEDGER)
    if chosen.empty:
        return [out / _LEDGER]
    # To a writer that was not tuned on it, the pool is only something not to copy.
    is_tuned = everything.loc[everything["fielded"], "recipe"].isin(["paper", "keyed"]).any()
    folder = write_questionnaire(
        with_bfi(chosen) if add_bfi else chosen.assign(author="machine"),
        out / "questionnaire",
        options=options or OPTIONS,
        checks=CHECKS * add_checks,
        instructions=instructions or INSTRUCTIONS,
        shuffle=True,
        draft=bool(judged.stand_in),
        stand_in=f"{pool.stand_in if is_tuned else ''} {judged.stand_in}",
        seed=seed,
    )
    ledger.write_ledger(everything, folder / _LEDGER.name)
    return [*sorted(folder.glob("[!.]*")), out / _LEDGER]


def describe_questionnaire(files: Sequence[Path]) -> str:
    """Say what `field` wrote."""
    key = next((file for file in files if file.name == KEY_FILE), None)
    if key is None:
        return "No questionnaire was written, since no item has been chosen."
    is_draft = UNRATED in stand_ins(key)
    return f"{read_key(key)}" + " It is a draft, since no person has rated its items." * is_draft


def rated_as_in_paper(judged: Agreement, kept_by_paper: pd.DataFrame) -> Agreement | None:
    """Return `judged` if people rated, and rated only what the paper's recipe and filters gave."""
    rated = judged.outcome.index[judged.outcome.ne("not rated by all")]
    own = kept_by_paper.loc[kept_by_paper["kept"] & kept_by_paper["recipe"].eq("paper"), "id"]
    return judged if len(rated) and not judged.stand_in and rated.isin(own).all() else None


def with_bfi(items: pd.DataFrame) -> pd.DataFrame:
    """Set machine-written items beside the 25 human-written ones that the paper compared with."""
    bfi = read_bfi().items.rename(columns={"domain": "construct"})
    both = [items.assign(author="machine"), bfi.assign(id="bfi" + bfi.index, author="human")]
    return pd.concat(both, ignore_index=True).reindex(
        columns=["id", "text", "construct", "key", "author"]
    )


def starter_questionnaire(seed: int = 0) -> Questionnaire:
    """Follow the paper's design with the starter pool: five items for each of ten labels."""
    pool = starter_pool().items.rename(columns={"label": "construct"}).query("key != 0")
    pool = pool.sample(frac=1, random_state=seed)
    pool = pool.assign(other=~pool["construct"].map(trait_of).isin(BIG_FIVE))
    # A stem can have several labels, and is asked once.
    pool = pool.sort_values("other", kind="stable").drop_duplicates("text")
    pool = (
        pool.groupby("construct").head(5).groupby("construct").filter(lambda rows: len(rows) == 5)
    )
    others = pool.loc[pool["other"], "construct"].unique()[:5]
    pool = pool[~pool["other"] | pool["construct"].isin(others)]
    return assemble(with_bfi(pool), OPTIONS, CHECKS, Setting(shuffled=True), seed)
