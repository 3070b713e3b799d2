"""A study's settings: typed once, checked, and taken over by the later notebooks of its folder."""

import difflib
import json
from collections.abc import Collection, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from traitlab.core.errors import InputError
from traitlab.workflow import parameters
from traitlab.workflow.outputs import folder

# These belong to one execution, not to the study.
_EACH_TIME = ("out", "device")
# These describe the file in `responses`, and mean nothing for another file.
OF_RESPONSES = ("items", "scale", "missing", "item_table", "group", "event", "encoding")


def recorded(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with which a notebook last ran, in a batch or by hand."""
    values = record.get("run", record).get("parameters", {})
    return {name: value for name, value in values.items() if name not in _EACH_TIME}


def taken_over(
    notebook: Path, given: Mapping[str, Any], out: Path, rerun: Collection[str] = ()
) -> dict[str, Any]:
    """Return what earlier notebooks in `out` were given, and `notebook` was not.

    Where they disagree, the one that ran last counts. Those in `rerun` do not count.
    """
    defaults, records = parameters.defaults(notebook), folder.records(out)
    earlier = [name for name in records if name < notebook.stem and name not in rerun]
    found: dict[str, Any] = {}
    for name in sorted(earlier, key=lambda n: (folder.books(out) / f"{n}.json").stat().st_mtime):
        values, profile = recorded(records[name]), records[name].get("run", {}).get("profile")
        usual = defaults | (parameters.profile(profile) if profile else {})
        for setting in values.keys() & defaults.keys():
            found[setting] = values[setting]
            if values[setting] == usual[setting]:
                del found[setting]
    responses = found.get("responses")
    if not responses or given.get("responses", responses) != responses:
        found = {name: value for name, value in found.items() if name not in OF_RESPONSES}
    taken = {name: found[name] for name in defaults if name in found and name not in given}
    if taken:
        shown = "; ".join(f"{n} = {v!r}" for n, v in parameters.without_folders(taken).items())
        print(f"{notebook.stem} takes over from the earlier notebooks in its folder: {shown}.")
    return taken


def settle(name: str, variables: MutableMapping[str, Any], out: Path) -> dict[str, Any]:
    """Check and convert the parameters among a notebook's variables, in place, and return them."""
    from traitlab.workflow.batch import preflight

    ours = [path for path in parameters.notebooks() if path.stem == name]
    if not ours:
        raise InputError(f"`parameters` serves traitlab's own notebooks, and {name} is none.")
    defaults = parameters.defaults(ours[0])
    _refuse_misspelt(variables.get("In", []), defaults)
    typed = {n: variables[n] for n in defaults if n != "out" and variables.get(n) is not None}
    given = {n: v for n, v in parameters.checked(typed, Path()).items() if v != defaults[n]}
    values = defaults | taken_over(ours[0], given, out) | given
    if "constructs" in values:  # one with markers is recorded as a dict
        from traitlab.items.constructs import Construct

        members = values["constructs"]
        values["constructs"] = [Construct(**c) if isinstance(c, dict) else c for c in members]
    preflight.check({ours[0]: values}, out, needs_public_data=False)
    del values["out"]
    variables.update(values)
    return json.loads(json.dumps(values, default=asdict))


def of_its_own_file(notebook: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Pick a notebook's values, less the `missing` and `group` that describe another's file."""
    defaults = parameters.defaults(notebook)
    files = [name for name in ("responses", "pilot") if values.get(name)]
    foreign = OF_RESPONSES if files and not defaults.keys() & files else ()
    return {n: usual if n in foreign else values.get(n, usual) for n, usual in defaults.items()}


def disagreements(records: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Say which settings differ between the notebooks of one folder."""
    users: dict[str, dict[str, list[str]]] = {}
    for notebook, record in records.items():
        for name, value in (values := recorded(record)).items():
            if name not in OF_RESPONSES or values.get("responses"):
                users.setdefault(name, {}).setdefault(json.dumps(value), []).append(notebook[:2])

    def told(name: str, value: str, numbers: list[str]) -> str:
        shown = parameters.without_folders({name: json.loads(value)})[name]
        return f"{'not given' if shown == '' else shown} in notebook {', '.join(numbers)}"

    return [
        f"These results are not of one study: `{name}` is "
        f"{', but '.join(told(name, *use) for use in uses.items())}. Run the notebooks again with "
        "the same settings, or give each study its own folder."
        for name, uses in users.items()
        if len(uses) > 1
    ]


def _refuse_misspelt(cells: list[str], defaults: Mapping[str, Any]) -> None:
    """Look in the parameters cell, as IPython last ran it, for a name that is nearly one."""
    for source in reversed(cells):
        with suppress(SyntaxError):
            if {"seed", "out", "device"} <= (names := parameters.assignments(source).keys()):
                for name in names - defaults.keys():
                    for meant in difflib.get_close_matches(name, defaults, n=1, cutoff=0.8):
                        raise InputError(f"There is no parameter {name!r}. Did you mean {meant!r}?")
                return
