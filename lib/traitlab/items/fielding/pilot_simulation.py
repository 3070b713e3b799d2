"""Made-up answers to a questionnaire, for trying the analysis before anyone is asked."""

import numpy as np
import pandas as pd

from traitlab.data.simulate import answer
from traitlab.items.fielding.questionnaire import Questionnaire
from traitlab.items.traits import trait_of

DURATION = "Duration (in seconds)"
_SECONDS_AN_ITEM = 4.0


def simulate_answers(form: Questionnaire, n_people: int, seed: int = 0) -> pd.DataFrame:
    """Answer `form` by one trait for each construct, with loadings drawn from .45 to .85.

    Neither an item's wording nor its author plays a part. Of the respondents, 8% answer at
    random, 4% give one answer throughout, and 4% pass the checks but rush.

    Returns
    -------
    DataFrame of shape (n_people, n_items + 1)
        The answers' codes under each id, and the column "Duration (in seconds)".
    """
    rng, items = np.random.default_rng(seed), form.items
    trait, names = pd.factorize(items["construct"].map(trait_of))
    shared, own = rng.standard_normal((n_people, 1)), rng.standard_normal((n_people, len(names)))
    traits = np.sqrt(0.15) * shared + np.sqrt(0.85) * own
    loadings = rng.uniform(0.45, 0.85, len(items)) * items["key"].fillna(0).to_numpy()
    noise = rng.standard_normal((n_people, len(items))) * np.sqrt(1 - loadings**2)
    codes = answer(traits[:, trait] * loadings + noise, len(form.options), rng)
    codes += min(form.options) - 1

    kind = rng.choice(
        ["careful", "random", "straight", "rushed"], n_people, p=[0.84, 0.08, 0.04, 0.04]
    )
    guesses = rng.integers(min(form.options), max(form.options) + 1, codes.shape)
    codes = np.where((kind == "careful")[:, None], codes, guesses)
    reads = np.isin(kind, ["careful", "rushed"])[:, None] & items["expected"].notna().to_numpy()
    codes = np.where(reads, items["expected"].to_numpy(), codes)
    codes[kind == "straight"] = guesses[kind == "straight", :1]
    pace = rng.lognormal(0, 0.2, n_people) * np.where(kind == "rushed", 0.25, 1)
    table = pd.DataFrame(codes.astype(int), columns=list(items.index))
    return table.assign(**{DURATION: np.ceil(pace * _SECONDS_AN_ITEM * len(items)).astype(int)})
