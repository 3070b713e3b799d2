"""The pilot of notebook 09: the user's, a later study's, or a simulated one."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.items.fielding.choosing import UNRATED
from traitlab.items.fielding.pilot import Missing, Pilot, everyone, read_unscreened, screen
from traitlab.items.fielding.pilot_simulation import DURATION, simulate_answers
from traitlab.items.fielding.questionnaire import KEY_FILE, key_files, read_key
from traitlab.items.traits import trait_of
from traitlab.papers.hommel.fielding import starter_questionnaire

SIMULATED = "Simulated answers: they say nothing about these items, or about the paper."
# Björn Gilles fielded items by a tuned LLaMA. His study is known by the hash of their texts.
_GILLES = "f7db19c673043e03085e30cb30f56424d4571cddf219314f9b605db5c4a11c83"
_GILLES_NOTE = (
    "These items come from another study and model, so they test neither traitlab's generator "
    "nor the paper's. Data: Björn Gilles, PsychometricLLaMA."
)


def load_pilot(
    pilot: str | Path,
    scoring_key: str | Path,
    out: Path,
    *,
    missing: Missing = None,
    max_speed: float = 2.0,
    n_simulated: int = 273,
    seed: int = 0,
) -> Pilot:
    """Read `pilot` as `read_pilot` does, or simulate one if it is empty.

    An empty `scoring_key` stands for the questionnaires of the run folder `out`. A folder may
    follow the conventions of Gilles' study: the prefix `kern_`, and the column `author_keeps`.
    """
    key = Path(scoring_key) if scoring_key else out / "questionnaire"
    if not pilot:
        has_key = bool(scoring_key) or any(key.glob(f"*/{KEY_FILE}"))
        return screen(*_simulated(key if has_key else None, n_simulated, seed), max_speed)
    unscreened, seconds = read_unscreened(pilot, key, missing)
    if Path(pilot).expanduser().is_dir():
        unscreened = _as_gilles_meant(unscreened)
    return screen(unscreened, seconds, max_speed)


def why_untested(pilot: Pilot) -> str:
    """Complete "not tested because ..." for a pilot that cannot test the paper; else return ""."""
    obstacles = {
        "the answers are simulated": pilot.source == "simulated",
        "the items come from another study and model": pilot.source == "other",
        "the pilot has no machine-written items": not pilot.items["author"].eq("machine").any(),
        "automatic screening stood in for the judges": UNRATED in pilot.stand_in,
        "the items' writer was tuned on a stand-in pool": bool(pilot.stand_in),
    }
    return next((reason for reason, applies in obstacles.items() if applies), "")


def _simulated(key: Path | None, n_people: int, seed: int) -> tuple[Pilot, pd.Series]:
    if key:
        form, files = read_key(key), {KEY_FILE: sha256(key_files(key)[0])}
        origin = f"questionnaire {form.code}"
    else:
        form, files = starter_questionnaire(seed), {}
        origin = "model-written items of the starter pool, as notebook 08 has left no questionnaire"
    # Nothing is lost by keying a made-up answer forward.
    items = form.items[form.items["construct"].ne("") | form.items["author"].eq("check")]
    form = replace(form, items=items.fillna({"key": 1}))
    answers = simulate_answers(form, max(n_people, 0), seed)
    seconds = answers.pop(DURATION)
    notes = (f"No pilot was given, so answers were simulated for {origin}.",)
    counts, name = everyone(len(answers)), "Simulated pilot"
    return Pilot(answers, form.items, counts, "simulated", SIMULATED, notes, files, name), seconds


def _as_gilles_meant(pilot: Pilot) -> Pilot:
    # The prefix marks the core of established scales, and his names are in the style of code.
    names = pilot.items["construct"].str.removeprefix("kern_")
    names = names.map(lambda name: trait_of(name) if name.islower() else name)
    pilot = replace(pilot, items=pilot.items.assign(construct=names))
    texts = sorted(pilot.items.loc[pilot.items["author"].eq("machine"), "text"])
    if hashlib.sha256("\n".join(texts).encode()).hexdigest() == _GILLES:
        pilot = replace(pilot, source="other", stand_in=_GILLES_NOTE)
    if "author_keeps" not in pilot.other:
        return pilot
    words = pilot.other["author_keeps"].astype(str).str.casefold().str.removesuffix(".0")
    if not words.isin(["1", "true", "0", "false"]).all():
        raise InputError(f"{pilot.name}: the column author_keeps must hold 1 or 0 in every row.")
    is_kept, exclusions = words.isin(["1", "true"]), pilot.exclusions.copy()
    if n_out := (~is_kept).sum():
        exclusions.loc["left out by the study's author"] = [n_out, n_out, is_kept.sum()]
    return replace(pilot, answers=pilot.answers[is_kept], exclusions=exclusions)
