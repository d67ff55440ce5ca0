"""A flood from listed sources on a veth pair, compared with an nftables set."""

import functools
import re
import socket

from bench import data, netfilter, traffic
from bench.driver import Driver
from bench.harness import MILLION, Bench, run_interleaved
from bench.packets import build_address_packet
from bench.report import format_count, format_figure
from support.system import run_command

NFT_DROP_ALL = """table netdev drop_all {{
chain input {{ type filter hook ingress device {} priority 0; counter drop; }}
}}
"""


def get_nft_drop_count(table: str) -> int:
    chain = run_command("nft", "list", "chain", "netdev", table, "input").stdout
    return sum(map(int, re.findall(r"packets (\d+)", chain)))


def run_section(bench: Bench) -> None:
    count, round_count = bench.limit_size(MILLION), bench.limit_rounds(31)
    batch_count = 100 if bench.is_short_run else 1500
    links = {name: bench.create_link() for name in ("xdp_drop_all", "bloomwall", "nft_drop_all", "nft_set")}
    interfaces = {name: link.interface for name, link in links.items()}
    driver = bench.cleanup.enter_context(Driver(bench, 4))

    bench.attach_instance(*data.generate_workload("ipv4", count), interface=interfaces["bloomwall"])
    run_command("nft", "-f", "-", input=NFT_DROP_ALL.format(interfaces["nft_drop_all"]))
    run_command("nft", "-f", netfilter.write_nft_script(count, interfaces["nft_set"]))
    xdp_drop_all = driver.attach_drop_all(socket.if_nametoindex(interfaces["xdp_drop_all"]))
    ring_file = data.generate_ring_file("ipv4", count, 100)

    def time_flood(sender: socket.socket) -> float:
        return traffic.send_batches("send", sender, batch_count, build_address_packet(4), ring_file)[0]

    trials = {name: functools.partial(time_flood, link.peer.open_packet_socket()) for name, link in links.items()}
    times = run_interleaved(round_count, trials)
    sent_count = round_count * batch_count * traffic.BATCH_SIZE
    drop_counts = {
        "xdp_drop_all": xdp_drop_all.get_drop_count(),
        "bloomwall": driver.open_instance(interfaces["bloomwall"]).get_drop_count(),
        "nft_drop_all": get_nft_drop_count("drop_all"),
        "nft_set": get_nft_drop_count("listed"),
    }
    for name, drop_count in drop_counts.items():
        assert drop_count >= sent_count, f"{name} dropped {drop_count} of {sent_count} packets"
    bloomwall_cost, nft_cost = times["bloomwall"] - times["xdp_drop_all"], times["nft_set"] - times["nft_drop_all"]
    ratio = format_figure(bloomwall_cost / nft_cost, maximum=1 / 3)
    bench.report.add_table(
        "flood",
        f"Nanoseconds per packet in a flood from {format_count(count)} listed sources, including the sender's time.",
        ["filter", "same hook, dropping everything", "with the list", "added", "relative to nftables"],
        [
            ["bloomwall, native XDP", times["xdp_drop_all"], times["bloomwall"], bloomwall_cost, ratio],
            ["nftables, netdev ingress", times["nft_drop_all"], times["nft_set"], nft_cost, ""],
        ],
    )
