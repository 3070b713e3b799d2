"""How a paper's claim gets its verdict. Each paper's `claims.py` holds its figures and rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

type Verdict = Literal[
    "replicated", "not replicated", "depends on a setting", "not comparable", "not tested"
]
type BySetting = Mapping[str, Mapping[Any, Any]]  # such as {"bottleneck": {9: False, 12: True}}


@dataclass(frozen=True)
class Claim:
    """A published figure beside ours, and what follows. `beside` holds further columns."""

    name: str
    published: str
    found: str
    verdict: Verdict
    reason: str
    beside: Mapping[str, str] = field(default_factory=dict)


def judge(
    name: str,
    published: str,
    found: str,
    rule: str,
    held: bool | np.bool_ | BySetting,
    *,
    not_tested: str = "",
    not_comparable: str = "",
    beside: Mapping[str, str] | None = None,
) -> Claim:
    """Give a claim its verdict and the reason for it.

    Parameters
    ----------
    rule : str
        A clause that completes "We checked whether ...".
    held : bool, or a mapping from each setting's name to the outcome at each of its values
        Whether the rule was met.
    not_tested, not_comparable : str
        A clause that says why the run is no test of the claim, or how its inputs differ from
        the paper's. Either one overrides `held`, and the first overrides the second.
    """
    verdict: Verdict
    if not_tested:
        verdict, reason = "not tested", _sentence(not_tested)
    elif not_comparable:
        verdict, reason = "not comparable", _sentence(not_comparable)
    elif isinstance(held, Mapping) and not any(map(len, held.values())):
        verdict, reason = "not tested", f"The run did not try the paper's {_listed(held)}."
    else:
        verdict, answer = _by_setting(held) if isinstance(held, Mapping) else _outcome(held)
        reason = f"We checked whether {rule}. {answer}."
    return Claim(name, published, found, verdict, reason, beside or {})


def table(*claims: Claim, not_tested: str = "") -> pd.DataFrame:
    """Gather claims, a row each. `not_tested` is a clause that sets all of their verdicts aside."""
    found = [{"published": c.published, "this run": c.found, **c.beside} for c in claims]
    rows = pd.DataFrame(found, pd.Index([c.name for c in claims], name="claim")).fillna("")
    if not_tested:
        return rows.assign(verdict="not tested", reason=_sentence(not_tested))
    return rows.assign(verdict=[c.verdict for c in claims], reason=[c.reason for c in claims])


def _outcome(held: bool | np.bool_) -> tuple[Verdict, str]:
    return ("replicated", "That is so") if held else ("not replicated", "That is not so")


def _by_setting(held: BySetting) -> tuple[Verdict, str]:
    outcomes = {name: set(map(bool, by.values())) for name, by in held.items() if by}
    if len(overall := set().union(*outcomes.values())) == 1:
        verdict, answer = _outcome(overall.pop())
        varied = [name for name in outcomes if len(held[name]) > 1]
        if not varied:
            return verdict, answer
        each = "every" if verdict == "replicated" else "any"
        return verdict, f"{answer} with {each} {_listed(varied, 'or')} that we tried"
    answers = []
    for name in outcomes:
        met = _listed([value for value, ok in held[name].items() if ok], "or")
        unmet = _listed([value for value, ok in held[name].items() if not ok], "or")
        if not met:
            answers.append(f"That is not so when the {name} is {unmet}")
        else:
            exception = f", but not when it is {unmet}" if unmet else ""
            answers.append(f"That is so when the {name} is {met}{exception}")
    return "depends on a setting", ". ".join(answers)


def _listed(values: Iterable[object], joint: str = "and") -> str:
    words = [f"{value:,}" if isinstance(value, int) else str(value) for value in values]
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:].removesuffix('.')}."
