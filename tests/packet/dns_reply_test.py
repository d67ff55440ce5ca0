"""--dns-reply nxdomain: the output frames are compared byte for byte."""

import ipaddress
import struct

import pytest

from support import frames, messages
from support.bpf import DROP, PASS, REPLY, Program
from support.frames import build_dns_query, build_ethernet, build_frame, build_ip, build_udp
from support.network import HOST4, HOST6, HOST_MAC, PEER4, PEER6, PEER_MAC

pytestmark = pytest.mark.usefixtures("nic")

NAME = "WwW.Ads.Example"
RESPONSE, NXDOMAIN = 0x8180, 0x8183
ANSWER = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 60, 4) + bytes([203, 0, 113, 9])
COOKIE = struct.pack("!HH", 10, 8) + b"\xcc" * 8
ENDPOINTS = [(PEER4, HOST4), (PEER6, HOST6)]


@pytest.fixture(params=[Program.from_xdp, Program.from_egress])
def program(request, bloomwall):
    bloomwall.attach_list("||ads.example^", "203.0.113.7", options=["--dns-reply", "nxdomain", "--egress"])
    return request.param()


def build_df_packet(source, destination, payload, **options):
    """Returns an IP packet, with the don't-fragment flag set if it is IPv4."""
    packet = build_ip(source, destination, payload, **options)
    if ":" in source:
        return packet
    header = frames.replace_be16(frames.replace_be16(packet[:20], 6, 0x4000), 10, 0)
    return frames.replace_be16(header, 10, frames.compute_checksum(header)) + packet[20:]


def pad_to_original(answer, original):
    assert len(answer) <= len(original)
    return answer.ljust(len(original), b"\0")


def build_reply_frame(client, server, message, **link_options):
    return build_ethernet(
        build_df_packet(server, client, build_udp(message, 53, 40000)),
        source=HOST_MAC,
        destination=PEER_MAC,
        **link_options,
    )


@pytest.mark.parametrize("client, server", [ENDPOINTS[0], pytest.param(*ENDPOINTS[1], marks=pytest.mark.vm)])
def test_query_is_answered_with_nxdomain(program, client, server):
    ip_options = (
        {"extensions": [frames.build_extension_header(frames.HOP_BY_HOP)]} if ":" in client else {"options": b"\1" * 4}
    )
    for name in NAME, "a" + NAME, "ab" + NAME, "abc" + NAME, "x." * 119 + NAME:
        for link_options, options in (
            ({}, {}),
            ({"tags": [frames.DOT1AD, frames.DOT1Q]}, ip_options),
            ({"pppoe": True}, ip_options),
        ):
            query = build_ethernet(
                build_ip(client, server, build_udp(build_dns_query(name, 0xBEEF, 28), port=53), hop_limit=1, **options),
                **link_options,
            )
            reply = build_reply_frame(client, server, build_dns_query(name, 0xBEEF, 28, NXDOMAIN), **link_options)
            assert program.run(query) == (REPLY, pad_to_original(reply, query))


def test_flags_and_edns(program):
    plain_reply, edns_reply = build_dns_query(NAME, flags=NXDOMAIN), build_dns_query(NAME, flags=NXDOMAIN, edns=True)
    edns_query = build_dns_query(NAME, edns=True)
    for message, answer in [
        (build_dns_query(NAME, flags=0x0030), build_dns_query(NAME, flags=0x8093)),
        (edns_query, edns_reply),
        (edns_query[:-2] + messages.prefix_length(2, COOKIE), edns_reply),
        (edns_query[:-8] + struct.pack("!HIH", 4096, 0x8000, 0), edns_reply[:-4] + b"\x80\0\0\0"),
        (edns_query[:-1], plain_reply),
        (frames.replace_be16(edns_query, 10, 0), plain_reply),
        (edns_query[:-11] + ANSWER, plain_reply),
    ]:
        query = build_frame(PEER4, payload=build_udp(message, port=53))
        assert program.run(query) == (REPLY, pad_to_original(build_reply_frame(PEER4, HOST4, answer), query))


@pytest.mark.parametrize("server, client", ENDPOINTS)
@pytest.mark.parametrize("edns", [False, True])
def test_response_is_rewritten_to_nxdomain(program, server, client, edns):
    empty_response = frames.replace_be16(build_dns_query(NAME, flags=RESPONSE | 0x420, edns=edns), 6, 20)
    question_end = len(build_dns_query(NAME))
    message = empty_response[:question_end] + ANSWER * 20 + empty_response[question_end:]
    response = build_frame(server, client, build_udp(message, 53, 40000), hop_limit=9)
    expected = build_ethernet(
        build_df_packet(
            server, client, build_udp(build_dns_query(NAME, flags=NXDOMAIN, edns=edns), 53, 40000), hop_limit=9
        )
    )
    assert program.run(response) == (PASS, pad_to_original(expected, response))


def test_partial_checksum_stays_partial_for_offload(program):
    def build_offloaded_frame(message):
        datagram = build_udp(message, 53, 40000).data
        pseudo_header = (
            ipaddress.ip_address(PEER4).packed
            + ipaddress.ip_address(HOST4).packed
            + struct.pack("!HH", frames.UDP, len(datagram))
        )
        datagram = frames.replace_be16(datagram, 6, 0xFFFF - frames.compute_checksum(pseudo_header))
        return build_ethernet(build_df_packet(PEER4, HOST4, frames.Segment(frames.UDP, datagram)))

    response = build_offloaded_frame(frames.replace_be16(build_dns_query(NAME, flags=RESPONSE), 6, 1) + ANSWER)
    assert program.run(response) == (
        PASS,
        pad_to_original(build_offloaded_frame(build_dns_query(NAME, flags=NXDOMAIN)), response),
    )


def test_unanswerable_packets_get_no_reply(bloomwall, program):
    query = build_udp(build_dns_query(NAME), port=53)
    for packet in [
        build_frame("203.0.113.7", "203.0.113.7", query),
        *(build_frame(PEER4, group, query) for group in ("255.255.255.255", "224.0.0.251")),
        *(build_frame(source, payload=query) for source in ("0.0.0.0", "224.0.0.1", "::", "ff02::1")),
        build_frame(PEER6, "ff02::fb", query),
        build_ethernet(build_ip(PEER4, "192.0.2.255", query), destination="ff:ff:ff:ff:ff:ff"),
        build_ethernet(build_ip(PEER4, payload=query), source="01:00:5e:00:00:01"),
        build_frame(PEER4, payload=build_udp(build_dns_query(NAME, flags=RESPONSE), port=53)),
        build_frame(PEER4, payload=build_udp(build_dns_query(NAME), 53, 40000)),
        build_frame(PEER4, payload=build_udp(build_dns_query(NAME), 0, 53)),
        build_frame(PEER4, payload=build_udp(build_dns_query(NAME, flags=5 << 11), port=53)),
        build_frame(PEER4, payload=frames.build_tcp(messages.build_dns_stream(NAME), port=53)),
    ]:
        assert program.run(packet) == (DROP, packet)
    unlisted = build_frame(PEER4, payload=build_udp(build_dns_query("news.example"), port=53))
    assert program.run(unlisted) == (PASS, unlisted)
    assert "answered_dns" not in {**bloomwall.get_packet_counts(), **bloomwall.get_packet_counts(map="egress_counters")}


def test_reply_also_counts_as_a_drop(bloomwall):
    program = bloomwall.attach_list(NAME, options=["--dns-reply", "nxdomain"])
    assert program.get_verdict(build_frame(PEER4, payload=build_udp(build_dns_query(NAME), port=53))) == REPLY
    assert bloomwall.get_packet_counts() == {"dropped_dns": 1, "answered_dns": 1}


@pytest.mark.parametrize(
    "get_first_program, get_second_program",
    [(Program.from_egress, Program.from_xdp), (Program.from_xdp, Program.from_egress)],
)
@pytest.mark.parametrize("edns", [False, True])
def test_reply_that_crosses_a_second_hook_counts_once(bloomwall, get_first_program, get_second_program, edns):
    bloomwall.attach_list(NAME, options=["--dns-reply", "nxdomain", "--egress"])
    for payload in (
        build_udp(build_dns_query(NAME, edns=edns), port=53),
        build_udp(build_dns_query(NAME, flags=RESPONSE, edns=edns), 53, 40000),
    ):
        _, answer = get_first_program().run(build_frame(PEER4, payload=payload))
        assert get_second_program().run(answer) == (PASS, answer)
    packet_counts = [bloomwall.get_packet_counts(), bloomwall.get_packet_counts(map="egress_counters")]
    assert {"dropped_dns": 2, "answered_dns": 2} in packet_counts and {"passed": 2} in packet_counts


def test_only_an_nxdomain_without_records_from_a_server_passes_unchanged(program):
    empty_nxdomain = build_dns_query(NAME, flags=NXDOMAIN)
    for message in (
        empty_nxdomain + ANSWER,
        *(frames.replace_be16(empty_nxdomain, count_offset, 1) + ANSWER for count_offset in (6, 8, 10)),
    ):
        response = build_frame(PEER4, payload=build_udp(message, 53, 40000))
        assert program.run(response) == (
            PASS,
            pad_to_original(
                build_ethernet(build_df_packet(PEER4, HOST4, build_udp(empty_nxdomain, 53, 40000))), response
            ),
        )
    assert program.get_verdict(build_frame(PEER4, payload=build_udp(empty_nxdomain, port=53))) == DROP


def test_nxdomain_is_dropped_without_the_option(bloomwall):
    response = build_frame(PEER4, payload=build_udp(build_dns_query(NAME, flags=NXDOMAIN), 53, 40000))
    assert bloomwall.attach_list(NAME).get_verdict(response) == DROP
