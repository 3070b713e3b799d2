"""`discover`, and its ordinal VAE beside deepirtools. Compiling is timed."""

import time
from contextlib import redirect_stdout
from importlib.util import find_spec

import inputs
import numpy as np
from timing import Timing, alone, row

import traitlab as tl
from traitlab.factors.discovery.categories import find_categories
from traitlab.factors.discovery.evidence import encoder_inputs, gather_evidence
from traitlab.factors.vae import ordinal

LATENTS, TESTED = 5, 2000


def ours(ranks, categories, n_seen):
    """Return the seconds of training, and the held-out log-likelihood a person."""
    designs, edges = [ordinal.Design(LATENTS, "none")], categories.edges
    start = time.perf_counter()
    loadings = gather_evidence(ranks[:n_seen], categories).factor(LATENTS).loadings
    given = encoder_inputs(ranks, categories, loadings)
    table = ordinal.make_table(given, ranks, np.empty((1, 0)), LATENTS)
    weights = ordinal.start_weights(loadings, categories.fidelity, edges, [np.eye(LATENTS)], 0)
    split = (np.arange(500, n_seen)[None], np.arange(500)[None])
    weights, _ = ordinal.fit(weights, designs, table, edges, split, 800, 0)
    seconds, test = time.perf_counter() - start, np.arange(n_seen, n_seen + TESTED)
    return seconds, ordinal.log_likelihood(weights, designs, table, edges, test, 0, 1000).mean()


def theirs(ranks, _, n_seen):
    import deepirtools
    import torch

    deepirtools.manual_seed(0)
    data, given = torch.tensor(ranks.clip(0)).float(), torch.tensor(ranks >= 0).long()
    start = time.perf_counter()
    model = deepirtools.IWAVE(model_type="grm", latent_size=LATENTS, n_cats=[5] * 50, verbose=False)
    with redirect_stdout(None):  # it prints every hundredth step even so
        model.fit(data[:n_seen], batch_size=128, missing_mask=given[:n_seen], iw_samples=5)
    seconds, test = time.perf_counter() - start, slice(n_seen, n_seen + TESTED)
    total = model.log_likelihood(data[test], missing_mask=given[test], iw_samples=1000)
    return seconds, total / TESTED


def training_only(function, *arguments, before=None):
    whole = alone(function, *arguments, before=before)
    return Timing(whole.result[0], whole.gigabytes, whole.result[1])


def rows(options):
    name, survey = inputs.big5(options)
    answers = survey.answers.dropna(how="all").sample(frac=1, random_state=inputs.SEED)
    categories = find_categories(answers)
    given = categories.ranks(answers), categories, len(answers) * 4 // 5
    work, we = f"One ordinal VAE on {name}", training_only(ours, *given, before=inputs.start_keras)
    if find_spec("deepirtools"):
        they = training_only(theirs, *given)
        note = f"held-out log-likelihood {we.result:.2f}, {they.result:.2f}"
        yield row(work, we, "deepirtools", they, note)
    else:
        yield row(work, we, "deepirtools is not installed")
    for name, survey in ("`bfi`", tl.read_bfi()), inputs.big5(options), inputs.hexaco(options):
        found = alone(tl.discover, survey.answers)
        yield row(f"`discover` on {name}", found, note=f"{found.result.n_factors} factors")
    curved = tl.simulate("single_peaked", seed=inputs.SEED).survey.answers
    found = alone(tl.discover, curved, before=inputs.start_keras)
    yield row("`discover` on 40 single-peaked items", found, note=found.result.method)
