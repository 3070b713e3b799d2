"""The `traitlab` command. Heavy imports wait until the arguments have been read."""

import argparse
import errno
import sys
from collections.abc import Sequence
from pathlib import Path

from traitlab.core.errors import InputError, NotebookError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command; the status is 2 for bad input and 1 for any other failure."""
    options = _parser().parse_args(argv)
    try:
        print(options.command(options))
    except (InputError, NotebookError) as error:
        print(f"traitlab: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        remedy = ". Free some space and run again." if error.errno == errno.ENOSPC else ""
        print(f"traitlab: {error}{remedy}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("traitlab: interrupted. The same command resumes the run.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("traitlab", description="Build personality measures.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="execute the notebooks into a run folder")
    run.set_defaults(command=_run)
    run.add_argument("--profile", help="smoke, quick (the default) or paper")
    run.add_argument("--only", nargs="+", metavar="NN", help="notebooks to run, such as 01 02")
    run.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook parameter; write a list as '[a, b]'",
    )
    run.add_argument(
        "--data-dir", metavar="DIR", help="folder with BIG5, HEXACO and the IPIP table"
    )
    run.add_argument("--download", action="store_const", const=True, help="fetch those data")
    run.add_argument("--device", help="auto (the default), cpu or cuda")
    run.add_argument("--out", type=Path, metavar="DIR", help="default: runs/PROFILE or runs/STUDY")
    run.add_argument("--study", type=Path, metavar="FILE", help="YAML file of parameters or a grid")
    run.add_argument("--cell", type=int, metavar="N", help="run only the grid's Nth cell, from 1")
    run.add_argument(
        "--publish",
        action="store_true",
        help="put the run, or its --only notebooks, into the checkout",
    )

    report = commands.add_parser("report", help="write report.html for notebooks run by hand")
    report.set_defaults(command=_report)
    report.add_argument("folder", type=Path, help="the notebooks' `out`")

    copy = commands.add_parser("notebooks", help="copy the notebooks into a folder, for editing")
    copy.set_defaults(command=_copy_notebooks)
    copy.add_argument("folder", type=Path)
    return parser


def _run(options: argparse.Namespace) -> str:
    from traitlab.workflow import parameters
    from traitlab.workflow.batch import runner
    from traitlab.workflow.batch.study import Study, cell_folder, compare, read_study

    study = read_study(options.study) if options.study else Study()
    flags = {name: getattr(options, name) for name in ("data_dir", "download", "device")}
    typed = dict(options.p) | {name: value for name, value in flags.items() if value is not None}
    given = study.parameters | parameters.checked(typed, Path())
    profile, only = options.profile or study.profile, options.only or study.only
    out = (options.out or Path("runs", options.study.stem if options.study else profile)).resolve()
    parameters.refuse_unread(typed, only)
    if options.cell is not None and not 1 <= options.cell <= len(study.cells):
        raise InputError(
            f"There is no cell {options.cell}: the grid of --study has {len(study.cells)} cells, "
            "counted from 1."
        )
    if options.publish:
        from traitlab.workflow.outputs import publish

        publish.checkout()
        if study.cells:
            raise InputError("--publish takes one run, and this study has a grid.")
        # Run with the defaults, a bare --publish would replace the very run that it was meant for.
        if given or only or not (out / "manifest.json").exists():
            runner.run(runner.prepare(profile, given, only, out), profile, out)
        return publish.publish(out, only)
    if not study.cells:
        runner.run(runner.prepare(profile, given, only, out), profile, out)
        return f"The report is {out / 'report.html'}"

    if both := sorted(typed.keys() & {name for cell in study.cells for name in cell}):
        raise InputError(f"The grid varies {', '.join(both)}, so the command cannot set it too.")
    plans = {
        cell_folder(out, number): runner.prepare(
            profile, given | cell, only, cell_folder(out, number)
        )
        for number, cell in enumerate(study.cells, start=1)
        if options.cell in (None, number)
    }
    try:
        for place, plan in plans.items():
            print(place.name, file=sys.stderr)
            runner.run(plan, profile, place)
    finally:
        comparison = compare(study.cells, given, profile, out)
    return f"The comparison is {comparison}"


def _report(options: argparse.Namespace) -> str:
    from traitlab.workflow.outputs.report import write_report

    return f"The report is {write_report(options.folder)}"


def _copy_notebooks(options: argparse.Namespace) -> str:
    from traitlab.workflow.outputs.publish import copy_without_outputs
    from traitlab.workflow.parameters import notebooks

    if taken := [path.name for path in notebooks() if (options.folder / path.name).exists()]:
        raise InputError(f"{options.folder} already holds {taken[0]}. Choose another folder.")
    options.folder.mkdir(parents=True, exist_ok=True)
    for path in notebooks():
        copy_without_outputs(path, options.folder / path.name)
    return f"The notebooks are in {options.folder}; open them with `jupyter lab`."
