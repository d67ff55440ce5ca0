"""Builds frames layer by layer: build_ethernet(build_ip("203.0.113.7", payload=build_udp(b"data")))."""

import ipaddress
import struct
from typing import NamedTuple

from support.network import HOST4, HOST6, HOST_MAC, PEER_MAC

ETH_IPV4, ETH_ARP, ETH_IPV6, ETH_PPPOE = 0x0800, 0x0806, 0x86DD, 0x8864
DOT1Q, DOT1AD, OLD_QINQ = 0x8100, 0x88A8, 0x9100
ICMP, TCP, UDP, ICMPV6 = 1, 6, 17, 58
HOP_BY_HOP, ROUTING, FRAGMENT, AUTHENTICATION, DESTINATION_OPTIONS = 0, 43, 44, 51, 60
FIN, SYN, RST, PSH, ACK = 0x01, 0x02, 0x04, 0x08, 0x10


class Segment(NamedTuple):
    """The payload of an IP packet. build_ip() computes the checksum, which covers the addresses."""

    protocol: int
    data: bytes
    checksum_offset: int | None = None


def compute_checksum(data):
    total = int.from_bytes(data + b"\0" * (len(data) % 2), "big")
    return 0xFFFF - (total % 0xFFFF or (0xFFFF if total else 0))


def replace_be16(data, offset, value):
    """Returns a copy of `data` with the big-endian 16-bit field at `offset` set to `value`."""
    return data[:offset] + struct.pack("!H", value) + data[offset + 2 :]


def build_udp(data=b"", source_port=40000, port=9):
    return Segment(UDP, struct.pack("!4H", source_port, port, 8 + len(data), 0) + data, 6)


def build_tcp(data=b"", source_port=40000, port=443, sequence=1, acknowledged=1, flags=PSH | ACK, options=b""):
    header = struct.pack(
        "!HHIIBBHHH",
        source_port,
        port,
        sequence % 2**32,
        acknowledged,
        (5 + len(options) // 4) << 4,
        flags,
        65535,
        0,
        0,
    )
    return Segment(TCP, header + options + data, 16)


def build_icmpv6(message_type, body=bytes(4), code=0):
    return Segment(ICMPV6, struct.pack("!BBH", message_type, code, 0) + body, 2)


def encode_dns_name(name):
    labels = [label.encode() for label in name.split(".") if label]
    return b"".join(bytes([len(label)]) + label for label in labels) + b"\0"


def build_dns_query(name, identifier=0x1234, qtype=1, flags=0x0100, edns=False):
    """Returns a DNS message without a transport header. flags=0x8180 makes it a response without answers."""
    header = struct.pack("!6H", identifier, flags, 1, 0, 0, edns)
    option = struct.pack("!BHHIH", 0, 41, 1232, 0, 0) if edns else b""
    return header + encode_dns_name(name) + struct.pack("!HH", qtype, 1) + option


def build_extension_header(header_type, size=8):
    """Returns an IPv6 extension header for build_ip(): (type, the bytes after the next-header field)."""
    length = size // 4 - 2 if header_type == AUTHENTICATION else size // 8 - 1
    return header_type, bytes([length]) + bytes(size - 2)


def _insert_checksum(segment, addresses):
    if segment.checksum_offset is None:
        return segment.data
    pseudo_header = addresses + struct.pack("!II", segment.protocol, len(segment.data))
    value = compute_checksum(pseudo_header + segment.data)
    return replace_be16(segment.data, segment.checksum_offset, value or 0xFFFF)


def _build_ipv4(addresses, protocol, data, hop_limit, options, fragment):
    offset, more_fragments = fragment or (0, False)
    size = 20 + len(options)
    header = (
        struct.pack(
            "!BBHHHBBH",
            0x40 | size // 4,
            0,
            size + len(data),
            1,
            more_fragments << 13 | offset // 8,
            hop_limit,
            protocol,
            0,
        )
        + addresses
        + options
    )
    return replace_be16(header, 10, compute_checksum(header)) + data


def _build_ipv6(addresses, protocol, data, hop_limit, extensions, fragment):
    if fragment:
        offset, more_fragments = fragment
        extensions = [*extensions, (FRAGMENT, struct.pack("!BHI", 0, offset | more_fragments, 1))]
    for header_type, header_tail in reversed(extensions):
        protocol, data = header_type, bytes([protocol]) + header_tail + data
    return struct.pack("!IHBB", 6 << 28, len(data), protocol, hop_limit) + addresses + data


def build_ip(source, destination=None, payload=build_udp(), hop_limit=64, options=b"", extensions=(), fragment=None):
    """Returns a packet in the family of `source`, by default to the host. `fragment` is (offset, more_fragments)."""
    source = ipaddress.ip_address(source)
    destination = ipaddress.ip_address(destination or (HOST4 if source.version == 4 else HOST6))
    addresses = source.packed + destination.packed
    data = _insert_checksum(payload, addresses)
    if source.version == 4:
        return _build_ipv4(addresses, payload.protocol, data, hop_limit, options, fragment)
    return _build_ipv6(addresses, payload.protocol, data, hop_limit, extensions, fragment)


def build_ethernet(packet, tags=(), pppoe=False, ethertype=None, source=PEER_MAC, destination=HOST_MAC):
    """`tags` are the TPIDs of the VLAN tags, outermost first. `ethertype` defaults to that of the IP version."""
    ethertype = ethertype or (ETH_IPV6 if packet[0] >> 4 == 6 else ETH_IPV4)
    if pppoe:
        protocol = 0x57 if ethertype == ETH_IPV6 else 0x21
        ethertype, packet = ETH_PPPOE, struct.pack("!BBHHH", 0x11, 0, 1, len(packet) + 2, protocol) + packet
    header = bytes.fromhex((destination + source).replace(":", ""))
    header += b"".join(struct.pack("!HH", tag, 10 + depth) for depth, tag in enumerate(tags))
    return header + struct.pack("!H", ethertype) + packet


def build_frame(source, destination=None, payload=build_udp(), **ip_options):
    """Returns build_ip() in an untagged Ethernet frame."""
    return build_ethernet(build_ip(source, destination, payload, **ip_options))
