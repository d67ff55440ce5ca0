"""An error is one line that names its cause, and the active rules are unchanged."""

import gzip
import re
import resource
from pathlib import Path

import pytest

from support.bpf import Program, list_pinned_files, get_xdp_attachment
from support.product import write_list
from support.system import run_command

OLD, NEW = "203.0.113.7", "203.0.113.8"


@pytest.fixture
def input_files():
    write_list("new", NEW)
    write_list("typo", NEW, "203.0.113.9", "203.0.113.10", "203.0.113.256")
    write_list("page", "<!DOCTYPE html>", "<html><body>Too many requests from", NEW, "</body></html>")
    Path("truncated.gz").write_bytes(
        gzip.compress("".join(f"198.18.0.{index}\n" for index in range(256)).encode())[:-40]
    )


# Each command, with a text that its error message must contain.
INVALID_COMMANDS = [
    ("load absent", "absent"),
    ("load new absent", "absent"),
    ("load new --allow absent", "absent"),
    ("load page", "page"),
    ("load truncated.gz", "truncated.gz"),
    ("load typo --strict", "typo:4"),
    ("load", "LIST"),
    ("load new --fpr 2", "--fpr"),
    ("load new --fpr often", "--fpr"),
    ("load new --fpr", "--fpr"),
    ("load new --filter unknown", "blocked"),
    ("load new --dns-reply maybe", "nxdomain"),
    ("load new --frobnicate", "--frobnicate"),
    ("load new --egress", "--egress"),
    ("load new --name absent", "attach"),
    ("load new --name ../default", "name"),
    ("attach eth9 test.list", "eth9"),
    ("attach eth1 new", "--name"),
    ("attach eth0 new", "load"),
    ("attach eth1 --mode fast", "native"),
    ("attach br0 --mode native", "generic"),
    ("detach eth9", "eth9"),
    ("detach eth1", "eth1"),
    ("reload new", "reload"),
    ("status --name absent", "absent"),
    ("check 203.0.113.256", "203.0.113.256"),
    ("replay absent.pcap", "absent.pcap"),
    ("replay new", "new"),
    ("compile new", "-o"),
    ("compile -o absent/image new", "absent/image"),
    ("frobnicate", "--help"),
]


@pytest.mark.parametrize("command, expected_text", INVALID_COMMANDS, ids=[command for command, _ in INVALID_COMMANDS])
def test_invalid_command_changes_nothing(host, nic, bloomwall, input_files, command, expected_text):
    host.add_idle_nic("eth1")
    host.run_ip("link add br0 type bridge")
    bloomwall.attach_list(OLD)
    pins = list_pinned_files()
    assert expected_text in bloomwall.run_failing(*command.split())
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]
    assert get_xdp_attachment("eth1") is get_xdp_attachment("br0") is None
    assert list_pinned_files() == pins
    bloomwall("reload")
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


@pytest.mark.parametrize(
    "command, option",
    [
        (f"add {NEW} --for", "--for"),
        (f"add {NEW} --tt 1h", "--tt"),
        (f"add {NEW} --tt=1h", "--tt"),
        ("load new --bloc", "--bloc"),
        ("load new --frobnicate", "--frobnicate"),
        ("load new -x", "-x"),
        ("detach --nam default", "--nam"),
        ("status --js", "--js"),
        ("--vers", "--vers"),
    ],
)
def test_unknown_or_abbreviated_option_is_rejected_by_name(nic, bloomwall, input_files, command, option):
    bloomwall.attach_list(OLD)
    assert re.search(rf"unknown option {option}(?![\w-])", bloomwall.run_failing(*command.split()))
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


def test_misspelled_option_error_suggests_closest_option(bloomwall, input_files):
    message = bloomwall.run_failing("load", "new", "--alow", "new")
    assert message == "bloomwall: unknown option --alow; did you mean --allow?\n"


@pytest.mark.parametrize("command", ["attach eth0 absent", "attach eth9 new", "attach br0 new --mode native"])
def test_failed_first_attach_leaves_no_instance(host, nic, bloomwall, input_files, command):
    host.run_ip("link add br0 type bridge")
    bloomwall.run_failing(*command.split())
    assert list_pinned_files() == []
    assert bloomwall.attach_list(OLD).get_dropped_sources(OLD, NEW) == [OLD]


def test_reload_of_deleted_file_keeps_rules(nic, bloomwall):
    bloomwall.attach_list(OLD)
    Path("test.list").unlink()
    assert "test.list" in bloomwall.run_failing("reload")
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


def test_unparsable_line_is_reported_and_other_lines_are_enforced(nic, bloomwall, input_files):
    assert "typo:4: " in bloomwall("attach", nic, "typo").stderr
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [NEW]


def test_old_kernel_error_names_required_version(nic, bloomwall, input_files):
    result = run_command("setarch", "--uname-2.6", bloomwall.path, "attach", nic, "new", status=2)
    assert "6.1" in result.stderr and len(result.stderr.splitlines()) == 1


def test_missing_capabilities_are_reported(nic, bloomwall, input_files):
    bloomwall.attach_list(OLD)
    result = run_command("setpriv", "--bounding-set=-all", bloomwall.path, "load", "new", status=2)
    assert ("root" in result.stderr or "CAP_" in result.stderr) and len(result.stderr.splitlines()) == 1
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


@pytest.mark.no_sanitizer
def test_out_of_memory_keeps_rules(nic, bloomwall):
    bloomwall.attach_list(OLD)
    write_list("big", NEW, *(f"2001:db8:{index >> 16:x}:{index & 0xFFFF:x}::1" for index in range(300_000)))
    failure_count = 0
    for megabytes in range(8, 1000, 2):
        limit = (megabytes << 20,) * 2
        result = bloomwall("load", "big", status=None, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))
        if result.returncode == 0:
            break
        if result.returncode != 127:  # 127: the dynamic linker ran out of memory
            assert result.returncode == 2 and len(result.stderr.splitlines()) == 1, result.stderr
            assert "memory" in result.stderr
            failure_count += 1
        assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]
    assert failure_count and Program.from_xdp().get_dropped_sources(OLD, NEW) == [NEW]


def test_write_error_on_standard_output_is_reported(nic, bloomwall):
    bloomwall.attach_list(OLD)
    for command in "status", f"check {OLD}":
        assert "space" in run_command("sh", "-c", f'"$0" {command} >/dev/full', bloomwall.path, status=2).stderr


def test_help_and_version_go_to_standard_output(bloomwall):
    commands = "attach load reload detach status check replay add allow del bans plan compile log run"
    overview = bloomwall("--help").stdout
    for command in commands.split():
        assert command in overview and command in bloomwall(command, "--help").stdout
    assert bloomwall("--version").stdout.startswith("bloomwall ")
