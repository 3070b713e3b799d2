"""The item calls that have no peer. Each is a first call, so loading its models is timed."""

import tempfile
from functools import partial

import inputs
from timing import alone, row

import traitlab as tl
from traitlab.data.pools import starter_pool

CONSTRUCT = "Gratitude: noticing and valuing what one is given"


def imports():
    import traitlab.items.prediction.adapter
    import traitlab.items.writing.language  # noqa: F401


def loaded():
    tl.predict_correlations(["I have been here before."])


def rows(_):
    for n in 25, 500:
        timing = alone(tl.predict_correlations, inputs.sentences(n, 2), before=imports, keep=False)
        yield row(f"`predict_correlations`, {n} items", timing)
    timing = alone(tl.predict_correlations, inputs.sentences(500, 2), before=loaded, keep=False)
    yield row("The same, with the encoders loaded", timing)
    timing = alone(tl.select_items, inputs.sentences(100, 3), "Optimism", 5, before=imports)
    yield row("`select_items`, 5 of 100", timing)
    timing = alone(tl.review_items, inputs.sentences(60, 4), CONSTRUCT, before=imports)
    yield row("`review_items`, 60 items", timing)
    with tempfile.TemporaryDirectory() as folder:
        tuned = alone(tl.fine_tune, folder, before=imports)
        yield row("`fine_tune`, the keyed recipe", tuned)
        drawn = alone(tl.generate_items, tuned.result, CONSTRUCT, before=imports)
        yield row("`generate_items`, 100 guided samples", drawn)
        screened = alone(tl.screen_items, drawn.result, starter_pool(), before=imports)
        yield row("`screen_items`, those against 620 items", screened)
        proposed = alone(partial(tl.write_scale, CONSTRUCT), tuned.result, before=imports)
        yield row("`write_scale`", proposed)
