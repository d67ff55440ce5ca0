"""`bloomwall run`: configuration, scheduling, file monitoring, interfaces and concurrent commands."""

import os
import signal
import socket
import time
from pathlib import Path

import pytest

from support.bpf import get_map_id, list_programs_using_map
from support.feeds import FeedServer, make_feed_handler, make_response_handler
from support.faults import list_state_files
from support.product import PIN_ROOT, write_list
from support.sandbox import mount_filesystem
from support.service import CONFIG_PATH, Service
from support.suspend import block_manifest_readers
from support.system import run_command, get_test_setting, wait_until

OLD, OTHER, NEW = "203.0.113.17", "203.0.113.28", "203.0.113.39"
LOCAL_LIST = "/etc/bloomwall/local.list"


@pytest.fixture
def web(cleanup):
    return FeedServer(cleanup)


@pytest.fixture
def service(bloomwall, spawn_process, nic):
    write_list(LOCAL_LIST, OLD)
    return Service(bloomwall, spawn_process)


def wait_until_old_programs_are_released():
    counters = PIN_ROOT / "default/counters"
    wait_until(lambda: len(list_programs_using_map(get_map_id(counters))) == 1, "old programs to be released")


CONFIG_ERRORS = {
    "lsit = a": "unknown key",
    "just words": "key = value",
    "list =": "no value",
    "list = local.list": "line 2",
    "list = ftp://alice:hunter2@127.0.0.1/a": "http",
    "list = http://alice:hunter2/@127.0.0.1/a": "malformed",
    "list = http://127.0.0.1/a?hunter2 b": "every",
    "list = http://127.0.0.1/" + "a" * 9000: "bytes",
    "refresh = 0": "range",
    "refresh = soon": "soon",
    "fpr = 2": "fpr",
    "egress = maybe": ': invalid value "maybe" for egress: expected yes or no',
    "interface = " + "e" * 16: "15",
    "metrics = 127.0.0.1:65536": "PORT",
    "mode = auto\0": "UTF-8",
}


@pytest.mark.parametrize("line", CONFIG_ERRORS, ids=lambda line: line[:30].strip("\0"))
def test_config_error_is_reported_with_line_number(bloomwall, service, line):
    service.write_config(f"list = {LOCAL_LIST}", line)
    message = bloomwall.run_failing("run")
    assert f"{CONFIG_PATH}:3: " in message and CONFIG_ERRORS[line] in message
    assert "hunter2" not in message
    assert bloomwall.run_failing("run", "--check") == message
    assert not service.get_attached_interfaces()


def test_config_accepts_bom_crlf_quotes_and_comments(service, web):
    url = web.add_route("/a", make_feed_handler(NEW)) + "?a=b;c#" + "d" * 4000
    CONFIG_PATH.write_text(f'\ufeffinterface=eth0 # uplink\r\n\r\n\tlist = "local.list"\r\n  list: {url}')
    service.start()
    service.wait_until_dropped(OLD, NEW)
    assert web.requests[0].path == "/a?a=b;c"


def test_config_without_lists_reports_unloading_active_lists(bloomwall, service):
    bloomwall.attach_list(OLD)
    service.start("metrics = off")
    assert not service.is_dropped(OLD) and "names no list" in service.process.read_stderr()


def test_example_config_is_valid(bloomwall, service):
    example = (Path(__file__).parents[2] / "examples/default.conf").read_text().splitlines()
    write_list(CONFIG_PATH, *(line[1:] for line in example if line[1:2].isalpha()))
    write_list("/etc/bloomwall/blocked.txt")
    write_list("/etc/bloomwall/allowed.txt")
    bloomwall("run", "--check")


def test_reloads_only_when_content_changes(service, web):
    service.start(f"list = {LOCAL_LIST}", f"list = {web.add_route('/a', make_feed_handler(OTHER))} every 1s")
    service.wait_until_dropped(OLD, OTHER)
    loads = service.wait_for_load_count()

    with service.expect_reconcile():
        write_list(LOCAL_LIST, OLD)
    web.add_route("/a", make_response_handler(f"{OTHER}\n".encode()))
    wait_until(lambda target_count=web.count_requests("/a") + 2: web.count_requests("/a") >= target_count)
    assert service.get_metrics()["loads_total"] == loads

    web.add_route("/a", make_feed_handler(NEW))
    service.wait_until_dropped(OLD, NEW, not_dropped=[OTHER])
    write_list(LOCAL_LIST, OTHER)
    service.wait_until_dropped(OTHER, NEW, not_dropped=[OLD])


def test_directory_is_watched_and_invalid_file_keeps_rules(service):
    os.mkdir("/run/lists")
    write_list("/run/lists/a", OLD)
    service.start("list = /run/lists")
    write_list("/run/lists/b", "<html>", "<p>Oh no</p>", "</html>")
    wait_until(lambda: not service.get_metrics()["enforce_ok"])
    assert service.is_dropped(OLD)
    write_list("/run/lists/b", NEW)
    service.wait_until_dropped(OLD, NEW)


def test_retargeted_symlink_is_reloaded(service):
    os.symlink(LOCAL_LIST, "/run/current.list")
    service.start("list = /run/current.list")
    os.symlink(write_list("/run/new.list", NEW), "/run/next.list")
    os.rename("/run/next.list", "/run/current.list")
    service.wait_until_dropped(NEW, not_dropped=[OLD])


def test_list_is_not_read_until_its_writer_closes_it(host, service):
    service.start(f"list = {LOCAL_LIST}", interface="eth0 eth1")
    with open(LOCAL_LIST, "w") as writer:
        print(OTHER, file=writer, flush=True)
        with service.expect_reconcile():
            host.add_idle_nic("eth1")
        assert service.is_dropped(OLD, "eth1")
        with service.expect_reconcile():
            service.process.send_signal(signal.SIGHUP)
        assert service.is_dropped(OLD) and not service.is_dropped(OTHER)
        print(NEW, file=writer)
    service.wait_until_dropped(OTHER, NEW, not_dropped=[OLD])


def test_change_during_load_is_applied(service):
    """The load reads NEW after it has hashed OTHER, so a return to OTHER must not count as unchanged."""
    service.start(f"list = {LOCAL_LIST}")
    with service.expect_reconcile(), block_manifest_readers() as wait_for_reader:
        write_list(LOCAL_LIST, OTHER)
        wait_for_reader()
        write_list(LOCAL_LIST, NEW)
    write_list(LOCAL_LIST, OTHER)
    service.wait_until_dropped(OTHER, not_dropped=[OLD, NEW])


def test_new_mount_is_detected(service):
    os.mkdir("/run/lists")
    service.start(f"list = {write_list('/run/lists/a', OLD)}")
    mount_filesystem("tmpfs", "/run/lists")
    write_list("/run/lists/a", NEW)
    service.wait_until_dropped(NEW, not_dropped=[OLD])


def test_inotify_limit_is_reported_and_lists_are_polled(service):
    fault = ["--trace=inotify_add_watch", "--inject=inotify_add_watch:error=ENOSPC"]
    service.start(f"list = {LOCAL_LIST}", wrapper=["strace", "-qq", "-o", "/dev/null", *fault])
    assert service.is_dropped(OLD)
    write_list(LOCAL_LIST, NEW)
    service.wait_until_dropped(NEW, not_dropped=[OLD])
    assert service.process.read_stderr().count("fs.inotify.max_user_watches") == 1


def test_download_has_no_capabilities(service, web):
    service.start(f"list = {web.add_route('/a', make_feed_handler(OLD))} every 1s")
    web.add_route("/a", web.stall_response)
    wait_until(lambda: len(web.requests) > 1)
    (download,) = service.list_children()
    status = dict(line.split(":", 1) for line in Path(f"/proc/{download}/status").read_text().splitlines())
    assert [int(status[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")] == [0] * 4


def test_sighup_applies_valid_config_and_rejects_invalid_config(bloomwall, host, service):
    service.start(f"list = {LOCAL_LIST}")
    service.reconfigure(f"list = {write_list('/run/new.list', NEW)}", "oops")
    wait_until(lambda: not service.get_metrics()["config_ok"])
    assert f"{CONFIG_PATH}:3" in service.process.read_stderr()
    assert service.is_dropped(OLD) and not service.is_dropped(NEW)

    bloomwall("attach", host.add_idle_nic("manual"))
    service.reconfigure("list = /run/new.list", interface=host.add_idle_nic("eth1"))
    wait_until(lambda: service.get_attached_interfaces() == {"eth1", "manual"})
    assert service.is_dropped(NEW, "eth1") and not service.is_dropped(OLD, "eth1")


def test_restart_applies_changed_config(host, service):
    service.start(f"list = {LOCAL_LIST}", "mode = native", interface=f"eth0 {host.add_idle_nic('eth1')}")
    service.stop()
    service.start(f"list = {LOCAL_LIST}", "mode = generic", "egress = yes")
    (interface,) = service.bloomwall.get_status()["interfaces"]
    assert (interface["name"], interface["mode"], interface["egress"]) == ("eth0", "native", True)
    assert "stays in native mode" in service.process.read_stderr()


def test_stalled_or_failing_feed_does_not_block_other_lists(service, web):
    service.start(
        f"list = {web.add_route('/a', web.stall_response)}",
        f"list = {LOCAL_LIST}",
        f"list = {web.add_route('/b', make_feed_handler(OTHER))}",
    )
    assert service.is_dropped(OLD)
    service.wait_until_dropped(OTHER)
    assert service.get_metrics()[f'feed_cached{{feed="{web.add_route("/a", make_response_handler(status=500))}"}}'] == 0

    write_list("/run/new.list", NEW)
    service.reconfigure(f"list = {web.add_route('/c', make_response_handler(status=500))}", "list = /run/new.list")
    service.wait_until_dropped(NEW, not_dropped=[OLD])


def test_uncached_sole_blocklist_or_allowlist_defers_load(service, web):
    service.start(f"list = {LOCAL_LIST}")
    url = web.add_route("/a", make_response_handler(status=500))
    for lines in [f"list = {url}"], [f"list = {write_list('/run/new.list', NEW)}", f"allow = {url}"]:
        with service.expect_reconcile():
            service.reconfigure(*lines)
        assert service.is_dropped(OLD) and not service.is_dropped(NEW)
        assert not service.get_metrics()["enforce_ok"]


def test_failed_attach_does_not_block_other_interfaces(bloomwall, service):
    service.start(f"list = {LOCAL_LIST}", "mode = native", interface="lo eth0")
    assert "cannot attach to lo" in service.process.read_stderr()
    write_list(LOCAL_LIST, NEW)
    service.wait_until_dropped(NEW, not_dropped=[OLD])


def test_offline_start_loads_cached_feeds(bloomwall, service, web):
    url = web.add_route("/a", make_feed_handler(OLD, OTHER))
    service.start(f"list = {url} every 1s", f"allow = {web.add_route('/b', make_feed_handler(OTHER))}")
    service.wait_until_dropped(OLD, not_dropped=[OTHER])
    wait_until(lambda: len(bloomwall.get_status()["lists"]) == 2)
    service.stop()
    bloomwall("detach")
    web.stop()
    service.start()
    assert service.is_dropped(OLD) and not service.is_dropped(OTHER)
    wait_until(lambda: service.get_metrics()[f'feed_failures_total{{feed="{url}"}}'])
    assert service.get_metrics()[f'feed_age_seconds{{feed="{url}"}}'] >= 1


def test_image_feed_is_combined_with_local_allowlist(bloomwall, service, web):
    def publish_image(*lines, corrupt_suffix=b""):
        bloomwall("compile", "-o", "image", write_list("fleet.list", *lines))
        image = Path("image").read_bytes()
        body = image[: len(image) - len(corrupt_suffix)] + corrupt_suffix
        return web.add_route("/image", make_response_handler(body))

    service.start(f"list = {publish_image(OLD, OTHER)} every 1s", f"allow = {LOCAL_LIST}")
    service.wait_until_dropped(OTHER, not_dropped=[OLD])
    publish_image(OLD, NEW)
    service.wait_until_dropped(NEW, not_dropped=[OLD, OTHER])
    publish_image(OTHER, corrupt_suffix=b"oops")
    wait_until(lambda: "keeping the cached copy" in service.process.read_stderr())
    assert service.is_dropped(NEW) and not service.is_dropped(OTHER)


def test_retry_after_is_honoured_across_sighup(service, web):
    request_times = []

    def rate_limit_first_request(request):
        request_times.append(time.monotonic())
        if len(request_times) == 1:
            make_response_handler(status=429, Retry_After="3")(request)
        else:
            make_feed_handler(NEW)(request)

    service.start(f"list = {web.add_route('/a', rate_limit_first_request)} every 1s")
    wait_until(lambda: "429" in service.process.read_stderr())
    service.process.send_signal(signal.SIGHUP)
    service.wait_until_dropped(NEW)
    assert request_times[1] - request_times[0] >= 3


def test_download_size_limit_and_timeout(service, web):
    def send_endless_body(request):
        make_response_handler(length=None)(request)
        while True:
            request.wfile.write(b"# filler\n" * 1000)

    service.start(
        f"list = {web.add_route('/a', send_endless_body)}",
        f"list = {web.add_route('/b', web.stall_response)}",
        "download-limit = 1M",
        "download-timeout = 1s",
    )
    for cause in "over the limit of 1.0 MB", "timed out":
        wait_until(lambda: cause in service.process.read_stderr(), cause)


@pytest.mark.vm
def test_interface_is_attached_when_created_or_recreated(host, service):
    service.start(f"list = {LOCAL_LIST}", interface="late")
    for _ in range(2):
        host.run_ip("link add late index 77 type veth")
        wait_until(lambda: service.get_attached_interfaces() == {"late"})
        assert service.is_dropped(OLD, "late")
        host.run_ip("link delete late")


def test_many_interfaces_with_low_descriptor_limit(host, service):
    names = {host.add_idle_nic(f"many{n}") for n in range(15)}
    service.start(f"list = {LOCAL_LIST}", interface=" ".join(names), wrapper=["prlimit", "--nofile=64:"])
    assert service.get_attached_interfaces() == names and "retrying" not in service.process.read_stderr()


def test_status_watch_does_not_retain_replaced_program(bloomwall, service, spawn_process):
    service.start(f"list = {LOCAL_LIST}")
    status_process = spawn_process(bloomwall.path, "status", "--watch")
    wait_until(status_process.read_stdout)
    bloomwall("reload")
    wait_until_old_programs_are_released()
    assert status_process.poll() is None


def test_new_gateway_or_resolver_is_exempted(host, service):
    write_list(LOCAL_LIST, OLD, OTHER, NEW)
    service.start(f"list = {LOCAL_LIST}")
    assert service.is_dropped(OLD)
    host.run_ip("link set eth0 up", "address add 203.0.113.1/24 dev eth0", f"route add default via {OLD}")
    service.wait_until_dropped(OTHER, not_dropped=[OLD])
    write_list("/etc/resolv.conf", f"nameserver {OTHER}")
    service.wait_until_dropped(NEW, not_dropped=[OLD, OTHER])


def test_commands_work_while_service_runs(bloomwall, service):
    service.start(f"list = {LOCAL_LIST}")
    assert "service already" in bloomwall.run_failing("run")
    bloomwall("add", OTHER)
    bloomwall("reload")
    write_list(LOCAL_LIST, NEW)
    service.wait_until_dropped(OTHER, NEW, not_dropped=[OLD])

    bloomwall("detach")
    service.wait_for_load_count()
    with service.expect_reconcile():
        write_list(LOCAL_LIST, OLD)
    assert service.get_metrics()['interface_attached{interface="eth0"}'] == 0
    service.process.send_signal(signal.SIGHUP)
    wait_until(service.get_attached_interfaces)
    assert service.is_dropped(OLD)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_filtering_continues_after_service_exits(service, web, signal_number):
    service.start(f"list = {web.add_route('/a', make_feed_handler(OLD))} every 1s")
    web.add_route("/a", web.stall_response)
    wait_until(lambda: len(web.requests) > 1)
    (download,) = service.list_children()
    service.process.send_signal(signal_number)
    assert service.process.wait() == (0 if signal_number == signal.SIGTERM else -signal_number)
    wait_until(lambda: not run_command("ps", "-o", "state=", download, status=None).stdout.strip("Z\n"))
    assert service.is_dropped(OLD)
    service.start()
    assert service.is_dropped(OLD)


def test_metrics_port_in_use_does_not_stop_filtering(host, service):
    listener = host.open_socket(socket.AF_INET, socket.SOCK_STREAM)
    listener.bind(("127.0.0.1", 9797))
    listener.listen()
    service.start(f"list = {LOCAL_LIST}")
    assert service.is_dropped(OLD)
    assert "cannot serve metrics" in service.process.read_stderr()
    with service.expect_reconcile():
        service.reconfigure(f"list = {LOCAL_LIST}", "metrics = [::1]:9000")
    assert service.get_metrics("[::1]:9000")["entries"] == 1


@pytest.mark.no_sanitizer
def test_repeated_reloads_leak_no_resources(service, web):
    """Each reload includes a download, a load and a scrape. BLOOMWALL_TEST_SERVICE_RELOADS sets the count."""

    def reload_service(count):
        for _ in range(count):
            with service.expect_reconcile():
                service.process.send_signal(signal.SIGHUP)
            service.get_metrics()
            web.requests.clear()

    def measure_resources():
        process = Path(f"/proc/{service.process.pid}")
        kernel_bytes = service.get_metrics()["memory_bytes"]
        wait_until(lambda: not service.list_children() and not service.list_connections())
        wait_until_old_programs_are_released()
        memory = dict(line.split(":") for line in (process / "status").read_text().splitlines())
        return int(memory["RssAnon"].split()[0]), {
            "mappings": (process / "maps").read_text().count("\n"),
            "descriptors": len(os.listdir(process / "fd")),
            "files": len(list_state_files()),
            "kernel_bytes": kernel_bytes,
        }

    service.start(f"list = {LOCAL_LIST}", f"list = {web.add_route('/a', make_feed_handler(OTHER))}")
    reload_service(3)
    rss_before, before = measure_resources()
    count = get_test_setting("SERVICE_RELOADS", 20)
    reload_service(count)
    rss_after, after = measure_resources()
    print(f"{rss_before} kB resident, {before}\n{rss_after} kB resident, {after}")
    assert service.get_metrics()["loads_total"] == 4 + count
    assert after == before and rss_after <= rss_before + 64
