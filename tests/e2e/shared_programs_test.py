"""An instance loads one program for each direction and framing, which all its interfaces share."""

import socket
from pathlib import Path

import pytest

from support import frames
from support.bpf import (
    DROP,
    PASS,
    Program,
    get_egress_program_ids,
    get_map_id,
    get_xdp_attachment,
    list_pinned_files,
    list_programs_using_map,
    run_bpftool,
)
from support.keys import get_dropped_keys
from support.network import HOST4
from support.product import PIN_ROOT, write_list
from support.system import wait_until
from support.traffic import TrafficProbe
from support.xdp_filter import XDP_FILTER_BLOCKED, load_xdp_filter

OLD, NEW = "203.0.113.7", "203.0.113.8"


def get_dispatcher_member_ids(interface):
    """Returns the ids of the programs behind libxdp's dispatcher, or an empty set without one."""
    _, program_id = get_xdp_attachment(interface)
    pin_directory = Path(f"/sys/fs/bpf/xdp/dispatch-{socket.if_nametoindex(interface)}-{program_id}")
    return {run_bpftool("prog", "show", "pinned", pin)["id"] for pin in pin_directory.glob("prog*-prog")}


def get_shared_xdp_id(interfaces):
    """Asserts that `interfaces` all run the same single XDP program, and returns its id."""
    program_ids = {
        interface: get_dispatcher_member_ids(interface) or {get_xdp_attachment(interface)[1]}
        for interface in interfaces
    }
    distinct_ids = set().union(*program_ids.values())
    assert len(distinct_ids) == 1, program_ids
    return distinct_ids.pop()


def get_shared_egress_id(interfaces):
    """Asserts that `interfaces` all run the same single egress program, and returns its id."""
    program_ids = {interface: get_egress_program_ids(interface) for interface in interfaces}
    assert all(ids == program_ids[interfaces[0]] and len(ids) == 1 for ids in program_ids.values()), program_ids
    return program_ids[interfaces[0]][0]


def assert_only_source_is_dropped(interfaces, source):
    for interface in interfaces:
        assert Program.from_xdp(interface).get_dropped_sources(OLD, NEW) == [source]


def attach_interfaces(host, bloomwall, modes, *options):
    """Attaches a new interface for each of `modes`, each with a separate command, and returns their names."""
    interfaces = [host.add_idle_nic(f"eth{index}") for index in range(len(modes))]
    bloomwall("attach", interfaces[0], write_list("list", OLD), "--mode", modes[0], *options)
    for interface, mode in zip(interfaces[1:], modes[1:]):
        bloomwall("attach", interface, "--mode", mode, *options)
    return interfaces


@pytest.mark.parametrize(
    "modes", [["native"] * 3, ["generic"] * 3, ["native", "generic", "native"]], ids=["native", "generic", "mixed"]
)
def test_interfaces_share_one_xdp_program(host, bloomwall, modes):
    interfaces = attach_interfaces(host, bloomwall, modes)
    first_id = get_shared_xdp_id(interfaces)
    assert_only_source_is_dropped(interfaces, OLD)

    write_list("list", NEW)
    bloomwall("reload")
    assert get_shared_xdp_id(interfaces) != first_id
    assert_only_source_is_dropped(interfaces, NEW)
    assert [get_xdp_attachment(interface)[0] for interface in interfaces] == modes
    counters_id = get_map_id(PIN_ROOT / "default/counters")
    wait_until(lambda: len(list_programs_using_map(counters_id)) == 1, "the old program to be freed")


def test_interface_attached_after_reload_shares_program(host, bloomwall):
    interfaces = attach_interfaces(host, bloomwall, ["native"] * 2)
    bloomwall("reload")
    bloomwall("attach", host.add_idle_nic("late"))
    get_shared_xdp_id([*interfaces, "late"])
    assert_only_source_is_dropped([*interfaces, "late"], OLD)


def test_first_live_name_keeps_program_shared(host, bloomwall):
    interfaces = attach_interfaces(host, bloomwall, ["native"] * 2)
    bloomwall("add", "ads.example")
    bloomwall("attach", host.add_idle_nic("late"))
    get_shared_xdp_id([*interfaces, "late"])
    assert get_dropped_keys(Program.from_xdp("late"), ["ads.example", "news.example"]) == ["ads.example"]


def test_interfaces_share_one_egress_program(host, bloomwall):
    interfaces = attach_interfaces(host, bloomwall, ["native", "generic", "native"], "--egress")
    first_id = get_shared_egress_id(interfaces)
    bloomwall("load", write_list("new", NEW))
    assert get_shared_egress_id(interfaces) not in (first_id, get_shared_xdp_id(interfaces))
    program = Program.from_egress(interfaces[-1])
    assert [program.get_verdict(frames.build_frame(HOST4, address)) for address in (OLD, NEW)] == [PASS, DROP]


def test_tun_devices_share_second_program(host, traffic_probe, bloomwall):
    tun_devices = {name: host.create_tun(name) for name in ("tun0", "tun1")}
    ethernet_names, tun_names = ["eth0", host.add_idle_nic("eth1")], list(tun_devices)
    bloomwall("attach", "tun0", write_list("list", OLD), "--egress")
    for interface in "eth0", "tun1", "eth1":
        bloomwall("attach", interface, "--egress")

    for _ in "attach", "reload":
        assert get_shared_xdp_id(ethernet_names) != get_shared_xdp_id(tun_names)
        assert get_shared_egress_id(ethernet_names) != get_shared_egress_id(tun_names)
        assert traffic_probe.get_passed_sources(OLD, NEW) == [NEW]
        for tun in tun_devices.values():
            tun_probe = TrafficProbe(traffic_probe.receiver, lambda frame: tun.write(frame[14:]))
            assert tun_probe.get_passed_sources(OLD, NEW) == [NEW]
        bloomwall("reload")


@pytest.mark.parametrize("detached_index", [0, 2], ids=["first", "last"])
def test_detaching_one_interface_leaves_others_filtered(host, bloomwall, detached_index):
    interfaces = attach_interfaces(host, bloomwall, ["native"] * 3, "--egress")
    program_ids = get_shared_xdp_id(interfaces), get_shared_egress_id(interfaces)
    detached = interfaces.pop(detached_index)
    bloomwall("detach", detached)
    assert get_xdp_attachment(detached) is None and get_egress_program_ids(detached) == []
    assert (get_shared_xdp_id(interfaces), get_shared_egress_id(interfaces)) == program_ids
    assert_only_source_is_dropped(interfaces, OLD)
    bloomwall("load", write_list("new", NEW))
    assert_only_source_is_dropped(interfaces, NEW)
    bloomwall("detach")
    assert list_pinned_files() == []


@pytest.mark.guest
@pytest.mark.vm
def test_dispatchers_share_one_member(host, bloomwall):
    interfaces = attach_interfaces(host, bloomwall, ["native"] * 2)
    first_id = get_shared_xdp_id(interfaces)
    assert get_dispatcher_member_ids("eth0") == {first_id}
    bloomwall("load", write_list("new", NEW))
    assert get_shared_xdp_id(interfaces) != first_id
    bloomwall("detach", "eth0")
    assert_only_source_is_dropped(["eth1"], NEW)


@pytest.mark.guest
def test_dispatcher_with_another_member_shares_program(host, nic, bloomwall):
    load_xdp_filter(nic)
    foreign_ids = get_dispatcher_member_ids(nic)
    bloomwall("attach", host.add_idle_nic("eth1"), write_list("list", OLD))
    bloomwall("attach", nic)
    for _ in "attach", "reload":
        assert get_dispatcher_member_ids(nic) == foreign_ids | {get_shared_xdp_id(["eth1"])}
        assert Program.from_xdp(nic).get_dropped_sources(OLD, NEW, XDP_FILTER_BLOCKED) == [OLD, XDP_FILTER_BLOCKED]
        bloomwall("reload")
    bloomwall("detach", nic)
    assert get_dispatcher_member_ids(nic) == foreign_ids
    assert_only_source_is_dropped(["eth1"], OLD)
