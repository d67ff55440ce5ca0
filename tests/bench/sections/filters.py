"""The filter kinds with --fpr: size, false-positive rate, load time and time per packet."""

import json

from bench import data, plot
from bench.driver import Driver, compute_min_speedup, get_kernel_memory
from bench.harness import MILLION, TOOL_DIRECTORY, Bench
from bench.report import format_count, format_figure, format_nanoseconds, format_seconds
from support.system import run_command

KINDS = "blocked", "classic", "kernel", "cuckoo", "quotient"
RATES = 1e-2, 1e-3, 1e-4, 1e-5


def format_percent(rate: float) -> str:
    return f"{rate * 100:.3g}%"


def build_arguments(count: int, kind: str, rate: float) -> list[object]:
    return [data.generate_list("ipv4", count), "--filter", kind, "--fpr", rate]


def get_bits_per_key(bench: Bench, count: int, rate: float) -> dict[str, float]:
    """Returns the size that `bloomwall plan` predicts for each kind."""
    plan = json.loads(bench.bloomwall("plan", "--entries", count, "--fpr", rate, "--json").stdout)
    return {kind: plan["kinds"][kind]["bits_per_key"] for kind in KINDS}


def report_times(bench: Bench, count: int) -> None:
    interfaces = {kind: bench.attach_instance(*build_arguments(count, kind, 0.01)) for kind in KINDS}
    with Driver(bench, 4) as driver:
        times = driver.time_subjects_on_rings(
            {kind: driver.open_instance(interface, max_extra_drop_rate=0.01) for kind, interface in interfaces.items()},
            data.generate_rings("ipv4", count),
        )
    bits = get_bits_per_key(bench, count, 0.01)
    bench.report.add_table(
        "filter-times",
        f"{format_count(count)} IPv4 addresses at `--fpr 0.01`. Nanoseconds per packet are for 0% / 50% / 100% listed.",
        ["kind", "bits per key", "all maps", "load", "ns per packet", "speedup over `kernel`"],
        [
            [
                f"`{kind}`",
                format_figure(bits[kind], "", maximum=11 if kind == "blocked" else None),
                f"{get_kernel_memory(interface) / 1e6:.2f} MB",
                format_seconds(bench.time_attach(*build_arguments(count, kind, 0.01), round_count=3)),
                format_nanoseconds(times[kind]),
                format_figure(
                    compute_min_speedup(times["kernel"], times[kind]), minimum=1 if kind == "blocked" else None
                ),
            ]
            for kind, interface in interfaces.items()
        ],
    )


def report_false_positive_rates(bench: Bench, count: int) -> None:
    packet_count = 100_000 if bench.is_short_run else data.RING_KEY_COUNT
    bits = {rate: get_bits_per_key(bench, count, rate) for rate in RATES}
    with Driver(bench, 4) as driver:
        driver.set_ring(data.generate_ring("ipv4", count, 0))

        def measure_cell(kind: str, rate: float) -> str:
            interface = bench.attach_instance(*build_arguments(count, kind, rate))
            observed_rate = driver.measure_drop_rate(driver.open_instance(interface), packet_count)
            bench.detach_instance(interface)
            return f"{bits[rate][kind]:.1f} bits, {format_percent(observed_rate)}"

        rows = [[f"`{kind}`", *(measure_cell(kind, rate) for rate in RATES)] for kind in KINDS]
    labels = list(map(format_percent, RATES))
    bench.report.add_table(
        "filter-rates",
        f"Bits per key, and the drop rate of {format_count(packet_count)} unlisted sources, for each `--fpr`. "
        "The lowest rates are based on few drops, so they are imprecise.",
        ["kind", *labels],
        rows,
    )
    bench.report.add_plot(
        "filters.svg",
        "Memory by false-positive rate",
        plot.render_line_chart(
            f"Bits per key, for {format_count(count)} keys",
            "false-positive rate",
            labels,
            {kind: [bits[rate][kind] for rate in RATES] for kind in KINDS},
        ),
    )


def report_overfill(bench: Bench) -> None:
    header, *rows = (line.split("\t") for line in run_command(TOOL_DIRECTORY / "overfill").stdout.splitlines())
    bench.report.add_table(
        "filter-overfill", "False-positive rate of a filter over capacity. A load never exceeds capacity.", header, rows
    )


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    report_times(bench, count)
    report_false_positive_rates(bench, count)
    report_overfill(bench)
