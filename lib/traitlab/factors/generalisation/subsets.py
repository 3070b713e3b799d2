"""Smaller surveys cut from a larger one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from traitlab.data.survey import Survey


def with_people(survey: Survey, rows: np.ndarray) -> Survey:
    """Keep the people at the positions `rows`, and the items on which they still differ."""
    answers = survey.answers.iloc[rows]
    fewer = replace(survey, answers=answers, people=survey.people.iloc[rows])
    return with_items(fewer, answers.columns[answers.nunique() > 1])


def with_items(survey: Survey, names: Iterable[str]) -> Survey:
    """Keep the named items, in their original order."""
    kept = survey.answers.columns[survey.answers.columns.isin(list(names))]
    return replace(survey, answers=survey.answers[kept], items=survey.items.loc[kept])
