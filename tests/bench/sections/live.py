"""Live entries on top of a large list, compared with ipset."""

from bench import data, netfilter
from bench.driver import Driver
from bench.harness import MILLION, Bench, run_interleaved, time_command
from bench.report import format_count, format_figure, format_seconds
from support.product import BINARY
from support.system import run_command


def report_add_times(bench: Bench, count: int, batch: list[str]) -> None:
    add_command = BINARY, "add", "--name", bench.attach_instance(*data.generate_workload("ipv4", count))
    run_command("ipset", "restore", "-file", netfilter.write_ipset_script(count))
    run_command("ipset", "create", "bans", "hash:ip", "maxelem", 2 * len(batch))

    new_addresses = data.iterate_test_addresses()
    single_times = run_interleaved(
        bench.limit_rounds(51),
        {
            "bloomwall": lambda: time_command(*add_command, next(new_addresses)),
            "ipset": lambda: time_command("ipset", "add", "bans", next(new_addresses)),
        },
    )
    ipset_batch = data.write_lines("ipset-batch", (f"add bans {address}" for address in batch))
    batch_times = {
        "bloomwall": time_command(*add_command, "-", stdin=data.write_lines("batch", batch)),
        "ipset": time_command("ipset", "restore", "-exist", stdin=ipset_batch),
    }

    def format_row(title: str, times: dict[str, float], max_ratio: float) -> list[str]:
        ratio = format_figure(times["bloomwall"] / times["ipset"], maximum=max_ratio)
        return [title, *map(format_seconds, times.values()), ratio]

    bench.report.add_table(
        "live-add",
        f"Live entries on top of a list of {format_count(count)} addresses.",
        ["operation", "bloomwall", "ipset", "relative to ipset"],
        [
            format_row("add one address", single_times, 5),
            format_row(f"add {format_count(len(batch))} from standard input", batch_times, 1),
        ],
    )


def report_packet_times(bench: Bench, count: int, live_entries: list[str]) -> None:
    interfaces = [bench.attach_instance(*data.generate_workload("ipv4", count)) for _ in range(2)]
    bench.bloomwall("add", "--name", interfaces[1], "-", input="\n".join(live_entries))
    with Driver(bench, 4) as driver:
        subjects = {interface: driver.open_instance(interface) for interface in interfaces}
        time_without, time_with = driver.time_subjects(subjects, data.generate_ring("ipv4", count, 0), 0).values()
    bench.report.add_table(
        "live-packet",
        "Nanoseconds per unlisted packet.",
        ["no live entries", f"{format_count(len(live_entries))} live entries", "added"],
        [[time_without, time_with, format_figure(time_with - time_without, " ns", maximum=10)]],
    )


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    batch = data.generate_unlisted_addresses(count, bench.limit_size(100_000))
    report_add_times(bench, count, batch)
    report_packet_times(bench, count, batch[:10_000])
