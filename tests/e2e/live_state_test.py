"""Live entries across reloads, reboots, SIGKILL, I/O errors and concurrent commands."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import sandbox
from support.bpf import Program
from support.keys import get_dropped_keys, format_ipv4
from support.product import write_list
from support.reboot import simulate_reboot
from support.system import run_command

JOURNAL_PATH = Path("/var/lib/bloomwall/live/default")
MODIFYING_SYSCALLS = {"bpf", "write", "mkdir", "rename", "fsync", "fdatasync"}
LISTED, BANNED, OTHER = "198.51.100.7", "203.0.113.7", "203.0.113.200"
# More than the smallest table holds.
LARGE_BATCH = [format_ipv4((11 << 24) + offset) for offset in range(3000)]


@pytest.fixture
def program(bloomwall, nic):
    program = bloomwall.attach_list(LISTED)
    bloomwall("add", BANNED)
    return program


def get_live_entries(bloomwall):
    return {entry["key"]: entry for entry in json.loads(bloomwall("bans", "--json").stdout)}


def test_entries_survive_loads_and_reboots(bloomwall, host, program):
    bloomwall("allow", LISTED)
    bloomwall("add", "ads.example", "2001:db8:5::/48", "--ttl", "1h")
    probes = [BANNED, "ads.example", "2001:db8:5::1", LISTED, OTHER]
    for command in ["reload"], ["load", write_list("other", LISTED), "--fpr", "1e-9"]:
        bloomwall(*command)
        assert get_dropped_keys(Program.from_xdp(), probes) == probes[:3]

    seconds_left = get_live_entries(bloomwall)["ads.example"]["seconds_left"]
    simulate_reboot(host)
    bloomwall("attach", "eth0", "test.list")
    assert get_dropped_keys(Program.from_xdp(), probes) == probes[:3]
    assert seconds_left - 100 < get_live_entries(bloomwall)["ads.example"]["seconds_left"] <= seconds_left


def test_instances_have_separate_entries(bloomwall, host, program):
    bloomwall("attach", host.add_idle_nic("eth1"), "--name", "second")
    bloomwall("add", OTHER, "--name", "second")
    assert program.get_dropped_sources(BANNED, OTHER) == [BANNED]
    assert Program.from_xdp("eth1").get_dropped_sources(BANNED, OTHER) == [OTHER]


def test_concurrent_commands_lose_no_edit(bloomwall, program):
    batches = [[format_ipv4((11 << 24) + 1000 * index + offset) for offset in range(100)] for index in range(24)]

    def run_edits(index):
        bloomwall("add", *batches[index])
        bloomwall(*(["del", *batches[index]] if index % 2 else ["reload"] if index % 8 == 0 else ["status"]))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run_edits, range(len(batches))))
    expected = sum(batches[::2], [])
    assert get_dropped_keys(Program.from_xdp(), sum(batches, [])) == expected
    assert list(get_live_entries(bloomwall)) == [*expected, BANNED]


def test_ban_stays_enforced_during_other_edits(bloomwall, program):
    def add_and_delete_batches():
        for index in range(1, 9):
            batch = "\n".join(format_ipv4((index + 11 << 24) + 256 * offset) for offset in range(400 * index))
            bloomwall("add", "-", BANNED, input=batch)
            bloomwall("del", "-", input=batch)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(add_and_delete_batches)
        while not future.done():
            assert get_dropped_keys(program, [BANNED, OTHER]) == [BANNED]
        future.result()


def trace_modifying_syscalls(bloomwall, *command):
    """Runs `command`, and returns each of MODIFYING_SYSCALLS after its first flock() as (name, occurrence number)."""
    run_command("strace", "-o", "trace", bloomwall.path, *command)
    names = [line.split("(")[0] for line in Path("trace").read_text().splitlines() if "(" in line]
    return [
        (name, names[: index + 1].count(name))
        for index, name in enumerate(names)
        if index > names.index("flock") and name in MODIFYING_SYSCALLS
    ]


@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
@pytest.mark.parametrize("batch", [[OTHER, "2001:db8:5::1"], [OTHER, *LARGE_BATCH]], ids=["in place", "new table"])
def test_add_is_atomic_under_fault_at_any_syscall(bloomwall, program, batch, fault):
    probes = batch[:2]
    entry_counts = set()
    for name, number in trace_modifying_syscalls(bloomwall, "add", *batch):
        bloomwall("del", *batch)
        result = run_command(
            "strace",
            "-o",
            "/dev/null",
            "-e",
            f"inject={name}:{fault}:when={number}",
            bloomwall.path,
            "add",
            *batch,
            status=None,
        )
        assert result.returncode in (0, 2, -signal.SIGKILL), (name, number)
        enforced = get_dropped_keys(program, probes)
        assert enforced in ([probes] if result.returncode == 0 else [[], probes]), (name, number)

        # Queries show what the kernel enforces, and leave an interrupted edit as it is.
        assert set(get_live_entries(bloomwall)) == ({BANNED, *batch} if enforced else {BANNED}), (name, number)
        assert [row["key"] for row in bloomwall.check_keys(*probes) if row["blocked"]] == enforced, (name, number)
        assert get_dropped_keys(program, probes) == enforced, (name, number)

        # The next change applies all of an edit that was stored but not enforced, or none of it.
        bloomwall("add", BANNED)
        keys = set(get_live_entries(bloomwall))
        assert keys in ([{BANNED, *batch}] if enforced else [{BANNED}, {BANNED, *batch}]), (name, number)
        assert get_dropped_keys(program, [BANNED, *probes]) == [BANNED, *probes][: len(keys)], (name, number)
        entry_counts.add(len(keys))
    assert 1 in entry_counts and (len(batch) + 1 in entry_counts or "error" in fault)


def test_torn_journal_tail_is_discarded(bloomwall, host, program):
    bloomwall("add", OTHER)
    JOURNAL_PATH.write_bytes(JOURNAL_PATH.read_bytes()[:-3])
    simulate_reboot(host)
    bloomwall("attach", "eth0")
    bloomwall("add", LISTED)
    dropped = Program.from_xdp().get_dropped_sources(LISTED, BANNED, OTHER)
    assert dropped == [LISTED, BANNED] == list(get_live_entries(bloomwall))


def test_add_on_full_disk_changes_nothing(bloomwall, program):
    sandbox.mount_filesystem("tmpfs", "/var/lib/bloomwall", "size=16k")
    assert "is missing" in bloomwall("add", BANNED).stderr
    batch = [format_ipv4((11 << 24) + offset) for offset in range(2000)]
    assert "No space" in bloomwall.run_failing("add", *batch)
    bloomwall("add", OTHER)
    assert get_dropped_keys(program, [*batch, BANNED, OTHER]) == [BANNED, OTHER] == list(get_live_entries(bloomwall))


def test_journal_is_compacted(bloomwall, program):
    batch = [format_ipv4((11 << 24) + offset) for offset in range(500)]
    for _ in range(40):
        bloomwall("add", *batch, "--ttl", "1h")
    assert JOURNAL_PATH.stat().st_size < 120000
    assert get_dropped_keys(program, batch) == batch


@pytest.mark.parametrize("command", [["reload"], ["add", BANNED]], ids=["reload", "add"])
def test_restored_journal_is_enforced_by_next_change(nic, bloomwall, command):
    bloomwall("attach", nic)
    bloomwall("add", "ads.example")
    bloomwall("detach")
    shutil.move(JOURNAL_PATH, "backup")
    bloomwall("attach", nic)
    shutil.move("backup", JOURNAL_PATH)
    result = bloomwall("bans")
    assert "ads.example" in result.stdout and "bloomwall reload" in result.stderr
    assert get_dropped_keys(Program.from_xdp(), ["ads.example"]) == []

    bloomwall(*command)
    result = bloomwall("bans")
    assert "ads.example" in result.stdout and result.stderr == ""
    assert get_dropped_keys(Program.from_xdp(), ["ads.example", "other.example"]) == ["ads.example"]
