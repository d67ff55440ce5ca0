"""`log` streams drops as they happen."""

import json
import os
import signal
from datetime import datetime, timezone

import pytest

from support import frames
from support.bpf import Program, run_bpftool
from support.frames import build_dns_query, build_frame, build_tcp, build_udp
from support.network import HOST4, HOST6
from support.product import PIN_ROOT, write_list
from support.system import TIMEOUT_SECONDS, wait_until
from support.traffic import pin_to_one_cpu

LISTED, LISTED6, OTHER = "203.0.113.7", "2001:db8:bad::7", "203.0.113.8"
MAX_LOGGED_PER_SECOND = 1000


def get_log_deadline():
    """Returns the time since boot until which the programs log drops. A listener extends it."""
    (entry,) = run_bpftool("map", "dump", "pinned", PIN_ROOT / "default/control")
    return entry["formatted"]["value"][".data.control"][0]["control"]["log_expires_at"]


@pytest.fixture
def start_listener(nic, bloomwall, spawn_process):
    def start_process(*options):
        previous = get_log_deadline()
        listener = spawn_process(bloomwall.path, "log", *options)
        wait_until(lambda: get_log_deadline() > previous, "the listener")
        return listener

    bloomwall.attach_list(LISTED, LISTED6, "*.ads.example", options=["--egress"])
    return start_process


def stop_and_read_lines(listener):
    assert listener.stop() == 0, listener.read_stderr()
    return listener.read_stdout().splitlines()


def stop_and_read_entries(listener):
    return [json.loads(line) for line in stop_and_read_lines(listener)]


def open_peer_socket(host, interface):
    """Brings up both ends of an idle NIC, and returns a packet socket whose frames arrive on `interface`."""
    for name in interface, f"{interface}-far":
        # Without IPv6 the kernel sends no frames of its own.
        host.set_sysctl(f"ipv6/conf/{name}/disable_ipv6", 1)
        host.run_ip(f"link set {name} up")
    return host.open_packet_socket(f"{interface}-far")


def send_dropped_egress_frame(host, interface, frame):
    with pytest.raises(OSError, match="No buffer space"):
        host.open_packet_socket(interface).send(frame)


def send_sample_frames(host, bloomwall):
    """Causes four drops on eth0. The frames are real, since BPF_PROG_TEST_RUN packets arrive on lo."""
    peer_socket = open_peer_socket(host, "eth0")
    with pin_to_one_cpu():
        for frame in (
            build_frame(LISTED, payload=build_tcp(b"", 1234, 22)),
            build_frame(OTHER),
            build_frame(LISTED6, payload=frames.build_icmpv6(128)),
            build_frame(OTHER, payload=build_udp(build_dns_query("X.Ads.Example"), 5353, 53)),
        ):
            peer_socket.send(frame)
    wait_until(lambda: "dropped_dns" in bloomwall.get_packet_counts(), "the last ingress drop")
    send_dropped_egress_frame(host, "eth0", build_frame(HOST6, LISTED6))


@pytest.mark.vm
def test_json_fields(host, bloomwall, start_listener):
    listener = start_listener("--json")
    send_sample_frames(host, bloomwall)
    entries = stop_and_read_entries(listener)
    for entry in entries:
        assert abs(datetime.fromisoformat(entry.pop("time")) - datetime.now(timezone.utc)).seconds < TIMEOUT_SECONDS
        assert (entry.pop("interface"), entry.pop("list")) == ("eth0", os.path.abspath("test.list"))
    assert entries == [
        {
            "direction": "ingress",
            "source": LISTED,
            "destination": HOST4,
            "protocol": "tcp",
            "source_port": 1234,
            "destination_port": 22,
            "reason": "dropped_ipv4",
            "bytes": 54,
        },
        {
            "direction": "ingress",
            "source": LISTED6,
            "destination": HOST6,
            "protocol": "icmp",
            "reason": "dropped_ipv6",
            "bytes": 62,
        },
        {
            "direction": "ingress",
            "source": OTHER,
            "destination": HOST4,
            "protocol": "udp",
            "source_port": 5353,
            "destination_port": 53,
            "name": "x.ads.example",
            "reason": "dropped_dns",
            "bytes": 73,
        },
        {
            "direction": "egress",
            "source": HOST6,
            "destination": LISTED6,
            "protocol": "udp",
            "source_port": 40000,
            "destination_port": 9,
            "reason": "dropped_ipv6",
            "bytes": 62,
        },
    ]


def test_text_output_is_streamed(host, bloomwall, start_listener):
    listener = start_listener()
    send_sample_frames(host, bloomwall)
    wait_until(lambda: listener.read_stdout().count("\n") == 4)
    assert [" ".join(line.split()[1:-1]) for line in stop_and_read_lines(listener)] == [
        f"eth0 in tcp {LISTED}:1234 > {HOST4}:22 - dropped_ipv4",
        f"eth0 in icmp {LISTED6} > {HOST6} - dropped_ipv6",
        f"eth0 in udp {OTHER}:5353 > {HOST4}:53 x.ads.example dropped_dns",
        f"eth0 out udp [{HOST6}]:40000 > [{LISTED6}]:9 - dropped_ipv6",
    ]


def test_interfaces_that_share_a_program_log_their_own_names(host, bloomwall, start_listener):
    bloomwall("attach", host.add_idle_nic("eth1"), "--egress")
    bloomwall("reload")
    listener = start_listener("--json")
    addresses = {"eth0": LISTED, "eth1": LISTED6}
    for interface, address in addresses.items():
        open_peer_socket(host, interface).send(build_frame(address))
        send_dropped_egress_frame(host, interface, build_frame(HOST6 if ":" in address else HOST4, address))
    wait_until(lambda: listener.read_stdout().count("\n") == 4, "four log lines")
    assert sorted(
        (entry["interface"], entry["direction"], entry["source" if entry["direction"] == "ingress" else "destination"])
        for entry in stop_and_read_entries(listener)
    ) == [
        (interface, direction, address)
        for interface, address in addresses.items()
        for direction in ("egress", "ingress")
    ]


@pytest.mark.parametrize("options", [[], ["--json"]], ids=["text", "JSON"])
def test_name_from_packet_is_escaped(start_listener, options):
    listener = start_listener(*options)
    Program.from_xdp().run(
        build_frame(OTHER, payload=build_udp(build_dns_query('\x1b[2j\n" \\\0\x9b.ads.example'), port=53))
    )
    (line,) = stop_and_read_lines(listener)
    name = json.loads(line)["name"] if options else line.split()[7]
    assert name == r'\x1b[2j\x0a"\x20\x5c\x00\xc2\x9b.ads.example'


def test_flood_is_rate_limited_and_omitted_drops_are_counted(start_listener, bloomwall):
    packet_count = 20 * MAX_LOGGED_PER_SECOND
    listener = start_listener("--json")
    with pin_to_one_cpu():
        Program.from_xdp().run(build_frame(LISTED), repeat=packet_count)
    entries = stop_and_read_entries(listener)
    times = [datetime.fromisoformat(entry["time"]) for entry in entries if "time" in entry]
    omitted_count = sum(entry.get("left_out", 0) for entry in entries)
    assert MAX_LOGGED_PER_SECOND <= len(times) <= MAX_LOGGED_PER_SECOND * (1 + (times[-1] - times[0]).seconds)
    assert len(times) + omitted_count == packet_count
    assert bloomwall.get_packet_counts() == {"dropped_ipv4": packet_count, "unlogged": omitted_count}


def test_log_follows_load_and_exits_on_detach(start_listener, bloomwall):
    listener = start_listener("--json")
    bloomwall("load", write_list("new", OTHER))
    Program.from_xdp().get_dropped_sources(LISTED, OTHER)
    wait_until(listener.read_stdout)
    bloomwall("detach")
    listener.wait(TIMEOUT_SECONDS)
    assert [(entry["source"], entry["list"]) for entry in stop_and_read_entries(listener)] == [
        (OTHER, os.path.abspath("new"))
    ]


def test_second_listener_is_rejected_without_affecting_first(start_listener, bloomwall):
    listener = start_listener()
    assert "another" in bloomwall.run_failing("log")
    Program.from_xdp().get_dropped_sources(LISTED)
    assert len(stop_and_read_lines(listener)) == 1


def test_logging_stops_after_listener_is_killed_and_next_listener_sees_no_old_drops(start_listener, bloomwall):
    def is_logging_disabled():
        previous = bloomwall.get_packet_counts().get("unlogged")
        Program.from_xdp().run(build_frame(LISTED), repeat=3 * MAX_LOGGED_PER_SECOND)
        return bloomwall.get_packet_counts().get("unlogged") == previous

    start_listener().stop(signal.SIGKILL)
    wait_until(is_logging_disabled)
    listener = start_listener("--json")
    wait_until(lambda: Program.from_xdp().get_dropped_sources(LISTED6) and "source" in listener.read_stdout())
    assert {entry["source"] for entry in stop_and_read_entries(listener) if "source" in entry} == {LISTED6}
