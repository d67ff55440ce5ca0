"""With --egress, outgoing packets are filtered too."""

import json
import sys
from pathlib import Path

import pytest

from support import frames
from support.bpf import DROP, PASS, Program, get_egress_program_ids
from support.network import HOST4, HOST6, PEER4, PEER6, PEER_MAC, SERVER4, SERVER6
from support.product import PIN_ROOT, write_list
from support.system import TIMEOUT_SECONDS, run_command, get_test_setting, wait_until
from support.traffic import TrafficProbe, TrafficGenerator, open_udp_receiver

LISTED, OTHER, LISTED6, OTHER6 = "203.0.113.7", "203.0.113.8", "2001:db8:bad::7", "2001:db8:bad::8"


def build_outgoing_packet(destination, **options):
    return frames.build_ip(HOST6 if ":" in destination else HOST4, destination, **options)


def get_dropped_destinations(*destinations, interface="eth0"):
    program = Program.from_egress(interface)
    return [
        address
        for address in destinations
        if program.get_verdict(frames.build_ethernet(build_outgoing_packet(address))) != PASS
    ]


def list_qdisc_kinds(interface="eth0"):
    return [qdisc["kind"] for qdisc in json.loads(run_command("tc", "-json", "qdisc", "show", "dev", interface).stdout)]


def test_egress_matches_destination_and_has_separate_counters(nic, bloomwall):
    bloomwall.attach_list(LISTED, LISTED6, options=["--egress"])
    assert get_dropped_destinations(LISTED, OTHER, LISTED6, OTHER6) == [LISTED, LISTED6]
    program = Program.from_egress()
    assert program.get_verdict(frames.build_frame(LISTED, OTHER)) == PASS
    encapsulated_frame = frames.build_ethernet(build_outgoing_packet(LISTED), tags=[frames.DOT1Q], pppoe=True)
    assert program.get_verdict(encapsulated_frame) == DROP
    assert bloomwall.get_packet_counts(map="egress_counters") == {"passed": 3, "dropped_ipv4": 2, "dropped_ipv6": 1}
    assert bloomwall.get_packet_counts() == {}


def test_allowlists_live_entries_and_guard_apply(nic, bloomwall):
    bloomwall.attach_list("203.0.113.0/24", "10.0.0.0/8", options=["--egress", "--allow", write_list("ok", OTHER)])
    bloomwall("add", LISTED6)
    bloomwall("allow", "203.0.113.9")
    assert get_dropped_destinations(LISTED, OTHER, "203.0.113.9", "10.0.0.1", LISTED6) == [LISTED, LISTED6]


def test_egress_is_not_loaded_by_default(nic, bloomwall):
    before = list_qdisc_kinds()
    bloomwall.attach_list(LISTED)
    assert list_qdisc_kinds() == before
    assert [pin.name for pin in (PIN_ROOT / "default").iterdir() if "egress" in pin.name] == []


def test_egress_is_enabled_per_interface(host, nic, bloomwall):
    bloomwall.attach_list(LISTED)
    bloomwall("attach", host.add_idle_nic("eth1"), "--egress")
    bloomwall("load", write_list("new", OTHER))
    assert get_egress_program_ids(nic) == [] and get_dropped_destinations(LISTED, OTHER, interface="eth1") == [OTHER]
    bloomwall("attach", nic, "--egress")
    assert get_dropped_destinations(LISTED, OTHER) == [OTHER]


def test_interface_without_link_header_is_filtered(host, bloomwall):
    tun = host.create_tun()
    host.run_ip("address add 203.0.113.1/24 dev tun0")
    bloomwall.attach_list(LISTED, options=["--egress"], interface="tun0")
    sender = open_udp_receiver(host)
    for address in LISTED, OTHER:
        sender.sendto(b"out", (f"::ffff:{address}", 9))
    packet = next(packet for packet in iter(lambda: tun.read(2000), b"") if packet.endswith(b"out"))
    assert ".".join(map(str, packet[16:20])) == OTHER


@pytest.mark.vm
def test_reloads_under_traffic_pass_no_listed_packet(host, peer, bloomwall):
    def build_frame_to_peer(address, data=b""):
        return frames.build_ethernet(
            build_outgoing_packet(address, payload=frames.build_udp(data)), destination=PEER_MAC
        )

    peer.run_ip(f"address add {LISTED} dev eth0")
    traffic_probe = TrafficProbe(open_udp_receiver(peer), host.open_packet_socket().send)
    sentinel_frame = build_frame_to_peer(PEER4, b"last")
    assert traffic_probe.send_frames(build_frame_to_peer(LISTED), sentinel=sentinel_frame) == [HOST4]
    bloomwall.attach_list(LISTED, options=["--egress"])
    with TrafficGenerator(traffic_probe.send, build_frame_to_peer(LISTED)) as traffic:
        for _ in range(get_test_setting("RELOADS", 20, in_guest=2)):
            bloomwall("reload")
    assert traffic_probe.send_frames(sentinel=sentinel_frame) == []
    assert bloomwall.get_packet_counts(map="egress_counters")["dropped_ipv4"] == traffic.attempted_count


def test_detach_removes_qdisc_added_by_attach(nic, bloomwall):
    before = list_qdisc_kinds()
    bloomwall.attach_list(LISTED, options=["--egress"])
    bloomwall("reload")
    bloomwall("detach")
    assert list_qdisc_kinds() == before


def add_tc_program(direction, priority):
    """Adds a classic BPF filter that returns TC_ACT_OK, so that no later filter runs."""
    run_command("tc", "filter", "add", "dev", "eth0", direction, "pref", priority, "bpf", "da", "bytecode", "1,6 0 0 0")


def get_tc_configuration():
    return [
        run_command("tc", *arguments.split()).stdout
        for arguments in ("qdisc show dev eth0", "filter show dev eth0 ingress", "filter show dev eth0 egress")
    ]


@pytest.mark.parametrize("filters", [[], [("ingress", 1)], [("egress", 1)], [("egress", 49152)]], ids=str)
def test_other_tc_programs_and_qdiscs_are_preserved(host, peer, bloomwall, filters):
    run_command("tc", "qdisc", "add", "dev", "eth0", "root", "pfifo")
    run_command("tc", "qdisc", "add", "dev", "eth0", "clsact")
    for direction, priority in filters:
        add_tc_program(direction, priority)
    before = get_tc_configuration()
    bloomwall.attach_list(LISTED, options=["--egress"])
    bloomwall("reload")
    with pytest.raises(OSError, match="No buffer space"):
        host.open_packet_socket().send(frames.build_ethernet(build_outgoing_packet(LISTED)))
    bloomwall("detach")
    assert get_tc_configuration() == before


def test_detach_keeps_qdisc_used_by_later_tc_program(nic, bloomwall):
    bloomwall.attach_list(LISTED, options=["--egress"])
    add_tc_program("ingress", 5)
    ingress_filters = get_tc_configuration()[1]
    bloomwall("detach")
    assert get_tc_configuration()[1:] == [ingress_filters, ""]


def test_ingress_qdisc_is_rejected_as_egress_hook(nic, bloomwall):
    run_command("tc", "qdisc", "add", "dev", nic, "ingress")
    before = get_tc_configuration()
    assert "clsact" in bloomwall.run_failing("attach", nic, write_list("list", LISTED), "--egress")
    assert get_tc_configuration() == before


def start_servers(spawn_process, server, address4, address6):
    """Starts HTTP and HTTPS servers on `server`, and a resolver that maps *.example to its addresses."""
    Path("/etc/resolv.conf").write_text(f"nameserver {address4}\noptions timeout:1 attempts:1\n")
    run_command(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-subj",
        "/CN=server",
        "-keyout",
        "key",
        "-out",
        "certificate",
    )
    spawn_process(
        "dnsmasq",
        "--no-daemon",
        "--conf-file=/dev/null",
        "--no-resolv",
        "--no-hosts",
        f"--address=/example/{address4}",
        f"--address=/example/{address6}",
        on=server,
    )
    spawn_process(sys.executable, "-m", "http.server", "--bind", "::", "80", on=server)
    spawn_process("openssl", "s_server", "-www", "-port", 443, "-key", "key", "-cert", "certificate", on=server)
    wait_until(
        lambda: all(f":{port} " in server.run_command("ss", "-Hltn").stdout for port in (53, 80, 443)), "servers"
    )


@pytest.mark.parametrize("role", ["host", "router"])
def test_real_clients_fail_only_for_listed_names_and_addresses(request, host, peer, bloomwall, spawn_process, role):
    if role == "host":
        client, server, interface, addresses = host, peer, "eth0", (PEER4, PEER6)
    else:
        client, server, interface, addresses = peer, request.getfixturevalue("server"), "eth1", (SERVER4, SERVER6)
    listed_address = addresses[0] + "0"
    server.run_ip(f"address add {listed_address}/24 dev eth0")
    start_servers(spawn_process, server, *addresses)
    bloomwall.attach_list("ads.example", listed_address, options=["--egress"], interface=interface)

    def list_client_commands(name, address, timeout_seconds):
        yield "getent", "hosts", name
        yield "curl", "-m", timeout_seconds, f"http://{address}/"
        for server in addresses:
            yield "dig", "+tries=1", f"+time={timeout_seconds}", name, f"@{server}"
            for scheme, port in ("http", 80), ("https", 443):
                yield "curl", "-km", timeout_seconds, "--resolve", f"{name}:{port}:{server}", f"{scheme}://{name}/"
        # Large enough to be sent as one GSO buffer, with the Host header at a high offset.
        yield ("curl", "-m", timeout_seconds, "--resolve", f"{name}:80:{addresses[0]}", f"http://{name}/?{'x' * 3000}")

    for command in list_client_commands("news.example", addresses[0], 30):
        client.run_command(*command)
    clients = [spawn_process(*command, on=client) for command in list_client_commands("ads.example", listed_address, 1)]
    assert [process.args for process in clients if process.wait(TIMEOUT_SECONDS) == 0] == []
    assert {"dropped_ipv4", "dropped_dns", "dropped_http", "dropped_tls"} <= set(
        bloomwall.get_packet_counts(map="egress_counters")
    )


@pytest.mark.parametrize("address", [SERVER4, SERVER6])
@pytest.mark.parametrize("offload", ["on", "off"])
def test_router_nxdomain_has_valid_checksum(host, peer, server, bloomwall, address, offload):
    bloomwall.attach_list("ads.example", options=["--egress", "--dns-reply", "nxdomain"], interface="eth1")
    run_command("ethtool", "-K", "eth0", "tx", offload)
    for client in peer, host:
        assert "NXDOMAIN" in client.run_command("dig", "+tries=1", "ads.example", f"@{address}").stdout
