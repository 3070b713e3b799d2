"""Made-up answers to a questionnaire, for trying the analysis before anyone is asked."""

import numpy as np
import pandas as pd

from traitlab.data.pools import starter_pool
from traitlab.data.simulate import answer
from traitlab.items.fielding.questionnaire import Questionnaire, assemble
from traitlab.items.fielding.questionnaire_formats import SCALE
from traitlab.items.ledger import item_id
from traitlab.items.traits import BIG_FIVE, trait_of

DURATION = "Duration (in seconds)"
_SECONDS_AN_ITEM = 4.0


def simulate_answers(form: Questionnaire, n_people: int, seed: int = 0) -> pd.DataFrame:
    """Answer `form` by one trait for each construct, with loadings drawn from .45 to .85.

    Neither an item's wording nor its author plays a part. Of the respondents, 8% answer at
    random, 4% give one answer throughout, and 4% pass the checks but rush.

    Returns
    -------
    DataFrame of shape (n_people, n_items + 1)
        The codes 1 to 5 under each id, and the column "Duration (in seconds)".
    """
    rng, items = np.random.default_rng(seed), form.items
    trait, names = pd.factorize(items["construct"].map(trait_of))
    shared, own = rng.standard_normal((n_people, 1)), rng.standard_normal((n_people, len(names)))
    traits = np.sqrt(0.15) * shared + np.sqrt(0.85) * own
    loadings = rng.uniform(0.45, 0.85, len(items)) * items["key"].fillna(0).to_numpy()
    noise = rng.standard_normal((n_people, len(items))) * np.sqrt(1 - loadings**2)
    codes = answer(traits[:, trait] * loadings + noise, len(SCALE), rng)

    kind = rng.choice(
        ["careful", "random", "straight", "rushed"], n_people, p=[0.84, 0.08, 0.04, 0.04]
    )
    guesses = rng.integers(1, len(SCALE) + 1, codes.shape)
    codes = np.where((kind == "careful")[:, None], codes, guesses)
    reads = np.isin(kind, ["careful", "rushed"])[:, None] & items["expected"].notna().to_numpy()
    codes = np.where(reads, items["expected"].to_numpy(), codes)
    codes[kind == "straight"] = guesses[kind == "straight", :1]
    pace = rng.lognormal(0, 0.2, n_people) * np.where(kind == "rushed", 0.25, 1)
    table = pd.DataFrame(codes.astype(int), columns=list(items.index))
    return table.assign(**{DURATION: np.ceil(pace * _SECONDS_AN_ITEM * len(items)).astype(int)})


def starter_questionnaire(seed: int = 0) -> Questionnaire:
    """Draw five starter-pool items for each Big Five trait and for five other labels."""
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
    return assemble(
        pool.assign(id=[*map(item_id, pool["text"], pool["construct"], strict=True)]), seed=seed
    )
