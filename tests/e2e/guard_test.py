"""The lock-out guard: loading a public list must not disconnect the host."""

import subprocess
from pathlib import Path

import pytest

from support import frames, users
from support.bpf import DROP, PASS, Program, get_xdp_attachment
from support.model import LOCAL_BLOCKS
from support.network import HOST4, HOST6, PEER4, PEER6
from support.product import get_error_line, write_list
from support.ssh import SshServer
from support.system import run_command, wait_until

# Like the bogon lists: every local block, and some of them inside wider networks.
BOGONS = [block.text for block in LOCAL_BLOCKS] + ["224.0.0.0/3", "::/8", "8000::/1"]
LAN_HOST, LAN_ROUTER = "192.168.1.10", "192.168.1.1"


def can_ping(host, address):
    return host.run_command("ping", "-c1", "-i0.2", "-w20", address, status=None).returncode == 0


@pytest.fixture
def lan(host, peer, spawn_process):
    """The peer is a home router: gateway, DHCP server and resolver."""
    peer.run_ip(f"address add {LAN_ROUTER}/24 dev eth0", "address add fe80::1/64 dev eth0")
    host.run_ip(
        f"address add {LAN_HOST}/24 dev eth0",
        f"route add default via {LAN_ROUTER}",
        "route add default via fe80::1 dev eth0",
    )
    Path("/etc/resolv.conf").write_text(f"nameserver {LAN_ROUTER}\n")
    router = spawn_process(
        "dnsmasq",
        "--no-daemon",
        "--conf-file=/dev/null",
        "--no-resolv",
        "--no-hosts",
        "--no-ping",
        "--leasefile-ro",
        "--dhcp-range=192.168.1.100,192.168.1.200",
        "--host-record=nas.example,192.168.1.5",
        on=peer,
    )
    wait_until(lambda: "IP range" in router.read_stderr(), "dnsmasq")


def assert_link_control_works(host, peer):
    lease = run_command("busybox", "udhcpc", "-i", "eth0", "-fqn", "-s", "/bin/true", "-t10", "-T1")
    assert f"obtained from {LAN_ROUTER}" in lease.stderr
    for endpoint in host, peer:
        endpoint.run_ip("neighbour flush all")
    assert can_ping(host, PEER6)


@pytest.mark.parametrize("egress", [[], ["--egress"]], ids=["ingress", "both"])
def test_lan_works_with_bogon_list(host, peer, lan, bloomwall, egress):
    result = bloomwall("attach", "eth0", write_list("bogons", *BOGONS), *egress)
    assert "192.168.0.0/16" in result.stderr and "fe80::/10" in result.stderr
    assert_link_control_works(host, peer)
    assert can_ping(host, LAN_ROUTER) and can_ping(host, "fe80::1%eth0")
    assert run_command("getent", "hosts", "nas.example").stdout.split() == ["192.168.1.5", "nas.example"]
    assert Program.from_xdp().get_dropped_sources("240.0.0.1", "fec0::1", "192.168.7.7") == ["240.0.0.1", "fec0::1"]
    assert "192.168.0.0/16" in bloomwall("status").stdout
    assert "spared" in bloomwall("check", "192.168.7.7", status=1).stdout


@pytest.mark.parametrize("egress", [[], ["--egress"]], ids=["ingress", "both"])
def test_block_local_keeps_dhcp_and_neighbour_discovery(host, peer, lan, bloomwall, egress):
    program = bloomwall.attach_list(*BOGONS, options=["--block-local", *egress])
    assert_link_control_works(host, peer)
    assert program.get_dropped_sources(LAN_ROUTER, "fe80::1") == [LAN_ROUTER, "fe80::1"]


def test_block_local_exempts_only_link_control_packets(nic, bloomwall):
    def build_icmpv6_frame(icmp_type, source="fe80::1", **options):
        return frames.build_frame(
            source, payload=frames.build_icmpv6(icmp_type, bytes(20)), **{"hop_limit": 255, **options}
        )

    def build_udp_frame(source, source_port, port, **options):
        return frames.build_frame(source, payload=frames.build_udp(bytes(240), source_port, port), **options)

    link_control_frames = {
        "DHCP offer": build_udp_frame("10.0.0.1", 67, 68),
        "DHCP discover": build_udp_frame("0.0.0.0", 68, 67),
        "DHCPv6 reply": build_udp_frame("fe80::1", 547, 546),
        "DHCPv6 solicit": build_udp_frame("fe80::1", 546, 547),
        "router solicitation": build_icmpv6_frame(133),
        "router advertisement": build_icmpv6_frame(134),
        "neighbour solicitation": build_icmpv6_frame(135),
        "neighbour advertisement": build_icmpv6_frame(136),
        "duplicate address detection": build_icmpv6_frame(135, "::"),
        # A snooping switch stops forwarding solicitations to a host that answers no queries.
        "multicast listener query": build_icmpv6_frame(
            130, hop_limit=1, extensions=[frames.build_extension_header(frames.HOP_BY_HOP)]
        ),
    }
    similar_frames = {
        "from the DHCP port to another": build_udp_frame("10.0.0.1", 67, 53),
        "TCP between the DHCP ports": frames.build_frame("10.0.0.1", payload=frames.build_tcp(b"", 67, 68)),
        "a later fragment": build_udp_frame("10.0.0.1", 67, 68, fragment=(8, False)),
        "echo request": build_icmpv6_frame(128),
        "routed solicitation": build_icmpv6_frame(135, hop_limit=254),
    }
    program = bloomwall.attach_list(*BOGONS, options=["--block-local"])
    for frames_by_name, expected_verdict in (link_control_frames, PASS), (similar_frames, DROP):
        verdicts = {name: program.get_verdict(frame) for name, frame in frames_by_name.items()}
        assert verdicts == dict.fromkeys(frames_by_name, expected_verdict)


def test_narrower_entries_inside_local_block_are_enforced(nic, bloomwall):
    program = bloomwall.attach_list(*BOGONS, "192.168.1.50", "10.9.0.0/16")
    assert program.get_dropped_sources("192.168.1.50", "192.168.1.51", "10.9.1.1", "10.8.1.1") == [
        "192.168.1.50",
        "10.9.1.1",
    ]


@pytest.mark.parametrize(
    "routes, gateways",
    [
        ([f"default via {PEER4}", f"default via {PEER6}"], [PEER4, PEER6]),
        ([f"default nexthop via {PEER4} nexthop via 192.0.2.3"], [PEER4, "192.0.2.3"]),
        ([f"default via {PEER4} table 7"], [PEER4]),
        ([f"0.0.0.0/0 via inet6 {PEER6}"], [PEER6]),
        ([f"203.0.113.0/24 via {PEER4}"], []),
    ],
    ids=["plain", "multipath", "other table", "IPv4 via IPv6", "not a default"],
)
def test_default_gateways_are_exempt(host, peer, bloomwall, routes, gateways):
    host.run_ip(*(f"route add {route}" for route in routes))
    probes = [PEER4, "192.0.2.3", "192.0.2.4", PEER6, "2001:db8::3"]
    program = bloomwall.attach_list("192.0.2.0/24", "2001:db8::/64")
    assert program.get_dropped_sources(*probes) == [probe for probe in probes if probe not in gateways]
    status = bloomwall("status").stdout
    assert [gateway for gateway in gateways if gateway not in status] == []


def test_resolvers_are_exempt_including_upstreams_of_local_stub(nic, bloomwall):
    resolvers = ["203.0.113.53", "2001:db8:53::1", "fe80::53", "203.0.113.54"]
    Path("/etc/resolv.conf").write_text(
        "# nameserver 203.0.113.55\nnameserver 127.0.0.53\nnameserver\t203.0.113.53 # home\r\n"
        "nameserver 2001:db8:53::1\nnameserver fe80::53%eth0"
    )
    Path("/run/systemd/resolve").mkdir(parents=True)
    Path("/run/systemd/resolve/resolv.conf").write_text("nameserver 203.0.113.54\n")
    program = bloomwall.attach_list("203.0.113.0/24", *resolvers)
    assert program.get_dropped_sources(*resolvers, "203.0.113.55") == ["203.0.113.55"]
    assert "resolver" in bloomwall("check", resolvers[0], status=1).stdout


def test_reload_exempts_current_gateway(host, peer, bloomwall):
    host.run_ip(f"route add default via {PEER4}")
    bloomwall.attach_list("192.0.2.0/24")
    host.run_ip("route replace default via 192.0.2.3")
    bloomwall("reload")
    assert Program.from_xdp().get_dropped_sources(PEER4, "192.0.2.3") == [PEER4]


@pytest.mark.parametrize(
    "entry, probe", [("0.0.0.0/0", "203.0.113.7"), ("::/0", "2001:db8::7"), ("0.0.0.0-255.255.255.255", "203.0.113.7")]
)
def test_entry_for_all_addresses_requires_force(nic, bloomwall, entry, probe):
    assert "--force" in bloomwall.run_failing("attach", nic, write_list("all", entry))
    assert get_xdp_attachment(nic) is None
    bloomwall("attach", nic, "all", "--force")
    assert Program.from_xdp().get_dropped_sources(probe, "10.0.0.1", "fe80::1") == [probe]


@pytest.fixture
def build_ssh_command(host, peer, spawn_process):
    """Starts sshd. Returns a function that builds the command to log in to an address as a user with sudo rights."""
    ssh_server = SshServer(spawn_process)
    Path("/etc/sudoers").write_text(f"Defaults !fqdn\n{users.USER_NAME} ALL=(ALL) NOPASSWD: ALL\n")
    ssh_server.start()
    return ssh_server.build_login_command


@pytest.mark.parametrize("address, client", [(HOST4, PEER4), (HOST6, PEER6)])
def test_change_that_blocks_ssh_client_is_rejected_under_sudo(peer, build_ssh_command, bloomwall, address, client):
    def run_over_ssh(*arguments, **options):
        return peer.run_command(*build_ssh_command(address), "sudo", users.SHARED_BINARY, *arguments, **options)

    bloomwall.attach_list("203.0.113.7")
    list_path = Path(write_list("test.list", client)).resolve()
    for arguments in ["load", list_path], ["reload"], ["add", client]:
        message = get_error_line(run_over_ssh(*arguments, status=None))
        assert client in message and "--force" in message
        assert Program.from_xdp().get_dropped_sources(client, "203.0.113.7") == ["203.0.113.7"]
    run_over_ssh("load", list_path, "--allow", list_path)


def test_open_ssh_session_on_lan_survives_bogon_list(peer, lan, build_ssh_command, spawn_process):
    session = spawn_process(*build_ssh_command(LAN_HOST), "sh", on=peer, stdin=subprocess.PIPE)
    bogons = Path(write_list("bogons", *BOGONS)).resolve()
    for line in f"sudo {users.SHARED_BINARY} attach eth0 {bogons} --egress && echo one", "echo two":
        session.stdin.write(f"{line}\n".encode())
        session.stdin.flush()
        wait_until(lambda: line.split()[-1] in session.read_stdout().split(), "output from the SSH session")


def test_attach_that_blocks_ssh_client_requires_force(host, nic, bloomwall):
    ssh_options = {"env": {"SSH_CONNECTION": f"203.0.113.7 50000 {HOST4} 22"}}
    assert "--force" in bloomwall.run_failing("attach", nic, write_list("list", "203.0.113.0/24"), **ssh_options)
    assert get_xdp_attachment(nic) is None
    bloomwall("attach", host.add_idle_nic("eth1"), "list")
    assert "--force" in bloomwall.run_failing("attach", nic, **ssh_options)
    bloomwall("attach", nic, "--force", **ssh_options)
    assert Program.from_xdp().get_dropped_sources("203.0.113.7") == ["203.0.113.7"]


def test_force_does_not_apply_to_later_ssh_client(nic, bloomwall):
    bloomwall.attach_list("203.0.113.7", options=["--force"])
    write_list("test.list", "203.0.113.8")
    assert "--force" in bloomwall.run_failing("reload", env={"SSH_CONNECTION": f"203.0.113.8 50000 {HOST4} 22"})
