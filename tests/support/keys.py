"""Tests keys against a program: addresses as packet sources, and names in DNS queries."""

import socket

from support import frames
from support.bpf import PASS
from support.network import PEER4

_IPV4_TEMPLATE, _IPV6_TEMPLATE = frames.build_frame(PEER4), frames.build_frame("::2")


def build_probe_frame(key):
    """Returns a frame for `key`. Faster than build_frame(): it skips the checksums, which no program verifies."""
    if ":" in key:
        return _IPV6_TEMPLATE[:22] + socket.inet_pton(socket.AF_INET6, key) + _IPV6_TEMPLATE[38:]
    if key[-1].isdigit():
        return _IPV4_TEMPLATE[:26] + socket.inet_aton(key) + _IPV4_TEMPLATE[30:]
    return frames.build_frame(PEER4, payload=frames.build_udp(frames.build_dns_query(key), port=53))


def get_dropped_keys(program, keys):
    return [key for key in keys if program.get_verdict(build_probe_frame(key)) != PASS]


def format_ipv4(number):
    return socket.inet_ntoa(number.to_bytes(4, "big"))


def format_ipv6(number):
    return socket.inet_ntop(socket.AF_INET6, number.to_bytes(16, "big"))
