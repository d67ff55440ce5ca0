"""Time from a text file to an active filter, compared with ipset and nftables."""

from bench import data, netfilter
from bench.harness import MILLION, Bench, time_command
from bench.report import format_count, format_figure, format_seconds
from support.system import run_command


def measure_row(bench: Bench, count: int) -> list[str]:
    bloomwall_seconds = bench.time_attach(*data.generate_workload("ipv4", count))
    ipset_seconds = time_command("ipset", "restore", "-file", netfilter.write_ipset_script(count))
    run_command("ipset", "destroy")
    nft_seconds = time_command("nft", "-f", netfilter.write_nft_script(count, bench.create_interface()))
    run_command("nft", "flush", "ruleset")
    return [
        format_count(count),
        *map(format_seconds, (bloomwall_seconds, ipset_seconds, nft_seconds)),
        format_figure(ipset_seconds / bloomwall_seconds, minimum=25 if count == MILLION else None),
        format_figure(nft_seconds / bloomwall_seconds),
    ]


def run_section(bench: Bench) -> None:
    bench.report.add_table(
        "load",
        "Time from a text file to an active filter, for random IPv4 addresses and 1,000 networks. bloomwall's "
        "time is the median of five runs. The others ran once, on input in their own syntax.",
        ["addresses", "bloomwall", "`ipset restore`", "`nft -f`", "speedup over ipset", "speedup over nftables"],
        [measure_row(bench, count) for count in bench.limit_sizes(10_000, MILLION, 10 * MILLION)],
    )
