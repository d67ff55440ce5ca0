"""Mutated frames get the same verdict from the kernel as from support/name_model.py."""

import collections
import ipaddress

import pytest

from support import frames, messages, name_model
from support.bpf import PASS
from support.system import IN_GUEST, get_test_setting

NAMES = [
    "ads.example",
    "ADS.example.",
    "a.b.tree.example",
    "x.ads.example",
    "n" * 60 + ".tree.example",
    "y." * 120 + "tree.example",
]
# Delimiters, lengths and type codes that the parsers branch on.
SIGNIFICANT_BYTES = b"\0\1\2\4\5\6\x0b\x11\x16\x2c\x3f\x40\xc0\xff\r\n\t .:/@?*-Aa"


def is_listed(labels):
    return labels == (b"ads", b"example") or labels[-2:] == (b"tree", b"example")


def generate_payload(rng):
    name, other_name = rng.choice(NAMES), rng.choice(["a.test", *NAMES])
    return rng.choice(
        [
            lambda: frames.build_udp(frames.build_dns_query(name, edns=rng.random() < 0.5), port=53),
            lambda: frames.build_tcp(messages.build_dns_stream(other_name, name), 53),
            lambda: frames.build_tcp(
                messages.build_client_hello(name, rng.choice([0, 9, 600]), 3, rng.choice([1, 30, 999]))
            ),
            lambda: frames.build_tcp(messages.CHANGE_CIPHER_SPEC + messages.build_client_hello(name)),
            lambda: frames.build_tcp(
                messages.build_http_request(other_name, "A: b\r\n", "") + messages.build_http_request(name)
            ),
            lambda: frames.build_tcp(f"PUT ftp://u:p@{name}:21/a HTTP/1.1\nhost:{other_name}\n\n".encode()),
            lambda: frames.build_tcp(f"CONNECT {name}:443 HTTP/1.0\r\n\r\n".encode()),
        ]
    )()


def mutate_bytes(rng, data, may_resize):
    data = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        offset = rng.randrange(len(data))
        new_byte = bytes(
            [
                rng.choice(
                    [
                        rng.choice(SIGNIFICANT_BYTES),
                        rng.randrange(256),
                        (data[offset] + 1) % 256,
                        (data[offset] - 1) % 256,
                    ]
                )
            ]
        )
        data[offset : offset + 1] = (
            rng.choice([new_byte, new_byte, b"", new_byte + data[offset : offset + 1]]) if may_resize else new_byte
        )
    return bytes(data[: rng.randrange(len(data))] if may_resize and rng.random() < 0.1 else data)


def generate_frame(rng):
    """Returns a frame with a random source address, so that it does not continue another frame's flow."""
    payload = generate_payload(rng)
    payload = frames.Segment(payload.protocol, mutate_bytes(rng, payload.data, may_resize=True))
    if rng.random() < 0.5:
        source, ip_options = ipaddress.IPv4Address(rng.getrandbits(32)), {"options": b"\1" * rng.choice([0, 8])}
    else:
        header_types = rng.sample(sorted(name_model.EXTENSIONS), rng.choice([0, 1, 3]))
        source, ip_options = (
            ipaddress.IPv6Address(rng.getrandbits(128)),
            {"extensions": [*map(frames.build_extension_header, header_types)]},
        )
    frame = frames.build_ethernet(
        frames.build_ip(source, payload=payload, **ip_options),
        tags=[frames.DOT1Q] * rng.choice([0, 0, 2]),
        pppoe=rng.random() < 0.2,
    )
    header_size = len(frame) - len(payload.data)
    return mutate_bytes(rng, frame[:header_size], may_resize=False) + payload.data if rng.random() < 0.3 else frame


@pytest.mark.vm
def test_kernel_agrees_with_the_model(bloomwall, nic, rng):
    program = bloomwall.attach_list("ads.example", "||tree.example^")
    expected = collections.Counter()
    for _ in range(get_test_setting("FRAMES", 500 if IN_GUEST else 20000)):
        frame = generate_frame(rng)
        counter = name_model.classify_frame(frame, is_listed)
        assert (program.get_verdict(frame) == PASS) == (counter == "passed"), f"{counter}: {frame.hex()}"
        expected[counter] += 1
    packet_counts = bloomwall.get_packet_counts()
    assert {counter: packet_counts[counter] for counter in expected} == expected
    assert len(expected) == 4 and min(expected.values()) > expected.total() / 50
