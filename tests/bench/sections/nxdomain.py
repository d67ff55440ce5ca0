"""The rate of NXDOMAIN responses for listed names, compared with dnsmasq."""

import functools
import socket
import struct

from bench import data, dnsmasq, packets, traffic
from bench.harness import MILLION, Bench, Link, run_interleaved
from bench.report import format_count, format_figure
from support.frames import build_dns_query

QUERY = packets.locate_placeholder(build_dns_query(data.NAME))


def open_client(link: Link) -> socket.socket:
    """Returns a UDP socket on the peer of `link`, connected to port 53 of the benchmark's host."""
    # A veth receives XDP_TX frames only in NAPI mode, which GRO enables.
    link.peer.run_command("ethtool", "-K", "eth0", "gro", "on")
    client: socket.socket = link.peer.open_socket(socket.AF_INET, socket.SOCK_DGRAM)
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 5, 0))
    client.connect((link.address, 53))
    return client


def run_section(bench: Bench) -> None:
    count, batch_count = bench.limit_size(MILLION), 50 if bench.is_short_run else 1500
    links = {name: bench.create_link() for name in ("bloomwall", "dnsmasq")}
    names, ring_file = data.generate_list("name", count, "||", "^"), data.generate_ring_file("name", count, 100)
    bench.attach_instance(names, "--dns-reply", "nxdomain", interface=links["bloomwall"].interface)
    dnsmasq.start_server(bench, count, links["dnsmasq"].address)

    def measure_response_rate(client: socket.socket) -> float:
        nanoseconds, nxdomain_count = traffic.send_batches("query", client, batch_count, QUERY, ring_file)
        query_count = batch_count * traffic.BATCH_SIZE
        assert nxdomain_count == query_count, f"{nxdomain_count} of {query_count} responses were NXDOMAIN"
        return 1e9 / nanoseconds

    trials = {name: functools.partial(measure_response_rate, open_client(link)) for name, link in links.items()}
    rates = run_interleaved(bench.limit_rounds(5), trials)
    speedup = format_figure(rates["bloomwall"] / rates["dnsmasq"], minimum=3)
    bench.report.add_table(
        "nxdomain",
        f"NXDOMAIN responses per second over a veth pair, to one client with {traffic.BATCH_SIZE} queries in flight. "
        "bloomwall responds on the client's CPU, so the sender limits its rate.",
        ["names", "bloomwall", "dnsmasq", "speedup over dnsmasq"],
        [[format_count(count), *map(format_count, rates.values()), speedup]],
    )
