"""The largest lists, and worst-case key distributions."""

from collections.abc import Iterable
from pathlib import Path

from bench import data, packets
from bench.driver import Driver, get_kernel_memory
from bench.harness import MILLION, Bench, measure_time_and_memory
from bench.report import format_count, format_figure, format_nanoseconds, format_seconds
from support.product import BINARY


def measure_row(
    bench: Bench,
    title: str,
    kind: str,
    count: int,
    *network_lists: Path,
    prefix: str = "",
    max_bytes_per_entry: float | None = None,
) -> list[str]:
    interface = bench.create_interface()
    lists = data.generate_list(kind, count, prefix), *network_lists
    # The shortest prefixes exceed the coverage limits.
    options = ["--force"] if network_lists else []
    seconds, peak_bytes = measure_time_and_memory(BINARY, "attach", interface, "--name", interface, *lists, *options)
    kernel_bytes = get_kernel_memory(interface)
    packet = packets.build_query_packet(prefix + data.NAME) if kind == "name" else None
    with Driver(bench, data.get_key_size(kind)) as driver:
        # Networks with short prefixes contain some of the unlisted keys.
        subject = driver.open_instance(interface, packet, max_extra_drop_rate=0.5 if network_lists else 0)
        times = driver.time_subjects_on_rings({title: subject}, data.generate_rings(kind, count, (0, 100)))
    bench.detach_instance(interface)
    return [
        f"{format_count(count)} {title}",
        format_seconds(seconds),
        f"{peak_bytes / 1e6:.0f} MB",
        format_figure(peak_bytes / count, "", maximum=max_bytes_per_entry),
        f"{kernel_bytes / 1e6:.1f} MB",
        format_nanoseconds(times[title]),
    ]


def write_networks(kind: str, prefix_lengths: Iterable[int]) -> Path:
    """Returns a list with one network of each prefix length."""
    networks = (data.generate_networks(kind, 1, [length])[0] for length in prefix_lengths)
    return data.write_lines(f"lengths-{kind}", networks)


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    rows = [
        *(
            measure_row(bench, "IPv4 addresses", "ipv4", size, max_bytes_per_entry=40)
            for size in bench.limit_sizes(10 * MILLION, 100 * MILLION)
        ),
        *(measure_row(bench, "names", "name", size) for size in bench.limit_sizes(MILLION, 10 * MILLION)),
        measure_row(bench, "addresses that fill a /8", "dense", bench.limit_size(1 << 24)),
        measure_row(bench, "IPv6 addresses in one /64", "subnet", count),
        measure_row(bench, "IPv4 addresses, and /4 to /31", "ipv4", count, write_networks("ipv4", range(4, 32))),
        measure_row(bench, "IPv6 addresses, and /8 to /127", "ipv6", count, write_networks("ipv6", range(8, 128))),
        measure_row(bench, "names of 116 labels", "name", count, prefix=data.DEEP_PREFIX),
    ]
    bench.report.add_table(
        "scale",
        "One load of each list, the loader's peak memory, and nanoseconds per packet with 0% / 100% listed.",
        ["list", "load", "peak memory", "peak bytes per entry", "kernel memory", "ns per packet"],
        rows,
    )
