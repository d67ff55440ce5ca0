"""Common commands on a large list."""

from bench import data
from bench.harness import MILLION, Bench, run_interleaved, time_command
from bench.report import format_count, format_seconds
from support.product import BINARY


def run_section(bench: Bench) -> None:
    count, query_count = bench.limit_size(10 * MILLION), bench.limit_size(MILLION)
    command = BINARY, "--name", bench.attach_instance(*data.generate_workload("ipv4", count))
    listed_address, queries = data.get_first_key("ipv4"), data.generate_list("ipv4", query_count)
    new_addresses = data.iterate_test_addresses()

    times = run_interleaved(
        bench.limit_rounds(21),
        {
            "`status`": lambda: time_command(*command, "status"),
            "`check` of a listed address": lambda: time_command(*command, "check", listed_address),
            "`add` of an address": lambda: time_command(*command, "add", next(new_addresses)),
        },
    )
    bulk_check_title = f"`check -` of {format_count(query_count)} listed addresses"
    times |= run_interleaved(
        bench.limit_rounds(3),
        {
            bulk_check_title: lambda: time_command(*command, "check", "-", stdin=queries),
            "`reload`": lambda: time_command(*command, "reload"),
        },
    )
    bench.report.add_table(
        "commands",
        f"Commands on {format_count(count)} addresses, including process startup.",
        ["command", "time"],
        [[title, format_seconds(seconds)] for title, seconds in times.items()],
    )
