"""The packaged fail2ban action, run by Debian's fail2ban."""

import json
import math
import shutil
import time
from pathlib import Path

import pytest

from support.network import HOST4, PEER4
from support.product import SOURCE_ROOT
from support.system import run_command, wait_until

JAIL_CONFIG = """
[DEFAULT]
banaction = bloomwall
backend = polling
usedns = no
ignoreself = false
maxretry = 3
logpath = {log}

[sshd]
enabled = true
backend = polling
logpath = {log}
bantime = 10m

[web]
enabled = true
filter =
bantime = 1h

[forever]
enabled = true
filter =
bantime = -1
"""


def run_fail2ban_client(*arguments, **options):
    return run_command("fail2ban-client", *arguments, **options)


@pytest.fixture
def auth_log(bloomwall, peer, spawn_process, monkeypatch):
    """Attaches an empty instance, starts fail2ban, and yields the path of the log that it monitors."""
    auth_log = Path("auth.log").resolve()
    auth_log.touch()
    shutil.rmtree("/etc/fail2ban/jail.d")
    shutil.copy(SOURCE_ROOT / "packaging/fail2ban/bloomwall.conf", "/etc/fail2ban/action.d")
    Path("/etc/fail2ban/jail.local").write_text(JAIL_CONFIG.format(log=auth_log))
    Path("/etc/fail2ban/fail2ban.local").write_text("[DEFAULT]\nlogtarget = STDERR\ndbfile = None\n")
    monkeypatch.setenv("PATH", str(bloomwall.path.parent), prepend=":")

    bloomwall("attach", "eth0")
    server = spawn_process("fail2ban-server", "-f", "start")
    wait_until(lambda: "Server ready" in server.read_stdout() or server.poll() is not None, "fail2ban")
    yield auth_log
    assert "ERROR" not in server.read_stderr()


def can_ping_host(peer):
    return peer.run_command("ping", "-c1", "-W0.5", HOST4, status=None).returncode == 0


def list_live_entries(bloomwall):
    return json.loads(bloomwall("bans", "--json").stdout)


def test_failed_logins_ban_source(bloomwall, peer, auth_log):
    assert can_ping_host(peer)
    auth_log.write_text(
        3 * (time.strftime("%b %d %T") + f" host sshd[7]: Failed password for root from {PEER4} port 4000 ssh2\n")
    )
    (ban,) = wait_until(lambda: list_live_entries(bloomwall), "the ban")
    assert ban["key"] == PEER4 and 500 < ban["seconds_left"] <= 600
    assert (ban["owner"], ban["comment"]) == ("fail2ban/sshd", "3 failures")
    assert not can_ping_host(peer)
    run_fail2ban_client("set", "sshd", "unbanip", PEER4)
    assert can_ping_host(peer)


def test_unban_removes_only_ban_of_that_jail(bloomwall, auth_log):
    address = "2001:db8:5::7"
    bloomwall("allow", address)
    for jail in "forever", "sshd":
        run_fail2ban_client("set", jail, "banip", address)
    run_fail2ban_client("set", "sshd", "unbanip", address)
    assert [(entry["action"], entry["seconds_left"]) for entry in list_live_entries(bloomwall)] == [
        ("ban", None),
        ("allow", None),
    ]
    run_fail2ban_client("set", "forever", "unbanip", address)
    assert [entry["action"] for entry in list_live_entries(bloomwall)] == ["allow"]


def test_jails_leave_permanent_ban_of_operator(bloomwall, peer, auth_log):
    def get_minutes_by_owner():
        return {
            entry.get("owner"): entry["seconds_left"] and math.ceil(entry["seconds_left"] / 600) * 10
            for entry in list_live_entries(bloomwall)
        }

    bloomwall("add", PEER4)
    for jail in "web", "sshd":
        run_fail2ban_client("set", jail, "banip", PEER4)
    assert get_minutes_by_owner() == {None: None, "fail2ban/web": 60, "fail2ban/sshd": 10}
    run_fail2ban_client("set", "web", "unbanip", PEER4)
    assert get_minutes_by_owner() == {None: None, "fail2ban/sshd": 10}
    run_fail2ban_client("stop", "sshd")
    assert get_minutes_by_owner() == {None: None}
    assert not can_ping_host(peer)
