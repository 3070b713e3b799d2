"""How Hommel et al. rated and fielded their items, where others may choose otherwise."""

import pandas as pd

from traitlab.data.pools import starter_pool
from traitlab.data.public import read_bfi
from traitlab.items.fielding.questionnaire import Questionnaire, assemble
from traitlab.items.fielding.questionnaire_formats import SCALE, Setting
from traitlab.items.traits import BIG_FIVE, trait_of

# Three instructed-response checks, and five points of agreement.
CHECKS, OPTIONS = 3, SCALE
INSTRUCTIONS = "Say how far you agree with each statement. There are no right or wrong answers."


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
