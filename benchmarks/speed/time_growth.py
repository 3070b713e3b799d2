"""Time and memory as the people, the items and the candidates grow tenfold."""

import tempfile
from pathlib import Path

import inputs
import pyarrow as pa
import pyarrow.csv
from matplotlib import pyplot as plt
from timing import alone

import traitlab as tl
from traitlab.display.style import use_style
from traitlab.items.prediction.similarity import nearest_items

FIGURE = Path(__file__).resolve().parents[2] / "docs/growth.png"


def whole_study(path, model):
    answers = tl.read_responses(path).answers
    tl.discover(answers)
    return tl.cfa(model, answers)


def with_answers(survey):
    answers, model = survey.answers, inputs.model_of(survey)
    yield "`polychoric`", alone(tl.polychoric, answers, keep=False)
    yield "`cfa`", alone(tl.cfa, model, answers, keep=False)
    yield "`fit_vae`", alone(tl.fit_vae, answers, 5, before=inputs.start_keras, keep=False)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answers.csv")
        pyarrow.csv.write_csv(pa.Table.from_pandas(answers, preserve_index=False), path)
        timing = alone(whole_study, path, model, before=inputs.start_keras, keep=False)
    yield "Read, `discover`, `cfa`", timing


def with_candidates(n):
    texts, pool = inputs.sentences(n, 0), inputs.sentences(2000, 1)
    yield "Nearest of 2,000", alone(nearest_items, texts, pool, keep=False)


SERIES = {
    "people (50 items)": {
        n: lambda n: with_answers(inputs.simulated(n)) for n in (10**4, 10**5, 10**6)
    },
    "items (5,000 people)": {
        n: lambda n: with_answers(inputs.simulated(5000, 5, n // 5)) for n in (20, 65, 200)
    },
    "candidates": dict.fromkeys((500, 5000, 50_000), with_candidates),
}


def rows(options):
    use_style()
    plt.rcParams["text.parse_math"] = True  # for the powers of ten
    figure, axes = plt.subplots(2, len(SERIES), sharex="col", sharey="row", figsize=(7, 4.5))
    for (times, peaks), (what, sizes) in zip(axes.T, SERIES.items(), strict=True):
        measured = [dict(measure(size)) for size, measure in sizes.items()]
        for work in measured[0]:
            timings = [by_work[work] for by_work in measured]
            times.loglog([*sizes], [t.seconds for t in timings], "o-", label=work.replace("`", ""))
            peaks.semilogx([*sizes], [t.gigabytes for t in timings], "o-")
            cells = dict(zip(("Small", "Middle", "Large"), map(str, timings), strict=True))
            yield {"Work": work, "Sizes": f"{' / '.join(f'{n:,}' for n in sizes)} {what}", **cells}
        peaks.set(xlabel=what.capitalize())
        peaks.tick_params(which="minor", labelbottom=False)
    axes[0, 0].set(ylabel="Seconds")
    axes[1, 0].set(ylabel="Peak memory, GB")
    axes[1, 1].legend(*axes[0, 0].get_legend_handles_labels())
    axes[0, 2].legend()
    figure.suptitle("How do time and memory grow? (simulated inputs)")
    if options.write:
        figure.savefig(FIGURE, dpi=130, bbox_inches="tight")
