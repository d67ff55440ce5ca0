"""The overhead of --egress on a bulk TCP transfer."""

import functools
import random
import socket
import time

from bench import data
from bench.harness import MILLION, Bench, Link, run_interleaved
from bench.report import format_count, format_figure

TLS_DATA = b"\x17\3\3" + random.Random(0).randbytes((1 << 18) - 3)


def open_connection(bench: Bench, link: Link) -> tuple[socket.socket, socket.socket]:
    """Connects to the peer of `link`, and returns the sending and the receiving socket."""
    listener = link.peer.open_socket()
    listener.bind((link.peer_address, 443))
    listener.listen()
    sender = bench.host.open_socket()
    sender.settimeout(5)
    sender.connect((link.peer_address, 443))
    sender.setblocking(False)
    return sender, bench.cleanup.enter_context(listener.accept()[0])


def measure_throughput(sender: socket.socket, receiver: socket.socket, byte_count: int) -> float:
    """Returns Gbit/s. One thread sends and receives, so that a second CPU cannot hide the filter's cost."""
    buffer, received, start_time = bytearray(len(TLS_DATA)), 0, time.perf_counter()
    while received < byte_count:
        received += receiver.recv_into(buffer, sender.send(TLS_DATA), socket.MSG_WAITALL)
    return received * 8 / (time.perf_counter() - start_time) / 1e9


def run_section(bench: Bench) -> None:
    count, byte_count = bench.limit_size(MILLION), 1 << (24 if bench.is_short_run else 28)
    lists = *data.generate_workload("ipv4", count), data.generate_list("name", count, "||", "^")
    trials = {}
    for name in "without", "with":
        options = ["--egress"] if name == "with" else []
        link = bench.create_link()
        bench.attach_instance(*lists, *options, interface=link.interface)
        trials[name] = functools.partial(measure_throughput, *open_connection(bench, link), byte_count)
    rates = run_interleaved(bench.limit_rounds(61), trials)
    egress_counts = bench.bloomwall.get_packet_counts(link.interface, "egress_counters")
    assert egress_counts.get("passed"), f"the egress program on {link.interface} passed no packet"
    overhead_percent = (rates["without"] / rates["with"] - 1) * 100
    bench.report.add_table(
        "egress",
        f"Gbit/s of one TCP connection over a veth pair, with {format_count(count)} addresses and as many names.",
        ["without `--egress`", "with `--egress`", "added time"],
        [[f"{rates['without']:.1f}", f"{rates['with']:.1f}", format_figure(overhead_percent, "%", maximum=3)]],
    )
