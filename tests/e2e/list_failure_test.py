"""The service with lists that are missing, invalid, refused or open for writing."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support.feeds import FeedServer, make_feed_handler, make_response_handler
from support.product import write_list
from support.service import Service
from support.system import wait_until
from support.users import USER_ID

OLD, OTHER, NEW, PARTIAL = "203.0.113.17", "203.0.113.28", "203.0.113.39", "203.0.113.40"
LIST, OTHER_LIST, ALLOWLIST, DIRECTORY = "/run/a.list", "/run/other.list", "/run/allow.list", "/run/lists"


@pytest.fixture
def service(bloomwall, spawn_process, nic):
    write_list(LIST, OLD)
    write_list(OTHER_LIST, OTHER)
    return Service(bloomwall, spawn_process)


def get_failures(service):
    return {failure["name"]: failure["effect"] for failure in service.bloomwall.get_status()["failed_lists"]}


def wait_for_failures(service, expected):
    wait_until(lambda: get_failures(service) == expected, f"the failures {expected}")


def replace_with_pipe(path):
    os.remove(path)
    os.mkfifo(path)


def replace_with_symlink_loop(path):
    os.remove(path)
    os.symlink(path, path)


FAULTS = {
    "missing": os.remove,
    "unreadable": replace_with_symlink_loop,
    "invalid": lambda path: write_list(path, PARTIAL, "?", "?", "?"),
    "refused": lambda path: write_list(path, PARTIAL, "0.0.0.0/0"),
    "pipe": replace_with_pipe,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_failed_list_keeps_its_rules_while_feed_is_updated(bloomwall, cleanup, service, fault):
    web = FeedServer(cleanup)
    write_list(LIST, "# comment", OLD, "198.51.100.0/24", "2001:db8:5::1", "*.old.example")
    service.start(f"list = {LIST}", f"list = {web.add_route('/a', make_feed_handler(OTHER))} every 1s")
    keys = OLD, "198.51.100.9", "2001:db8:5::1", "a.old.example"
    expected_results = bloomwall.check_keys(*keys)
    FAULTS[fault](LIST)
    wait_for_failures(service, {LIST: "kept"})

    web.add_route("/a", make_feed_handler(NEW))
    service.wait_until_dropped(OLD, NEW, not_dropped=[OTHER, PARTIAL])
    assert bloomwall.check_keys(*keys) == expected_results

    os.rename(write_list("/run/new.list", PARTIAL), LIST)
    service.wait_until_dropped(PARTIAL, NEW, not_dropped=[OLD])
    wait_until(lambda: service.get_metrics()["enforce_ok"])
    assert not get_failures(service)


def test_list_that_is_missing_at_start_is_reported(bloomwall, service):
    os.remove(LIST)
    service.start(f"list = {LIST}", f"list = {OTHER_LIST}")
    assert service.is_dropped(OTHER)
    message = f"cannot read {LIST}: No such file or directory"
    assert bloomwall.get_status()["failed_lists"] == [{"name": LIST, "error": message, "effect": "omitted"}]
    assert f"failed      {message} (the list is not enforced)\n" in bloomwall("status").stdout
    assert message in service.process.read_stderr()
    assert f":2: {message}" in bloomwall.run_failing("run", "--check")
    metrics = service.get_metrics()
    assert [metrics[f'list_ok{{list="{path}"}}'] for path in (LIST, OTHER_LIST)] == [0, 1]

    with service.expect_reconcile():
        pass
    assert service.get_metrics()["loads_total"] == 1 and not service.get_metrics()["enforce_ok"]
    for command in ["reload"], ["load", LIST, NEW]:
        assert message in bloomwall.run_failing(*command)
    assert service.is_dropped(OTHER) and not service.is_dropped(NEW)


def test_rules_of_failed_list_survive_upgrade(release, service):
    release("attach", "eth0", LIST, OTHER_LIST)
    os.remove(LIST)
    write_list(OTHER_LIST, NEW)
    service.start(f"list = {LIST}", f"list = {OTHER_LIST}")
    service.wait_until_dropped(OLD, NEW, not_dropped=[OTHER])


def test_files_of_directory_fail_separately(service):
    os.mkdir(DIRECTORY)
    for name, address in ("a", OLD), ("b", OTHER):
        write_list(f"{DIRECTORY}/{name}", address)
    service.start(f"list = {DIRECTORY}/", f"list = {PARTIAL}")
    write_list(f"{DIRECTORY}/a", "<html>")
    write_list(f"{DIRECTORY}/b", NEW)
    os.symlink("nowhere", f"{DIRECTORY}/c")
    wait_for_failures(service, {f"{DIRECTORY}/a": "kept", f"{DIRECTORY}/c": "omitted"})
    service.wait_until_dropped(OLD, NEW, not_dropped=[OTHER])

    os.remove(f"{DIRECTORY}/a")
    service.wait_until_dropped(NEW, not_dropped=[OLD])
    shutil.rmtree(DIRECTORY)
    wait_for_failures(service, {f"{DIRECTORY}/": "kept"})
    assert service.is_dropped(NEW)


def test_failed_image_keeps_its_lists_and_match_options(bloomwall, service):
    image = "/run/fleet.image"
    bloomwall("compile", "-o", image, "--filter", "cuckoo", LIST, NEW, "--allow", OTHER_LIST)
    service.start(f"list = {image}", f"list = {OTHER_LIST}")
    expected_status = bloomwall.get_status()
    os.truncate(image, os.path.getsize(image) - 1)
    wait_for_failures(service, {image: "kept"})
    status = bloomwall.get_status()
    assert status["lists"] == expected_status["lists"] and status["filter"] == "cuckoo"
    service.wait_until_dropped(OLD, NEW, not_dropped=[OTHER])


def test_failed_allowlist_keeps_its_rules(service):
    service.start(f"list = {LIST}", f"allow = {write_list(ALLOWLIST, OTHER)}")
    os.remove(ALLOWLIST)
    write_list(LIST, OTHER, NEW)
    service.wait_until_dropped(NEW, not_dropped=[OLD, OTHER])
    assert get_failures(service) == {ALLOWLIST: "kept"}


def test_allowlist_that_was_never_read_is_omitted(service):
    write_list(LIST, OLD, OTHER)
    service.start(f"list = {LIST}", f"allow = {ALLOWLIST}")
    assert get_failures(service) == {ALLOWLIST: "omitted"} and service.is_dropped(OLD)
    write_list(ALLOWLIST, OTHER)
    service.wait_until_dropped(OLD, not_dropped=[OTHER])


def test_allowlist_that_is_missing_at_start_keeps_its_rules(bloomwall, service):
    write_list(LIST, OLD, OTHER, NEW, "ok.example")
    service.start(f"list = {LIST}", f"allow = {write_list(ALLOWLIST, OTHER, f'{NEW}/31', 'ok.example')}")
    os.remove(ALLOWLIST)
    for _ in range(2):
        service.stop()
        bloomwall("detach")
        service.start()
        assert get_failures(service) == {ALLOWLIST: "kept"}
        results = bloomwall.check_keys(OLD, OTHER, NEW, "ok.example")
        assert [result["verdict"] for result in results] == ["blocked", "allowed", "allowed", "allowed"]
        assert service.is_dropped(OLD) and not service.is_dropped(OTHER)


@pytest.mark.parametrize("line_ending", ["\r", "\r\n"])
def test_configuration_line_endings(service, line_ending):
    service.start(f"# comment{line_ending}list = {LIST}{line_ending}list = {NEW}")
    assert service.is_dropped(OLD) and service.is_dropped(NEW)


def test_refused_feed_copy_does_not_block_other_lists(bloomwall, cleanup, service):
    web = FeedServer(cleanup)
    url = web.add_route("/a", make_feed_handler("0.0.0.0/1", "128.0.0.0/1"))
    bloomwall("attach", "eth0", url, "--force")
    web.add_route("/a", make_response_handler(status=500))
    service.start(f"list = {url}", f"list = {LIST}")
    service.wait_until_dropped(OLD, not_dropped=[OTHER])
    assert get_failures(service) == {url: "omitted"}


def test_reload_omits_feed_without_copy(bloomwall, cleanup, service):
    url = FeedServer(cleanup).add_route("/a", make_response_handler(status=500))
    service.start(f"list = {url}", f"list = {LIST}")
    assert service.get_metrics()["enforce_ok"]
    bloomwall("reload")
    assert service.is_dropped(OLD) and get_failures(service) == {url: "omitted"}


def test_writer_that_precedes_service_is_detected(bloomwall, service):
    with open(LIST, "w") as writer:
        print(PARTIAL, file=writer, flush=True)
        os.utime(LIST, (0, 0))  # however long the writer has paused
        service.start(f"list = {LIST}", f"list = {OTHER_LIST}")
        assert service.is_dropped(OTHER) and not service.is_dropped(PARTIAL)
        assert f"{LIST} is open for writing" in bloomwall.run_failing("reload")
    service.wait_until_dropped(OTHER, PARTIAL)


def test_other_lists_are_updated_while_writer_pauses(service):
    service.start(f"list = {LIST}", f"list = {OTHER_LIST}")
    with open(LIST, "w") as writer:
        os.utime(LIST, (0, 0))
        write_list(OTHER_LIST, NEW)
        service.wait_until_dropped(OLD, NEW, not_dropped=[OTHER])
        assert get_failures(service) == {LIST: "kept"}
        print(PARTIAL, file=writer)
    service.wait_until_dropped(PARTIAL, NEW, not_dropped=[OLD])


def test_writer_that_starts_during_read_is_detected(bloomwall, service):
    service.start(f"list = {LIST}")
    service.stop()
    # The job checks for a writer before it hashes the list, and again before it reads the list.
    trace = Path("trace").resolve()
    trace.touch()
    strace = ["strace", "-fqq", "-o", trace, "-P", LIST, "--trace=fcntl", "--inject=fcntl:signal=STOP:when=6"]
    with service.expect_reconcile():
        service.spawn(wrapper=strace)
        wait_until(lambda: "stopped by SIGSTOP" in trace.read_text())
        writer = open(LIST, "w")
        os.killpg(service.process.pid, signal.SIGCONT)
    with writer:
        assert service.is_dropped(OLD) and "modified while it was read" in service.process.read_stderr()


@pytest.mark.parametrize("content, is_loaded", [(f"{NEW}\n", True), (NEW, False), ("", False)])
def test_age_of_file_decides_without_lease(service, content, is_loaded):
    """Without CAP_LEASE, a file of another user gets no lease, as on NFS."""
    os.chown(LIST, USER_ID, USER_ID)
    os.utime(LIST, (0, 0))
    service.start(f"list = {LIST}", wrapper=["setpriv", "--bounding-set=-lease"])
    Path(LIST).write_text(content)
    wait_for_failures(service, {LIST: "kept"})
    os.utime(LIST, (0, time.time() - 60))
    if is_loaded:
        service.wait_until_dropped(NEW, not_dropped=[OLD])
    else:
        with service.expect_reconcile():
            service.process.send_signal(signal.SIGHUP)
        assert service.is_dropped(OLD) and get_failures(service) == {LIST: "kept"}
