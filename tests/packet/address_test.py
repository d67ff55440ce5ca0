"""Tables of frames and their verdicts, run through the attached XDP program."""

import pytest

from support.bpf import DROP, PASS
from support.frames import (
    AUTHENTICATION,
    DESTINATION_OPTIONS,
    DOT1AD,
    DOT1Q,
    ETH_ARP,
    ETH_IPV4,
    ETH_IPV6,
    ETH_PPPOE,
    HOP_BY_HOP,
    OLD_QINQ,
    ROUTING,
    Segment,
    build_ethernet,
    build_extension_header,
    build_frame,
    build_ip,
    build_tcp,
    build_udp,
    replace_be16,
)
from support.product import write_list

LISTED4, UNLISTED4 = "203.0.113.7", "203.0.113.8"
LISTED6, UNLISTED6 = "2001:db8:bad::7", "2001:db8:bad::8"
FAMILIES = [(LISTED4, UNLISTED4, "dropped_ipv4"), (LISTED6, UNLISTED6, "dropped_ipv6")]


def build_compressed_ppp_frame(source):
    frame = build_ethernet(build_ip(source), pppoe=True)
    return frame[:20] + frame[21:]


# Each builds a frame from a source address. Only that address determines the verdict.
FRAME_BUILDERS = {
    "UDP": build_frame,
    "TCP": lambda source: build_frame(source, payload=build_tcp(b"hello")),
    "unknown protocol": lambda source: build_frame(source, payload=Segment(253, b"?")),
    "VLAN": lambda source: build_ethernet(build_ip(source), tags=[DOT1Q]),
    "QinQ": lambda source: build_ethernet(build_ip(source), tags=[DOT1AD, DOT1Q]),
    "pre-standard QinQ": lambda source: build_ethernet(build_ip(source), tags=[OLD_QINQ, DOT1Q]),
    "eight tags": lambda source: build_ethernet(build_ip(source), tags=[DOT1Q] * 8),
    "PPPoE": lambda source: build_ethernet(build_ip(source), pppoe=True),
    "PPPoE under QinQ": lambda source: build_ethernet(build_ip(source), tags=[DOT1AD, DOT1Q], pppoe=True),
    "PPPoE with a one-byte protocol": build_compressed_ppp_frame,
    "options or extension headers": lambda source: build_frame(
        source,
        options=b"\1" * 40,
        extensions=[
            build_extension_header(HOP_BY_HOP),
            build_extension_header(ROUTING, 24),
            build_extension_header(AUTHENTICATION, 24),
            build_extension_header(DESTINATION_OPTIONS, 256),
        ],
    ),
    "first fragment": lambda source: build_frame(source, fragment=(0, True)),
    "later fragment": lambda source: build_frame(source, fragment=(1480, False)),
    "padding": lambda source: build_frame(source) + bytes(30),
    "broadcast": lambda source: build_ethernet(build_ip(source), destination="ff:ff:ff:ff:ff:ff"),
    "jumbo": lambda source: build_frame(source, payload=build_udp(bytes(8900))),
}

NOT_IP = {
    "ARP": build_ethernet(build_ip(LISTED4), ethertype=ETH_ARP),
    "LLDP": build_ethernet(build_ip(LISTED4), ethertype=0x88CC),
    "802.3 length": build_ethernet(build_ip(LISTED4), ethertype=28),
    "PPPoE discovery": replace_be16(build_ethernet(build_ip(LISTED4), pppoe=True), 12, 0x8863),
    "PPP link control": replace_be16(build_ethernet(build_ip(LISTED4), pppoe=True), 20, 0xC021),
    "ARP under a tag": build_ethernet(build_ip(LISTED4), ethertype=ETH_ARP, tags=[DOT1Q]),
}

UNPARSABLE = {
    "no IPv4 header": build_ethernet(b"", ethertype=ETH_IPV4),
    "no IPv6 header": build_ethernet(b"", ethertype=ETH_IPV6),
    "IPv4 source truncated": build_frame(LISTED4)[: 14 + 15],
    "IPv6 source truncated": build_frame(LISTED6)[: 14 + 23],
    "tag truncated": build_ethernet(b"\0\1\x08", ethertype=DOT1Q),
    "PPPoE truncated": build_ethernet(b"\x11\0\0\1", ethertype=ETH_PPPOE),
}

MALFORMED_BUT_LISTED = {
    "IPv4 truncated after the source": build_frame(LISTED4)[: 14 + 16],
    "IPv6 truncated after the source": build_frame(LISTED6)[: 14 + 24],
    "header length too small": replace_be16(build_frame(LISTED4), 14, 0x4100),
    "header length past the end": replace_be16(build_frame(LISTED4), 14, 0x4F00),
    "total length past the end": replace_be16(build_frame(LISTED4), 16, 9000),
    "wrong version": replace_be16(build_frame(LISTED4), 14, 0x7500),
    "100 extension headers": build_frame(LISTED6, extensions=[build_extension_header(ROUTING)] * 100),
}


@pytest.fixture(params=[[], ["ads.example"]], ids=["addresses", "with names"])
def program(request, nic, bloomwall):
    return bloomwall.attach_list(LISTED4, LISTED6, *request.param)


def get_verdicts(program, frames_by_name):
    return {name: program.get_verdict(data) for name, data in frames_by_name.items()}


@pytest.mark.parametrize("listed, unlisted, counter", FAMILIES)
def test_source_address_determines_the_verdict_in_every_encapsulation(program, bloomwall, listed, unlisted, counter):
    for source, verdict, member in (listed, DROP, counter), (unlisted, PASS, "passed"):
        frames_by_name = {name: build(source) for name, build in FRAME_BUILDERS.items()}
        assert get_verdicts(program, frames_by_name) == dict.fromkeys(frames_by_name, verdict)
        assert bloomwall.get_counters()[member] == {
            "packets": len(frames_by_name),
            "bytes": sum(map(len, frames_by_name.values())),
        }


def test_other_protocols_pass(program, bloomwall):
    assert get_verdicts(program, NOT_IP) == dict.fromkeys(NOT_IP, PASS)
    assert bloomwall.get_packet_counts() == {"passed": len(NOT_IP)}


def test_unparsable_frames_pass_and_are_counted(program, bloomwall):
    assert get_verdicts(program, UNPARSABLE) == dict.fromkeys(UNPARSABLE, PASS)
    assert bloomwall.get_packet_counts() == {"passed": len(UNPARSABLE), "malformed": len(UNPARSABLE)}


def test_malformed_packet_from_a_listed_source_is_dropped(program):
    assert get_verdicts(program, MALFORMED_BUT_LISTED) == dict.fromkeys(MALFORMED_BUT_LISTED, DROP)


def test_listed_destination_passes_unchanged(program):
    for data in build_frame(UNLISTED4, LISTED4), build_frame(UNLISTED6, LISTED6):
        assert program.run(data) == (PASS, data)


def test_one_family_does_not_match_the_bits_of_the_other(nic, bloomwall):
    program = bloomwall.attach_list("203.0.113.0/24", "2001:db8::/32")
    assert program.get_dropped_sources("cb00:7107::", "::cb00:7107", "32.1.13.184") == []


def test_empty_filter_passes_everything(nic, bloomwall):
    assert bloomwall.attach_list("# nothing").get_dropped_sources(LISTED4, LISTED6, "0.0.0.0", "::") == []


def test_lowest_and_highest_addresses(nic, bloomwall):
    extremes = ["0.0.0.0", "255.255.255.255", "::", "ffff:" * 7 + "ffff"]
    neighbours = ["0.0.0.1", "255.255.255.254", "::1", "ffff:" * 7 + "fffe"]
    assert (
        bloomwall.attach_list(*extremes, options=["--block-local"]).get_dropped_sources(*extremes, *neighbours)
        == extremes
    )


@pytest.mark.parametrize(
    "lines, allowed, dropped, passed",
    [
        (
            ["198.51.100.0/23", "198.51.101.0/24"],
            [],
            ["198.51.100.0", "198.51.100.255", "198.51.101.0", "198.51.101.255"],
            ["198.51.99.255", "198.51.102.0"],
        ),
        (["198.051.100.020"], [], ["198.51.100.20"], ["198.41.100.16"]),
        (["198.18.0.0/16"], ["198.18.4.4"], ["198.18.4.3", "198.18.4.5"], ["198.18.4.4"]),
        (["198.18.4.4", "198.18.5.4"], ["198.18.4.0/24"], ["198.18.5.4"], ["198.18.4.4"]),
        (["2001:db8::/32"], ["2001:db8::5"], ["2001:db8::4", "2001:db8::6"], ["2001:db8::5"]),
        (["::ffff:203.0.113.7"], [], ["203.0.113.7"], ["203.0.113.6"]),
    ],
    ids=["nested", "leading zeros", "allowed in listed", "listed in allowed", "allowed IPv6", "mapped"],
)
def test_nesting_and_notation_edge_cases(nic, bloomwall, lines, allowed, dropped, passed):
    program = bloomwall.attach_list(*lines, options=["--allow", write_list("allowed", *allowed)])
    assert program.get_dropped_sources(*dropped, *passed) == dropped
