"""Attaching, loading and detaching, with real packets on real interfaces."""

import os

import pytest

from support import frames
from support.bpf import Program, get_map_id, list_pinned_files, list_programs_using_map, get_xdp_attachment
from support.product import PIN_ROOT, write_list
from support.system import run_command, get_test_setting, wait_until
from support.traffic import TrafficProbe, TrafficGenerator

LISTED, OTHER, LISTED6, OTHER6 = "203.0.113.7", "203.0.113.8", "2001:db8:bad::7", "2001:db8:bad::8"
for_each_mode = pytest.mark.parametrize("mode", ["native", "generic"])
for_each_mode_with_native_in_vm = pytest.mark.parametrize(
    "mode", [pytest.param("native", marks=pytest.mark.vm), "generic"]
)


@for_each_mode
def test_listed_sources_are_dropped_until_detach(traffic_probe, bloomwall, mode):
    sources = [LISTED, OTHER, LISTED6, OTHER6]
    bloomwall.attach_list(LISTED, LISTED6, options=["--mode", mode])
    assert get_xdp_attachment("eth0")[0] == mode
    assert traffic_probe.get_passed_sources(*sources) == [OTHER, OTHER6]
    bloomwall("detach")
    assert traffic_probe.get_passed_sources(*sources) == sources


@for_each_mode_with_native_in_vm
def test_reloads_under_traffic_pass_no_listed_packet_and_keep_counters(traffic_probe, bloomwall, mode):
    bloomwall.attach_list(LISTED, options=["--mode", mode])
    with TrafficGenerator(traffic_probe.send, frames.build_frame(LISTED)) as traffic:
        for index in range(get_test_setting("RELOADS", 20, in_guest=3)):
            write_list("test.list", LISTED, f"198.18.{index % 256}.0/24")
            bloomwall("reload")
    assert traffic_probe.send_frames() == []
    assert bloomwall.get_packet_counts()["dropped_ipv4"] == traffic.sent_count
    assert get_xdp_attachment("eth0")[0] == mode


@for_each_mode_with_native_in_vm
def test_jumbo_frames_are_filtered(host, peer, traffic_probe, bloomwall, mode):
    for endpoint in host, peer:
        endpoint.run_ip("link set eth0 mtu 9000")
    bloomwall.attach_list(LISTED, options=["--mode", mode])
    jumbo_frames = [frames.build_frame(source, payload=frames.build_udp(bytes(8972))) for source in (LISTED, OTHER)]
    assert traffic_probe.send_frames(*jumbo_frames) == [OTHER]
    assert bloomwall.get_counters()["dropped_ipv4"] == {"packets": 1, "bytes": 9014}


def test_interface_without_link_header_is_filtered(host, peer, traffic_probe, bloomwall):
    tun = host.create_tun()
    bloomwall("attach", "tun0", write_list("list", LISTED, LISTED6))
    bloomwall("attach", "eth0")
    sources = LISTED, OTHER, LISTED6, OTHER6
    tun_probe = TrafficProbe(traffic_probe.receiver, lambda frame: tun.write(frame[14:]))
    for _ in "attach", "reload":
        assert tun_probe.get_passed_sources(*sources) == traffic_probe.get_passed_sources(*sources) == [OTHER, OTHER6]
        bloomwall("reload")


def test_auto_mode_selects_native_when_supported(nic, bloomwall):
    result = bloomwall("attach", nic, write_list("list", LISTED))
    assert get_xdp_attachment(nic)[0] == "native"
    assert "generic" not in result.stderr and "libxdp" not in result.stderr


def test_auto_mode_falls_back_to_generic_with_notice(host, bloomwall):
    host.run_ip("link add br0 type bridge")
    assert "generic" in bloomwall("attach", "br0", write_list("list", LISTED)).stderr
    assert get_xdp_attachment("br0")[0] == "generic"


def test_load_updates_every_interface(host, bloomwall):
    nics = [host.add_idle_nic(f"eth{index}") for index in range(3)]
    bloomwall("attach", nics[0], write_list("old", LISTED))
    bloomwall("attach", nics[1], "old", "--mode", "generic")
    bloomwall("attach", nics[2])
    assert [Program.from_xdp(nic).get_dropped_sources(LISTED, OTHER) for nic in nics] == [[LISTED]] * 3
    bloomwall("detach", nics[0])
    bloomwall("load", write_list("new", OTHER))
    assert get_xdp_attachment(nics[0]) is None
    assert [Program.from_xdp(nic).get_dropped_sources(LISTED, OTHER) for nic in nics[1:]] == [[OTHER]] * 2
    assert bloomwall.get_packet_counts()["dropped_ipv4"] == 5


def test_attach_without_lists_creates_empty_instance(nic, bloomwall):
    bloomwall("attach", nic)
    assert Program.from_xdp().get_dropped_sources(LISTED) == []
    bloomwall("load", write_list("list", LISTED))
    assert Program.from_xdp().get_dropped_sources(LISTED) == [LISTED]


def test_attach_is_idempotent(nic, bloomwall):
    bloomwall.attach_list(LISTED)
    assert bloomwall.attach_list(LISTED).get_dropped_sources(LISTED, OTHER) == [LISTED]
    assert bloomwall.get_packet_counts()["passed"] == 1
    bloomwall("detach", nic)
    assert get_xdp_attachment(nic) is None


def test_reload_reuses_sources_and_options_from_any_directory(nic, bloomwall):
    os.mkdir("directory")
    write_list("directory/a", "10.0.0.0/8")
    bloomwall("attach", nic, "directory", "--block-local", "--allow", write_list("allowed", "10.0.0.1"))
    write_list("directory/b", LISTED)
    write_list("allowed", "10.0.0.2")
    bloomwall("reload", cwd="/")
    assert Program.from_xdp().get_dropped_sources(LISTED, "10.0.0.1", "10.0.0.2") == [LISTED, "10.0.0.1"]


def test_list_from_standard_input_survives_reload(nic, bloomwall):
    bloomwall("attach", nic, "-", input=f"{LISTED}\n")
    assert Program.from_xdp().get_dropped_sources(LISTED, OTHER) == [LISTED]
    bloomwall("reload", status=None)
    assert Program.from_xdp().get_dropped_sources(LISTED, OTHER) == [LISTED]


def test_named_instances_are_independent(host, bloomwall):
    for name, source in ("left", LISTED), ("right", OTHER):
        bloomwall("--name", name, "attach", host.add_idle_nic(name), write_list(name, source))
    assert Program.from_xdp("left").get_dropped_sources(LISTED, OTHER) == [LISTED]
    assert bloomwall.get_packet_counts("right") == {}
    bloomwall("detach", "--name", "left")
    assert Program.from_xdp("right").get_dropped_sources(LISTED, OTHER) == [OTHER]


def test_last_detach_frees_pins_and_maps(nic, bloomwall):
    bloomwall.attach_list(LISTED, "ads.example", options=["--egress"])
    counters_map_id = get_map_id(PIN_ROOT / "default/counters")
    assert len(list_programs_using_map(counters_map_id)) >= 1
    bloomwall("detach", nic)
    assert list_pinned_files() == []
    wait_until(
        lambda: run_command("bpftool", "map", "show", "id", counters_map_id, status=None).returncode,
        "the kernel to free the counters",
    )


def test_missing_bpffs_is_mounted(nic, bloomwall):
    run_command("umount", "/sys/fs/bpf")
    bloomwall.attach_list(LISTED).get_dropped_sources(LISTED)
    assert bloomwall.get_packet_counts() == {"dropped_ipv4": 1}


def test_renamed_interface_stays_filtered(host, nic, bloomwall):
    bloomwall.attach_list(LISTED)
    host.run_ip("link set eth0 name wan")
    bloomwall("load", write_list("new", OTHER))
    assert Program.from_xdp("wan").get_dropped_sources(LISTED, OTHER) == [OTHER]
    bloomwall("detach", "wan")
    assert get_xdp_attachment("wan") is None


def test_deleted_interface_does_not_block_load_or_attach(host, nic, bloomwall):
    bloomwall.attach_list(LISTED)
    bloomwall("attach", host.add_idle_nic("eth1"))
    host.run_ip("link delete eth1")
    host.add_idle_nic("eth1")
    bloomwall("load", write_list("new", OTHER))
    assert Program.from_xdp().get_dropped_sources(LISTED, OTHER) == [OTHER]
    bloomwall("attach", "eth1")
    assert Program.from_xdp("eth1").get_dropped_sources(LISTED, OTHER) == [OTHER]
