"""The metrics page, and the alert rules and dashboard that query it."""

import fcntl
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.bpf import get_xdp_attachment
from support.feeds import FeedServer, make_feed_handler
from support.faults import list_state_files
from support.product import SOURCE_ROOT, write_list
from support.service import Service
from support.suspend import block_manifest_readers
from support.system import run_command, wait_until
from support.users import AS_USER, add_user

MONITORING_DIRECTORY = SOURCE_ROOT / "packaging/monitoring"
LISTED, FEED_LISTED, BANNED = "203.0.113.17", "203.0.113.28", "203.0.113.39"


@pytest.fixture
def service(bloomwall, cleanup, spawn_process, nic):
    """A running service whose two feed URLs differ only in their passwords."""
    web = FeedServer(cleanup)
    urls = [web.add_route("/a", make_feed_handler(FEED_LISTED), user=f"alice:hunter{n}@") + "?key=k3y" for n in (2, 3)]
    service = Service(bloomwall, spawn_process)
    write_list('/run/odd"\\\x1bname', LISTED)
    service.start('list = /run/odd"\\\x1bname', *(f"list = {url}" for url in urls), "egress = yes")
    wait_until(lambda: len(bloomwall.get_status()["lists"]) == 3)
    return service


def test_page_is_valid_and_matches_traffic(bloomwall, service):
    bloomwall("add", BANNED)
    verdicts = [service.is_dropped(source) for source in (LISTED, FEED_LISTED, FEED_LISTED, BANNED, "198.51.100.1")]
    assert verdicts == [True] * 4 + [False]
    page, metrics = service.fetch_metrics_page(), service.get_metrics()
    run_command("promtool", "check", "metrics", input=page)
    assert len(metrics) == len(re.findall("^bloomwall", page, re.M))
    assert not re.search("alice|hunter|k3y|\x1b", page + service.process.read_stderr())

    assert metrics['packets_total{direction="ingress",reason="dropped_ipv4"}'] == 4
    assert metrics['packets_total{direction="ingress",reason="passed"}'] == 1
    assert (
        metrics['bytes_total{direction="ingress",reason="dropped_ipv4"}']
        == (bloomwall.get_counters()["dropped_ipv4"]["bytes"])
    )
    assert [
        value for name, value in metrics.items() if name.startswith('list_dropped_packets_total{direction="ingress"')
    ] == [1, 2, 0, 1, 0]
    assert metrics["live_entries"] == 1


def test_alert_rules_and_dashboard_are_valid_and_use_existing_metrics(service):
    panels = json.loads((MONITORING_DIRECTORY / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    Path("dashboard.yml").write_text(
        json.dumps(
            {
                "groups": [
                    {
                        "name": "panels",
                        "rules": [{"record": f"panel{n}", "expr": query} for n, query in enumerate(queries)],
                    }
                ]
            }
        )
    )
    run_command("promtool", "check", "rules", "dashboard.yml", MONITORING_DIRECTORY / "alerts.yml")
    used_metrics = re.findall(r"bloomwall_(\w+)", "".join(queries) + (MONITORING_DIRECTORY / "alerts.yml").read_text())
    assert set(used_metrics) <= {name.split("{")[0] for name in service.get_metrics()}


def test_stale_feed_raises_alert():
    series = [
        {"series": f'bloomwall_feed_{metric}_seconds{{instance="h",feed="{name}"}}', "values": values}
        for name, ages in (("stale", "0+60x300"), ("fresh", "3700x300"))
        for metric, values in (("age", ages), ("refresh_interval", "3600x300"))
    ]
    alert = {
        "exp_labels": {"severity": "warning", "instance": "h", "feed": "stale"},
        "exp_annotations": {"summary": "h enforces an old copy of stale"},
    }
    Path("test.yml").write_text(
        json.dumps(
            {
                "rule_files": [str(MONITORING_DIRECTORY / "alerts.yml")],
                "tests": [
                    {
                        "interval": "1m",
                        "input_series": series,
                        "alert_rule_test": [
                            {"alertname": "BloomwallFeedStale", "eval_time": eval_time, "exp_alerts": alerts}
                            for eval_time, alerts in (("2h", []), ("4h", [alert]))
                        ],
                    }
                ],
            }
        )
    )
    run_command("promtool", "test", "rules", "test.yml")


def test_http_requests_cannot_change_state(bloomwall, host, service):
    listeners = run_command("ss", "-Hltn", "sport", "9797").stdout.splitlines()
    assert [line.split()[3] for line in listeners] == ["127.0.0.1:9797"]
    add_user()
    service.wait_for_load_count()
    before = bloomwall.get_status(), get_xdp_attachment("eth0"), list_state_files()

    for _ in range(50):
        idle_client = host.open_socket(socket.AF_INET, socket.SOCK_STREAM)
        idle_client.connect(("127.0.0.1", 9797))
        idle_client.sendall(b"GET /metr")
    for method, path, status in (
        ("POST", "metrics", "501"),
        ("PUT", "metrics", "501"),
        ("DELETE", "", "501"),
        ("GET", "-/reload", "404"),
        ("GET", "metrics/../x", "404"),
        ("GET", "a" * 40000, "414"),
        ("GET", "metrics?name=other", "200"),
    ):
        assert (
            status
            == run_command(
                "curl",
                "-s",
                "--path-as-is",
                "-X",
                method,
                "-d",
                BANNED,
                "-o",
                "/dev/null",
                "-w",
                "%{http_code}",
                f"http://127.0.0.1:9797/{path}",
                **AS_USER,
            ).stdout
        )
    assert (bloomwall.get_status(), get_xdp_attachment("eth0"), list_state_files()) == before


def test_concurrent_scrapes_all_succeed(service):
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(lambda _: service.get_metrics()["entries"], range(60))) == [3] * 60


def test_page_is_served_while_load_is_blocked(service):
    service.wait_for_load_count()
    with open("/run/bloomwall/default.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        service.reconfigure()
        wait_until(service.list_children)
        assert service.get_metrics()["entries"] > 0


def test_blocked_scrape_does_not_delay_shutdown(host, service):
    service.wait_for_load_count()
    with block_manifest_readers() as wait_for_reader:
        client = host.open_socket(socket.AF_INET, socket.SOCK_STREAM)
        client.connect(("127.0.0.1", 9797))
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        wait_for_reader()
        service.stop()
