"""The Debian package, `make install`, the systemd unit and the bash completion."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.feeds import FeedServer, make_feed_handler
from support.product import SOURCE_ROOT, Bloomwall, write_list
from support.sandbox import mount_overlay, mount_filesystem
from support.service import CONFIG_PATH, Service
from support.system import run_command, wait_until
from support.unit import UNIT_TEMPLATE, build_unit_wrapper, get_unit_setting

LISTED, OTHER = "203.0.113.17", "203.0.113.28"
GIT = ["git", "-c", "safe.directory=*", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]


def run_make(directory, *arguments):
    """Builds with -O0, since optimisation takes most of the build time."""
    run_command("make", "-s", f"-j{os.cpu_count()}", "-C", directory, "CFLAGS=-O0", *arguments, timeout=600)


def assert_binary_filters(path):
    assert Bloomwall(path).attach_list(LISTED).get_dropped_sources(LISTED, OTHER) == [LISTED]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A new clone, by URL, of a repository with a snapshot of the working tree."""
    origin, clone = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone")
    run_command(*GIT, "init", "--bare", origin)
    for command in ["add", "--all"], ["commit", "--message", "Snapshot"]:
        run_command(*GIT, "--git-dir", origin, "--work-tree", SOURCE_ROOT, *command)
    run_command(*GIT, "clone", origin.as_uri(), clone)
    return clone


def test_fresh_clone_installs_under_destdir_and_prefix(clone, nic, tmp_path):
    run_make(clone, "install", f"DESTDIR={tmp_path}/a b", "PREFIX=/opt/test")
    prefix = tmp_path / "a b/opt/test"
    assert all(prefix in path.parents for path in tmp_path.rglob("*") if path.is_file())
    assert "ExecStart=/opt/test/bin/bloomwall " in (prefix / "lib/systemd/system/bloomwall.service").read_text()
    assert not run_command(*GIT, "-C", clone, "status", "--porcelain").stdout
    mount_filesystem("tmpfs", clone)
    assert_binary_filters(prefix / "bin/bloomwall")


def test_package_installs_filters_and_uninstalls(clone, nic):
    run_make(clone, "deb")
    package = shutil.copy(*clone.glob("build/bloomwall_*.deb"), ".")
    run_command("lintian", "--fail-on", "error,warning", package, timeout=300)
    assert not re.search("clang|gcc|llvm|-dev", run_command("dpkg-deb", "--field", package, "Depends").stdout)

    mount_filesystem("tmpfs", clone)
    mount_overlay("/usr")
    dpkg = ["dpkg", "--no-triggers", "--log=/dev/null", "--path-include=*"]
    run_command(*dpkg, "--install", package)
    for path in (
        "/usr/share/man/man8/bloomwall.8.gz",
        "/usr/share/bash-completion/completions/bloomwall",
        "/etc/fail2ban/action.d/bloomwall.conf",
    ):
        assert os.path.getsize(path)
    assert CONFIG_PATH.stat().st_mode & 0o777 == 0o600
    verification = run_command("systemd-analyze", "verify", "bloomwall.service", "bloomwall@edge.service")
    assert "bloomwall" not in verification.stdout + verification.stderr
    assert_binary_filters("/usr/bin/bloomwall")

    run_command(*dpkg, "--install", package)
    assert "xdp" in run_command("ip", "link", "show", nic).stdout
    run_command(*dpkg, "--remove", "bloomwall")
    assert "xdp" not in run_command("ip", "link", "show", nic).stdout


def expand_syscall_group(name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +([@\w-]+)$", run_command("systemd-analyze", "syscall-filter", name).stdout, re.M)
    return set().union(*map(expand_syscall_group, members))


def test_unit_permits_capabilities_syscalls_and_sockets_of_service(bloomwall, cleanup, monkeypatch, nic, spawn_process):
    feed_server = FeedServer(cleanup, "127.0.0.1")
    monkeypatch.setenv("CURL_CA_BUNDLE", str(feed_server.certificate))
    service = Service(bloomwall, spawn_process)
    service.start(
        f"list = {feed_server.add_route('/a', make_feed_handler(LISTED, 'ads.example'))}",
        "egress = yes",
        wrapper=[*build_unit_wrapper(), "strace", "-f", "-qq", "-o", "trace"],
    )
    service.wait_until_dropped(LISTED, not_dropped=[OTHER])
    assert service.get_metrics()["enforce_ok"] and service.get_metrics()["entries"] == 2

    trace = Path("trace").read_text(errors="replace")
    used_syscalls = set(re.findall(r"^\d+ +(\w+)\(", trace, re.M))
    assert "bpf" in used_syscalls
    assert not used_syscalls - set().union(*map(expand_syscall_group, get_unit_setting("SystemCallFilter")))
    assert not set(re.findall(r"socket\((AF_\w+)", trace)) - set(get_unit_setting("RestrictAddressFamilies"))


@pytest.mark.vm
@pytest.mark.guest
def test_unit_runs_under_systemd(bloomwall, cleanup, nic, spawn_process):
    """This systemd's unit path has no other unit, so it starts nothing else."""
    unit_directory = Path("/run/units")
    unit_directory.mkdir()
    shutil.copy(bloomwall.path, unit_directory)
    (unit_directory / "bloomwall.service").write_text(
        UNIT_TEMPLATE.replace("@BINDIR@", str(unit_directory)).replace("@NAME@", "default")
        + "[Service]\nStandardOutput=append:/run/service.log\n"
    )
    mount_filesystem("cgroup2", "/sys/fs/cgroup")
    feed_server, service = FeedServer(cleanup), Service(bloomwall, spawn_process)
    service.write_config(
        f"list = {feed_server.add_route('/a', make_feed_handler(LISTED, 'ads.example'))}", "egress = yes"
    )
    service.process = spawn_process(
        "unshare",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "/lib/systemd/systemd",
        "--unit=bloomwall.service",
        "--log-target=null",
        env={
            "container": "test",
            "SYSTEMD_UNIT_PATH": unit_directory,
            "SYSTEMD_GENERATOR_PATH": unit_directory / "none",
        },
    )
    (systemd_pid,) = wait_until(service.list_children)

    def run_systemctl(verb, status=0):
        return run_command(
            "nsenter", "--target", systemd_pid, "--pid", "--mount", "systemctl", verb, "bloomwall", status=status
        )

    state = wait_until(lambda: re.search("Active: (active|.*exit-code)", run_systemctl("status", None).stdout))
    assert state[1] == "active", state.string + Path("/run/service.log").read_text()
    service.wait_until_dropped(LISTED, not_dropped=[OTHER])
    service.write_config(f"list = {write_list('/etc/bloomwall/local.list', OTHER)}", "invalid line")
    run_systemctl("reload", status=1)
    service.write_config("list = local.list")
    run_systemctl("reload")
    service.wait_until_dropped(OTHER, not_dropped=[LISTED])
    assert service.get_metrics()["enforce_ok"] and service.get_metrics()["entries"] == 1
    run_systemctl("stop")
    assert service.is_dropped(OTHER)
    bloomwall("reload")


@pytest.mark.parametrize(
    "line, expected_words",
    {
        "re": "reload replay",
        "--name edge st": "status",
        "attach ": "eth0 eth0-far lo",
        "attach --mode native --egress l": "lo",
        "attach eth0 ": "",
        "attach --allow ": "",
        "attach --mode n": "native",
        "load --filter = c": "classic cuckoo",
        "status --": "--help --json --name --version --watch",
        "run --name ": "edge",
    }.items(),
)
def test_bash_completion(bloomwall, nic, line, expected_words):
    write_list("/etc/bloomwall/edge.conf")
    script = (
        '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _bloomwall "$1" "${@: -1}" "${@: -2:1}"; '
        'echo "${COMPREPLY[@]}"'
    )
    result = run_command(
        "bash", "-c", script, SOURCE_ROOT / "packaging/completion.bash", bloomwall.path, *line.split(" ")
    )
    assert sorted(result.stdout.split()) == expected_words.split()
