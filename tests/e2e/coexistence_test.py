"""Other XDP programs are never evicted."""

import json

import pytest

from support import frames
from support.bpf import Program, list_pinned_files, get_xdp_attachment
from support.network import HOST4, Host
from support.product import get_error_line, write_list
from support.system import run_command
from support.traffic import TrafficProbe, TrafficGenerator, open_udp_receiver
from support.xdp_filter import XDP_FILTER_BLOCKED, load_xdp_filter

LISTED, SECOND_LISTED, UNLISTED = "203.0.113.7", "203.0.113.8", "203.0.113.9"
SOURCES = LISTED, SECOND_LISTED, UNLISTED, XDP_FILTER_BLOCKED


def test_attach_keeps_existing_program(nic, bloomwall):
    """Without the dispatcher, the hook runs only one program, so `attach` must fail."""
    load_xdp_filter(nic)
    for mode in "auto", "native", "generic":
        result = bloomwall("attach", nic, write_list("list", LISTED), "--mode", mode, "--force", status=None)
        if result.returncode:
            assert nic in get_error_line(result)
        assert Program.from_xdp().get_dropped_sources(*SOURCES) == (
            [XDP_FILTER_BLOCKED] if result.returncode else [LISTED, XDP_FILTER_BLOCKED]
        )
        bloomwall("detach", status=None)
        assert Program.from_xdp().get_dropped_sources(*SOURCES) == [XDP_FILTER_BLOCKED]


def test_commands_keep_program_that_replaced_bloomwall(nic, bloomwall):
    bloomwall.attach_list(LISTED)
    run_command("xdp-loader", "unload", "--all", nic)
    load_xdp_filter(nic)
    for command in "reload", "status", "detach":
        bloomwall(command, status=None)
        assert XDP_FILTER_BLOCKED in Program.from_xdp().get_dropped_sources(*SOURCES)


@pytest.mark.guest
@pytest.mark.vm
@pytest.mark.parametrize("order", ["xdp-filter first", "bloomwall first"])
def test_dispatcher_is_shared_with_xdp_filter(traffic_probe, bloomwall, order):
    steps = [lambda: load_xdp_filter("eth0"), lambda: bloomwall.attach_list(LISTED)]
    for step in steps if order == "xdp-filter first" else reversed(steps):
        step()
    with TrafficGenerator(traffic_probe.send, frames.build_frame(XDP_FILTER_BLOCKED)):
        with TrafficGenerator(traffic_probe.send, frames.build_frame(LISTED)):
            bloomwall("load", write_list("next", LISTED, SECOND_LISTED))
        assert traffic_probe.get_passed_sources(*SOURCES) == [UNLISTED]
        bloomwall("detach")
    assert traffic_probe.get_passed_sources(*SOURCES) == [LISTED, SECOND_LISTED, UNLISTED]
    run_command("xdp-filter", "unload", "eth0")
    assert get_xdp_attachment("eth0") is None and list_pinned_files() == []


@pytest.mark.guest
def test_unloading_xdp_filter_keeps_bloomwall(nic, bloomwall):
    bloomwall.attach_list(LISTED)
    load_xdp_filter(nic)
    run_command("xdp-filter", "unload", nic)
    bloomwall("reload")
    assert Program.from_xdp().get_dropped_sources(*SOURCES) == [LISTED]


@pytest.mark.guest
def test_two_instances_share_interface(nic, bloomwall):
    bloomwall.attach_list(LISTED)
    bloomwall("attach", nic, write_list("second", SECOND_LISTED), "--name", "second")
    bloomwall("reload")
    assert Program.from_xdp().get_dropped_sources(*SOURCES) == [LISTED, SECOND_LISTED]
    bloomwall("detach")
    assert Program.from_xdp().get_dropped_sources(*SOURCES) == [SECOND_LISTED]


@pytest.fixture
def virtio_probe(host, cleanup):
    """Moves the guest's two NICs, which qemu connects to each other, into the test's namespaces."""
    remote_host = Host(cleanup)
    for name, target_host in ("eth0", host), ("eth1", remote_host):
        run_command("nsenter", "--net=/proc/1/ns/net", "ip", "link", "set", name, "netns", target_host.path)
        cleanup.callback(target_host.run_ip, f"link set {name} netns 1")
        target_host.run_ip(f"link set {name} up")
    host.run_ip("link set eth0 address 02:00:00:00:00:01", f"address add {HOST4}/24 dev eth0")
    assert json.loads(run_command("ip", "-json", "-details", "link", "show", "eth0").stdout)[0]["parentbus"] == "virtio"
    return TrafficProbe(open_udp_receiver(host), remote_host.open_packet_socket("eth1").send)


@pytest.mark.guest
@pytest.mark.vm
def test_native_mode_on_virtio_net(virtio_probe, bloomwall):
    bloomwall.attach_list(LISTED)
    assert get_xdp_attachment("eth0")[0] == "native"
    with TrafficGenerator(virtio_probe.send, frames.build_frame(LISTED)):
        bloomwall("reload")
    assert virtio_probe.get_passed_sources(LISTED, UNLISTED) == [UNLISTED]
    bloomwall("detach")
    assert virtio_probe.get_passed_sources(LISTED, UNLISTED) == [LISTED, UNLISTED]
