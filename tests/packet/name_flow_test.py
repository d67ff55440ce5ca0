"""Names that span more than one TCP segment."""

import pytest

from support import frames, messages
from support.bpf import DROP, PASS, Program
from support.messages import Connection, build_client_hello, build_http_request
from support.network import PEER4, PEER6
from support.product import write_list

pytestmark = pytest.mark.usefixtures("nic")

LISTED, UNLISTED = "tracker.ads.example", "tracker.ads.exampld"
# Exceeds the flow table's capacity for both kinds of flow.
FLOOD_FLOW_COUNT = 20000

# (stream builder, port, the bytes whose last one completes the name)
STREAMS = {
    "hello": (build_client_hello, 443, b"example"),
    "records": (lambda name: build_client_hello(name, record_size=7), 443, b"le"),
    "request": (lambda name: build_http_request(name, "User-Agent: a\r\n"), 80, b"example\r"),
    "second request": (
        lambda name: build_http_request("a.example") + build_http_request(name + ":80"),
        80,
        b"example:",
    ),
    "tunnel": (lambda name: f"CONNECT {name}:443 HTTP/1.1\r\n\r\n".encode(), 3128, b"HTTP/1."),
    "second query": (lambda name: messages.build_dns_stream("a.test", name, edns=True), 53, b"example\0"),
}


@pytest.fixture
def program(bloomwall):
    return bloomwall.attach_list(LISTED, "203.0.113.7")


def find_name_end(data, terminator=b"example"):
    return data.rindex(terminator) + len(terminator)


@pytest.mark.parametrize("stream", [pytest.param("hello", marks=pytest.mark.vm), *list(STREAMS)[1:]])
def test_split_at_every_offset(bloomwall, program, stream):
    build, port, terminator = STREAMS[stream]
    listed, unlisted = build(LISTED), build(UNLISTED)
    for split_offset in range(1, len(listed)):
        source = PEER6 if split_offset % 2 else PEER4
        expected = [PASS, DROP] if split_offset < find_name_end(listed, terminator) else [DROP, PASS]
        connection = Connection(program, listed, port, source)
        assert connection.send_split(split_offset) == expected, split_offset
        assert connection.send_split(split_offset) == expected, f"{split_offset}, retransmitted"
        assert Connection(program, unlisted, port, source).send_split(split_offset) == [PASS, PASS], split_offset
        # A new connection on the same ports frees the flows, which could fill a bucket by chance.
        assert connection.send(0, 0, frames.SYN) == PASS
    assert "flows_full" not in bloomwall.get_packet_counts()


@pytest.mark.parametrize("stream", STREAMS)
def test_one_byte_segments(program, stream):
    build, port, terminator = STREAMS[stream]
    data = build(LISTED)
    split_offsets = range(1, len(data))
    verdicts = Connection(program, data, port, start=2**32 - 20).send_split(*split_offsets)
    assert [offset + 1 for offset, verdict in enumerate(verdicts) if verdict == DROP] == [
        find_name_end(data, terminator)
    ]
    assert DROP not in Connection(program, build(UNLISTED), port).send_split(*split_offsets)


@pytest.mark.parametrize("get_program", [Program.from_xdp, Program.from_egress])
def test_no_retransmission_passes_the_last_byte_of_the_name(bloomwall, rng, get_program):
    bloomwall.attach_list(LISTED, options=["--egress"])
    program = get_program()
    for _ in range(100):
        data = build_client_hello(LISTED, rng.randrange(1500), rng.randrange(300), rng.choice([16384, 16384, 999]))
        if LISTED.encode() not in data:
            continue
        connection, end = Connection(program, data), find_name_end(data)
        assert connection.send_split(*sorted(rng.sample(range(6, len(data)), rng.randrange(4)))).count(DROP) == 1
        for _ in range(20):
            first, last = sorted(rng.sample([0, end - 1, end, *rng.sample(range(1, len(data)), 3)], 2))
            assert connection.send(first, last) == (DROP if first < end <= last else PASS), (first, last)


def test_duplicate_and_overlapping_segments_keep_the_parser_state(program):
    connection = Connection(program, build_client_hello(LISTED, 1000))
    for first, end in (0, 300), (300, 600), (0, 300), (300, 600), (500, 900):
        assert connection.send(first, end) == PASS
    assert connection.send(800) == DROP


def test_long_dns_response_is_skipped_up_to_the_next_message(program):
    listed_query = messages.build_dns_stream(LISTED)
    first = messages.prefix_length(2, frames.build_dns_query("a.test", flags=0x8180) + bytes(1000) + listed_query)
    connection = Connection(program, first + listed_query, 53)
    assert connection.send_split(500, len(first) - len(listed_query), len(first)) == [PASS, PASS, PASS, DROP]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_listed_names_both_stay_blocked(program, order):
    query = messages.build_dns_stream(LISTED)
    connection, size = Connection(program, query * 2, 53), len(query)
    for offset in (index * size for index in order):
        assert [connection.send(offset, offset + 2), connection.send(offset + 2, offset + size)] == [PASS, DROP]
    assert connection.send(2, size) == DROP
    assert [connection.send(size, size + 2), connection.send(size + 2), connection.send(size + 2)] == [PASS, DROP, DROP]
    assert connection.send(2, size) == DROP


@pytest.mark.parametrize("first", [0, 10])
def test_later_message_does_not_unblock_a_retransmitted_name(program, first):
    listed = build_http_request(LISTED)
    connection = Connection(program, listed + build_http_request(UNLISTED), 80)
    assert [connection.send(0, len(listed)), connection.send(len(listed), len(listed) + 20)] == [DROP, PASS]
    assert connection.send(first) == DROP


@pytest.mark.parametrize("get_second_program", [Program.from_xdp, Program.from_egress])
@pytest.mark.parametrize("answers", [0, 1])
def test_dns_segment_seen_twice_is_not_parsed_as_a_new_message(bloomwall, get_second_program, answers):
    programs = bloomwall.attach_list(LISTED, options=["--egress"]), get_second_program()
    # Parsed from offset 2, this is a long message, and with answers=1 its question is the listed name.
    message = frames.replace_be16(frames.build_dns_query("a." + LISTED, 0x9234), 6, answers)
    first = messages.prefix_length(2, message)
    for split_offset in range(1, len(first)):
        connection = Connection(None, first + messages.build_dns_stream(LISTED), 53)
        for part in (0, split_offset), (split_offset, len(first)), (len(first), len(first) + 2):
            for connection.program in programs:
                assert connection.send(*part) == PASS, split_offset
        assert [connection.send(split_offset, len(first)), connection.send(len(first) + 2)] == [PASS, DROP], (
            split_offset
        )
    assert "malformed" not in {**bloomwall.get_packet_counts(), **bloomwall.get_packet_counts(map="egress_counters")}


@pytest.mark.parametrize(
    "body",
    [b"SELECT name", b"HELLO", b"PUT /a", b"GET / HTTP/1.1\r\nA: b", build_client_hello("a", 900)[:200]],
    ids=["scheme", "method", "path", "header", "hello"],
)
def test_body_that_resembles_a_message_does_not_hide_the_next_request(program, body):
    head = f"POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: {len(body)}\r\n\r\n".encode()
    for build, port, _ in STREAMS["request"], STREAMS["tunnel"]:
        for name, verdict in (LISTED, DROP), (UNLISTED, PASS):
            connection = Connection(program, head + body + build(name), port)
            assert connection.send_split(len(head), len(head + body)) == [PASS, PASS, verdict]
            assert connection.send(len(head + body)) == verdict


def test_data_in_a_syn(program):
    connection = Connection(program, build_client_hello(LISTED))
    assert [connection.send(0, 50, frames.SYN), connection.send(50)] == [PASS, DROP]


def test_syn_on_the_same_ports_resets_the_flow(program):
    connection = Connection(program, build_client_hello(LISTED))
    assert connection.send_split(50) == [PASS, DROP]
    connection.data = bytes(len(connection.data))
    assert connection.send(50) == DROP
    assert [connection.send(0, 0, frames.SYN), connection.send(50)] == [PASS, PASS]


def test_many_concurrent_flows(program):
    names = [LISTED, UNLISTED] * 150
    connections = [
        Connection(program, build_client_hello(name), source=f"198.51.100.{i % 250}") for i, name in enumerate(names)
    ]
    assert {connection.send(0, 140) for connection in connections} == {PASS}
    assert [connection.send(140) for connection in connections] == [DROP, PASS] * 150


def test_flows_survive_a_load_and_use_the_new_rules(bloomwall, program):
    parsing, blocked, unblocked = (Connection(program, build_client_hello(name)) for name in (UNLISTED, LISTED, LISTED))
    assert parsing.send(0, 140) == PASS
    assert blocked.send_split(140) == unblocked.send_split(140) == [PASS, DROP]

    bloomwall("load", write_list("more.list", LISTED, UNLISTED))
    parsing.program = blocked.program = Program.from_xdp()
    assert parsing.send(140) == blocked.send(140) == DROP

    bloomwall("load", write_list("less.list", UNLISTED))
    unblocked.program = Program.from_xdp()
    assert unblocked.send(140) == PASS


def test_full_flow_table_is_counted_and_keeps_verdicts_correct(bloomwall, program):
    blocked = Connection(program, build_client_hello(LISTED))
    assert blocked.send_split(140) == [PASS, DROP]
    unfinished = build_client_hello(UNLISTED)
    assert {Connection(program, unfinished).send(0, 140) for _ in range(FLOOD_FLOW_COUNT)} == {PASS}

    assert bloomwall.get_packet_counts()["flows_full"] >= FLOOD_FLOW_COUNT - 8192
    assert blocked.send(140) == DROP
    assert Connection(program, build_client_hello(LISTED)).send_split(140) == [PASS, DROP]
    assert Connection(program, build_client_hello(UNLISTED)).send_split(140) == [PASS, PASS]
    assert program.get_dropped_sources("203.0.113.7", "203.0.113.8") == ["203.0.113.7"]
