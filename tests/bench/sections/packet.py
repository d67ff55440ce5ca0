"""Time per packet, compared with the kernel's map types."""

from bench import data, plot
from bench.driver import Driver, compute_min_speedup
from bench.harness import MILLION, Bench
from bench.report import format_count, format_figure, format_nanoseconds

BASELINES = {"hash map": "hash", "LPM trie": "trie", "kernel Bloom map": "bloom", "floor": "floor"}
# The key kind and count of each row, and its target speedups over the hash map and the trie.
MIN_SPEEDUPS: dict[tuple[str, int], tuple[float | None, float | None]] = {
    ("ipv4", 10_000): (1, None),
    ("ipv4", MILLION): (4, 5),
    ("ipv4", 10 * MILLION): (3, None),
    ("ipv6", MILLION): (3, None),
}


def time_packets(bench: Bench, kind: str, count: int) -> dict[str, list[float]]:
    interface = bench.attach_instance(*data.generate_workload(kind, count))
    keys, networks = data.generate_raw_keys(kind, count), data.generate_networks(kind)
    with Driver(bench, data.get_key_size(kind), keys, networks, BASELINES.values()) as driver:
        subjects = {"bloomwall": driver.open_instance(interface)}
        subjects |= {title: driver.get_baseline(name) for title, name in BASELINES.items()}
        times = driver.time_subjects_on_rings(subjects, data.generate_rings(kind, count))
    bench.detach_instance(interface)
    return times


def run_section(bench: Bench) -> None:
    cases = sorted({(kind, bench.limit_size(count)) for kind, count in MIN_SPEEDUPS})
    labels = [f"{format_count(count)} IPv{kind[-1]}" for kind, count in cases]
    results = [time_packets(bench, *case) for case in cases]
    rows = [
        [
            label,
            *map(format_nanoseconds, times.values()),
            *(
                format_figure(compute_min_speedup(times[baseline], times["bloomwall"]), minimum=target)
                for baseline, target in zip(BASELINES, MIN_SPEEDUPS.get(case, (None, None)))
            ),
        ]
        for case, label, times in zip(cases, labels, results)
    ]
    bench.report.add_table(
        "packet",
        "Nanoseconds per packet with 0% / 50% / 100% of packets listed, including the driver. bloomwall and the "
        "trie also contain 1,000 networks. The floor only parses and counts. Each speedup is the lowest of the three.",
        ["addresses", *results[0], "speedup over the hash map", "speedup over the trie"],
        rows,
    )
    bench.report.add_plot(
        "packet.svg",
        "Time per packet",
        plot.render_bar_chart(
            "Nanoseconds per packet, with half of the packets listed",
            "addresses in the list",
            labels,
            {name: [times[name][1] for times in results] for name in results[0]},
        ),
    )
