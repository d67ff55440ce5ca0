"""add, allow, del and bans."""

import json
import os
import time

import pytest

from support import frames
from support.bpf import DROP, PASS, Program
from support.keys import get_dropped_keys, format_ipv4
from support.network import HOST4, PEER4
from support.product import write_list
from support.system import wait_until

LISTED, BANNED, OTHER = "198.51.100.7", "203.0.113.7", "203.0.113.200"


@pytest.fixture
def program(bloomwall, nic):
    return bloomwall.attach_list(LISTED, "198.18.0.0/16", "*.listed.example")


def list_live_entries(bloomwall):
    return json.loads(bloomwall("bans", "--json").stdout)


@pytest.mark.parametrize(
    "key, matching, non_matching",
    [
        (BANNED, [BANNED], ["203.0.113.6", "203.0.113.8", "cb00:7107::"]),
        ("203.0.112.0/23", ["203.0.112.0", "203.0.113.255"], ["203.0.111.255", "203.0.114.0"]),
        ("203.0.113.3-203.0.113.77", ["203.0.113.3", "203.0.113.77"], ["203.0.113.2", "203.0.113.78"]),
        ("2001:db8:5::7", ["2001:db8:5::7"], ["2001:db8:5::6", "2001:db8:4::7"]),
        ("2001:db8:5::/100", ["2001:db8:5::fff:ffff"], ["2001:db8:5::1000:0"]),
        ("ads.example", ["ads.example", "ADS.Example"], ["www.ads.example", "bads.example"]),
        ("*.ads.example", ["ads.example", "a.b.ads.example"], ["bads.example", "ads.example.org"]),
    ],
)
def test_add_and_del(bloomwall, program, key, matching, non_matching):
    assert bloomwall("add", key).stderr == ""
    assert get_dropped_keys(program, matching + non_matching) == matching
    assert list_live_entries(bloomwall) == [{"key": key, "action": "ban", "seconds_left": None}]
    assert bloomwall.get_status()["live"]["entries"] == 1
    assert bloomwall.get_status()["live"]["dropped"]["packets"] == len(matching)
    assert f"blocked by {key}, a live entry" in bloomwall("check", matching[0]).stdout
    bloomwall("check", *non_matching, status=1)

    assert bloomwall("del", key).stderr == ""
    assert get_dropped_keys(program, matching) == []
    assert list_live_entries(bloomwall) == []


def test_allow_overrides_lists_and_bans(bloomwall, program):
    keys = [LISTED, "198.18.0.1", BANNED, "ok.listed.example"]
    bloomwall("allow", *keys)
    assert "allowed" in bloomwall("add", BANNED).stderr
    assert get_dropped_keys(program, [*keys, "198.18.0.2", "listed.example"]) == ["198.18.0.2", "listed.example"]
    assert bloomwall("check", *keys, status=1).stdout.count("allowed by") == len(keys)
    assert "in part" in bloomwall("check", "198.18.0.0/24").stdout

    bloomwall("del", "--keep-allow", BANNED)
    assert [entry["action"] for entry in list_live_entries(bloomwall)] == ["allow"] * len(keys)
    assert "still blocked" in bloomwall("del", *keys).stderr
    assert get_dropped_keys(program, keys) == [LISTED, "198.18.0.1", "ok.listed.example"]


def test_allowed_source_is_exempt_from_name_rules(bloomwall, program):
    bloomwall("allow", PEER4)
    assert get_dropped_keys(program, ["listed.example"]) == []


def test_allowlist_overrides_bans(bloomwall, nic):
    keys = [BANNED, "ok.ads.example"]
    bloomwall.attach_list(LISTED, options=["--allow", write_list("allowed", *keys)])
    bloomwall("add", "203.0.113.0/24", "*.ads.example")
    assert get_dropped_keys(Program.from_xdp(), [*keys, OTHER, "ads.example"]) == [OTHER, "ads.example"]
    bloomwall("check", *keys, status=1)


@pytest.mark.vm
def test_first_name_on_instance_without_names(bloomwall, nic):
    bloomwall.attach_list(LISTED)
    keys = ["ads.example", BANNED, "2001:db8:5::7"]
    for command in ["add", *keys, "--ttl", "1h"], ["reload"]:
        bloomwall(*command)
        assert get_dropped_keys(Program.from_xdp(), [LISTED, *keys, "b.example", OTHER]) == [LISTED, *keys]


def test_ban_applies_to_every_interface_and_direction(bloomwall, host, program):
    bloomwall("attach", host.add_idle_nic("eth1"), "--egress")
    bloomwall("add", BANNED)
    assert (
        Program.from_xdp("eth1").get_dropped_sources(BANNED)
        == Program.from_xdp("eth0").get_dropped_sources(BANNED)
        == [BANNED]
    )
    assert Program.from_egress("eth1").get_verdict(frames.build_frame(HOST4, BANNED)) == DROP
    assert Program.from_egress("eth1").get_verdict(frames.build_frame(HOST4, OTHER)) == PASS


def test_entries_expire_without_running_process(bloomwall, program):
    bloomwall("add", "203.0.113.0/25", "--ttl", "1h")
    start_time = time.monotonic()
    bloomwall("add", BANNED, OTHER, "ads.example", "--ttl", "1s")
    wait_until(lambda: not get_dropped_keys(program, [OTHER, "ads.example"]), "the expiry")
    assert time.monotonic() - start_time >= 1
    assert program.get_dropped_sources(BANNED) == [BANNED]
    assert [entry["key"] for entry in list_live_entries(bloomwall)] == ["203.0.113.0/25"]


def test_repeated_add_renews_expiry(bloomwall, program):
    for ttl, seconds in ("10m", 600), ("2h", 7200), ("5m", 300):
        bloomwall("add", BANNED, "--ttl", ttl)
        (entry,) = list_live_entries(bloomwall)
        assert seconds - 100 < entry["seconds_left"] <= seconds
    bloomwall("add", BANNED)
    assert bloomwall("bans").stdout.split() == ["ban", "forever", BANNED]


def test_del_of_absent_entry_reports_blocking_rule(bloomwall, program):
    message = bloomwall("del", LISTED, status=1).stderr
    assert "test.list:1" in message and f"bloomwall allow {LISTED}" in message
    assert "bloomwall allow" not in bloomwall("del", "0.0.0.0/0", status=1).stderr
    assert "no live entry" in bloomwall("del", OTHER).stderr
    bloomwall("add", "203.0.113.0/24")
    assert "by the live entry 203.0.113.0/24" in bloomwall("del", BANNED, status=1).stderr
    assert program.get_dropped_sources(LISTED, BANNED) == [LISTED, BANNED]


def test_del_inside_ban_within_exempt_block(bloomwall, nic):
    bloomwall.attach_list("192.168.0.0/16")
    bloomwall("add", "192.168.7.20-192.168.7.29")
    assert "by the live entry 192.168.7.20-192.168.7.29" in bloomwall("del", "192.168.7.21", status=1).stderr


def test_file_name_as_key_prints_hint(bloomwall, program):
    assert "- < test.list" in bloomwall("add", "test.list").stderr


def test_invalid_input_changes_nothing(bloomwall, program):
    assert "300.1.1.1" in bloomwall.run_failing("add", BANNED, "300.1.1.1")
    assert "input:2" in bloomwall.run_failing("add", "-", input=f"{BANNED}\nnot a key\n")
    for ttl in "0", "soon", "-5", "", "9999d":
        assert "--ttl" in bloomwall.run_failing("add", BANNED, f"--ttl={ttl}")
    assert program.get_dropped_sources(BANNED) == [] == list_live_entries(bloomwall)


def test_commands_fail_without_instance(bloomwall):
    for command in ["add", BANNED], ["allow", BANNED], ["del", BANNED], ["bans"]:
        assert "attach" in bloomwall.run_failing(*command)


def test_table_grows_and_shrinks(bloomwall, program, rng):
    keys = [format_ipv4(number) for number in rng.sample(range(11 << 24, 100 << 24), 60000)]
    initial_bytes = bloomwall.get_status()["memory_bytes"]
    for batch in keys[:500], keys[500:1500], keys[1500:50000]:
        bloomwall("add", "-", input="\r\n".join(batch))
    assert get_dropped_keys(program, keys[::7]) == keys[:50000:7]
    assert bloomwall.get_status()["memory_bytes"] > initial_bytes + 1000000
    bloomwall("del", "-", input="\n".join(keys[1:50000]))
    assert get_dropped_keys(program, keys[::7]) == keys[:1]
    assert bloomwall.get_status()["memory_bytes"] < initial_bytes + 200000


@pytest.mark.parametrize("options", [[], ["--fpr", "0.001"]])
def test_random_edits_match_model(bloomwall, nic, rng, options):
    def format_range(span):
        return f"203.0.113.{span.start}-203.0.113.{span.stop - 1}"

    listed = range(0, 64, 3)
    program = bloomwall.attach_list(*(f"203.0.113.{number}" for number in listed), options=options)
    addresses = [f"203.0.113.{number}" for number in range(64)]
    dropped_by_lists = set(program.get_dropped_sources(*addresses))
    spans = [range(first, min(first + size, 64)) for first in range(0, 64, 8) for size in (1, 4, 8, 13)]
    model = set()
    for _ in range(60):
        command, batch = rng.choice(["add", "add", "allow", "del", "del"]), rng.sample(spans, 2)
        assert bloomwall(command, *map(format_range, batch), status=None).returncode < 2
        if command == "del":
            model = {entry for entry in model if entry[1] not in batch}
        else:
            model |= {(command, span) for span in batch}
        actions_by_address = [{action for action, span in model if number in span} for number in range(64)]
        expected = [
            address
            for address, actions in zip(addresses, actions_by_address)
            if "allow" not in actions and (actions or address in dropped_by_lists)
        ]
        assert get_dropped_keys(program, addresses) == expected

        output = bloomwall("check", "--json", *addresses, *map(format_range, spans), status=None).stdout
        assert [json.loads(line)["blocked"] for line in output.splitlines()][: 64 if options else None] == [
            *(address in expected for address in addresses),
            *(any(addresses[number] in expected for number in span) for span in spans if not options),
        ]


def get_ssh_options(client):
    return {"env": {**os.environ, "SSH_CONNECTION": f"{client} 50000 {HOST4} 22"}}


def test_guard_exempts_local_blocks(bloomwall, program):
    assert "local block 10.0.0.0/8" in bloomwall("add", "10.0.0.0/7", "10.9.0.0/16").stderr
    assert program.get_dropped_sources("10.0.0.1", "10.9.0.1", "11.0.0.1") == ["10.9.0.1", "11.0.0.1"]
    assert "spared" in bloomwall("check", "10.0.0.1", status=1).stdout
    assert len(bloomwall.get_status()["spared"]) == 1
    assert "still blocked in part by the live entry 10.9.0.0/16" in bloomwall("del", "10.0.0.0/7").stderr
    assert program.get_dropped_sources("10.9.0.1", "11.0.0.1") == ["10.9.0.1"]


def test_guard_exempts_old_and_new_gateways(bloomwall, host, peer):
    host.run_ip(f"route add default via {PEER4}")
    program = bloomwall.attach_list(LISTED)
    host.run_ip("route add default via 192.0.2.3 metric 9")
    assert bloomwall("add", "192.0.2.0/24").stderr.count("spared") == 2
    assert program.get_dropped_sources(PEER4, "192.0.2.3", "192.0.2.4") == ["192.0.2.4"]
    assert bloomwall("check", PEER4, "192.0.2.3", status=1).stdout.count("spared") == 2


def test_block_local_disables_exemptions(bloomwall, host, peer):
    host.run_ip(f"route add default via {PEER4}")
    program = bloomwall.attach_list(LISTED, options=["--block-local"])
    assert bloomwall("add", "10.0.0.0/8", PEER4).stderr == ""
    assert program.get_dropped_sources("10.0.0.1", PEER4) == ["10.0.0.1", PEER4]


def test_ban_of_all_addresses_requires_force(bloomwall, program):
    for key in "0.0.0.0/0", "::/0":
        assert "--force" in bloomwall.run_failing("add", key)
    bloomwall("add", "0.0.0.0/0", "::/0", "--force")
    assert program.get_dropped_sources(OTHER, "2001:db8::5", "10.0.0.1", "fe80::1") == [OTHER, "2001:db8::5"]


@pytest.mark.parametrize("options", [[], ["--fpr", "0.001"]])
def test_guard_rejects_ban_of_ssh_client(bloomwall, nic, options):
    bloomwall("attach", nic, write_list("list", LISTED), *options, **get_ssh_options(BANNED))
    assert "SSH" in bloomwall.run_failing("add", "198.19.0.1", "203.0.113.0/24", **get_ssh_options(BANNED))
    assert list_live_entries(bloomwall) == []
    bloomwall("add", BANNED, "--force", **get_ssh_options(BANNED))
    assert Program.from_xdp().get_dropped_sources(BANNED) == [BANNED]
    bloomwall("check", BANNED)

    bloomwall("detach")
    assert "live entry" in bloomwall.run_failing("attach", nic, **get_ssh_options(BANNED))
    bloomwall("del", BANNED, **get_ssh_options(BANNED))
    bloomwall("attach", nic, **get_ssh_options(BANNED))


def test_guard_accounts_for_live_allow_of_ssh_client(bloomwall, program):
    bloomwall("allow", LISTED)
    bloomwall("reload", **get_ssh_options(LISTED))
    bloomwall("add", "198.51.100.0/24", **get_ssh_options(LISTED))
    assert "SSH" in bloomwall.run_failing("del", LISTED, **get_ssh_options(LISTED))
    assert Program.from_xdp().get_dropped_sources(LISTED) == []
