"""A simulation that takes the place of the HEXACO data."""

import numpy as np
import pandas as pd

from traitlab.data.public import item_keys
from traitlab.data.survey import Survey

_REGION_SHARES = {"North America": 0.6, "West Europe": 0.2, "Asia": 0.12, "Oceania": 0.08}
_THRESHOLDS = np.array([-1.6, -0.9, -0.4, 0.0, 0.6, 1.3])
_DOMAIN_SHARE = 0.55  # of each facet's variance


def simulate_hexaco(n_people: int = 4000, seed: int = 0) -> Survey:
    """Simulate 240 seven-point items: 6 uncorrelated domains of 4 facets of 10 items.

    Items are linear in their facet, with loadings from .45 to .75. Regions share that structure
    and differ from North America in their domain means (SD 0.2).
    """
    rng = np.random.default_rng(seed)
    items = item_keys("hexaco")
    items["text"] = "Simulated " + items.index
    facet_of, facet_names = pd.factorize(items["facet"])
    domain_of, domain_names = pd.factorize(items.groupby("facet", sort=False)["domain"].first())

    region = rng.choice(len(_REGION_SHARES), n_people, p=list(_REGION_SHARES.values()))
    shifts = rng.normal(0, 0.2, (len(_REGION_SHARES), len(domain_names)))
    shifts[0] = 0
    domains = shifts[region] + rng.normal(size=(n_people, len(domain_names)))
    own = rng.normal(size=(n_people, len(facet_names)))
    facets = np.sqrt(_DOMAIN_SHARE) * domains[:, domain_of] + np.sqrt(1 - _DOMAIN_SHARE) * own

    loadings = rng.uniform(0.45, 0.75, len(items)) * items["key"].to_numpy()
    noise = rng.normal(size=(n_people, len(items))) * np.sqrt(1 - loadings**2)
    agreement = facets[:, facet_of] * loadings + noise + rng.normal(0, 0.4, len(items))
    answers = pd.DataFrame(np.digitize(agreement, _THRESHOLDS) + 1.0, columns=list(items.index))
    people = pd.DataFrame({"group": np.array(list(_REGION_SHARES))[region]})
    stand_in = "Simulated answers (6 domains, 24 facets) stand in for HEXACO."
    return Survey("simulated HEXACO", answers, items, people, "simulated", stand_in)
