"""Formats figures, and writes a section's Markdown report to standard output and to SECTION.md."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

TARGET_NOTE = re.compile(r" \(target [^)]*\)")
MISSED = "**missed**"


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    release = platform.release().split("-")[0]
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, Linux {release}"


def format_count(count: float) -> str:
    for size, unit in (1e6, "M"), (1e3, "k"):
        if count >= size:
            return f"{count / size:.3g}{unit}"
    return str(count)


def format_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def format_nanoseconds(times: Iterable[float]) -> str:
    return " / ".join(f"{time:.0f}" for time in times)


def format_figure(value: float, unit: str = "x", minimum: float | None = None, maximum: float | None = None) -> str:
    """Formats `value`. With a target, `minimum` or `maximum`, appends whether the value meets it."""
    text = f"{value:.{2 if abs(value) < 10 else 1}f}{unit}"
    if minimum is not None:
        target, is_met = f"≥ {minimum:.3g}", value >= minimum
    elif maximum is not None:
        target, is_met = f"≤ {maximum:.3g}", value <= maximum
    else:
        return text
    return f"{text} (target {target}{unit}: {'met' if is_met else MISSED})"


class Report:
    def __init__(self, output_directory: Path, section: str, is_short_run: bool) -> None:
        self.missed_targets: list[str] = []
        self._output_directory, self._is_short_run = output_directory, is_short_run
        self._path = output_directory / f"{section}.md"
        self._path.write_text("")
        self.add_text(f"<!-- make bench SECTIONS={section}: {describe_machine()} -->")
        if is_short_run:
            self.add_text("**Short run on small lists: the figures are imprecise, and no target applies.**")

    def add_text(self, text: str) -> None:
        print(text, end="\n\n", flush=True)
        with self._path.open("a") as file:
            print(text, end="\n\n", file=file)

    def _format_cell(self, value: object) -> str:
        text = (f"{value:.0f}" if isinstance(value, float) else str(value)).replace("|", r"\|")
        return TARGET_NOTE.sub("", text) if self._is_short_run else text

    def add_table(self, name: str, caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Writes a table, with floats rounded to integers. `name` identifies it in docs/performance.md."""
        cells = [list(map(self._format_cell, row)) for row in [header, *rows]]
        self.missed_targets += [
            f"{name}, {row[0]}, {title}: {cell}" for row in cells for title, cell in zip(header, row) if MISSED in cell
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        self.add_text(caption)
        if not self._is_short_run:
            self.add_text(f"<!-- table {name} -->")
        self.add_text("\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells))

    def add_plot(self, file_name: str, description: str, svg: str) -> None:
        """Writes the plot, except in a short run, whose plots must not reach the documentation."""
        if not self._is_short_run:
            (self._output_directory / file_name).write_text(svg)
            self.add_text(f"![{description}]({file_name})")
