"""`status`, `check`, `bans`, `replay` and /metrics only read: they never wait for a change or repair one."""

import fcntl
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.bpf import Program, get_egress_program_ids, get_xdp_attachment, run_bpftool
from support.captures import build_pcap
from support.faults import run_with_fault, trace_syscalls
from support.keys import build_probe_frame, format_ipv4, get_dropped_keys
from support.product import PIN_ROOT, write_list
from support.service import Service
from support.suspend import resume_process, start_suspended
from support.system import get_test_setting, run_command

LISTED, BANNED, UNLISTED = "203.0.113.1", "203.0.113.2", "203.0.113.3"
OLD, NEW = "203.0.113.10", "203.0.113.11"
# The keys that CHANGES add, each with a probe that it matches.
ADDED_KEYS = {
    "203.0.113.20": "203.0.113.20",
    "2001:db8:5::1": "2001:db8:5::1",
    "10.0.0.0/7": "11.0.0.1",
    "ads.example": "ads.example",
}
PROBES = [LISTED, BANNED, UNLISTED, OLD, NEW, *ADDED_KEYS.values()]
CHANGES = {
    "load": ["load", "new"],
    "add in place": ["add", "203.0.113.20", "2001:db8:5::1"],
    "add with a new table": ["add", "203.0.113.20", "10.0.0.0/7"],
    "add of the first name": ["add", "203.0.113.20", "ads.example"],
}
QUERIES = {"status": ["status"], "check": ["check", LISTED, BANNED], "bans": ["bans"], "replay": ["replay", "capture"]}
LOCK_PATH = Path("/run/bloomwall/default.lock")
BPFFS = Path("/sys/fs/bpf")

BPF_READ_COMMANDS = r"OBJ_GET\w*|\w+_GET_FD_BY_ID|\w+_GET_NEXT_(ID|KEY)|MAP_LOOKUP_(ELEM|BATCH)|PROG_QUERY"
# `replay` also loads and runs a private program with private maps.
BPF_REPLAY_COMMANDS = (
    BPF_READ_COMMANDS + r"|(BTF|PROG)_LOAD|MAP_(CREATE|UPDATE_\w+|DELETE_ELEM|FREEZE)|PROG_(BIND_MAP|TEST_RUN)"
)
MODIFYING_CALLS = {
    "lock": r"flock\(.*LOCK_EX|fcntl\(.*SETLK.*F_WRLCK",
    "create": r"open(at2?)?\(.*O_(CREAT|TRUNC|TMPFILE)|(creat|mkdir|mknod|link|symlink)(at)?\(",
    "rename": r"rename(at2?)?\(",
    "remove": r"(unlink|unlinkat|rmdir|truncate)\(",
    "mount": r"(mount|umount2|fsmount|move_mount)\(",
    "netlink": r"send(to|msg)\(.*nlmsg_type=RTM_(NEW|SET|DEL)",
}


def find_modifications(trace_lines, permitted_bpf_commands=BPF_READ_COMMANDS):
    """Returns (kind, line) for each line of strace's output that locks exclusively or modifies state."""
    modifications = []
    for line in trace_lines:
        line = line.lstrip("0123456789 ")
        modifications += [(kind, line) for kind, pattern in MODIFYING_CALLS.items() if re.match(pattern, line)]
        command = re.match(r"bpf\(BPF_(\w+)", line)
        # libbpf probes for features with calls that are meant to fail.
        if command and not re.fullmatch(permitted_bpf_commands, command[1]) and " = -1 " not in line:
            modifications.append((command[1], line))
    return modifications


def trace_command(*command, status=0):
    run_command("strace", "-f", "-qq", "-o", "trace", *command, status=status)
    return Path("trace").read_text(errors="replace").splitlines()


def trace_locked_syscalls(bloomwall, change):
    """Runs `change`, and returns the calls that may modify shared state, from its first exclusive lock on."""
    calls = trace_syscalls(bloomwall.path, *change)
    first_index = next(index for index, (_, _, text) in enumerate(calls) if "LOCK_EX" in text)
    private_commands = BPF_READ_COMMANDS + "|(BTF|PROG)_LOAD|MAP_CREATE"
    return [
        (name, number, text)
        for name, number, text in calls[first_index:]
        if name in ("fsync", "fdatasync", "write") or find_modifications([text], private_commands)
    ]


@pytest.fixture(autouse=True)
def input_files(host):
    write_list("old", LISTED, OLD)
    write_list("new", LISTED, NEW, "198.18.0.0/24")
    Path("capture").write_bytes(build_pcap(map(build_probe_frame, PROBES)))


def create_instance(bloomwall):
    bloomwall("attach", "eth0", "old")
    bloomwall("add", BANNED)


def recreate_instance(bloomwall):
    """Returns to the state of the `instance` fixture, so that a change makes the same calls again."""
    bloomwall("detach")
    shutil.rmtree("/var/lib/bloomwall/live")
    create_instance(bloomwall)


@pytest.fixture
def instance(nic, bloomwall):
    create_instance(bloomwall)


@pytest.fixture
def service(nic, bloomwall, spawn_process):
    return Service(bloomwall, spawn_process)


def start_service(service, **options):
    service.start(f"list = {Path('old').resolve()}", **options)
    service.bloomwall("add", BANNED)


def get_checked_drops(bloomwall):
    return [probe for probe, result in zip(PROBES, bloomwall.check_keys(*PROBES), strict=True) if result["blocked"]]


def get_replayed_drops(bloomwall):
    keys = {row["key"] for row in json.loads(bloomwall("replay", "--json", "capture").stdout)["keys"]}
    return [probe for probe in PROBES if probe in keys]


def get_banned_keys(bloomwall):
    return {row["key"] for row in json.loads(bloomwall("bans", "--json").stdout)}


def assert_queries_match_kernel(bloomwall):
    dropped = get_dropped_keys(Program.from_xdp(), PROBES)
    banned = {BANNED, *(key for key, probe in ADDED_KEYS.items() if probe in dropped)}
    assert get_checked_drops(bloomwall) == dropped
    assert get_replayed_drops(bloomwall) == dropped
    assert get_banned_keys(bloomwall) == banned
    status = bloomwall.get_status()
    assert [interface["name"] for interface in status["interfaces"]] == ["eth0"]
    assert [Path(row["name"]).name for row in status["lists"]] == ["old" if OLD in dropped else "new"]
    assert status["live"]["entries"] == len(banned)
    assert status["counters"]["dropped_ipv4"]["packets"] >= 3
    assert get_dropped_keys(Program.from_xdp(), PROBES) == dropped


def take_snapshot():
    """Returns the attached programs, the control map, and the identity and content of every pin and state file."""
    snapshot = {"xdp": get_xdp_attachment("eth0"), "egress": get_egress_program_ids("eth0")}
    if (PIN_ROOT / "default/control").exists():
        snapshot["control"] = run_bpftool("map", "dump", "pinned", PIN_ROOT / "default/control")
    for root in BPFFS, Path("/run/bloomwall"), Path("/var/lib/bloomwall"):
        for path in root, *root.rglob("*"):
            content = path.read_bytes() if root != BPFFS and path.is_file() else None
            snapshot[str(path)] = path.stat().st_ino, path.stat().st_mtime_ns, content
    return snapshot


def assert_queries_match_kernel_and_change_nothing(bloomwall):
    before = take_snapshot()
    assert_queries_match_kernel(bloomwall)
    after = take_snapshot()
    assert sorted(name for name in before | after if before.get(name) != after.get(name)) == []


def test_trace_patterns_detect_each_modification_of_attach_and_detach(nic, bloomwall):
    run_command("umount", BPFFS)
    trace = trace_command(bloomwall.path, "attach", nic, "old") + trace_command(bloomwall.path, "detach")
    assert {kind for kind, _ in find_modifications(trace)} >= {*MODIFYING_CALLS, "OBJ_PIN", "PROG_LOAD"}


@pytest.mark.parametrize("query", QUERIES)
def test_query_makes_no_modifying_syscall(nic, instance, bloomwall, query):
    bloomwall("attach", nic, "--egress")
    permitted_commands = BPF_REPLAY_COMMANDS if query == "replay" else BPF_READ_COMMANDS
    assert find_modifications(trace_command(bloomwall.path, *QUERIES[query]), permitted_commands) == []


@pytest.mark.parametrize("query", QUERIES)
def test_query_without_instance_creates_and_mounts_nothing(bloomwall, query):
    run_command("umount", BPFFS)
    assert "attach" in bloomwall.run_failing(*QUERIES[query])
    assert not Path("/run/bloomwall").exists() and not BPFFS.is_mount()
    assert find_modifications(trace_command(bloomwall.path, *QUERIES[query], status=2)) == []


def test_metrics_make_no_modifying_syscall(service):
    start_service(service, wrapper=["strace", "-f", "-qq", "-o", "trace"])
    assert service.get_metrics()["live_entries"] == 1
    trace = Path("trace").read_text(errors="replace").splitlines()
    request_index = max(index for index, line in enumerate(trace) if "GET /metrics" in line)
    assert any("bpf(" in line for line in trace[request_index:])
    assert find_modifications(trace[request_index:]) == []


def test_queries_and_metrics_succeed_while_instance_is_locked(service, bloomwall):
    start_service(service)
    with LOCK_PATH.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert_queries_match_kernel(bloomwall)
        assert service.get_metrics()["live_entries"] == 1


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_queries_succeed_while_change_is_suspended(instance, bloomwall, spawn_process, sample_faults, change):
    for call in sample_faults(trace_locked_syscalls(bloomwall, change)):
        recreate_instance(bloomwall)
        process = start_suspended(spawn_process, call, bloomwall.path, *change)
        assert_queries_match_kernel_and_change_nothing(bloomwall)
        assert resume_process(process) == 0, process.read_stderr()


@pytest.mark.parametrize("change", [["reload"], ["add", BANNED]], ids=["reload", "add"])
def test_metrics_succeed_while_change_is_suspended(service, bloomwall, spawn_process, sample_faults, change):
    start_service(service)
    for call in sample_faults(trace_locked_syscalls(bloomwall, change)):
        process = start_suspended(spawn_process, call, bloomwall.path, *change)
        metrics = service.get_metrics()
        assert (metrics["filter_loaded"], metrics["entries"], metrics["live_entries"]) == (1, 2, 1)
        assert resume_process(process) == 0, process.read_stderr()


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_queries_after_killed_change_repair_nothing(instance, bloomwall, sample_faults, change):
    for call in sample_faults(trace_locked_syscalls(bloomwall, change)):
        recreate_instance(bloomwall)
        run_with_fault(call, "signal=KILL", bloomwall.path, *change)
        assert_queries_match_kernel_and_change_nothing(bloomwall)


@pytest.mark.parametrize("pin", ["default", "default/control", "default/counters", "default/live", "default/tables"])
def test_queries_do_not_restore_removed_pins(nic, instance, bloomwall, pin):
    bloomwall("attach", nic, "--egress")
    run_command("rm", "-r", PIN_ROOT / pin)
    assert_queries_match_kernel_and_change_nothing(bloomwall)


def test_queries_and_metrics_succeed_during_concurrent_changes(service, bloomwall):
    round_count = get_test_setting("RELOADS", 20, in_guest=3)

    def run_loads():
        for index in range(2 * round_count):
            bloomwall("load", "old" if index % 2 else "new")

    def run_live_edits():
        for index in range(round_count):
            # Large enough to replace the live table, compact the journal and rewrite its index.
            batch = "\n".join(format_ipv4(((12 + index % 8) << 24) + offset) for offset in range(4000))
            bloomwall("add", "-", input=batch)
            bloomwall("del", "-", input=batch)

    start_service(service)
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(run_loads), pool.submit(run_live_edits)]
        while not all(writer.done() for writer in writers):
            for dropped in get_checked_drops(bloomwall), get_replayed_drops(bloomwall):
                assert dropped in ([LISTED, BANNED, OLD], [LISTED, BANNED, NEW])
            banned = get_banned_keys(bloomwall)
            assert BANNED in banned and len(banned) in (1, 4001)
            status = bloomwall.get_status()
            assert (Path(status["lists"][0]["name"]).name, status["entries"]) in (("old", 2), ("new", 3))
            assert status["live"]["entries"] in (1, 4001) and len(status["interfaces"]) == 1
            metrics = service.get_metrics()
            assert metrics["filter_loaded"] == 1 and metrics["live_entries"] in (1, 4001)
        for writer in writers:
            writer.result()
