"""The graded model beside mirt, and short forms, scores and a whole validation."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import inputs
import pandas as pd
from time_psychometrics import in_r
from timing import alone, row

import traitlab as tl

# mirt's defaults: a looser tolerance than ours, and no standard errors.
MIRT = 'suppressMessages(mirt::mirt(d, 1, "graded", verbose = FALSE))'


def graded(answers):
    return tl.irt(answers).parameters


def whole_paper(survey):
    group = pd.Series(["a", "b"] * (len(survey.answers) // 2), survey.answers.index)
    with tempfile.TemporaryDirectory() as folder:
        tl.validate(survey.answers, survey.items, group).write_docx(Path(folder, "results.docx"))


def rows(options):
    bfi, has_r = tl.read_bfi(), shutil.which(options.rscript)
    scales = {
        "`bfi`'s 5 neuroticism items, 2,800 people": bfi.answers.filter(like="N"),
        "10 simulated items, 20,000 people": inputs.simulated(20_000, 1).answers,
        "30 simulated items, 1,000 people": inputs.simulated(1000, 1, 30).answers,
    }
    for title, answers in scales.items():
        ours = alone(graded, answers, before=imports, keep=False)
        theirs = in_r(options.rscript, MIRT, answers, "") if has_r else None
        yield row(f"`irt`, {title}", ours, "mirt" if has_r else "R is not installed", theirs)
    pool = inputs.simulated(1000, 1, 60).answers
    shorten = partial(tl.short_form, n=10)
    yield row(
        "`short_form`, 10 of 60 simulated items, 1,000 people", alone(shorten, pool, keep=False)
    )
    work = "`validate` and its Word file, 40 simulated items, 1,000 people in two groups"
    yield row(work, alone(whole_paper, inputs.simulated(1000, 4), keep=False))


def imports():
    _ = tl.irt
