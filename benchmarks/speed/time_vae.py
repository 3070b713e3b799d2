"""`fit_vae` beside the usual Keras way. Compiling is timed, and importing Keras is not."""

import timeit

import inputs
import numpy as np
from keras_peer import one_at_a_time, train_usually, train_with_our_schedule
from timing import Timing, alone, row

import traitlab as tl
from traitlab.core import devices
from traitlab.factors.vae import gaussian

RUNS, SWEEP = 10, (2, 4, 6, 8, 10, 12)


def stacked(answers, sizes):
    return [gaussian.fit_vae(answers, size, RUNS).summary for size in sizes][-1]


def usually(train, answers, sizes, runs):
    return [one_at_a_time(train, answers, size, runs) for size in sizes][-1]


def compare(work, answers, sizes, peers, runs):
    ours = alone(stacked, answers, sizes, before=inputs.start_keras)
    for peer, train in peers.items():
        theirs = alone(usually, train, answers, sizes, runs, before=inputs.start_keras)
        a, b = ours.result.head(runs), theirs.result
        note = (
            f"loss {a['loss'].mean():.2f}, {b['loss'].mean():.2f}; "
            f"r {a['reconstruction'].mean():.3f}, {b['reconstruction'].mean():.3f}; "
            f"in use {span(ours.result['n_used'])}, {span(b['n_used'])}"
        )
        yield row(work, ours, peer, theirs.times(RUNS / runs), note)


def span(counts):
    return " to ".join(map(str, sorted({counts.min(), counts.max()})))


def least_seconds(shape, n_latent):
    """Divide the operations of `fit_vae`'s training by the rate of one large matrix product."""
    (n_people, n_items), square = shape, np.ones((2000, 2000), "float32")
    rate = 2 * 2000**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=3))
    schedule = gaussian.plan(round(0.64 * n_people), n_items)
    outer, inner = 2 * n_items**2, 2 * n_items * 3 * n_latent
    # Each weight serves three products, except that the answers need no gradient.
    per_person = 2 * (5 * outer + 3 * inner)
    return per_person * RUNS * schedule.epochs * schedule.steps * schedule.batch_size / rate


def rows(options):
    usual = {"Keras, the usual way": train_usually}
    both = usual | {"Keras with our schedule": train_with_our_schedule}
    for (name, survey), size in (inputs.big5(options), 8), (inputs.hexaco(options), 16):
        work = f"{name}, {size} latents"
        yield from compare(work, survey.answers, [size], both, options.peer_runs)
        if devices.device() == "cpu":
            floor = Timing(least_seconds(survey.answers.shape, size))
            yield row("Its matrix products at the machine's best rate", floor)
    for kind, form, people in ("products", "pure", 10_000), ("single_peaked", "bell", 1000):
        answers = tl.simulate(kind, n_people=people, form=form, seed=inputs.SEED).survey.answers
        work = f"Simulated {kind.replace('_', '-')}, 4 traits, {people:,} people, 12 latents"
        yield from compare(work, answers, [12], usual, 1)
    name, survey = inputs.big5(options)
    yield from compare(f"{name}, a sweep of {len(SWEEP)} sizes", survey.answers, SWEEP, usual, 1)
