"""How the time of `load` depends on the number of attached interfaces."""

import functools

from bench import data
from bench.harness import Bench, run_interleaved, time_command
from bench.report import format_count, format_figure, format_seconds
from support.product import BINARY

# Names select the largest program. The list is small, so that the table build does not hide the verifier's time.
NAME_COUNT = 1000
INTERFACE_COUNT = 101


def run_section(bench: Bench) -> None:
    count = bench.limit_size(NAME_COUNT)
    names = data.generate_list("name", count, "||", "^")
    trials = {}
    for interface_count in 1, INTERFACE_COUNT:
        name_option = "--name", f"interfaces{interface_count}"
        bench.bloomwall(*name_option, "attach", bench.create_interface(), names)
        for _ in range(interface_count - 1):
            bench.bloomwall(*name_option, "attach", bench.create_interface())
        trials[interface_count] = functools.partial(time_command, BINARY, *name_option, "load", names)
    times = run_interleaved(bench.limit_rounds(5), trials)
    ratio = format_figure(times[INTERFACE_COUNT] / times[1], maximum=5)
    bench.report.add_table(
        "interfaces",
        "Time of `load` by the number of attached interfaces.",
        ["names", "1 interface", f"{INTERFACE_COUNT} interfaces", "ratio"],
        [[format_count(count), *map(format_seconds, times.values()), ratio]],
    )
