"""The service follows the gateways and the resolvers of the host as they change."""

from pathlib import Path

import pytest

from support.network import HOST4, PEER4, PEER6
from support.product import write_list
from support.service import Service
from support.system import run_command, wait_until

OTHER4 = "192.0.2.3"
RESOLVED_DIRECTORY = Path("/run/systemd/resolve")


@pytest.fixture
def service(bloomwall, peer, spawn_process):
    service = Service(bloomwall, spawn_process)
    service.start(f"list = {Path(write_list('list', '192.0.2.0/24', '203.0.113.0/24', '2001:db8::/32')).resolve()}")
    return service


def write_file(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_list(path, *lines)


@pytest.mark.parametrize(
    "prefix, gateway", [("0.0.0.0/1", PEER4), ("128.0.0.0/1", PEER4), ("8000::/1", PEER6), ("2000::/4", PEER6)]
)
def test_gateway_of_vpn_route_is_exempt_while_route_exists(host, service, prefix, gateway):
    host.run_ip(f"route add {prefix} via {gateway}")
    service.wait_until_dropped(OTHER4, not_dropped=[gateway])
    host.run_ip(f"route delete {prefix}")
    service.wait_until_dropped(gateway)


@pytest.mark.parametrize("command", ["link set eth0 down", f"address delete {HOST4}/24 dev eth0"])
def test_exemption_ends_when_route_is_removed_without_route_event(host, service, command):
    host.run_ip(f"route add 0.0.0.0/1 via {PEER4}")
    service.wait_until_dropped(not_dropped=[PEER4])
    service.wait_for_load_count()
    host.run_ip(command)
    service.wait_until_dropped(PEER4)


@pytest.mark.parametrize("compat_mode", [0, 1])
def test_gateways_of_nexthop_objects_are_exempt(host, service, compat_mode):
    host.set_sysctl("ipv4/nexthop_compat_mode", compat_mode)
    host.run_ip(
        f"nexthop add id 1 via {PEER4} dev eth0",
        f"nexthop add id 2 via {PEER6} dev eth0",
        "nexthop add id 3 via 192.0.2.4 dev eth0",
        "nexthop add id 10 group 1/2",
        "route add 0.0.0.0/1 nhid 10",
        "route add 198.51.100.0/24 nhid 3",
    )
    service.wait_until_dropped("192.0.2.4", not_dropped=[PEER4, PEER6])
    host.run_ip(f"nexthop replace id 1 via {OTHER4} dev eth0")
    service.wait_until_dropped(PEER4, not_dropped=[OTHER4, PEER6])
    host.run_ip("nexthop delete id 10")
    service.wait_until_dropped(OTHER4, PEER6)


def test_servers_of_resolved_are_exempt_while_configured(service):
    servers = [f"203.0.113.{number}" for number in range(1, 8)] + [f"2001:db8:53::{number}" for number in range(1, 4)]
    other_hosts = [f"203.0.113.{number}" for number in range(101, 105)]
    write_file(RESOLVED_DIRECTORY / "resolv.conf", "# No DNS servers known.")
    write_file(
        RESOLVED_DIRECTORY / "netif/2",
        "# This is private data. Do not parse.",
        "DEFAULT_ROUTE=no",
        "SERVERS=203.0.113.1 203.0.113.2:5353 203.0.113.3#dns.example [2001:db8:53::1]:853%2#dns.example",
    )
    write_file("/run/systemd/netif/links/3", 'DNS="2001:db8:53::2%3 203.0.113.4:853#dns.example"', "NTP=203.0.113.101")
    write_file("/etc/systemd/resolved.conf", "[Resolve]", "#DNS=203.0.113.102", "DNS = 203.0.113.5%eth0")
    write_file(
        "/run/systemd/resolved.conf.d/fallback.conf",
        "[Resolve]",
        "FallbackDNS=203.0.113.6 \\",
        "  2001:db8:53::3#dns.example 203.0.113.7",
        "DNSStubListenerExtra=203.0.113.103",
    )
    write_file("/run/systemd/resolved.conf.d/old.disabled", "[Resolve]", "DNS=203.0.113.104")
    service.wait_until_dropped(*other_hosts, not_dropped=servers)

    write_file(RESOLVED_DIRECTORY / "netif/4", "SERVERS=203.0.113.8")
    (RESOLVED_DIRECTORY / "netif/2").unlink()
    service.wait_until_dropped("203.0.113.1", not_dropped=["203.0.113.8"])


def test_configuration_of_resolved_is_ignored_while_it_does_not_run(nic, bloomwall):
    write_file("/etc/systemd/resolved.conf", "[Resolve]", "DNS=203.0.113.5")
    assert bloomwall.attach_list("203.0.113.0/24").get_dropped_sources("203.0.113.5")


def test_link_state_of_networkd_is_read(peer, bloomwall, spawn_process):
    write_file(RESOLVED_DIRECTORY / "resolv.conf")
    write_file(
        "/run/systemd/network/00-eth0.network",
        "[Match]",
        "Name=eth0",
        "[Network]",
        "DNS=203.0.113.1:853#dns.example [2001:db8:53::1]:5353",
    )
    # With a read-only /sys, networkd does not wait for udev.
    run_command("mount", "-o", "remount,bind,ro", "/sys")
    spawn_process("/lib/systemd/systemd-networkd")
    wait_until(
        lambda: "203.0.113.1" in run_command("grep", "-rs", "^DNS=", "/run/systemd/netif/links", status=None).stdout,
        "the link state of networkd",
    )
    program = bloomwall.attach_list("203.0.113.0/24", "2001:db8:53::/48")
    assert program.get_dropped_sources("203.0.113.1", "2001:db8:53::1", "203.0.113.2") == ["203.0.113.2"]
