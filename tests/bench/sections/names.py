"""Time per packet with name rules, and their load time compared with dnsmasq."""

import random

from bench import data, dnsmasq, packets
from bench.driver import Driver
from bench.harness import MILLION, Bench
from bench.report import format_count, format_figure, format_nanoseconds, format_seconds
from support import frames

SUBDOMAIN = f"www.{data.NAME}"
HASH_LOOKUP = "one 16-byte lookup in a hash map"


def report_name_packets(bench: Bench, count: int, interface: str) -> None:
    # Real lists have rules of several depths, and each depth adds a lookup.
    deeper_rules = data.write_lines("deeper", ["||a.b.test^", "||a.b.c.test^", "||a.b.c.d.test^"])
    mixed_depth_interface = bench.attach_instance(*data.generate_workload("name", count), deeper_rules)
    query = packets.build_query_packet(SUBDOMAIN, edns=True)
    with Driver(bench, 16, data.generate_raw_keys("name", count), baselines=["hash"]) as driver:
        results = driver.time_subjects_on_rings(
            {
                "DNS query": driver.open_instance(interface, query),
                "DNS query, with rules of 2 to 5 labels": driver.open_instance(mixed_depth_interface, query),
                "TLS ClientHello": driver.open_instance(interface, packets.build_hello_packet(SUBDOMAIN)),
                "HTTP request": driver.open_instance(interface, packets.build_request_packet(SUBDOMAIN)),
                HASH_LOOKUP: driver.get_baseline("hash"),
                "floor": driver.get_baseline("floor"),
            },
            data.generate_rings("name", count),
        )
    bench.report.add_table(
        "name-packets",
        f"Nanoseconds per packet with 0% / 50% / 100% listed, for {format_count(count)} `||name^` rules, including "
        "the driver. Each ClientHello and request starts a new flow.",
        ["packet", "time", "unlisted, relative to the lookup", "listed, relative to the lookup"],
        [
            [
                title,
                format_nanoseconds(times),
                format_figure(times[0] / results[HASH_LOOKUP][0], maximum=0.5 if title == "DNS query" else None),
                format_figure(times[-1] / results[HASH_LOOKUP][-1], maximum=1 if title == "DNS query" else None),
            ]
            for title, times in results.items()
        ],
    )


def report_tcp_data_packets(bench: Bench, count: int, interface: str) -> None:
    tls_data = frames.build_tcp(b"\x17\3\3" + random.Random(0).randbytes(1400))
    packet = packets.build_address_packet(4)._replace(frame=frames.build_frame("192.0.2.2", payload=tls_data))
    _, networks = data.generate_workload("name", count)
    with Driver(bench, 4) as driver:
        subjects = {name: driver.open_instance(name, packet) for name in (bench.attach_instance(networks), interface)}
        time_without, time_with = driver.time_subjects(subjects, data.generate_ring("ipv4", count, 0), 0).values()
    bench.report.add_table(
        "name-tcp-data",
        "Nanoseconds per TCP data packet that contains no name.",
        ["without names", "with names", "added"],
        [[time_without, time_with, time_with - time_without]],
    )


def report_load_time(bench: Bench, count: int) -> None:
    bloomwall_seconds = bench.time_attach(*data.generate_workload("name", count))
    dnsmasq_seconds = dnsmasq.start_server(bench, count, "127.0.0.1")
    speedup = format_figure(dnsmasq_seconds / bloomwall_seconds, minimum=2)
    bench.report.add_table(
        "name-load",
        "Time from a text file to an active filter, and from the start of dnsmasq to its first response.",
        ["names", "bloomwall", "dnsmasq", "speedup over dnsmasq"],
        [[format_count(count), format_seconds(bloomwall_seconds), format_seconds(dnsmasq_seconds), speedup]],
    )


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    interface = bench.attach_instance(*data.generate_workload("name", count))
    report_name_packets(bench, count, interface)
    report_tcp_data_packets(bench, count, interface)
    report_load_time(bench, count)
