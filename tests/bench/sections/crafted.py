"""The most expensive packets known that a sender can craft."""

from bench import data, packets
from bench.driver import Driver
from bench.harness import MILLION, Bench
from bench.packets import Packet
from bench.report import format_count
from support import frames, messages

DEEP_NAME = data.DEEP_PREFIX + data.NAME
# Bytes reserved for the IP and TCP headers and the fixed part of a message.
HEADER_SIZE = 220


def build_padded_hello(extension_count: int) -> bytes:
    """Returns a ClientHello handshake with `extension_count` empty extensions before the server name."""
    padding = messages.build_tls_extension(messages.PADDING) * extension_count
    return bytes(messages.build_tls_handshake(padding, messages.build_sni_extension(data.NAME)))


def build_full_size_packets(mtu: int) -> dict[str, Packet]:
    """Returns packets that precede the name with as many small elements as fit in `mtu`."""
    capacity = mtu - HEADER_SIZE
    # In one-byte records, each 4-byte extension takes 24 bytes.
    hello = build_padded_hello(capacity // 24 - 18)
    name_offset = hello.index(data.NAME_PLACEHOLDER.encode())
    return {
        "ClientHello with empty extensions": packets.build_tls_packet(
            messages.build_tls_records(build_padded_hello(capacity // 4))
        ),
        "ClientHello in one-byte records": packets.build_tls_packet(
            messages.build_tls_records(hello[:name_offset], 1) + messages.build_tls_records(hello[name_offset:])
        ),
        "request with short headers": packets.build_request_packet(data.NAME, "h:\r\n" * (capacity // 4)),
        "request with one long header": packets.build_request_packet(data.NAME, f"Cookie: {'a' * capacity}\r\n"),
    }


def build_crafted_packets() -> dict[str, Packet]:
    encapsulated_query = frames.build_ethernet(
        frames.build_ip(
            "2001:db8::2",
            payload=frames.build_udp(frames.build_dns_query(DEEP_NAME), port=53),
            extensions=[frames.build_extension_header(frames.DESTINATION_OPTIONS)] * 7,
        ),
        tags=[frames.DOT1Q] * 8,
        pppoe=True,
    )
    result = {
        "query for 116 labels": packets.build_query_packet(DEEP_NAME),
        "that query with 8 VLAN tags, PPPoE and 7 IPv6 headers": packets.locate_placeholder(encapsulated_query),
        "request for 116 labels": packets.build_request_packet(DEEP_NAME),
    }
    for mtu in 1500, 9000:
        for title, packet in build_full_size_packets(mtu).items():
            # The driver can write only to the first fragment, so a jumbo frame gets its key in the MAC address.
            result[f"{title}, MTU {mtu}"] = packet if mtu == 1500 else packet._replace(key_offset=0, key_size=4)
    return result


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    lists = data.generate_workload("name", count)
    all_depths = data.write_lines("depths", (f"||{'b.' * label_count}test^" for label_count in range(1, 125)))
    interfaces = bench.attach_instance(*lists), bench.attach_instance(*lists, all_depths)
    rows = []
    with Driver(bench, 16) as driver:
        for title, packet in build_crafted_packets().items():
            subjects = {interface: driver.open_instance(interface, packet) for interface in interfaces}
            times = driver.time_subjects(subjects, data.generate_ring("name", count, 0), 0)
            rows.append((title, len(packet.frame), times[interfaces[0]], times[interfaces[1]]))
    rows.sort(key=lambda row: row[3], reverse=True)
    bench.report.add_table(
        "crafted",
        f"Nanoseconds per crafted packet with an unlisted name, for {format_count(count)} rules, slowest first.",
        ["packet", "bytes", "rules of two labels", "rules of every depth"],
        rows,
    )
