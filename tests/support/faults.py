"""Fault injection with strace, and the invariants that a filter must satisfy after a fault."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from support import frames
from support.bpf import PASS, Program, get_map_id, list_pinned_files, list_programs_using_map
from support.network import HOST4
from support.product import PIN_ROOT, write_list
from support.sanitizer import IS_SANITIZED
from support.system import run_command, wait_until

ALWAYS_LISTED, LIVE_BANNED = "203.0.113.1", "203.0.113.2"
# Each rule set has entries in several tables, so a partial update is detectable.
RULE_SETS = {
    "a": ["203.0.113.10", "198.18.0.0/24", "2001:db8:a::1", "2001:db8:aa::/48"],
    "b": ["203.0.113.11", "198.18.1.0/24", "2001:db8:b::1", "2001:db8:bb::/48"],
}
PROBES = {name: [line.split("/")[0] for line in lines] for name, lines in RULE_SETS.items()}
ALL_PROBES = PROBES["a"] + PROBES["b"]


def get_other_rules(rules):
    return "b" if rules == "a" else "a"


def write_rules(file, rules):
    return write_list(file, ALWAYS_LISTED, *RULE_SETS[rules])


def identify_rules(dropped):
    """Returns the name of the rule set that drops exactly the probes in `dropped`."""
    for rules, probes in PROBES.items():
        if dropped == [ALWAYS_LISTED, LIVE_BANNED, *probes]:
            return rules
    raise AssertionError(f"the dropped probes match neither rule set: {dropped}")


def get_ingress_rules(interface):
    return identify_rules(Program.from_xdp(interface).get_dropped_sources(ALWAYS_LISTED, LIVE_BANNED, *ALL_PROBES))


def get_egress_rules(interface):
    program = Program.from_egress(interface)
    return identify_rules(
        [
            probe
            for probe in (ALWAYS_LISTED, LIVE_BANNED, *ALL_PROBES)
            if program.get_verdict(frames.build_frame("2001:db8::1" if ":" in probe else HOST4, probe)) != PASS
        ]
    )


def list_state_files():
    """Returns the pins and state files, except the service's. Numbers, which vary by load, become "N"."""
    state_paths = [
        str(path)
        for directory in ("/run/bloomwall", "/var/lib/bloomwall")
        for path in Path(directory).rglob("*")
        if path.is_file() and not re.search(r"\.service$|^serves-", path.name)
    ]
    return sorted(re.sub(r"[0-9a-f]{8,}|\d+", "N", path) for path in list_pinned_files() + state_paths)


class FaultFixture:
    """A filter with rule set "a" and one live entry, on eth0 (native, with egress) and eth1 (generic)."""

    def __init__(self, host, bloomwall):
        self.bloomwall = bloomwall
        bloomwall("attach", "eth0", write_rules("list", "a"), "--egress")
        bloomwall("attach", host.add_idle_nic("eth1"), "--mode", "generic")
        bloomwall("add", LIVE_BANNED)
        bloomwall("reload")
        self.counters_map_id = get_map_id(PIN_ROOT / "default/counters")
        self.state_files = list_state_files()

    def get_active_rules(self):
        """Returns the names of the rule sets at the three hooks. Fails if a hook has a partial rule set."""
        return {get_ingress_rules("eth0"), get_ingress_rules("eth1"), get_egress_rules("eth0")}

    def assert_active_rules(self, rules):
        """Asserts that every hook enforces the rule set `rules`, and that `check` agrees."""
        assert self.get_active_rules() == {rules}
        check_results = self.bloomwall.check_keys(*ALL_PROBES)
        assert [result["blocked"] for result in check_results] == [probe in PROBES[rules] for probe in ALL_PROBES]

    def assert_load_recovers(self, rules):
        """Loads `rules`, and asserts that the counters survive and that no file or program is leaked."""
        self.bloomwall("load", write_rules("list", rules))
        assert self.get_active_rules() == {rules}
        assert self.bloomwall.get_packet_counts()["dropped_ipv4"]
        assert get_map_id(PIN_ROOT / "default/counters") == self.counters_map_id
        assert list_state_files() == self.state_files
        wait_until(lambda: len(list_programs_using_map(self.counters_map_id)) <= 3, "stale programs to be unloaded")


# An injected error would be unrealistic for these: for example, Linux frees the descriptor whatever
# close() returns, and brk() has no error code. The RLIMIT_AS test covers brk() failures.
INFALLIBLE_SYSCALLS = {
    *("brk", "clock_gettime", "close", "execve", "exit_group", "futex", "geteuid", "getpid", "getppid"),
    *("getrandom", "gettid", "getuid", "rt_sigaction", "rt_sigprocmask", "umask", "uname"),
}
# The sanitizer runtime makes these calls too, a varying number of times, and aborts if one fails.
SANITIZER_SYSCALLS = {
    *("madvise", "mmap", "mprotect", "munmap", "newfstatat", "openat", "prlimit64", "read"),
    *("readlinkat", "sched_getaffinity", "sigaltstack"),
}
EXCLUDED_SYSCALLS = INFALLIBLE_SYSCALLS | (SANITIZER_SYSCALLS if IS_SANITIZED else set())


class Syscall(NamedTuple):
    name: str
    occurrence: int  # among the calls with this name, from 1
    text: str


def trace_syscalls(*command):
    """Runs `command`, and returns a Syscall for each call of its main thread that can take a fault."""
    run_command("strace", "-qq", "-o", "trace", *command)
    calls, counts, is_linked = [], Counter(), False
    for line in Path("trace").read_text(errors="replace").splitlines():
        name = line.partition("(")[0]
        counts[name] += 1
        if is_linked and name.isidentifier() and name not in EXCLUDED_SYSCALLS:
            calls.append(Syscall(name, counts[name], line))
        # The last call of the dynamic linker unmaps ld.so.cache.
        is_linked |= name == "munmap" and counts["set_tid_address"] > 0
    assert calls
    return calls


def run_with_fault(call, fault, *command):
    """Runs `command` with `fault` injected at the Syscall `call`. `fault` is "error=EIO" or "signal=KILL"."""
    name, occurrence, _ = call
    injection = f"--trace={name}", f"--inject={name}:{fault}:when={occurrence}"
    return run_command("strace", "-qq", "-o", "/dev/null", *injection, *command, status=None)
