"""Checks that come before the first notebook, so that bad input costs no waiting.

Readers are imported where they are needed, since most runs need few of them.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.workflow.parameters import PATHS
from traitlab.workflow.settings import OF_RESPONSES

_INPUTS = ("responses", "spi_dir", "pool", "constructs", "judges", "pilot")
_OWN_STUDY = ("responses", *OF_RESPONSES)


def check(plan: Mapping[Path, Mapping[str, Any]], out: Path, needs_public_data: bool) -> None:
    """Read every input that the planned notebooks name, and locate their models."""
    numbers = {notebook.stem[:2] for notebook in plan}
    values = {name: value for given in plan.values() for name, value in given.items()}
    devices.device(values["device"])
    for name in PATHS:
        if values.get(name) and name != "ratings" and not Path(values[name]).exists():
            raise InputError(f"`{name}` names {values[name]}, which does not exist.")
    _check_public_data(numbers, values, needs_public_data)
    # Notebooks that share an input share its values, so one of them stands for all.
    by_input = {tuple(name in given for name in _INPUTS): given for given in plan.values()}
    for given in by_input.values():
        _check_own_input(given, out)
    for given in plan.values():
        input_paths(given, out)


def input_paths(values: Mapping[str, Any], out: Path) -> dict[str, Path]:
    """Locate the files, folders and models on which one notebook's results depend."""
    from traitlab.items.pretrained import locate

    # Left empty, these two are looked for in the run folder.
    implied = {"ratings": out / "ratings", "scoring_key": out / "questionnaire"}
    named = {name: values[name] or implied.get(name) for name in PATHS if name in values}
    # The public data are left out: no file but the published one is accepted.
    paths = {n: Path(p) for n, p in named.items() if p and n != "data_dir"}
    if "model" in values:
        paths["model"] = locate(values["model"])
    if "writer" in values:
        from traitlab.items.writing.tuning import open_writer

        if files := open_writer(values["writer"] or None).folder:  # a server has none
            paths["writer"] = Path(files)
    if "writer" in values or "pilot" in values:
        from traitlab.items.prediction.predictor import ENCODERS

        paths |= {name: locate(name) for name in ENCODERS}
    if "writer" in values:
        from traitlab.items.prediction.judge import MODEL

        paths[MODEL] = locate(MODEL)
    return paths


def _check_public_data(numbers: set[str], values: Mapping[str, Any], required: bool) -> None:
    own_answers = bool(values.get("responses"))
    needed = {
        "BIG5": numbers & {"01", "02", "03", "05"} and not own_answers,
        "HEXACO": "04" in numbers or ("05" in numbers and not own_answers),
        "IPIP": numbers & {"06", "07", "08"} and not values.get("pool"),
    }
    for name in filter(needed.get, needed):
        from traitlab.data.downloads import fetch

        if fetch(name, values["data_dir"], values["download"]) is None and required:
            raise InputError(
                f"This profile needs the real {name} data. Add --data-dir or --download."
            )


def _check_own_input(values: Mapping[str, Any], out: Path) -> None:
    if "responses" in values and any(values.get(name) for name in _OWN_STUDY):
        from traitlab.data.answers import check_answers
        from traitlab.factors.vae.gaussian import MIN_PEOPLE
        from traitlab.papers.huang_zhang.studies import five_factor_study

        survey = five_factor_study(**{name: values[name] for name in _OWN_STUDY})
        try:
            check_answers(survey.answers, min_rows=MIN_PEOPLE)
        except InputError as error:
            raise InputError(f"{survey.name}: {error}") from error
    if values.get("spi_dir"):
        from traitlab.data.public import read_spi

        read_spi(values["spi_dir"])
    if values.get("pool"):
        from traitlab.data.pools import read_pool

        read_pool(values["pool"])
    if "recipe" in values:
        from traitlab.papers.hommel.fielding import check_recipe

        check_recipe(values["recipe"])
    if values.get("constructs"):
        from traitlab.items.constructs import as_constructs

        as_constructs(values["constructs"])
    if values.get("answer_options"):
        from traitlab.items.fielding.questionnaire import coded

        coded(values["answer_options"])
    if "judges" in values:
        from traitlab.items.fielding.ratings import check_judges, read_rows

        check_judges(values["judges"], least=2)
        read_rows(values["ratings"] or out / "ratings")
    if values.get("pilot"):
        from traitlab.papers import hommel

        options = {name: values[name] for name in ("missing", "max_speed")}
        pilot = hommel.load_pilot(values["pilot"], values["scoring_key"], out, **options)
        hommel.group_and_criteria(pilot, values["group"], values["criteria"])
