"""`replay` shows what the real program would drop from a capture, and changes nothing."""

import json
from pathlib import Path

import pytest

from support import frames
from support.bpf import list_pinned_files
from support.captures import LINUX_COOKED, RAW_IP, build_pcap, build_pcapng
from support.frames import build_dns_query, build_frame, build_tcp, build_udp
from support.product import write_list

LISTED, LISTED6, OTHER = "203.0.113.7", "2001:db8:bad::7", "203.0.113.8"
REQUEST = b"GET / HTTP/1.1\r\nHost: ads.example\r\n\r\n"
FRAMES = [
    build_frame(LISTED),
    build_frame(OTHER),
    build_frame(LISTED, payload=build_udp(bytes(8000))),
    build_frame(LISTED6),
    build_frame(OTHER, payload=build_udp(build_dns_query("ads.example"), port=53)),
    build_frame(OTHER, payload=build_udp(build_dns_query("news.example"), port=53)),
    build_frame(OTHER, payload=build_tcp(REQUEST, port=80)),
]
EXPECTED_DROPS = {
    (LISTED, "dropped_ipv4", "addresses"): 2,
    (LISTED6, "dropped_ipv6", "addresses"): 1,
    ("ads.example", "dropped_dns", "names"): 1,
    ("ads.example", "dropped_http", "names"): 1,
}
CAPTURES = {
    "pcap": build_pcap(FRAMES),
    "big-endian pcap": build_pcap(FRAMES, byte_order=">"),
    "short snapshots": build_pcap(FRAMES, snap_length=96),
    "pcapng": build_pcapng(FRAMES),
    "raw IP": build_pcapng([data[14:] for data in FRAMES], RAW_IP),
    "tcpdump -i any": build_pcap([bytes(14) + data[12:] for data in FRAMES], LINUX_COOKED),
}


@pytest.fixture
def lists():
    Path("capture").write_bytes(build_pcap(FRAMES))
    return write_list("addresses", LISTED, "2001:db8:bad::/48"), write_list("names", "ads.example")


def run_replay(bloomwall, *arguments):
    return json.loads(bloomwall("replay", "--json", "capture", *arguments).stdout)


def get_drops_by_key(report):
    return {(row["key"], row["reason"], Path(row["list"]).name): row["packets"] for row in report["keys"]}


@pytest.mark.parametrize("capture_format", CAPTURES)
def test_drops_are_reported_by_reason_list_and_key(bloomwall, lists, capture_format):
    Path("capture").write_bytes(CAPTURES[capture_format])
    report = run_replay(bloomwall, *lists)
    assert get_drops_by_key(report) == EXPECTED_DROPS
    assert {row["list"]: row["packets"] for row in report["lists"]} == {"addresses": 3, "names": 2}
    assert report["counters"]["passed"]["packets"] == 2
    assert report["counters"]["dropped_ipv4"] == {"packets": 2, "bytes": 42 + 8042}
    assert list_pinned_files() == []


def test_text_output(bloomwall, lists):
    rows = [line.split() for line in bloomwall("replay", "capture", *lists).stdout.splitlines()]
    assert rows[0] == "capture: 5 of 7 packets would be dropped".split()
    assert ["2", "8084", LISTED, "dropped_ipv4", "addresses"] in rows


@pytest.mark.vm
def test_replay_without_lists_uses_instance_and_keeps_its_counters(nic, bloomwall, lists):
    bloomwall("attach", nic, *lists)
    assert get_drops_by_key(run_replay(bloomwall)) == EXPECTED_DROPS
    assert get_drops_by_key(run_replay(bloomwall, write_list("candidate", OTHER))) == {
        (OTHER, "dropped_ipv4", "candidate"): 4
    }
    assert bloomwall.get_packet_counts() == bloomwall.get_drops_by_list() == {}


def test_replay_of_instance_applies_live_entries(nic, bloomwall, lists):
    bloomwall("attach", nic, "addresses")
    bloomwall("allow", LISTED, LISTED6)
    bloomwall("add", OTHER)
    assert get_drops_by_key(run_replay(bloomwall)) == {(OTHER, "dropped_ipv4", "(live entries)"): 4}


def test_load_options_and_guard_apply(bloomwall):
    Path("capture").write_bytes(build_pcap([build_frame("10.0.0.1"), build_frame("10.0.0.2")]))
    write_list("list", "10.0.0.0/8")
    assert get_drops_by_key(run_replay(bloomwall, "list")) == {}
    assert get_drops_by_key(
        run_replay(bloomwall, "list", "--block-local", "--allow", write_list("ok", "10.0.0.1"))
    ) == {("10.0.0.2", "dropped_ipv4", "list"): 1}


def test_drops_are_reported_beyond_log_rate_limit(bloomwall):
    Path("capture").write_bytes(build_pcap([build_frame(LISTED)] * 5000))
    assert get_drops_by_key(run_replay(bloomwall, write_list("list", LISTED))) == {
        (LISTED, "dropped_ipv4", "list"): 5000
    }


def test_runt_and_oversized_frames(bloomwall, lists):
    oversized_frame = build_frame(LISTED, payload=build_udp(bytes(65000)))
    Path("capture").write_bytes(
        build_pcap([b"", b"\1", frames.build_ethernet(b"", ethertype=frames.ETH_IPV4), oversized_frame])
    )
    report = run_replay(bloomwall, *lists)
    assert report["counters"]["passed"]["packets"] == 3
    assert report["counters"]["dropped_ipv4"] == {"packets": 1, "bytes": len(oversized_frame)}


@pytest.mark.parametrize(
    "data, cause",
    [
        (build_pcap(FRAMES)[:-5], "truncated capture"),
        (build_pcapng(FRAMES)[:-5], "truncated capture"),
        (b"", "pcap"),
        (build_pcap([], 105), "link type"),
    ],
    ids=["truncated pcap", "truncated pcapng", "empty", "802.11"],
)
def test_invalid_capture_gives_no_report(bloomwall, lists, data, cause):
    Path("capture").write_bytes(data)
    result = bloomwall("replay", "capture", *lists, status=2)
    assert result.stdout == "" and cause in result.stderr.splitlines()[-1]
