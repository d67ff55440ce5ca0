"""Kernel memory, compared with the kernel's map types."""

from bench import data
from bench.driver import Driver, get_kernel_memory
from bench.harness import MILLION, Bench
from bench.report import format_count, format_figure

# The key kind and count of each row, and its target.
MAX_BYTES_PER_ENTRY = {
    ("ipv4", 10_000): None,
    ("ipv4", MILLION): 6,
    ("ipv4", 10 * MILLION): None,
    ("ipv6", MILLION): None,
    ("name", MILLION): 40,
}
TITLES = {"ipv4": "IPv4 addresses", "ipv6": "IPv6 addresses", "name": "names of 24 characters"}
BASELINES = "hash", "trie", "bloom"


def measure_baseline_cells(bench: Bench, kind: str, count: int) -> list[str]:
    # The baselines are slow to fill, and their size per key barely depends on the count.
    if kind == "name" or count > MILLION:
        return ["-"] * len(BASELINES)
    keys, networks = data.generate_raw_keys(kind, count), data.generate_networks(kind)
    with Driver(bench, data.get_key_size(kind), keys, networks, BASELINES) as driver:
        return [f"{driver.get_baseline_memory(name) / count:.1f}" for name in BASELINES]


def measure_row(bench: Bench, kind: str, count: int) -> list[str]:
    _, networks = data.generate_workload(kind, count)
    interface = bench.attach_instance(data.generate_list(kind, count), networks)
    total_bytes = get_kernel_memory(interface)
    bench.detach_instance(interface)
    return [
        f"{format_count(count)} {TITLES[kind]}",
        f"{total_bytes / 1e6:.2f} MB",
        format_figure(total_bytes / count, "", maximum=MAX_BYTES_PER_ENTRY.get((kind, count))),
        *measure_baseline_cells(bench, kind, count),
    ]


def run_section(bench: Bench) -> None:
    cases = sorted({(kind, bench.limit_size(count)) for kind, count in MAX_BYTES_PER_ENTRY})
    bench.report.add_table(
        "memory",
        "Kernel memory of all maps, including counters and 1,000 networks, and bytes per entry.",
        ["list", "total", "bloomwall", "hash map", "LPM trie", "kernel Bloom map (not exact)"],
        [measure_row(bench, *case) for case in cases],
    )
