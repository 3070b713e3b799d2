"""The answers and texts that are timed: the real ones where given, else simulated ones."""

import numpy as np

import traitlab as tl
from traitlab.core.devices import load_keras
from traitlab.data import public
from traitlab.data.pools import starter_pool
from traitlab.psychometrics.models.syntax import measurement_model

SEED = 2718  # nothing was tuned on it


def simulated(n_people, n_traits=5, items_per_trait=10):
    sizes = {"n_people": n_people, "n_traits": n_traits, "items_per_trait": items_per_trait}
    return tl.simulate(**sizes, seed=SEED).survey


def big5(options):
    if options.data_dir:
        return "BIG5", public.read_big5(options.data_dir)
    return "a simulation of BIG5's size", simulated(19_719)


def hexaco(options):
    if options.data_dir:
        return "HEXACO", public.read_hexaco(options.data_dir)
    return "a simulation of HEXACO's size", simulated(18_779, 24)


def spi(options):
    if options.spi_dir:
        return "`spi`", public.read_spi(options.spi_dir)
    return "a simulation of `spi`'s size", simulated(4000, 27, 5)


def model_of(survey):
    """Write a factor for each facet, or for each domain if there are none."""
    level = "facet" if survey.items["facet"].notna().all() else "domain"
    scales = survey.items.groupby(level).groups.values()
    return measurement_model({f"scale{number}": items for number, items in enumerate(scales)})


def sentences(n, seed):
    """Join halves of the starter pool's items, which gives texts of realistic length."""
    rng, words = np.random.default_rng(seed), [stem.split() for stem in starter_pool().stems]
    pairs = [(words[a], words[b]) for a, b in rng.integers(len(words), size=(n, 2))]
    return [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs]


def start_keras():
    load_keras().ops.sum(np.ones(1))
