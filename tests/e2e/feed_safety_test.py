"""Feeds under safe defaults: shrinks, blocked servers, retries, stalls, pruning and privileges."""

import json
import os
import re
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from support.feeds import CACHE_DIRECTORY, FeedServer, make_feed_handler, make_response_handler
from support.network import PEER4
from support.product import write_list
from support.system import TIMEOUT_SECONDS, run_command, wait_until

DAY_SECONDS = 24 * 3600
NOBODY_ID = 65534
LISTED, OTHER = "203.0.113.17", "203.0.113.28"
WIDE_RANGE = "192.0.0.0/2"
MAINTENANCE_PAGE = ["Back soon. See", "status.example"]


@pytest.fixture
def web(cleanup):
    return FeedServer(cleanup)


def make_addresses(count):
    return [f"198.18.{n // 128}.{n % 128 * 2}" for n in range(count)]


def make_names(count):
    return [f"host{n}.ads.example" for n in range(count)]


def publish(web, lines):
    return web.add_route("/a", make_feed_handler(*lines))


def get_entry_count(bloomwall):
    return sum(item["entries"] for item in bloomwall.get_status()["lists"])


def read_history():
    (path,) = CACHE_DIRECTORY.glob("*.json")
    return json.loads(path.read_text())["history"]


def age_history(seconds):
    """Moves the samples of the shrink check into the past."""
    (path,) = CACHE_DIRECTORY.glob("*.json")
    metadata = json.loads(path.read_text())
    for member in "peak", "baseline", "pending":
        metadata["history"][member][2] -= seconds
    path.write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    "versions, expected_count",
    [
        pytest.param([make_addresses(10000), make_addresses(1)], 10000, id="collapse"),
        pytest.param([make_addresses(n) for n in (1000, 600, 360)], 600, id="steps"),
        pytest.param([make_addresses(n) for n in (60, 8, 30, 12)], 12, id="small feed"),
        pytest.param([make_addresses(10000), [LISTED] * 9999], 10000, id="duplicate addresses"),
        pytest.param([make_addresses(1000), ["198.18.0.0/24", "198.19.0.0/24"] * 499], 1000, id="duplicate ranges"),
        pytest.param([make_names(1000), make_names(1) * 999], 1000, id="duplicate names"),
        pytest.param([make_addresses(n) for n in (1000, 21000, 1000, 990)], 990, id="reverted growth"),
        pytest.param([make_addresses(n) for n in (1000, 5000, 21000, 1000)], 1000, id="reverted growth in steps"),
        pytest.param([make_addresses(n) for n in (1000, 21000, 600, 360)], 600, id="steps after growth"),
        pytest.param([make_addresses(n) for n in (1000, 600, 610, 360)], 610, id="growth between steps"),
        pytest.param([make_addresses(200), make_names(300)], 200, id="change of kind"),
        pytest.param([[LISTED, *make_names(50)], make_names(50)], 50, id="loss of the minor kind"),
        pytest.param([make_addresses(2), MAINTENANCE_PAGE], 2, id="page after addresses"),
        pytest.param([make_names(2), MAINTENANCE_PAGE], 2, id="page after names"),
    ],
)
def test_large_shrink_keeps_cached_copy(bloomwall, nic, web, versions, expected_count):
    bloomwall("attach", nic, publish(web, versions[0]))
    for lines in versions[1:]:
        publish(web, lines)
        message = bloomwall("reload").stderr
    assert get_entry_count(bloomwall) == expected_count
    assert ("keeping the cached copy" in message) == (expected_count != len(versions[-1]) or "not a list" in message)


def test_maintenance_page_is_not_a_first_copy(bloomwall, nic, web):
    assert "no cached copy" in bloomwall.run_failing("attach", nic, publish(web, MAINTENANCE_PAGE))


def test_shrink_is_accepted_once_it_has_lasted(bloomwall, nic, web):
    def reload_with(count, seconds_later=0):
        age_history(seconds_later)
        publish(web, make_addresses(count))
        bloomwall("reload")
        return get_entry_count(bloomwall)

    bloomwall("attach", nic, publish(web, make_addresses(1000)))
    assert reload_with(300) == 1000
    assert reload_with(1000, DAY_SECONDS) == 1000
    assert reload_with(300) == 1000, "a recovery restarts the period"
    assert reload_with(1, DAY_SECONDS) == 1000, "a further shrink restarts the period"
    assert reload_with(1, DAY_SECONDS // 2) == 1000
    assert web.requests[-1].headers["If-None-Match"] is None
    assert reload_with(1, DAY_SECONDS // 2) == 1
    assert reload_with(2) == 2


@pytest.mark.parametrize("option", ["--force", "--trusted"])
def test_option_accepts_shrunk_and_empty_feed(bloomwall, nic, web, option):
    bloomwall("attach", nic, publish(web, make_addresses(1000)))
    for count in 1, 0:
        bloomwall("load", publish(web, make_addresses(count)), option)
        assert get_entry_count(bloomwall) == count


def test_shrink_is_detected_in_cache_of_release(bloomwall, nic, release, web):
    release("check", LISTED, "--list", publish(web, [LISTED, *make_addresses(999)]))
    assert "from 1000 to 1 addresses" in bloomwall("attach", nic, publish(web, [OTHER])).stderr


def test_duplicates_in_cache_of_release_are_no_shrink(bloomwall, nic, release, web):
    release("check", LISTED, "--list", publish(web, [LISTED] * 1000))
    bloomwall("attach", nic, publish(web, [OTHER] * 1001))
    assert get_entry_count(bloomwall) == 1001


def test_growth_becomes_reference_after_one_day(bloomwall, nic, web):
    bloomwall("attach", nic, publish(web, make_addresses(1000)))
    bloomwall("load", publish(web, make_addresses(21000)))
    age_history(DAY_SECONDS)
    assert "shrank" in bloomwall("load", publish(web, make_addresses(1000))).stderr


def reload_feed(bloomwall, web, lines, *options):
    """Returns the entry count after a reload for which the feed serves `lines`."""
    publish(web, lines)
    bloomwall("reload", *options)
    return get_entry_count(bloomwall)


@pytest.mark.parametrize("lines", [["0.0.0.0/0", *make_addresses(1000)], [LISTED], []], ids=["wide", "shrunk", "empty"])
def test_stored_force_accepts_no_later_download(bloomwall, nic, web, lines):
    bloomwall("attach", nic, publish(web, make_addresses(1000)), "--force")
    assert reload_feed(bloomwall, web, lines) == 1000
    assert reload_feed(bloomwall, web, lines, "--force") == len(lines)


@pytest.mark.parametrize("options", [[], ["--force"]], ids=["reload", "attach"])
def test_force_lasts_while_copy_is_too_wide(bloomwall, nic, web, options):
    url = publish(web, [WIDE_RANGE if options else LISTED])
    bloomwall("attach", nic, url, *options)
    if not options:
        assert reload_feed(bloomwall, web, [WIDE_RANGE, LISTED], "--force") == 2
    bloomwall("reload")
    assert "--force" in bloomwall.run_failing("load", url)
    assert reload_feed(bloomwall, web, [WIDE_RANGE, LISTED, OTHER]) == 3
    assert reload_feed(bloomwall, web, [LISTED]) == 1
    assert reload_feed(bloomwall, web, [WIDE_RANGE, LISTED]) == 1
    assert not list(CACHE_DIRECTORY.glob("*.forced-*"))


@pytest.mark.parametrize("lines", [[OTHER], [WIDE_RANGE]], ids=["shrunk", "wide"])
def test_forced_reload_applies_to_filter_of_service(bloomwall, nic, service, web, lines):
    service.start(f"list = {publish(web, [LISTED, *make_addresses(999)])}")
    service.wait_until_dropped(LISTED)
    publish(web, [OTHER])
    assert "reload --force" in bloomwall("reload").stderr
    assert reload_feed(bloomwall, web, lines, "--force") == 1
    assert reload_feed(bloomwall, web, []) == 1
    service.stop()
    bloomwall("detach")
    service.start()
    service.wait_until_dropped(OTHER)
    assert not bloomwall.get_status()["failed_lists"]


def test_force_in_configuration_is_permanent(bloomwall, nic, service, web):
    service.start(f"list = {publish(web, [LISTED, *make_addresses(999)])}", "force = yes")
    service.wait_until_dropped(LISTED)
    assert reload_feed(bloomwall, web, [OTHER]) == 1


@pytest.mark.parametrize(
    "option, lines",
    [("--force", [OTHER]), ("--trusted", [OTHER]), ("--force", [WIDE_RANGE, *make_addresses(1000)])],
)
def test_query_does_not_cache_overridden_download(bloomwall, nic, web, option, lines):
    bloomwall("attach", nic, publish(web, make_addresses(1000)))
    url = publish(web, lines)
    bloomwall("check", OTHER, "--list", url, option)
    bloomwall("compile", "-o", "image", url, option)
    bloomwall("check", OTHER, "--list", "image", "--force")
    web.add_route("/a", make_response_handler(status=500))
    bloomwall("reload")
    assert get_entry_count(bloomwall) == 1000


def test_parse_error_names_feed_without_credentials(bloomwall, web):
    url = publish(web, ["not a valid line!", LISTED])
    message = bloomwall.run_failing("check", LISTED, "--strict", "--list", url.replace("//", "//user:secret@"))
    assert "/a:1:" in message and "secret" not in message


def test_status_shows_rejected_update(bloomwall, nic, web):
    url = publish(web, make_addresses(1000))
    bloomwall("attach", nic, url)
    reload_feed(bloomwall, web, [LISTED])
    (update,) = bloomwall.get_status()["failed_updates"]
    assert update["name"] == url and "shrank from 1000 to 1" in update["error"]
    assert re.search("not updated .*shrank", bloomwall("status").stdout)
    reload_feed(bloomwall, web, make_addresses(1000))
    assert not bloomwall.get_status()["failed_updates"]


def test_redirect_targets_and_untried_addresses_are_recorded(bloomwall, web):
    write_list("/etc/hosts", "127.0.0.1 feed.example mirror.example", "127.0.0.2 feed.example", "::1 mirror.example")
    write_list("/etc/host.conf", "multi on")
    target = publish(web, [LISTED]).replace("127.0.0.1", "mirror.example")
    url = web.add_route("/b", make_response_handler(status=302, Location=target))
    bloomwall("check", LISTED, "--list", url.replace("127.0.0.1", "Feed.Example"))
    assert set(read_history()["names"]) == {"feed.example", "mirror.example"}
    assert set(read_history()["addresses"]) == {"127.0.0.1", "127.0.0.2", "::1"}
    assert len(web.requests) == 2


def test_proxy_is_used_and_recorded(bloomwall, monkeypatch, web):
    write_list("/etc/hosts", "127.0.0.1 proxy.example")
    monkeypatch.setenv("http_proxy", f"proxy.example:{web.server_port}")
    web.add_route("http://feed.example/a", make_response_handler(status=302, Location="http://mirror.example/a"))
    web.add_route("http://mirror.example/a", make_feed_handler(LISTED))
    bloomwall("check", LISTED, "--list", "http://feed.example/a")
    assert set(read_history()["names"]) == {"feed.example", "mirror.example", "proxy.example"}
    assert set(read_history()["addresses"]) == {"127.0.0.1"}


def test_failed_first_attempt_is_recorded_without_extra_queries(bloomwall, host, release):
    resolver = host.open_socket(socket.AF_INET, socket.SOCK_DGRAM)
    resolver.bind(("127.0.0.1", 53))
    write_list("/etc/resolv.conf", "nameserver 127.0.0.1")
    queries = []

    def answer_with_nxdomain():
        while True:
            query, client = resolver.recvfrom(512)
            if not query:
                return
            queries.append(query[12:])
            resolver.sendto(query[:2] + b"\x81\x83" + query[4:], client)

    thread = threading.Thread(target=answer_with_nxdomain, daemon=True)
    thread.start()
    release.run_failing("check", LISTED, "--list", "http://feed.example/a")
    release_query_count = len(queries)
    bloomwall.run_failing("check", LISTED, "--list", "http://feed.example/a")
    resolver.sendto(b"", ("127.0.0.1", 53))
    thread.join()
    assert set(read_history()["names"]) == {"feed.example"}
    assert len(queries) == 2 * release_query_count > 0


def test_server_that_moves_into_listed_range_is_reachable_again(cleanup, peer, service):
    moved_address = "192.0.2.130"
    peer.run_ip(f"address add {moved_address}/24 dev eth0")
    with peer.enter_namespace():
        web = FeedServer(cleanup, address="0.0.0.0")
    write_list("/etc/hosts", f"{PEER4} feed.example")
    url = publish(web, ["192.0.2.0/24", "feed.example"]).replace("127.0.0.1", "feed.example")
    service.start(f"list = {url} every 1s", "download-timeout = 1s", "egress = yes")
    service.wait_until_dropped(moved_address, not_dropped=[PEER4])
    write_list("/etc/hosts", f"{moved_address} feed.example")
    service.wait_until_dropped("192.0.2.131", not_dropped=[moved_address])
    publish(web, ["192.0.2.0/24", LISTED])
    service.wait_until_dropped(LISTED)


def test_rotating_addresses_cause_no_load(cleanup, nic, service):
    web = FeedServer(cleanup, address="0.0.0.0")
    write_list("/etc/hosts", "127.0.0.1 feed.example")
    service.start(f"list = {publish(web, [LISTED]).replace('127.0.0.1', 'feed.example')} every 1s")
    service.wait_until_dropped(LISTED)
    load_count = service.wait_for_load_count()
    write_list("/etc/hosts", "127.0.0.2 feed.example")
    wait_until(lambda: "127.0.0.2" in read_history()["addresses"])
    assert service.wait_for_load_count() == load_count


def get_retry_delay(service, cause):
    return int(wait_until(lambda: re.search(rf"{cause}.*retrying in (\d+)s", service.process.read_stderr()))[1])


@pytest.mark.parametrize("status", [403, 429])
def test_error_status_waits_full_interval(host, nic, service, web, status):
    def wait_for_control_request():
        """The control feed is requested at each start and SIGHUP, and every second."""
        wait_until(lambda count=web.count_requests("/control"): web.count_requests("/control") > count)

    control_url = web.add_route("/control", make_feed_handler(OTHER))
    service.start(f"list = {publish(web, [LISTED])} every 2h", f"list = {control_url} every 1s")
    service.wait_until_dropped(LISTED)
    web.add_route("/a", make_response_handler(status=status))
    service.process.send_signal(signal.SIGHUP)
    assert get_retry_delay(service, status) >= 7200

    host.run_ip(f"link set {nic} up", f"route add default dev {nic}")
    for _ in range(2):
        wait_for_control_request()
    with service.expect_reconcile():
        service.process.send_signal(signal.SIGHUP)
    service.stop()
    # Otherwise the copy is too fresh for a request anyway.
    (copy,) = (path for path in CACHE_DIRECTORY.iterdir() if not path.suffix and LISTED in path.read_text())
    write_list(copy, LISTED, "# modified")
    service.start()
    wait_for_control_request()
    assert web.count_requests("/a") == 2


def test_rejected_body_waits_full_interval(nic, service, web):
    service.start(f"list = {publish(web, make_addresses(100))} every 2h")
    service.wait_until_dropped("198.18.0.0")
    publish(web, [LISTED])
    service.process.send_signal(signal.SIGHUP)
    assert get_retry_delay(service, "shrank") >= 7200


@pytest.mark.parametrize("is_service", [False, True])
def test_stalled_feeds_do_not_starve_healthy_one(bloomwall, nic, service, spawn_process, web, is_service):
    def send_padding(request):
        make_response_handler(length=None)(request)
        while not web.stopped.wait(0.5):
            request.wfile.write(b"# padding\n" * 100)

    urls = [*(web.add_route(f"/{n}", send_padding) for n in range(40)), publish(web, [LISTED])]
    if is_service:
        service.write_config(*(f"list = {url}" for url in urls))
    spawn_process(bloomwall.path, *(["run"] if is_service else ["attach", nic, *urls]))
    wait_until(lambda: list(CACHE_DIRECTORY.glob("?" * 32)))


def age_cache(seconds):
    for path in CACHE_DIRECTORY.iterdir():
        os.utime(path, (0, time.time() - seconds))


def test_only_unused_feeds_are_pruned_after_grace_period(bloomwall, host, nic, web):
    def list_cached_names():
        return {path.read_text().split(".")[0] for path in CACHE_DIRECTORY.glob("?" * 32)}

    names = {"loaded", "configured", "unused", "checked"}
    urls = {name: web.add_route(f"/{name}", make_feed_handler(f"{name}.ads.example")) for name in names}
    bloomwall("attach", nic, *urls.values())
    bloomwall("attach", host.add_idle_nic("eth1"), urls["loaded"], "--name", "edge")
    write_list("/etc/bloomwall/stopped.conf", "invalid line", f'list="{urls["configured"]}"')
    temporary_files = [CACHE_DIRECTORY / name for name in ("download.tmp", "0" * 32 + ".json.bloomwall-tmp")]
    for path in temporary_files:
        path.touch()

    age_cache(60 * DAY_SECONDS)
    bloomwall("load", write_list("list", LISTED))
    assert list_cached_names() == names
    assert not any(path.exists() for path in temporary_files)
    age_cache(31 * DAY_SECONDS)
    bloomwall("check", "checked.ads.example", "--list", urls["checked"])
    bloomwall("reload")
    assert list_cached_names() == names - {"unused"}
    assert len({path.name[:32] for path in CACHE_DIRECTORY.iterdir()}) == 3


@pytest.mark.parametrize("is_service", [False, True])
def test_download_is_unprivileged_and_ends_with_its_parent(bloomwall, nic, service, spawn_process, web, is_service):
    url = web.add_route("/a", lambda request: web.stopped.wait(2 * TIMEOUT_SECONDS))
    service.write_config(f"list = {url}")
    parent = spawn_process(bloomwall.path, *(["run"] if is_service else ["attach", nic, url]))
    wait_until(lambda: web.requests)
    (pid,) = re.findall(r"pid=(\d+)", run_command("ss", "-Htnp", "dport", web.server_port).stdout)
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    assert status["Uid"].split() == status["Gid"].split() == [str(NOBODY_ID)] * 4
    assert not status["Groups"].split() and int(status["NoNewPrivs"])
    assert not any(int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb"))
    parent.send_signal(signal.SIGKILL)
    wait_until(lambda: not run_command("ps", "-o", "state=", pid, status=None).stdout.strip("Z\n"))


def test_root_that_cannot_switch_user_still_downloads(bloomwall, web):
    command = bloomwall.path, "check", LISTED, "--list", publish(web, [LISTED])
    assert "cannot switch to user" in run_command("setpriv", "--bounding-set=-setuid,-setgid", *command).stderr
