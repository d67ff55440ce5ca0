"""Failing system calls, file systems and interfaces: a command reports the error and loses no state."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support.bpf import Program, get_egress_program_ids, get_xdp_attachment, list_pinned_files
from support.faults import (
    ALWAYS_LISTED,
    LIVE_BANNED,
    FaultFixture,
    get_egress_rules,
    get_ingress_rules,
    run_with_fault,
    trace_syscalls,
    write_rules,
)
from support.product import PIN_ROOT
from support.system import TIMEOUT_SECONDS, run_command, wait_until

STATE_DIRECTORIES = ["/run/bloomwall", "/var/lib/bloomwall"]


@pytest.fixture
def fault_fixture(host, nic, bloomwall):
    return FaultFixture(host, bloomwall)


def assert_load_is_atomic(fault_fixture, result):
    """Asserts that `result`, a load of "b" over "a", succeeded at every hook or changed none."""
    print(f"exit status {result.returncode}: {result.stderr}")
    if result.returncode == 0:
        fault_fixture.assert_active_rules("b")
    else:
        assert result.returncode == 2 and result.stderr.splitlines()[-1].startswith("bloomwall: ")
        fault_fixture.assert_active_rules("a")


@pytest.mark.parametrize("error", ["EIO", "ENOMEM"])
def test_load_is_atomic_when_a_syscall_fails(fault_fixture, bloomwall, sample_faults, error):
    command = bloomwall.path, "load", "list"
    for call in sample_faults(trace_syscalls(*command)):
        write_rules("list", "b")
        assert_load_is_atomic(fault_fixture, run_with_fault(call, f"error={error}", *command))
        fault_fixture.assert_load_recovers("a")


@pytest.mark.parametrize(
    "pattern",
    ["BTF_GET_FD|/dispatch-.*-prog|BPF_PROG_GET_FD_BY_ID|BPF_OBJ_GET", "libbpf_nametest"],
    ids=["libxdp", "libbpf"],
)
def test_load_is_atomic_when_a_hook_query_or_feature_probe_fails(fault_fixture, bloomwall, sample_faults, pattern):
    """libxdp and libbpf ignore errors from these calls, which must not make a load skip an interface."""
    # Only the main thread is traced, and on one CPU it makes every call.
    command = "taskset", "-c", str(min(os.sched_getaffinity(0))), bloomwall.path, "load", "list"
    calls = [call for call in trace_syscalls(*command) if re.search(pattern, call.text)]
    assert calls
    for call in sample_faults(calls):
        write_rules("list", "b")
        assert_load_is_atomic(fault_fixture, run_with_fault(call, "error=ENOMEM", *command))
        fault_fixture.assert_load_recovers("a")


@pytest.mark.parametrize("directory", STATE_DIRECTORIES)
@pytest.mark.parametrize("condition, cause", [("full", "space"), ("read-only", "Read-only")])
def test_full_or_read_only_state_directory(fault_fixture, bloomwall, directory, condition, cause):
    # Move the files to a separate file system.
    shutil.copytree(directory, "copy")
    run_command("mount", "-t", "tmpfs", "-o", "size=4m,mode=755", "tmpfs", directory)
    shutil.copytree("copy", directory, dirs_exist_ok=True)
    if condition == "full":
        run_command("dd", "if=/dev/zero", f"of={directory}/filler", "bs=1M", "count=5", status=1)
    else:
        run_command("mount", "-o", "remount,ro", directory)

    load = bloomwall("load", write_rules("list", "b"), status=None)
    assert fault_fixture.get_active_rules() == {"a" if load.returncode else "b"}
    # More keys than fit in the last allocated page of the journal.
    keys = [f"198.19.{number >> 8}.{number & 255}" for number in range(1000)]
    add = bloomwall("add", *keys, status=None)
    assert Program.from_xdp().get_dropped_sources(*keys) == ([] if add.returncode else keys)
    failures = [result for result in (load, add) if result.returncode]
    assert failures and all(cause in result.stderr.splitlines()[-1] for result in failures)
    bloomwall("status")

    run_command("mount", "-o", "remount,rw", directory)
    Path(directory, "filler").unlink(missing_ok=True)
    fault_fixture.assert_load_recovers("b")


@pytest.mark.parametrize("change", ["link delete eth1", "link set eth1 name renamed"])
def test_load_is_atomic_when_an_interface_is_deleted_or_renamed(
    host, fault_fixture, bloomwall, spawn_process, sample_faults, change
):
    command = bloomwall.path, "load", "list"
    calls = [call for call in trace_syscalls(*command) if call.name in ("bpf", "sendto", "sendmsg")]
    for name, occurrence, _ in sample_faults(calls):
        write_rules("list", "b")
        Path("trace").write_text("")
        load = spawn_process(
            "strace",
            "-qq",
            "-o",
            "trace",
            f"--trace={name}",
            f"--inject={name}:signal=STOP:when={occurrence}",
            *command,
        )
        wait_until(lambda: "stopped by" in Path("trace").read_text() or load.poll() is not None)
        host.run_ip(change)
        status = load.stop(signal.SIGCONT)
        assert status in (0, 2), load.read_stderr()
        assert status == 0 or "eth1" in load.read_stderr().splitlines()[-1]
        expected_rules = "b" if status == 0 else "a"
        assert get_ingress_rules("eth0") == get_egress_rules("eth0") == expected_rules, load.read_stderr()
        if "renamed" in change:
            assert get_ingress_rules("renamed") == expected_rules, load.read_stderr()
            host.run_ip("link set renamed name eth1")
        else:
            bloomwall("attach", host.add_idle_nic("eth1"), "--mode", "generic")
        fault_fixture.assert_load_recovers("a")


def test_load_recovers_from_a_removed_pin(fault_fixture, bloomwall):
    for pin in sorted((PIN_ROOT / "default").iterdir()):
        print(pin)
        run_command("rm", "-r", pin)
        assert fault_fixture.get_active_rules() == {"a"}
        bloomwall("load", write_rules("list", "b"))
        assert fault_fixture.get_active_rules() == {"b"}
        bloomwall("load", write_rules("list", "a"))
    assert bloomwall.get_packet_counts()["dropped_ipv4"]


@pytest.mark.parametrize("removed_paths", [[PIN_ROOT], ["/run/bloomwall"], [PIN_ROOT, "/run/bloomwall"]], ids=str)
@pytest.mark.parametrize("next_command", ["detach", "load"])
def test_filter_is_found_after_its_directories_are_removed(fault_fixture, bloomwall, removed_paths, next_command):
    run_command("rm", "-r", *removed_paths)
    assert fault_fixture.get_active_rules() == {"a"}
    if next_command == "load":
        bloomwall("load", write_rules("list", "b"))
        assert fault_fixture.get_active_rules() == {"b"}
    bloomwall("detach")
    assert get_xdp_attachment("eth0") is get_xdp_attachment("eth1") is None
    assert get_egress_program_ids("eth0") == list_pinned_files() == []


CORRUPTIONS = {
    "emptied": lambda data, rng: b"",
    "truncated": lambda data, rng: data[: len(data) // 2],
    "overwritten": lambda data, rng: rng.randbytes(len(data)),
    "end overwritten": lambda data, rng: data[: len(data) // 2].ljust(len(data), b"\xff"),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_load_recovers_from_corrupt_runtime_state(fault_fixture, bloomwall, rng, corruption):
    def list_runtime_files():
        return sorted(path for path in Path("/run/bloomwall").rglob("*") if path.is_file())

    for index in range(len(list_runtime_files())):
        file = list_runtime_files()[index]
        print(file)
        file.write_bytes(CORRUPTIONS[corruption](file.read_bytes(), rng))
        for command in ["status"], ["check", ALWAYS_LISTED], ["check", LIVE_BANNED], ["reload"]:
            result = bloomwall(*command, status=None)
            assert result.returncode == 0 or result.returncode == 2 and "load" in result.stderr
            assert fault_fixture.get_active_rules() == {"a"}
        fault_fixture.assert_load_recovers("a")


def test_concurrent_commands_are_serialized(fault_fixture, bloomwall, spawn_process):
    banned = [f"198.19.0.{number}" for number in range(6)]
    lists = [write_rules(rules, rules) for rules in "ab"]
    commands = [
        *(["add", key] for key in banned),
        *(["load", name] for name in lists * 3),
        *[["reload"], ["status"], ["check", ALWAYS_LISTED], ["attach", "eth1"]] * 3,
    ]
    for process in [spawn_process(bloomwall.path, *command) for command in commands]:
        assert process.wait(TIMEOUT_SECONDS) == 0, process.read_stderr()
    (rules,) = fault_fixture.get_active_rules()
    bloomwall("check", "203.0.113.10", status=0 if rules == "a" else 1)
    assert Program.from_xdp().get_dropped_sources(*banned) == banned
    fault_fixture.assert_load_recovers("a")


def test_concurrent_first_attaches_create_one_filter(host, bloomwall, spawn_process):
    nics = [host.add_idle_nic(f"eth{number}") for number in range(6)]
    write_rules("list", "a")
    for process in [spawn_process(bloomwall.path, "attach", nic, "list") for nic in nics]:
        assert process.wait(TIMEOUT_SECONDS) == 0, process.read_stderr()
    for nic in nics:
        Program.from_xdp(nic).get_dropped_sources(ALWAYS_LISTED)
    assert bloomwall.get_packet_counts() == {"dropped_ipv4": len(nics)}
