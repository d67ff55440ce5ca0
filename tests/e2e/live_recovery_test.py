"""Live entries with a damaged journal, a full disk, a wrong clock, and after their expiry."""

import json
import os
from pathlib import Path

import pytest

from support import sandbox
from support.bpf import Program
from support.keys import format_ipv4, get_dropped_keys
from support.reboot import simulate_reboot
from support.stored_formats import FIXTURE_DIRECTORY, JOURNAL_PATH
from support.system import run_command, wait_until

LISTED, ALLOWED, BANNED, DELETED, OTHER = "198.51.100.7", "198.51.100.8", "203.0.113.7", "203.0.113.8", "203.0.113.9"
BATCH = [format_ipv4((11 << 24) + offset) for offset in range(2000)]
STATE_DIRECTORY = "/var/lib/bloomwall"


@pytest.fixture
def program(bloomwall, nic):
    return bloomwall.attach_list(LISTED, ALLOWED)


def list_keys(bloomwall):
    return [entry["key"] for entry in json.loads(bloomwall("bans", "--json").stdout)]


def assert_blocked(bloomwall, probes, expected):
    assert get_dropped_keys(Program.from_xdp(), probes) == expected
    assert [row["key"] for row in bloomwall.check_keys(*probes) if row["blocked"]] == expected


def invert_bits(content, offset, mask):
    damaged = bytearray(content)
    damaged[offset] ^= mask
    return bytes(damaged)


def read_kept_journals():
    return [path.read_bytes() for path in JOURNAL_PATH.parent.glob("default.damaged-*")]


# Each has the number of entries of BATCH that a reboot may lose.
DAMAGES = {
    "bit of the format": (lambda content: invert_bits(content, 16, 1), 0),
    "bit of the deletion": (lambda content: invert_bits(content, -5, 1), 0),
    "zeroed header": (lambda content: bytes(120) + content[120:], 0),
    "byte of a ban": (lambda content: invert_bits(content, 9000, 0xFF), 1),
}


@pytest.fixture
def journal(bloomwall, program):
    bloomwall("add", *BATCH, DELETED)
    bloomwall("allow", ALLOWED)
    bloomwall("del", DELETED)
    return JOURNAL_PATH.read_bytes()


@pytest.mark.parametrize("damage, lost_count", DAMAGES.values(), ids=DAMAGES)
def test_intact_records_are_enforced_after_reboot(bloomwall, host, journal, damage, lost_count):
    simulate_reboot(host)
    JOURNAL_PATH.write_bytes(damage(journal))
    message = bloomwall("attach", "eth0", "test.list").stderr
    assert "damaged" in message and ("lost" in message or not lost_count)
    assert len(get_dropped_keys(Program.from_xdp(), BATCH)) == len(BATCH) - lost_count
    assert read_kept_journals() == [damage(journal)]
    assert bloomwall("add", OTHER).stderr == ""
    assert_blocked(bloomwall, [LISTED, ALLOWED, DELETED, OTHER], [LISTED, OTHER])


@pytest.mark.parametrize("size, intact_count", [(0, 0), (50, 0), (120 + 24 * 1000, 1000), (120 + 24 * 1000 - 1, 999)])
def test_truncation_is_reported_after_reboot(bloomwall, host, journal, size, intact_count):
    simulate_reboot(host)
    JOURNAL_PATH.write_bytes(journal[:size])
    assert "lost" in bloomwall("attach", "eth0", "test.list").stderr
    assert read_kept_journals() == [journal[:size]]
    bloomwall("add", OTHER)
    assert_blocked(bloomwall, [*BATCH, LISTED, OTHER], [*BATCH[:intact_count], LISTED, OTHER])


@pytest.mark.parametrize("command", [["add", OTHER], ["reload"], ["detach"]], ids=lambda command: command[0])
@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[:9000], DAMAGES["byte of a ban"][0]],
    ids=["empty", "truncated", "byte"],
)
def test_running_filter_loses_nothing(bloomwall, host, journal, damage, command):
    probes = [*BATCH, ALLOWED, DELETED]
    JOURNAL_PATH.write_bytes(damage(journal))
    assert_blocked(bloomwall, probes, BATCH)
    assert "damaged" in bloomwall(*command).stderr
    assert read_kept_journals() == [damage(journal)]
    simulate_reboot(host)
    assert "damaged" not in bloomwall("attach", "eth0", "test.list").stderr
    assert_blocked(bloomwall, probes, BATCH)


def test_format_1_is_migrated_by_changes_only_and_survives_flipped_bits(bloomwall, nic):
    content = (FIXTURE_DIRECTORY / "journal").read_bytes()
    JOURNAL_PATH.parent.mkdir()
    JOURNAL_PATH.write_bytes(content)
    expected = list_keys(bloomwall)
    assert JOURNAL_PATH.read_bytes() == content
    for offset in [0, 16, *range(32, len(content), 13)]:
        JOURNAL_PATH.write_bytes(invert_bits(content, offset, 1 << offset % 8))
        assert list_keys(bloomwall) == expected, offset
    assert "damaged" in bloomwall("attach", nic).stderr
    assert JOURNAL_PATH.read_bytes()[16] == 2
    assert list_keys(bloomwall) == expected


def make_unwritable(condition):
    if condition == "full":
        run_command("dd", "if=/dev/zero", f"of={STATE_DIRECTORY}/filler", "bs=1M", "count=2", status=1)
    else:
        run_command("mount", "-o", "remount,ro", STATE_DIRECTORY)


@pytest.mark.parametrize("condition", ["full", "read-only"])
@pytest.mark.parametrize("has_journal", [True, False], ids=["append", "first entry"])
def test_del_and_allow_take_effect_without_disk(bloomwall, host, program, condition, has_journal):
    sandbox.mount_filesystem("tmpfs", STATE_DIRECTORY, "size=1m")
    if has_journal:
        bloomwall("add", *BATCH, BANNED)
    make_unwritable(condition)
    if has_journal:
        assert "not stored" in bloomwall("del", *BATCH[:500]).stderr
    assert "not stored" in bloomwall("allow", ALLOWED).stderr
    assert "cannot" in bloomwall.run_failing("add", OTHER)

    probes, expected = [*BATCH, LISTED, ALLOWED, OTHER], [*BATCH[500:] * has_journal, LISTED]
    assert_blocked(bloomwall, probes, expected)
    for command in ["reload"], ["detach"], ["attach", "eth0", "test.list"]:
        bloomwall(*command)
    assert_blocked(bloomwall, probes, expected)

    run_command("mount", "-o", "remount,rw", STATE_DIRECTORY)
    Path(STATE_DIRECTORY, "filler").unlink(missing_ok=True)
    assert "stored" in bloomwall("reload").stderr
    simulate_reboot(host)
    assert "damaged" not in bloomwall("attach", "eth0", "test.list").stderr
    assert_blocked(bloomwall, probes, expected)


def test_damaged_journal_on_read_only_disk_is_enforced_and_kept(bloomwall, host, journal):
    simulate_reboot(host)
    JOURNAL_PATH.write_bytes(journal[:-1])
    make_unwritable("read-only")
    assert "lost" in bloomwall("attach", "eth0", "test.list").stderr
    assert "not stored" in bloomwall("del", DELETED).stderr
    assert_blocked(bloomwall, [*BATCH, ALLOWED, DELETED], BATCH)
    run_command("mount", "-o", "remount,rw", STATE_DIRECTORY)
    bloomwall("add", OTHER)
    assert read_kept_journals() == [journal[:-1]]


@pytest.mark.parametrize("command", [["add", OTHER], ["reload"]], ids=lambda command: command[0])
def test_expired_entries_give_memory_back(bloomwall, program, command):
    def get_run_size():
        return sum(path.stat().st_size for path in Path("/run/bloomwall").rglob("*"))

    bloomwall("add", BANNED)
    initial_bytes, initial_run_size = bloomwall.get_status()["memory_bytes"], get_run_size()
    bloomwall("add", "-", "--ttl", "1s", input="\n".join(format_ipv4((11 << 24) + offset) for offset in range(30000)))
    wait_until(lambda: bloomwall.get_status()["live"]["entries"] == 1, "the expiry")
    bloomwall(*command)
    assert bloomwall.get_status()["memory_bytes"] < initial_bytes + 100000
    assert JOURNAL_PATH.stat().st_size < 1000 and get_run_size() < initial_run_size + 10000
    assert_blocked(bloomwall, [BANNED, BATCH[0]], [BANNED])


@pytest.mark.parametrize("command", [["add", OTHER], ["reload"]], ids=lambda command: command[0])
def test_damaged_mirror_does_not_replace_intact_journal(bloomwall, host, program, command):
    bloomwall("add", *BATCH[:10])
    mirror = Path("/run/bloomwall/default/live-mirror")
    mirror.write_bytes(mirror.read_bytes()[:-100] + b"\xff" * 100)
    assert "bloomwall reload" in bloomwall.run_failing("check", BATCH[9])
    bloomwall(*command)
    assert_blocked(bloomwall, BATCH[:10], BATCH[:10])
    assert mirror.read_bytes() == JOURNAL_PATH.read_bytes()


def test_service_frees_expired_entries(bloomwall, nic, service):
    service.start(f"list = {LISTED}")
    bloomwall("add", BANNED)
    initial_bytes = bloomwall.get_status()["memory_bytes"]
    bloomwall("add", "-", "--ttl", "2s", input="\n".join(format_ipv4((11 << 24) + offset) for offset in range(30000)))
    assert JOURNAL_PATH.stat().st_size > 100000
    wait_until(lambda: bloomwall.get_status()["memory_bytes"] < initial_bytes + 100000, "the memory to be freed")
    assert service.is_dropped(BANNED)


def get_faketime_options(offset):
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketime.so.1")
    variables = {"LD_PRELOAD": str(library), "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    return {"env": {**os.environ, **variables}}


@pytest.mark.no_sanitizer
def test_clock_that_is_behind_revives_no_entry(bloomwall, host, program):
    bloomwall("add", BANNED, "--ttl", "3000d")
    bloomwall("add", OTHER, "--ttl", "1s")
    wait_until(lambda: not get_dropped_keys(program, [OTHER]), "the expiry")
    for _ in range(2):
        simulate_reboot(host)
        bloomwall("attach", "eth0", **get_faketime_options("-4000d"))
        assert get_dropped_keys(Program.from_xdp(), [BANNED, OTHER]) == [BANNED]

    # The first change after the clock is set applies the time that really elapsed.
    bloomwall("add", DELETED, **get_faketime_options("+3001d"))
    assert get_dropped_keys(Program.from_xdp(), [BANNED, DELETED]) == [DELETED]
