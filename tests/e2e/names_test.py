"""Real clients and servers, with the filter on one of them or on a router between them."""

import select
import socket
from pathlib import Path
from typing import NamedTuple

import pytest

from support import frames
from support.captures import build_pcap
from support.network import HOST4, HOST6, PEER4, PEER6, SERVER4, SERVER6, Host
from support.product import write_list
from support.system import TIMEOUT_SECONDS, run_command, wait_until

LISTED, UNLISTED = "Www.Ads.example", "www.news.example"
RESOLVED_ADDRESS = "203.0.113.9"
MIN_IPV6_MTU = 1280
# Enough ALPN protocols that a ClientHello spans several TCP segments.
LONG_ALPN = ",".join(f"{i:0200}" for i in range(15))


class Topology(NamedTuple):
    client: Host
    server: Host
    addresses: tuple  # the server's
    attach_arguments: tuple
    counters_map: str = "counters"


@pytest.fixture
def topology(request, host, peer):
    if request.param.startswith("router"):
        routed_endpoints = peer, request.getfixturevalue("server"), (SERVER4, SERVER6)
        if request.param == "router":
            return Topology(*routed_endpoints, ("eth0",))
        return Topology(*routed_endpoints, ("eth1", "--egress"), "egress_counters")
    return {
        "server": Topology(peer, host, (HOST4, HOST6), ("eth0",)),
        "generic server": Topology(peer, host, (HOST4, HOST6), ("eth0", "--mode", "generic")),
        "client": Topology(host, peer, (PEER4, PEER6), ("eth0",)),
        "client's egress": Topology(host, peer, (PEER4, PEER6), ("eth0", "--egress"), "egress_counters"),
    }[request.param]


# Where the filter runs: it sees either the client's requests or the server's responses.
REQUEST_TOPOLOGIES = ["server", "generic server", "client's egress", "router", "router's egress"]
RESPONSE_TOPOLOGIES = ["client"]


def attach_name_list(bloomwall, topology, *options):
    bloomwall("attach", *topology.attach_arguments, write_list("names.list", "||ads.example^"), *options)


def wait_for_port(topology, port):
    wait_until(lambda: topology.server.run_command("ss", "-Hltn", f"sport = {port}").stdout, f"port {port}")


def start_dnsmasq(topology, spawn_process):
    server = spawn_process(
        "dnsmasq",
        "--no-daemon",
        "--conf-file=/dev/null",
        "--no-resolv",
        "--no-hosts",
        "--log-queries",
        f"--address=/example/{RESOLVED_ADDRESS}",
        on=topology.server,
    )
    wait_for_port(topology, 53)
    return server


def build_dig_command(name, address, *options):
    return "dig", "-r", f"@{address}", name, "+tries=1", f"+timeout={TIMEOUT_SECONDS}", *options


def assert_client_stalls(bloomwall, topology, spawn_process, counter, *command):
    """Runs `command` until `counter` shows a dropped retransmission, and asserts that it is still waiting.

    Returns its standard output.
    """

    def get_drop_count():
        return bloomwall.get_packet_counts(map=topology.counters_map).get(counter, 0)

    before = get_drop_count()
    client = spawn_process(*command, on=topology.client)
    wait_until(lambda: get_drop_count() >= before + 2 or client.poll() is not None, "retransmissions")
    assert client.poll() is None, client.read_stdout() + client.read_stderr()
    client.stop()
    # An orphaned socket would keep retransmitting, and its drops would be counted for the next client.
    for endpoint in topology.client, topology.server:
        endpoint.run_command("ss", "--kill", "--tcp", "state", "connected", status=None)
    return client.read_stdout()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    run_command(
        "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-keyout", path, "-out", path
    )
    return path


@pytest.mark.parametrize("topology", REQUEST_TOPOLOGIES + RESPONSE_TOPOLOGIES, indirect=True)
def test_dig_resolves_only_unlisted_names(bloomwall, topology, spawn_process):
    start_dnsmasq(topology, spawn_process)
    attach_name_list(bloomwall, topology)
    for address in topology.addresses:
        for transport in "+notcp", "+tcp":
            result = topology.client.run_command(*build_dig_command(UNLISTED, address, transport, "+short"))
            assert result.stdout == f"{RESOLVED_ADDRESS}\n"
    assert "dropped_dns" not in bloomwall.get_packet_counts(map=topology.counters_map)

    queries = [spawn_process(*build_dig_command(LISTED, address), on=topology.client) for address in topology.addresses]
    wait_until(lambda: bloomwall.get_packet_counts(map=topology.counters_map).get("dropped_dns") == 2, "both drops")
    assert RESOLVED_ADDRESS not in assert_client_stalls(
        bloomwall, topology, spawn_process, "dropped_dns", *build_dig_command(LISTED, topology.addresses[0], "+tcp")
    )
    assert [query.poll() for query in queries] == [None, None]


@pytest.mark.parametrize("topology", REQUEST_TOPOLOGIES, indirect=True)
@pytest.mark.parametrize("family, mtu", [(0, 140), (1, MIN_IPV6_MTU)])
def test_tls_clients_connect_only_to_unlisted_names(bloomwall, topology, spawn_process, certificate, family, mtu):
    address = topology.addresses[family]
    url_host = f"[{address}]" if family else address
    topology.client.run_ip(f"link set eth0 mtu {mtu}")
    topology.client.set_sysctl("ipv4/route/min_adv_mss", 64)
    spawn_process("openssl", "s_server", "-www", "-accept", 443, "-cert", certificate, on=topology.server)
    wait_for_port(topology, 443)
    attach_name_list(bloomwall, topology)

    def build_curl_command(name):
        return "curl", "-qsSk", "--connect-to", f"::{url_host}:", f"https://{name}/"

    def build_s_client_command(name):
        return "openssl", "s_client", "-connect", f"{url_host}:443", "-servername", name, "-alpn", LONG_ALPN

    assert "s_server" in topology.client.run_command(*build_curl_command(UNLISTED)).stdout
    assert "Cipher is TLS" in topology.client.run_command(*build_s_client_command(UNLISTED)).stdout
    assert not {"dropped_tls", "malformed"} & set(bloomwall.get_packet_counts(map=topology.counters_map))
    assert_client_stalls(
        bloomwall,
        topology,
        spawn_process,
        "dropped_tls",
        *(build_s_client_command if family else build_curl_command)(LISTED),
    )


@pytest.mark.parametrize("topology", REQUEST_TOPOLOGIES, indirect=True)
def test_http_host_after_long_request_target(bloomwall, topology, spawn_process):
    """The egress hook receives the request as one non-linear buffer of several pages."""
    address = topology.addresses[0]
    Path("page").write_text("served")
    server = spawn_process("python3", "-m", "http.server", "--bind", address, 80, on=topology.server)
    wait_for_port(topology, 80)
    attach_name_list(bloomwall, topology)

    def build_curl_command(name):
        return "curl", "-qsS", "-H", f"Host: {name}", f"http://{address}/page?{'q' * 12000}"

    assert topology.client.run_command(*build_curl_command(UNLISTED)).stdout == "served"
    assert_client_stalls(bloomwall, topology, spawn_process, "dropped_http", *build_curl_command(LISTED))
    assert server.read_stderr().count('" 200 ') == 1


def read_received_frames(packet_socket):
    packet_socket.setblocking(False)
    try:
        while True:
            frame, (_, _, direction, *_) = packet_socket.recvfrom(65536)
            if direction != socket.PACKET_OUTGOING:
                yield frame
    except BlockingIOError:
        pass


def dissect_dns_packets(captured, *fields):
    """Returns tshark's values of `fields` for each DNS packet among the `captured` frames."""
    Path("captured.pcap").write_bytes(build_pcap(captured))
    options = ["-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE", "-Y", "dns", "-T", "fields"]
    output = run_command("tshark", "-nr", "captured.pcap", *options, *(f"-e{field}" for field in fields)).stdout
    return [line.split("\t") for line in output.splitlines()]


@pytest.mark.parametrize("topology", REQUEST_TOPOLOGIES + RESPONSE_TOPOLOGIES, indirect=True)
def test_nxdomain_replies_are_valid(request, bloomwall, topology, spawn_process):
    sees_queries = request.node.callspec.params["topology"] in REQUEST_TOPOLOGIES
    # With TX offload, a veth neither computes nor verifies checksums.
    for endpoint in topology.server, topology.client:
        endpoint.run_command("ethtool", "-K", "eth0", "tx", "off")
    # tshark flags UDP ports just above 33434 as a possible traceroute.
    topology.client.set_sysctl("ipv4/ip_local_port_range", "40000 50000")
    server = start_dnsmasq(topology, spawn_process)
    attach_name_list(bloomwall, topology, "--dns-reply", "nxdomain")
    packet_socket = topology.client.open_packet_socket()
    for address in topology.addresses:
        for edns in "+edns", "+noedns":
            output = topology.client.run_command(*build_dig_command(LISTED, address, edns)).stdout
            assert "status: NXDOMAIN" in output and f";{LISTED}." in output and "WARNING" not in output.upper()
            assert ("EDNS: version: 0" in output) == (edns == "+edns")
    captured = list(read_received_frames(packet_socket))
    result = topology.client.run_command(*build_dig_command(UNLISTED, topology.addresses[0], "+short"))
    assert result.stdout == f"{RESOLVED_ADDRESS}\n"
    assert (LISTED.lower() in server.read_stderr().lower()) != sees_queries
    assert bloomwall.get_packet_counts(map=topology.counters_map)["answered_dns"] == 4

    Path("/etc/resolv.conf").write_text(f"nameserver {topology.addresses[0]}\n")
    topology.client.run_command("getent", "-s", "dns", "ahostsv4", LISTED, status=2)
    assert RESOLVED_ADDRESS in topology.client.run_command("getent", "-s", "dns", "ahostsv4", UNLISTED).stdout

    checksum_valid = "1"
    assert dissect_dns_packets(
        captured, "dns.qry.name", "dns.flags.rcode", "ip.checksum.status", "udp.checksum.status", "_ws.expert"
    ) == [[LISTED, "3", ip_status, checksum_valid, ""] for ip_status in (checksum_valid, checksum_valid, "", "")]


@pytest.mark.parametrize("topology", ["server"], indirect=True)
def test_native_nxdomain_on_veth_requires_gro_on_peer(bloomwall, topology):
    result = bloomwall("attach", "eth0", write_list("names.list", LISTED), "--dns-reply=nxdomain", "--mode=native")
    assert "GRO" in result.stderr
    topology.client.run_command("ethtool", "-K", "eth0", "gro", "on")
    for address in topology.addresses:
        assert "status: NXDOMAIN" in topology.client.run_command(*build_dig_command(LISTED, address)).stdout


@pytest.mark.parametrize("topology", ["router"], indirect=True)
def test_rewritten_response_is_valid_with_deferred_checksum(bloomwall, host, topology, spawn_process):
    start_dnsmasq(topology, spawn_process)
    host.run_command("ethtool", "-K", "eth0", "tx", "off")
    attach_name_list(bloomwall, topology._replace(attach_arguments=("eth1",)), "--dns-reply", "nxdomain")
    for address in topology.addresses:
        assert "status: NXDOMAIN" in topology.client.run_command(*build_dig_command(LISTED, address)).stdout


def test_nxdomain_on_interface_without_link_header(bloomwall, host):
    tun = host.create_tun()
    bloomwall("attach", "tun0", write_list("names.list", LISTED), "--dns-reply", "nxdomain")
    tun.write(frames.build_ip(PEER6, HOST6, frames.build_udp(frames.build_dns_query(LISTED), port=53)))
    expected = frames.build_ip(HOST6, PEER6, frames.build_udp(frames.build_dns_query(LISTED, flags=0x8183), 53, 40000))
    wait_until(lambda: select.select([tun], [], [], 0)[0] and tun.read(2000) == expected, "the NXDOMAIN reply")


def test_local_query_is_answered_on_tunnel_egress(bloomwall, host):
    host.create_tun()
    host.run_ip(f"address add {HOST4}/24 dev tun0")
    bloomwall("attach", "tun0", write_list("names.list", LISTED), "--dns-reply", "nxdomain", "--egress")
    assert "status: NXDOMAIN" in host.run_command(*build_dig_command(LISTED, PEER4)).stdout
