"""Time traitlab beside its peers, and put the tables into docs/performance.md.

A part without the data or the peer that it needs says so, and times the rest.
"""

import argparse
import importlib
import re
from pathlib import Path

PARTS = (
    "vae",
    "traits",
    "writing",
    "items",
    "psychometrics",
    "scales",
    "reading",
    "growth",
    "notebooks",
)
PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"


def markdown(rows):
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [columns, ["---"] * len(columns), *([row[name] for name in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--data-dir", default="", help="a folder with BIG5, HEXACO and the IPIP")
    parser.add_argument("--spi-dir", default="", help="a folder with spi")
    parser.add_argument("--rscript", default="Rscript", help="R with lavaan, semTools and psych")
    parser.add_argument("--peer-runs", type=int, default=2, help="Keras runs, scaled up to ten")
    parser.add_argument("--write", action="store_true", help=f"replace the tables in {PAGE.name}")
    options = parser.parse_args()
    for part in options.only:
        rows = []
        for row in importlib.import_module(f"time_{part}").rows(options):
            print(part, *filter(None, row.values()), sep=" | ", flush=True)
            rows.append(row)
        if options.write:
            before, _, after = re.split(f"(?<=<!-- {part} -->\n)(?:\\|.*\n)*()", PAGE.read_text())
            PAGE.write_text(before + markdown(rows) + after)


if __name__ == "__main__":
    main()
