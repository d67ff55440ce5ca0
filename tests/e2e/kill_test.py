"""A killed command leaves the old or the new rules at each hook, and the next change repairs the state."""

import signal
import time
from pathlib import Path

import pytest

from support import frames
from support.bpf import Program, get_egress_program_ids, get_xdp_attachment, list_pinned_files
from support.faults import (
    ALWAYS_LISTED,
    FaultFixture,
    get_ingress_rules,
    get_other_rules,
    run_with_fault,
    trace_syscalls,
    write_rules,
)
from support.system import get_test_setting
from support.traffic import TrafficGenerator
from support.xdp_filter import XDP_FILTER_BLOCKED, load_xdp_filter

BANNED = "198.19.0.1"


def kill_random_commands(host, traffic_probe, bloomwall, spawn_process, fault_rng, after_each=lambda: None):
    """Kills random commands after random delays under traffic, and calls `after_each` after each command."""
    fault_fixture = FaultFixture(host, bloomwall)
    host.add_idle_nic("eth2")
    Path("/etc/bloomwall/default.conf").write_text(f"interface = eth0\negress = yes\nlist = {Path('list').resolve()}\n")
    commands = [["load", "list"], ["reload"], ["attach", "eth2"], ["add", BANNED], ["run"]]
    start_time = time.monotonic()
    bloomwall("reload")
    reload_seconds = time.monotonic() - start_time

    kill_count, rules = 0, "a"
    with TrafficGenerator(traffic_probe.send, frames.build_frame(ALWAYS_LISTED)):
        while kill_count < get_test_setting("KILLS", 40, in_guest=3):
            rules = get_other_rules(rules)
            write_rules("list", rules)
            process = spawn_process(bloomwall.path, *fault_rng.choice(commands))
            time.sleep(fault_rng.uniform(0, reload_seconds) * fault_rng.choice([0.2, 1, 1]))
            status = process.stop(signal.SIGKILL)
            assert status in (0, -signal.SIGKILL), process.read_stderr()
            kill_count += status != 0
            fault_fixture.get_active_rules()
            after_each()
            # In half of the rounds, the next command starts from the unrepaired state.
            if fault_rng.random() < 0.5:
                bloomwall("attach", "eth2")
                assert fault_fixture.get_active_rules() == {get_ingress_rules("eth2")}
                bloomwall("detach", "eth2")
                bloomwall("del", BANNED, status=None)
                fault_fixture.assert_load_recovers(rules)
    assert traffic_probe.send_frames() == []


def test_commands_killed_at_random_times_under_traffic(host, traffic_probe, bloomwall, spawn_process, fault_rng):
    kill_random_commands(host, traffic_probe, bloomwall, spawn_process, fault_rng)


@pytest.mark.guest
def test_killed_commands_never_evict_another_dispatcher_program(
    host, traffic_probe, bloomwall, spawn_process, fault_rng
):
    def assert_xdp_filter_is_attached():
        assert Program.from_xdp().get_dropped_sources(XDP_FILTER_BLOCKED) == [XDP_FILTER_BLOCKED]

    load_xdp_filter("eth0")
    kill_random_commands(host, traffic_probe, bloomwall, spawn_process, fault_rng, assert_xdp_filter_is_attached)


def test_load_killed_at_a_syscall(host, nic, bloomwall, sample_faults):
    fault_fixture = FaultFixture(host, bloomwall)
    command = bloomwall.path, "load", "list"
    for call in sample_faults(trace_syscalls(*command)):
        write_rules("list", "b")
        run_with_fault(call, "signal=KILL", *command)
        fault_fixture.get_active_rules()
        bloomwall("attach", nic, "--egress")
        fault_fixture.assert_active_rules(get_ingress_rules(nic))
        fault_fixture.assert_load_recovers("a")


@pytest.mark.parametrize("verb", ["attach", "detach"])
def test_first_attach_or_last_detach_killed_at_a_syscall(nic, bloomwall, sample_faults, verb):
    attach = "attach", nic, write_rules("list", "a"), "--egress"
    command = bloomwall.path, *(attach if verb == "attach" else ["detach"])

    def reset_filter():
        bloomwall(*(["detach"] if verb == "attach" else attach), status=None)

    reset_filter()
    for index, call in enumerate(sample_faults(trace_syscalls(*command))):
        reset_filter()
        run_with_fault(call, "signal=KILL", *command)
        if index % 2:
            bloomwall(*attach)
            assert Program.from_xdp().get_dropped_sources(ALWAYS_LISTED) == [ALWAYS_LISTED]
            assert len(get_egress_program_ids(nic)) == 1
        bloomwall("detach", status=None)
        assert (get_xdp_attachment(nic), get_egress_program_ids(nic), list_pinned_files()) == (None, [], [])
