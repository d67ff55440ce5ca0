"""Owners and comments of live entries, edits of ranges in place, and the limit on wide bans."""

import json

import pytest

from support.bpf import Program
from support.keys import format_ipv4, get_dropped_keys
from support.product import PIN_ROOT
from support.reboot import simulate_reboot
from support.system import run_command, wait_until

BANNED = "203.0.113.7"
# More than the unindexed end of the journal holds.
FILLER = "\n".join(format_ipv4((11 << 24) + offset) for offset in range(4000))


@pytest.fixture
def program(bloomwall, nic):
    return bloomwall.attach_list("198.51.100.7", "listed.example")


def list_entries(bloomwall, key):
    return [entry for entry in json.loads(bloomwall("bans", "--json").stdout) if entry["key"] == key]


def get_table_id():
    """Returns the map id of the live table, which a rebuild changes."""
    return run_command("bpftool", "map", "dump", "pinned", PIN_ROOT / "default/live").stdout


@pytest.mark.parametrize(
    "key, probe", [(BANNED, BANNED), ("203.0.113.3-203.0.113.9", BANNED), ("*.ads.example", "a.ads.example")]
)
def test_key_is_banned_while_any_owner_bans_it(bloomwall, host, program, key, probe):
    bloomwall("add", key, "--comment", "abuse, ticket 7")
    bloomwall("add", key, "--owner", "web", "--ttl", "1h")
    bloomwall("add", "-", input=FILLER)
    assert bloomwall("add", key, "--owner", "ssh", "--ttl", "10m", "--comment", "é").stderr == ""
    assert bloomwall.get_status()["live"]["entries"] == 4001
    assert "another owner" in bloomwall("del", key, "--owner", "web").stderr
    assert get_dropped_keys(program, [probe]) == [probe]
    bloomwall("check", probe)

    simulate_reboot(host)
    bloomwall("attach", "eth0")
    timed, permanent = list_entries(bloomwall, key)
    assert (timed["owner"], timed["comment"]) == ("ssh", "é") and 500 < timed["seconds_left"] <= 600
    assert permanent == {"key": key, "action": "ban", "seconds_left": None, "comment": "abuse, ticket 7"}
    assert f" {key}  owner=ssh  # é\nban    forever        {key}  # abuse, ticket 7\n" in bloomwall("bans").stdout

    bloomwall("del", key)
    assert list_entries(bloomwall, key) == get_dropped_keys(Program.from_xdp(), [probe]) == []


def test_remaining_owner_decides_expiry(bloomwall, program):
    keys = [BANNED, "203.0.113.17-203.0.113.19"]
    bloomwall("add", *keys, "--owner", "long")
    bloomwall("add", *keys, "--owner", "short", "--ttl", "1s")
    bloomwall("del", *keys, "--owner", "long")
    wait_until(lambda: not get_dropped_keys(program, [BANNED, "203.0.113.18"]), "the expiry")


def test_random_edits_of_owners_match_model(bloomwall, program, rng):
    spans = [range(1, 8), range(4, 8), range(4, 11), range(5, 6)]
    addresses = [f"203.0.113.{number}" for number in range(12)]
    bloomwall("add", "-", input=FILLER)
    table_id, model = get_table_id(), set()
    for _ in range(60):
        command, span = rng.choice(["add", "add", "add", "allow", "del", "del", "del"]), rng.choice(spans)
        owner = rng.choice([None, "a", "b"])
        options = ["--owner", owner] if owner else []
        if command == "del":
            model = {entry for entry in model if entry[1] != span or owner not in (None, entry[2])}
        else:
            model.add((command, span, owner))
            options += rng.choice([[], ["--ttl", "1h"], ["--ttl", "2h"]])
        key = f"{addresses[span[0]]}-{addresses[span[-1]]}"
        assert bloomwall(command, key, *options, status=None).returncode < 2
        expected = [
            address
            for number, address in enumerate(addresses)
            if {entry[0] for entry in model if number in entry[1]} == {"add"}
        ]
        assert get_dropped_keys(program, addresses) == expected
        assert [row["key"] for row in bloomwall.check_keys(*addresses) if row["blocked"]] == expected
    assert len(json.loads(bloomwall("bans", "--json").stdout)) == len(model) + 4000
    assert get_table_id() == table_id


def test_shortening_own_ban_prints_notice(bloomwall, program):
    bloomwall("add", BANNED)
    assert f"shortened the ban of {BANNED} from forever to 1h" in bloomwall("add", BANNED, "--ttl", "1h").stderr
    assert bloomwall("add", BANNED, "--ttl", "1h").stderr == ""
    assert bloomwall("add", BANNED, "--ttl", "1m", "--owner", "other").stderr == ""


def test_limits_of_owners_and_comments(bloomwall, program):
    for option, value in ("--owner", ""), ("--owner", "o" * 129), ("--comment", "c" * 256), ("--comment", "a\nb"):
        assert option in bloomwall.run_failing("add", BANNED, option, value)
    for number in range(64):
        bloomwall("add", BANNED, "--owner", f"{number:0128}", "--comment", "c" * 255)
    assert "64 owners" in bloomwall.run_failing("add", BANNED)
    assert len(list_entries(bloomwall, BANNED)) == 64


@pytest.mark.parametrize(
    "keys",
    [["0.0.0.0/1"], ["0.0.0.1-255.255.255.255"], ["2000::/3"], [f"{octet}.0.0.0/8" for octet in range(1, 224)]],
    ids=["prefix", "range", "ipv6", "batch"],
)
def test_wide_ban_requires_force(bloomwall, program, keys):
    assert "--force" in bloomwall.run_failing("add", *keys)
    assert bloomwall("bans").stdout == ""
    bloomwall("add", *keys, "--force")
