"""Packet templates, into which the driver and the traffic generator write keys."""

from typing import Any, NamedTuple

from bench.data import NAME_PLACEHOLDER
from support import frames, messages


class Packet(NamedTuple):
    frame: bytes
    key_offset: int
    key_size: int
    # Whether the driver changes the IPv4 destination for every packet, which starts a new flow.
    starts_new_flow: bool = False


def build_address_packet(key_size: int) -> Packet:
    """Returns a UDP packet whose key is the source address."""
    if key_size == 4:
        return Packet(frames.build_frame("192.0.2.2", payload=frames.build_udp(bytes(18))), 26, 4)
    return Packet(frames.build_frame("2001:db8::2"), 22, 16)


def locate_placeholder(frame: bytes, starts_new_flow: bool = False) -> Packet:
    """Returns a template whose key is the NAME_PLACEHOLDER in `frame`."""
    return Packet(frame, frame.index(NAME_PLACEHOLDER.encode()), len(NAME_PLACEHOLDER), starts_new_flow)


def _build_name_packet(segment: Any) -> Packet:
    return locate_placeholder(frames.build_frame("192.0.2.2", payload=segment), segment.protocol == frames.TCP)


def build_query_packet(name: str, edns: bool = False) -> Packet:
    return _build_name_packet(frames.build_udp(frames.build_dns_query(name, edns=edns), port=53))


def build_tls_packet(records: bytes) -> Packet:
    return _build_name_packet(frames.build_tcp(records))


def build_hello_packet(name: str) -> Packet:
    """Returns a ClientHello with the server name in the middle of 17 extensions."""
    others = [messages.build_tls_extension(kind, bytes(16)) for kind in range(100, 108)]
    handshake = messages.build_tls_handshake(*others, messages.build_sni_extension(name), *others)
    return build_tls_packet(messages.build_tls_records(handshake))


def build_request_packet(name: str, leading_headers: str = "") -> Packet:
    return _build_name_packet(frames.build_tcp(messages.build_http_request(name, leading_headers), port=80))
