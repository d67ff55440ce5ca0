"""This build compared with the last release: the README's commands, and time per packet."""

import functools
import ipaddress
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from bench import data, packets, real_lists
from bench.driver import Driver
from bench.harness import MILLION, Bench, run_interleaved, time_command
from bench.report import format_count, format_figure, format_seconds
from support.product import BINARY, RELEASE_BINARY
from support.system import run_command

BINARIES: tuple[Path, Path] = RELEASE_BINARY, BINARY
# The time per packet also depends on where the kernel allocates the tables, which more rounds do not average out.
COMMAND_NOISE, PACKET_NOISE = 0.05, 0.1
FAST_ROUND_COUNT, SLOW_ROUND_COUNT = 100, 10

Row = list[str]


def format_row(title: str, times: Mapping[Path, float], format_time: Callable[[float], str], noise: float) -> Row:
    ratio = format_figure(times[BINARY] / times[RELEASE_BINARY], maximum=1 + noise)
    return [title, *(format_time(times[binary]) for binary in BINARIES), ratio]


def add_table(bench: Bench, name: str, caption: str, noise: float, rows: list[Row]) -> None:
    bench.report.add_table(
        name,
        f"{caption} The target is no slower than the release, with an allowance of {noise:.0%} for noise.",
        ["measurement", "release", "this build", "relative to the release"],
        rows,
    )


def compare_trial(bench: Bench, title: str, round_count: int, run_trial: Callable[[Path], float]) -> Row:
    """Interleaves `run_trial`, which takes a binary and returns seconds, for both builds."""
    trials = {binary: functools.partial(run_trial, binary) for binary in BINARIES}
    return format_row(title, run_interleaved(bench.limit_rounds(round_count), trials), format_seconds, COMMAND_NOISE)


def compare_attach(bench: Bench, title: str, arguments: Sequence[object]) -> Row:
    return compare_trial(
        bench, title, SLOW_ROUND_COUNT, lambda binary: bench.time_attach(*arguments, round_count=1, binary=binary)
    )


def compare_batch_add(bench: Bench, arguments: Sequence[object]) -> Row:
    count = bench.limit_size(100_000)
    batch = data.write_lines("batch", data.generate_unlisted_addresses(bench.limit_size(MILLION), count))

    def time_batch_add(binary: Path) -> float:
        # Each round needs a new instance, because live entries persist under an instance's name.
        instance = bench.attach_instance(*arguments, binary=binary)
        seconds = time_command(binary, "--name", instance, "add", "-", stdin=batch)
        bench.detach_instance(instance, binary)
        return seconds

    return compare_trial(bench, f"`add -` of {format_count(count)} addresses", SLOW_ROUND_COUNT, time_batch_add)


def compare_commands(
    bench: Bench, arguments: Sequence[object], queries: Path, other_loads: Mapping[str, Sequence[object]]
) -> Iterator[Row]:
    """Times the commands on an instance attached with `arguments`, then a `load` of each of `other_loads`.

    `queries` contains addresses for `check`.
    """
    yield compare_attach(bench, "`attach`", arguments)
    instances = {binary: bench.create_interface() for binary in BINARIES}
    for binary, instance in instances.items():
        time_command(binary, "attach", instance, "--name", instance, *arguments)

    def compare_command(
        title: str, round_count: int, get_arguments: Callable[[Path], Sequence[object]], stdin: Path | str = "/dev/null"
    ) -> Row:
        def time_binary(binary: Path) -> float:
            # Exit status 1 is a result of `check` and `del`. Errors exit with 2.
            return time_command(binary, "--name", instances[binary], *get_arguments(binary), stdin=stdin, max_status=1)

        return compare_trial(bench, title, round_count, time_binary)

    addresses = queries.read_text().split()
    yield compare_command("`reload`", SLOW_ROUND_COUNT, lambda _: ["reload"])
    yield compare_command("`status`", FAST_ROUND_COUNT, lambda _: ["status"])
    yield compare_command("`check` of one address", FAST_ROUND_COUNT, lambda _: ["check", addresses[0]])
    bulk_check_title = f"`check -` of {format_count(len(addresses))} addresses"
    yield compare_command(bulk_check_title, SLOW_ROUND_COUNT, lambda _: ["check", "-"], queries)
    for command in "add", "del":
        keys = {binary: data.iterate_test_addresses() for binary in BINARIES}
        yield compare_command(
            f"`{command}` of one address", FAST_ROUND_COUNT, lambda binary: [command, next(keys[binary])]
        )
    yield compare_batch_add(bench, arguments)

    yield compare_command("`load`", SLOW_ROUND_COUNT, lambda _: ["load", *arguments])
    images = {binary: f"{instance}.image" for binary, instance in instances.items()}
    for binary, image in images.items():
        time_command(binary, "compile", "-o", image, *arguments)
    yield compare_command("`load` of an image", SLOW_ROUND_COUNT, lambda binary: ["load", images[binary]])
    for title, lists in other_loads.items():
        yield compare_command(f"`load` of {title}", SLOW_ROUND_COUNT, lambda _: ["load", *lists])
    for binary, instance in instances.items():
        bench.detach_instance(instance, binary)


def compare_packets(
    bench: Bench, title: str, interfaces: Mapping[Path, str], packet: packets.Packet, rings: data.Rings
) -> Iterator[Row]:
    with Driver(bench, packet.key_size) as driver:
        subjects = {binary: driver.open_instance(interface, packet) for binary, interface in interfaces.items()}
        for percent, ring in rings.items():
            times = driver.time_subjects(subjects, ring, percent, round_count=8)
            yield format_row(f"{title}, {percent}% listed", times, "{:.0f} ns".format, PACKET_NOISE)


def compare_generated_packets(bench: Bench, count: int) -> Iterator[Row]:
    templates = {
        "ipv4": {"IPv4": packets.build_address_packet(4)},
        "ipv6": {"IPv6": packets.build_address_packet(16)},
        "name": {
            "DNS query": packets.build_query_packet(data.NAME, edns=True),
            "TLS ClientHello": packets.build_hello_packet(data.NAME),
            "HTTP request": packets.build_request_packet(data.NAME),
        },
    }
    for kind, packets_by_title in templates.items():
        lists = data.generate_workload(kind, count)
        interfaces = {binary: bench.attach_instance(*lists, binary=binary) for binary in BINARIES}
        for title, packet in packets_by_title.items():
            yield from compare_packets(bench, title, interfaces, packet, data.generate_rings(kind, count, (0, 100)))


def compare_real_packets(bench: Bench, address_lists: list[real_lists.AddressList]) -> Iterator[Row]:
    for address_list in address_lists:
        interfaces = {binary: address_list.attach_instance(bench, binary) for binary in BINARIES}
        packet = packets.build_address_packet(address_list.key_size)
        rings = real_lists.sample_rings(bench, address_list, [50])
        yield from compare_packets(bench, f"`{address_list.name}`", interfaces, packet, rings)


def is_readable_by_both(path: Path) -> bool:
    results = (run_command(binary, "compile", "-o", "probe.image", path, status=None) for binary in BINARIES)
    return all(result.returncode == 0 for result in results)


def report_generated_commands(bench: Bench, count: int) -> None:
    small_count = bench.limit_size(10_000)
    small_lists = *data.generate_workload("ipv4", small_count), data.generate_list("name", small_count, "0.0.0.0 ")
    other_loads = {f"{format_count(count)} names": data.generate_workload("name", count)}
    rows = [
        *compare_commands(bench, data.generate_workload("ipv4", count), data.generate_list("ipv4", count), other_loads),
        compare_attach(bench, f"`attach` of {format_count(small_count)} addresses and as many names", small_lists),
    ]
    caption = f"Commands on {format_count(count)} IPv4 addresses and 1,000 networks, unless a row names other lists."
    add_table(bench, "release-commands", caption, COMMAND_NOISE, rows)


def report_real_commands(bench: Bench, count: int, address_lists: list[real_lists.AddressList]) -> None:
    paths = list(filter(is_readable_by_both, real_lists.list_files(bench)))
    networks = [network for item in address_lists for network in item.networks if item.key_size == 4]
    if not networks:
        bench.report.add_text("Commands on real lists skipped: LISTS contains no IPv4 list to sample keys from.")
        return
    keys = map(ipaddress.IPv4Address, real_lists.sample_listed_keys(networks, count, random.Random(0)))
    queries = data.write_lines("queries", keys)
    rows = list(compare_commands(bench, paths, queries, {}))
    caption = f"Commands on the {len(paths)} real lists that both builds accept, loaded together."
    add_table(bench, "release-real-commands", caption, COMMAND_NOISE, rows)


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    address_lists = list(real_lists.read_address_lists(bench))
    report_generated_commands(bench, count)
    if bench.list_directory:
        report_real_commands(bench, count, address_lists)
    rows = [*compare_generated_packets(bench, count), *compare_real_packets(bench, address_lists)]
    caption = f"Time per packet, including the driver. Generated lists have {format_count(count)} entries."
    add_table(bench, "release-packets", caption, PACKET_NOISE, rows)
