"""Compiled images: compile time, size and load time."""

from pathlib import Path

from bench import data
from bench.harness import MILLION, Bench, time_command
from bench.report import format_count, format_figure, format_seconds
from support.product import BINARY


def measure_row(bench: Bench, count: int) -> list[str]:
    lists = data.generate_workload("ipv4", count)
    compile_seconds = time_command(BINARY, "compile", "-o", "image", *lists)
    return [
        format_count(count),
        format_seconds(compile_seconds),
        f"{Path('image').stat().st_size / 1e6:.1f} MB",
        format_seconds(bench.time_attach(*lists, round_count=3)),
        format_figure(bench.time_attach("image", round_count=3), " s", maximum=1 if count == 10 * MILLION else None),
    ]


def run_section(bench: Bench) -> None:
    bench.report.add_table(
        "images",
        "Images of IPv4 addresses and 1,000 networks.",
        ["addresses", "`compile`", "image", "load from text", "load from the image"],
        [measure_row(bench, count) for count in bench.limit_sizes(MILLION, 10 * MILLION)],
    )
