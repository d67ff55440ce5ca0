"""Loads exempt the servers of feeds, and the service follows SSH logins and logouts."""

import os
import subprocess
from pathlib import Path

import pytest

from support.bpf import Program
from support.feeds import CACHE_DIRECTORY, FeedServer, make_feed_handler
from support.network import HOST4, HOST6, PEER4
from support.product import write_list
from support.ssh import SshServer
from support.system import wait_until

LIST, LISTED = "/run/a.list", "203.0.113.17"


@pytest.fixture
def log_in(peer, spawn_process):
    """A function that opens an SSH session from the peer to `address`, and returns its process."""
    ssh_server = SshServer(spawn_process)
    ssh_server.start()

    def open_session(address):
        session = spawn_process(*ssh_server.build_login_command(address), "cat", on=peer, stdin=subprocess.PIPE)
        assert_echo(session, "logged in")
        return session

    return open_session


@pytest.fixture
def remote_web(cleanup, peer):
    """A feed server on the peer, whose responses pass through the filter on eth0."""
    with peer.enter_namespace():
        return FeedServer(cleanup, address=PEER4)


def assert_echo(session, line):
    session.stdin.write(f"{line}\n".encode())
    session.stdin.flush()
    wait_until(lambda: line in session.read_stdout(), "output from the SSH session")


def add_remote_route(web, handler, host=PEER4):
    return web.add_route("/a", handler).replace("127.0.0.1", host)


def test_ssh_client_is_exempt_until_it_logs_out(bloomwall, service, log_in):
    service.start(f"list = {write_list(LIST, LISTED)}")
    session = log_in(HOST4)
    write_list(LIST, PEER4, "203.0.113.18")
    service.wait_until_dropped("203.0.113.18", not_dropped=[PEER4])
    assert f"logged-in SSH client {PEER4}" in service.process.read_stderr()
    bloomwall("reload")
    assert_echo(session, "still connected")

    session.stop()
    service.wait_until_dropped(PEER4)


def test_sessions_of_unlisted_clients_cause_no_load(service, log_in):
    session = log_in(HOST6)
    trace = Path("trace").resolve()
    service.start(f"list = {write_list(LIST, LISTED)}", wrapper=["strace", "-qqo", trace, "--trace=wait4"])
    session.stop()
    log_in(HOST4)
    # The first child is the load, and the second is the check of the sessions.
    wait_until(lambda: trace.read_text().count("WIFEXITED") >= 2)
    assert service.get_metrics()["loads_total"] == 1


@pytest.mark.parametrize("option", ["force", "block-local"])
def test_option_disables_ssh_exemption(service, log_in, option):
    log_in(HOST4)
    service.start(f"list = {write_list(LIST, PEER4)}", f"{option} = yes")
    assert service.is_dropped(PEER4)


def test_feed_that_lists_its_server_is_still_updated(bloomwall, service, remote_web):
    write_list("/etc/hosts", f"{PEER4} feed.example.org")
    url = add_remote_route(remote_web, make_feed_handler(PEER4, "feed.example.org", LISTED), "feed.example.org")
    service.start(f"list = {url} every 1s", "egress = yes")
    service.wait_until_dropped(LISTED)
    assert [result["spared_as"] for result in bloomwall.check_keys(PEER4, "feed.example.org")] == ["feed server"] * 2
    add_remote_route(remote_web, make_feed_handler(PEER4, "feed.example.org", "203.0.113.18"))
    service.wait_until_dropped("203.0.113.18", not_dropped=[LISTED])


def test_listed_server_of_new_feed_becomes_reachable(service, remote_web):
    service.start(f"list = {write_list(LIST, PEER4)}")
    assert service.is_dropped(PEER4)
    url = add_remote_route(remote_web, make_feed_handler(LISTED))
    service.reconfigure(f"list = {LIST}", f"list = {url} every 1s", "download-timeout = 1s")
    service.wait_until_dropped(LISTED, not_dropped=[PEER4])


def test_feed_server_of_other_filter_is_exempt(bloomwall, host, remote_web):
    url = add_remote_route(remote_web, make_feed_handler(LISTED))
    bloomwall("attach", host.add_idle_nic("eth1"), url, "--name", "other")
    assert not bloomwall.attach_list(PEER4).get_dropped_sources(PEER4)
    bloomwall("detach", "--name", "other")
    bloomwall("reload")
    assert Program.from_xdp().get_dropped_sources(PEER4)


def test_load_prunes_only_feeds_that_no_filter_uses(bloomwall, cleanup, host, nic):
    web = FeedServer(cleanup)
    bloomwall("attach", host.add_idle_nic("eth1"), web.add_route("/a", make_feed_handler(LISTED)), "--name", "other")
    used_paths = set(CACHE_DIRECTORY.iterdir())
    bloomwall("attach", nic, web.add_route("/b", make_feed_handler(LISTED)))
    bloomwall("load", LISTED)
    for path in CACHE_DIRECTORY.iterdir():
        os.utime(path, (0, 0))
    bloomwall("reload")
    assert set(CACHE_DIRECTORY.iterdir()) == used_paths
