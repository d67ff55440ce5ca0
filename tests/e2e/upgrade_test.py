"""The current build takes over a filter that the last release left running."""

import json
from pathlib import Path

import pytest

from support import frames
from support.bpf import PASS, REPLY, Program, get_egress_program_ids, get_xdp_attachment, list_pinned_files
from support.keys import build_probe_frame, get_dropped_keys
from support.network import HOST4, HOST6
from support.product import write_list
from support.traffic import TrafficGenerator

LISTED, BANNED, FROM_STDIN, UNLISTED = "203.0.113.7", "203.0.113.8", "203.0.113.9", "203.0.113.10"
LIVE_ALLOWED = "198.51.100.10"
DROPPED_KEYS = [
    LISTED,
    BANNED,
    FROM_STDIN,
    "198.51.100.1",
    "10.1.2.3",  # requires --block-local
    "2001:db8:2::1",
    "2001:db8:3::1",
    "ads.example",
    "www.ads.example",  # requires --subdomains
    "www.banned.example",
]
PASSED_KEYS = [UNLISTED, "198.51.100.9", LIVE_ALLOWED, "2001:db8:4::1", "good.ads.example", "news.example"]
ALL_KEYS = DROPPED_KEYS + PASSED_KEYS


@pytest.fixture
def running_filter(host, peer, release):
    """The release's filter on eth0 (native, with egress) and eth1 (generic), with non-zero counters."""
    release(
        *("attach", "eth0", "--egress"),
        write_list("addresses", LISTED, "198.51.100.0/25", "10.0.0.0/8", "2001:db8:2::/48"),
        write_list("names", "# ads", "ads.example"),
        "-",
        *("--allow", write_list("allowed", "198.51.100.9", "good.ads.example")),
        *("--subdomains", "--block-local", "--filter", "cuckoo"),
        input=f"{FROM_STDIN}\n",
    )
    release("attach", host.add_idle_nic("eth1"), "--mode", "generic")
    release("add", BANNED, "*.banned.example")
    release("add", "2001:db8:3::/48", "--ttl", "1d")
    release("allow", LIVE_ALLOWED)
    assert_dropped_at_all_hooks(DROPPED_KEYS)


def build_egress_frame(key):
    """Returns a frame to the address `key`, or a DNS query for the name `key`."""
    if key.endswith(".example"):
        return build_probe_frame(key)
    return frames.build_frame(HOST6 if ":" in key else HOST4, key)


def assert_dropped_at_all_hooks(expected_keys):
    """Asserts that each hook drops exactly `expected_keys` out of ALL_KEYS."""
    for interface in "eth0", "eth1":
        assert set(get_dropped_keys(Program.from_xdp(interface), ALL_KEYS)) == set(expected_keys), interface
    egress = Program.from_egress()
    assert {key for key in ALL_KEYS if egress.get_verdict(build_egress_frame(key)) != PASS} == set(expected_keys)


def get_program_ids():
    return {Program.from_xdp("eth0").id, Program.from_xdp("eth1").id, Program.from_egress("eth0").id}


def get_stable_status(binary):
    """Returns the part of `status --json` that neither a reload nor background traffic changes."""
    status = binary.get_status()
    list_members = "name", "allow", "entries", "skipped", "unreadable", "dropped", "egress_dropped"
    return {
        **{member: status[member] for member in ("name", "entries", "filter", "exact", "live")},
        "interfaces": sorted((row["name"], row["mode"], row["egress"]) for row in status["interfaces"]),
        "lists": [{member: row[member] for member in list_members} for row in status["lists"]],
        **{
            member: {name: counter for name, counter in status[member].items() if name.startswith("dropped_")}
            for member in ("counters", "egress_counters")
        },
    }


def get_check_results(binary):
    members = "key", "blocked", "verdict", "live", "rule", "list", "line"
    return [[result.get(member) for member in members] for result in binary.check_keys(*ALL_KEYS)]


def get_live_entries(binary):
    """Returns the live entries as (key, action, hours left or None)."""
    return [
        (entry["key"], entry["action"], entry["seconds_left"] and round(entry["seconds_left"] / 3600))
        for entry in json.loads(binary("bans", "--json").stdout)
    ]


def run_queries(binary):
    return get_stable_status(binary), get_check_results(binary), get_live_entries(binary)


def assert_detached():
    assert get_xdp_attachment("eth0") is get_xdp_attachment("eth1") is None
    assert get_egress_program_ids("eth0") == list_pinned_files() == []


def test_reload_keeps_lists_options_live_entries_and_counters(running_filter, release, bloomwall):
    expected_results, old_program_ids = run_queries(release), get_program_ids()
    bloomwall("reload")
    assert not get_program_ids() & old_program_ids
    assert run_queries(bloomwall) == expected_results
    assert_dropped_at_all_hooks(DROPPED_KEYS)


def test_no_listed_packet_passes_or_is_uncounted_during_the_reload(running_filter, traffic_probe, release, bloomwall):
    old_total, old_drops_by_list = release.get_packet_counts()["dropped_ipv4"], release.get_drops_by_list()
    with (
        TrafficGenerator(traffic_probe.send, frames.build_frame(LISTED)) as listed,
        TrafficGenerator(traffic_probe.send, frames.build_frame(BANNED)) as banned,
    ):
        bloomwall("reload")
    assert traffic_probe.get_passed_sources(UNLISTED) == [UNLISTED]
    assert bloomwall.get_packet_counts()["dropped_ipv4"] == old_total + listed.sent_count + banned.sent_count
    assert bloomwall.get_drops_by_list() == {
        **old_drops_by_list,
        "addresses": old_drops_by_list["addresses"] + listed.sent_count,
    }


def test_reload_reads_the_files_again_and_keeps_the_stdin_list(running_filter, bloomwall, monkeypatch):
    addresses = Path("addresses")
    addresses.write_text(addresses.read_text().replace(LISTED, UNLISTED))
    monkeypatch.chdir("/")
    # The second reload reads the state that the current build wrote.
    for _ in range(2):
        bloomwall("reload")
        assert_dropped_at_all_hooks({*DROPPED_KEYS, UNLISTED} - {LISTED})


def test_commands_work_after_the_reload(host, running_filter, bloomwall):
    bloomwall("reload")
    bloomwall("attach", host.add_idle_nic("eth2"))
    assert get_dropped_keys(Program.from_xdp("eth2"), ALL_KEYS) == DROPPED_KEYS
    bloomwall("add", UNLISTED)
    bloomwall("del", BANNED)
    assert_dropped_at_all_hooks({*DROPPED_KEYS, UNLISTED} - {BANNED})
    bloomwall("detach")
    assert_detached()


def test_load_takes_over_with_new_lists(running_filter, bloomwall):
    bloomwall("load", write_list("new", UNLISTED))
    assert_dropped_at_all_hooks([UNLISTED, BANNED, "2001:db8:3::1", "www.banned.example"])


def test_reload_keeps_the_name_and_the_match_options(nic, release, bloomwall):
    options = "--name", "edge", "--fpr", "1e-9", "--filter", "classic", "--dns-reply", "nxdomain"
    release.attach_list(LISTED, "ads.example", options=options)
    bloomwall("reload", "--name", "edge")
    status = bloomwall.get_status("--name", "edge")
    assert (status["filter"], status["exact"]) == ("classic", False)
    assert 0 < status["expected_rate"] <= 1e-9
    assert Program.from_xdp().get_dropped_sources(LISTED, UNLISTED) == [LISTED]
    assert Program.from_xdp().get_verdict(build_probe_frame("ads.example")) == REPLY


def test_queries_work_before_the_reload(running_filter, release, bloomwall):
    expected_results, old_program_ids = run_queries(release), get_program_ids()
    assert run_queries(bloomwall) == expected_results
    assert [result["key"] for result in bloomwall.check_keys(*ALL_KEYS) if result["blocked"]] == DROPPED_KEYS
    assert get_program_ids() == old_program_ids
    assert_dropped_at_all_hooks(DROPPED_KEYS)


@pytest.mark.parametrize(
    "added_key, deleted_key, unblocked_key",
    [(UNLISTED, BANNED, BANNED), ("news.example", "*.banned.example", "www.banned.example")],
    ids=["address", "name"],
)
def test_add_and_del_work_before_the_reload(running_filter, bloomwall, added_key, deleted_key, unblocked_key):
    bloomwall("add", added_key)
    bloomwall("del", deleted_key)
    expected_keys = {*DROPPED_KEYS, added_key} - {unblocked_key}
    assert_dropped_at_all_hooks(expected_keys)
    bloomwall("reload")
    assert_dropped_at_all_hooks(expected_keys)


def test_attach_before_the_reload_asks_for_one(host, running_filter, bloomwall):
    assert "reload" in bloomwall.run_failing("attach", host.add_idle_nic("eth2"))
    assert get_xdp_attachment("eth2") is None
    assert_dropped_at_all_hooks(DROPPED_KEYS)


def test_detach_works_before_the_reload(running_filter, bloomwall):
    bloomwall("detach", "eth1")
    assert get_xdp_attachment("eth1") is None
    assert get_dropped_keys(Program.from_xdp("eth0"), ALL_KEYS) == DROPPED_KEYS
    bloomwall("detach")
    assert_detached()
