"""Name parsing and matching within a single packet."""

import itertools

import pytest

from support import frames, messages
from support.bpf import DROP, PASS, Program
from support.frames import build_dns_query, build_ethernet, build_frame, build_ip, build_tcp, build_udp
from support.messages import (
    Connection,
    build_client_hello,
    build_http_request,
    build_sni_extension,
    build_tls_extension,
    build_tls_handshake,
    build_tls_records,
)
from support.network import PEER4, PEER6
from support.product import write_list

pytestmark = pytest.mark.usefixtures("nic")

LISTED, UNLISTED = "ads.example", "news.example"
LONGEST = ".".join(["a" * 63] * 3 + ["b" * 61])
DEEPEST = ".".join("c" * 127)

PAYLOAD_TYPES = {
    "query": ("dropped_dns", lambda name: build_udp(build_dns_query(name), port=53)),
    "response": ("dropped_dns", lambda name: build_udp(build_dns_query(name, flags=0x8180), 53, 40000)),
    "tcp query": ("dropped_dns", lambda name: build_tcp(messages.build_dns_stream(name), port=53)),
    "tcp response": ("dropped_dns", lambda name: build_tcp(messages.build_dns_stream(name, flags=0x8180), 53)),
    "hello": ("dropped_tls", lambda name: build_tcp(build_client_hello(name), port=8443, options=b"\1" * 12)),
    "second hello": ("dropped_tls", lambda name: build_tcp(messages.CHANGE_CIPHER_SPEC + build_client_hello(name))),
    "request": ("dropped_http", lambda name: build_tcp(build_http_request(name), port=3128)),
}

ENCAPSULATIONS = {
    "IPv4": lambda payload: build_frame(PEER4, payload=payload),
    "IPv6": lambda payload: build_frame(PEER6, payload=payload),
    "padding": lambda payload: build_frame(PEER4, payload=payload) + b"padding",
    "IP options": lambda payload: build_frame(PEER4, payload=payload, options=b"\1" * 40),
    "extension headers": lambda payload: build_frame(
        PEER6,
        payload=payload,
        extensions=[
            frames.build_extension_header(frames.HOP_BY_HOP),
            frames.build_extension_header(frames.ROUTING, 24),
            frames.build_extension_header(frames.AUTHENTICATION, 24),
            frames.build_extension_header(frames.DESTINATION_OPTIONS, 800),
        ],
    ),
    "first IPv4 fragment": lambda payload: build_frame(PEER4, payload=payload, fragment=(0, True)),
    "first IPv6 fragment": lambda payload: build_frame(PEER6, payload=payload, fragment=(0, True)),
    "two tags": lambda payload: build_ethernet(build_ip(PEER6, payload=payload), tags=[frames.DOT1AD, frames.DOT1Q]),
    "PPPoE": lambda payload: build_ethernet(build_ip(PEER4, payload=payload), tags=[frames.DOT1Q], pppoe=True),
}


@pytest.mark.vm
@pytest.mark.parametrize(
    "get_program, counters", [(Program.from_xdp, "counters"), (Program.from_egress, "egress_counters")]
)
def test_every_payload_type_in_every_encapsulation(bloomwall, get_program, counters):
    bloomwall.attach_list(LISTED, options=["--egress"])
    program, expected = get_program(), {}
    for (payload_type, (counter, build)), (encapsulation, encapsulate) in itertools.product(
        PAYLOAD_TYPES.items(), ENCAPSULATIONS.items()
    ):
        verdicts = [program.get_verdict(encapsulate(build(name))) for name in (LISTED, UNLISTED)]
        assert verdicts == [DROP, PASS], (payload_type, encapsulation)
        for name in counter, "passed":
            expected[name] = expected.get(name, 0) + 1
    packet_counts = bloomwall.get_packet_counts(map=counters)
    packet_counts.pop("overruled_name", None)
    assert packet_counts == expected


@pytest.mark.parametrize("kind", ["blocked", "classic", "kernel", "cuckoo", "quotient"])
def test_name_matching(bloomwall, kind):
    program = bloomwall.attach_list(
        LISTED,
        "||tree.example^",
        "@@||good.tree.example^",
        "bücher.example",
        LONGEST,
        DEEPEST,
        options=["--filter", kind],
    )
    for name, expected in [
        ("ADS.Example", DROP),
        ("ads.example.", DROP),
        ("www.ads.example", PASS),
        ("xads.example", PASS),
        ("ads.example.net", PASS),
        ("example", PASS),
        ("tree.example", DROP),
        ("a.b.tree.example", DROP),
        ("x." * 120 + "tree.example", DROP),
        ("subtree.example", PASS),
        ("good.tree.example", PASS),
        ("a.good.tree.example", PASS),
        ("xn--bcher-kva.example", DROP),
        (LONGEST, DROP),
        (LONGEST + ".", DROP),
        ("b" + LONGEST[1:], PASS),
        (DEEPEST, DROP),
        (DEEPEST[2:], PASS),
    ]:
        for payload_type, (_, build) in PAYLOAD_TYPES.items():
            assert program.get_verdict(build_frame(PEER4, payload=build(name))) == expected, (name, payload_type)
    assert "malformed" not in bloomwall.get_packet_counts()


@pytest.mark.vm
def test_rules_of_every_depth_in_one_load(bloomwall):
    names = ["x." * depth + "y.z" for depth in range(126)]
    program = bloomwall.attach_list(*names)
    for name in names:
        assert program.get_verdict(build_frame(PEER4, payload=build_udp(build_dns_query(name), port=53))) == DROP
        assert (
            program.get_verdict(build_frame(PEER4, payload=build_udp(build_dns_query("w" + name[1:]), port=53))) == PASS
        )


def test_dot_inside_a_dns_label_is_not_a_separator(bloomwall):
    program = bloomwall.attach_list("||ads.example^")
    for name in "ads-example", "x-ads.example":
        query = build_dns_query(name).replace(b"-", b".")
        assert program.get_verdict(build_frame(PEER4, payload=build_udp(query, port=53))) == PASS


def test_http_request_forms(bloomwall):
    program = bloomwall.attach_list(LISTED)
    for text, expected in [
        ("GET / HTTP/1.0\nhOsT:\t ads.example:8080\n\n", DROP),
        ("POST /a HTTP/1.1\r\nA: b\r\nX:\r\nCookie: " + "c" * 900 + "\r\nHOST:ads.example \r\n\r\n", DROP),
        ("OPTIONS * HTTP/1.1\r\nHost: ads.example\r\n\r\n", DROP),
        ("VERSION-CONTROL /a HTTP/1.1\r\nHost: ads.example\r\n\r\n", DROP),
        ("CONNECT ads.example:443 HTTP/1.1\r\n\r\n", DROP),
        ("GET http://ads.example HTTP/1.1\r\nHost: news.example\r\n\r\n", DROP),
        ("GET HTTP://user:secret@ads.example:80/a?b HTTP/1.1\r\n\r\n", DROP),
        ("GET http://news.example/ HTTP/1.1\r\nHost: ads.example\r\n\r\n", DROP),
        ("GET / HTTP/1.1\r\nHost: news.example\r\n\r\nGET / HTTP/1.1\r\nHost: ads.example\r\n\r\n", DROP),
        ("GET http://ads.example@news.example/ HTTP/1.1\r\n\r\n", PASS),
        ("GET /http://ads.example/ HTTP/1.1\r\nReferer: http://ads.example/\r\n\r\n", PASS),
        ("GET / HTTP/1.1\r\nX-Forwarded-Host: ads.example\r\nHost: news.example\r\n\r\n", PASS),
        ("POST / HTTP/1.1\r\nHost: news.example\r\n\r\nHost: ads.example\r\n", PASS),
        ("HTTP/1.1 200 OK\r\nHost: ads.example\r\n\r\n", PASS),
        ("SEE http://ads.example/ for more\r\n", PASS),
        ("GET / HTTP/1.1\r\nHost: ads.example", PASS),
    ]:
        assert Connection(program, text.encode(), 80).send() == expected, text


def test_packet_without_a_name_passes_and_is_not_malformed(bloomwall):
    program = bloomwall.attach_list(LISTED)
    payloads = [
        build_udp(build_dns_query(LISTED), port=5353),
        build_udp(build_dns_query(""), port=53),
        build_udp(frames.replace_be16(build_dns_query(LISTED), 4, 0), port=53),
        build_udp(build_client_hello(LISTED), port=443),
        build_tcp(build_tls_records(build_tls_handshake())),
        build_tcp(
            build_tls_records(build_tls_handshake(build_tls_extension(messages.KEY_SHARE, build_sni_extension(LISTED))))
        ),
        build_tcp(build_tls_records(b"\2" + build_tls_handshake(build_sni_extension(LISTED))[1:])),
        build_tcp(b"\x17" + build_client_hello(LISTED)[1:]),
        build_tcp(messages.CHANGE_CIPHER_SPEC + build_tls_records(b"\1" + b"encrypted" * 4)),
        build_tcp(flags=frames.SYN),
    ]
    for payload in payloads:
        assert program.get_verdict(build_frame(PEER4, payload=payload)) == PASS, payload
    later_fragment = build_frame(PEER4, payload=build_udp(build_dns_query(LISTED), port=53), fragment=(8, False))
    assert program.get_verdict(later_fragment) == PASS
    assert bloomwall.get_packet_counts() == {"passed": len(payloads) + 1}


def test_malformed_packet_passes_and_is_counted_unless_its_source_is_listed(bloomwall):
    program = bloomwall.attach_list("||ads.example^", "203.0.113.7")
    query, too_long = build_dns_query(LISTED), "x." * 122 + LISTED
    payloads = [
        *(build_udp(query[:size], port=53) for size in range(len(query))),
        build_udp(query[:12] + b"\xc0\x0c" + query[12:], port=53),
        build_udp(build_dns_query("x" * 64 + "." + LISTED), port=53),
        build_udp(build_dns_query(too_long), port=53),
        build_tcp(messages.build_dns_stream(too_long), port=53),
        build_tcp(b"\0\x10" + query, port=53),
        build_tcp(build_client_hello(too_long)),
        build_tcp(build_http_request(too_long)),
        build_tcp(build_http_request("x" * 1000 + "." + LISTED)),
        build_tcp(build_tls_records(build_tls_handshake(build_sni_extension(LISTED)[:-1])) + b"e"),
        build_tcp(
            build_client_hello(LISTED, record_size=50)
            .replace(b"\x16\3\1\0\x32", b"\x17\3\1\0\x32")
            .replace(b"\x17", b"\x16", 1)
        ),
    ]
    for payload in payloads:
        assert program.get_verdict(build_frame(PEER4, payload=payload)) == PASS, payload
        assert program.get_verdict(build_frame("203.0.113.7", payload=payload)) == DROP
    assert bloomwall.get_packet_counts() == dict.fromkeys(["passed", "malformed", "dropped_ipv4"], len(payloads))


def test_truncated_frame_passes(bloomwall):
    program = bloomwall.attach_list(LISTED)
    frame = build_frame(PEER6, payload=build_tcp(build_client_hello(LISTED)))
    sizes = range(14, len(frame))
    assert {program.get_verdict(frame[:size]) for size in sizes} == {PASS}
    assert bloomwall.get_packet_counts() == {"passed": len(sizes), "malformed": len(sizes)}


def test_names_past_the_first_buffer_of_a_jumbo_frame(bloomwall):
    program = bloomwall.attach_list(LISTED)
    large_headers = [frames.build_extension_header(frames.DESTINATION_OPTIONS, 2048)] * 2
    for name, expected in (LISTED, DROP), (UNLISTED, PASS):
        for padding_size in *range(3300, 3500, 7), 8500:
            assert Connection(program, build_client_hello(name, padding_size)).send() == expected
            assert Connection(program, build_http_request(name, f"Cookie: {'c' * padding_size}\r\n")).send() == expected
        for _, build in PAYLOAD_TYPES.values():
            assert program.get_verdict(build_frame(PEER6, payload=build(name), extensions=large_headers)) == expected


def test_allowed_address_is_exempt_from_name_checks(bloomwall):
    allowed = write_list("allowed.list", "203.0.113.0/28", "2001:db8:5::1")
    ingress = bloomwall.attach_list(LISTED, options=["--allow", allowed, "--egress"])
    egress = Program.from_egress()
    for _, build in PAYLOAD_TYPES.values():
        for allowed_address, other_address in ("203.0.113.7", "203.0.113.77"), ("2001:db8:5::1", "2001:db8:5::2"):
            packets = [
                build_frame(*endpoints, payload=build(LISTED))
                for endpoints in [
                    (allowed_address, other_address),
                    (other_address, allowed_address),
                    (other_address, other_address),
                ]
            ]
            assert [ingress.get_verdict(packet) for packet in packets] == [PASS, DROP, DROP]
            assert [egress.get_verdict(packet) for packet in packets] == [PASS, PASS, DROP]


def test_probable_match_drops_with_fpr(bloomwall):
    program = bloomwall.attach_list(*(f"||host{i}.example^" for i in range(500)), options=["--fpr", "0.01"])

    def count_drops(pattern):
        queries = (build_udp(build_dns_query(pattern.format(i)), port=53) for i in range(500))
        return sum(program.get_verdict(build_frame(PEER4, payload=query)) == DROP for query in queries)

    assert count_drops("www.host{}.example") == 500
    assert count_drops("www.other{}.example") < 25
