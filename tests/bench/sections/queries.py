"""Queries with many live entries, and their effect on a concurrent `add`."""

import signal
import statistics
import time
from pathlib import Path

from bench import data
from bench.harness import MILLION, Bench, measure_time_and_memory, run_interleaved, time_command
from bench.report import format_count, format_figure, format_seconds
from support.product import BINARY
from support.system import BackgroundProcess, wait_until

MAX_CHECK_MILLISECONDS = 20
# Spreads the samples over 2 s, so that they overlap every phase of a slow `check`.
ADD_COUNT, ADD_INTERVAL_SECONDS = 41, 0.05


def run_section(bench: Bench) -> None:
    count = bench.limit_size(5 * MILLION)
    live_entries, networks = data.generate_workload("ipv4", count)
    command = BINARY, "--name", bench.attach_instance(networks)
    time_command(*command, "add", "-", stdin=live_entries)
    check_command = *command, "check", data.get_first_key("ipv4")
    new_addresses = data.iterate_test_addresses()

    def time_add() -> float:
        time.sleep(ADD_INTERVAL_SECONDS)
        return time_command(*command, "add", next(new_addresses))

    def time_range_deletion() -> float:
        time_command(*command, "add", "198.51.100.0/24")
        return time_command(*command, "del", "198.51.100.0/24")

    times = run_interleaved(
        bench.limit_rounds(11),
        {
            "check": lambda: time_command(*check_command),
            "status": lambda: time_command(*command, "status"),
            "del": time_range_deletion,
        },
    )
    _, check_memory = measure_time_and_memory(*check_command)
    add_times = {"`add`": [time_add() for _ in range(bench.limit_rounds(ADD_COUNT))]}

    check_loop = BackgroundProcess(["sh", "-c", 'while "$@"; do :; done', "sh", *check_command], Path("check-loop"))
    bench.cleanup.callback(check_loop.stop, signal.SIGKILL)
    wait_until(check_loop.read_stdout, "the first result of the check loop")
    add_times["`add` while `check` runs in a loop"] = [time_add() for _ in range(bench.limit_rounds(ADD_COUNT))]
    assert check_loop.poll() is None, f"check failed during add: {check_loop.read_stderr()}"

    bench.report.add_table(
        "queries",
        f"Commands with {format_count(count)} live entries, including process startup.",
        ["measurement", "result"],
        [
            ["`check` of a live entry", format_figure(times["check"] * 1000, " ms", maximum=MAX_CHECK_MILLISECONDS)],
            ["`check`, peak memory", f"{check_memory / 1e6:.1f} MB"],
            ["`status`", format_seconds(times["status"])],
            ["`del` of a /24", format_seconds(times["del"])],
            *(
                [f"{title}, median / maximum", " / ".join(map(format_seconds, [statistics.median(runs), max(runs)]))]
                for title, runs in add_times.items()
            ),
        ],
    )
