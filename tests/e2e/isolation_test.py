"""Other network namespaces and other users cannot modify an instance."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support import sandbox, users
from support.bpf import Program, list_pinned_files, get_xdp_attachment
from support.product import Bloomwall, write_list
from support.system import run_command, wait_until
from support.users import AS_USER

OLD, NEW = "203.0.113.7", "203.0.113.8"
MODIFYING_COMMANDS = [
    ["attach", "eth0"],
    ["load", "new"],
    ["reload"],
    ["add", NEW],
    ["allow", OLD],
    ["del", OLD],
    ["detach", "eth0"],
    ["detach"],
]


def test_second_namespace_on_same_bpffs_requires_different_name(peer, bloomwall):
    bloomwall.attach_list(OLD)
    write_list("new", NEW)
    with peer.enter_namespace():
        for command in *MODIFYING_COMMANDS, ["status"]:
            assert "--name" in bloomwall.run_failing(*command)
        assert get_xdp_attachment("eth0") is None
        bloomwall("attach", "eth0", "new", "--name", "peer")
        assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [NEW]
        bloomwall("detach", "--name", "peer")
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


def attach_in_temporary_namespace(bloomwall, *environment):
    run_command(
        "env",
        *environment,
        "unshare",
        "--net",
        "sh",
        "-ec",
        'ip link add eth0 type veth peer name far; "$0" attach eth0 "$1"',
        bloomwall.path,
        write_list("new", NEW),
    )


@pytest.mark.guest
@pytest.mark.vm
def test_detach_force_frees_name_retained_by_dispatcher_pins(nic, bloomwall):
    attach_in_temporary_namespace(bloomwall)
    assert "detach --force" in bloomwall.run_failing("attach", nic, write_list("old", OLD))
    bloomwall("detach", "--force")
    bloomwall("attach", nic, "old")
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]
    bloomwall("detach")
    assert list_pinned_files() == []


def test_name_is_reusable_after_namespace_is_deleted(nic, bloomwall):
    attach_in_temporary_namespace(bloomwall, "LIBXDP_SKIP_DISPATCHER=1")
    wait_until(
        lambda: bloomwall("attach", nic, write_list("old", OLD), status=None).returncode == 0,
        "the kernel to destroy the namespace",
    )
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


def test_commands_under_ip_netns_exec_share_instance(bloomwall):
    """Each `ip netns exec` mounts a new /sys, without the pins of the previous command."""

    def run_in_namespace(*command, **options):
        return run_command("ip", "netns", "exec", "guest", *command, **options)

    def get_dropped_probes():
        with sandbox.restore_namespace("net"), open("/run/netns/guest") as namespace:
            sandbox.setns(namespace.fileno())
            return get_xdp_attachment("eth0") and Program.from_xdp().get_dropped_sources(OLD, NEW)

    run_command("ip", "netns", "add", "guest")
    run_in_namespace("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "far")
    run_in_namespace(bloomwall.path, "attach", "eth0", write_list("old", OLD))
    assert get_dropped_probes() == [OLD]
    run_in_namespace(bloomwall.path, "load", write_list("new", NEW))
    assert get_dropped_probes() == [NEW]
    run_in_namespace(bloomwall.path, "add", OLD)
    run_in_namespace(bloomwall.path, "reload")
    assert get_dropped_probes() == [OLD, NEW]
    status = json.loads(run_in_namespace(bloomwall.path, "status", "--json").stdout)
    assert status["counters"]["dropped_ipv4"]["packets"] == 4
    run_in_namespace(bloomwall.path, "detach")
    assert get_dropped_probes() is None and list_pinned_files() == []


@pytest.fixture
def user_bloomwall():
    users.add_user()
    Path(users.USER_HOME, "new").write_text(f"{NEW}\n")
    return Bloomwall(users.SHARED_BINARY)


def test_unprivileged_changes_fail_and_mention_root(nic, bloomwall, user_bloomwall):
    assert "root" in user_bloomwall.run_failing("attach", nic, "new", **AS_USER)
    bloomwall.attach_list(OLD)
    for command in MODIFYING_COMMANDS:
        assert "root" in user_bloomwall.run_failing(*command, **AS_USER)
    assert Program.from_xdp().get_dropped_sources(OLD, NEW) == [OLD]


def test_offline_commands_need_no_root(user_bloomwall):
    user_bloomwall("check", NEW, "--list", "new", **AS_USER)
    user_bloomwall("check", OLD, "--list", "new", status=1, **AS_USER)
    user_bloomwall("compile", "-o", "image", "new", **AS_USER)
    user_bloomwall("plan", "--entries", "1000", "--fpr", "0.01", **AS_USER)


@pytest.mark.parametrize("umask", [0o022, 0o000], ids=oct)
def test_unprivileged_user_cannot_write_files_or_block_locks(nic, bloomwall, user_bloomwall, spawn_process, umask):
    # Start from the state of a machine on which bloomwall has never run.
    run_command("umount", "/sys/fs/bpf", "/var/lib/bloomwall")
    shutil.rmtree("/var/lib/bloomwall")
    bloomwall("attach", nic, write_list("old", OLD), "--egress", umask=umask)
    bloomwall("add", NEW, umask=umask)
    directories = "/run/bloomwall", "/var/lib/bloomwall", "/sys/fs/bpf/bloomwall"
    assert all(map(os.path.isdir, directories))

    def find_as_user(predicate):
        return run_command("find", *directories, predicate, status=None, **AS_USER).stdout.splitlines()

    assert find_as_user("-writable") == []
    # Any user who can open a file can lock it, and root's commands must not wait for such a lock.
    for path in find_as_user("-readable"):
        lock_holder = spawn_process("flock", path, "sh", "-c", "echo held; exec sleep 600", **AS_USER)
        wait_until(lambda: lock_holder.read_stdout() or lock_holder.poll() is not None)
    bloomwall("reload")
    bloomwall("del", NEW)
    bloomwall("detach")


@pytest.mark.vm
def test_interface_moved_to_another_namespace_stays_filtered(host, peer, bloomwall):
    bloomwall.attach_list(OLD)
    bloomwall("attach", host.add_idle_nic("moved"))
    host.run_ip(f"link set moved netns {peer.path}")
    bloomwall("reload")
    with peer.enter_namespace():
        assert Program.from_xdp("moved").get_dropped_sources(OLD, NEW) == [OLD]
