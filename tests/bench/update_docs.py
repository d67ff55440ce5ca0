"""Copies the tables and plots of full benchmark runs to docs/, without the target notes."""

import re
import shutil
from pathlib import Path

from bench.harness import OUTPUT_DIRECTORY
from bench.report import TARGET_NOTE
from support.product import SOURCE_ROOT

PAGE: Path = SOURCE_ROOT / "docs/performance.md"
# A table's marker, with its name in group 1, and its rows, if any, in group 2.
TABLE = re.compile(r"<!-- table (\S+) -->\n(?:\n((?:\|.*\n)+))?")


def compact_table(table: str) -> str:
    """Removes the target notes and the column padding."""
    header, separator, *rows = re.sub(" +", " ", TARGET_NOTE.sub("", table)).splitlines(keepends=True)
    return "".join([header, re.sub(" -+ ", "---", separator), *rows])


def main() -> None:
    tables = {
        name: compact_table(table)
        for report in OUTPUT_DIRECTORY.glob("*.md")
        for name, table in TABLE.findall(report.read_text())
    }

    def replace_table(match: re.Match[str]) -> str:
        name = match[1]
        if name not in tables:
            print(f"table {name}: not updated, no full run in {OUTPUT_DIRECTORY}")
            return match[0]
        return f"<!-- table {name} -->\n\n{tables.pop(name)}"

    PAGE.write_text(TABLE.sub(replace_table, PAGE.read_text()))
    for name in tables:
        print(f"table {name}: no marker in {PAGE}")
    for plot in OUTPUT_DIRECTORY.glob("*.svg"):
        shutil.copy(plot, PAGE.parent)


main()
