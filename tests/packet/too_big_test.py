"""A listed router's "too big" messages pass if they are about a packet to an unlisted host."""

import socket
import struct
from typing import NamedTuple

import pytest

from support import frames
from support.bpf import DROP, PASS, Program
from support.network import HOST4, HOST6, PEER4, PEER6, SERVER4, SERVER6, get_address_family
from support.product import write_list
from support.system import TIMEOUT_SECONDS


class Addresses(NamedTuple):
    host: str
    router: str
    unlisted: str
    listed: str
    network: str
    in_network: str
    banned: str


IPV4 = Addresses(HOST4, "203.0.113.1", "203.0.113.2", "203.0.113.3", "198.18.0.0/24", "198.18.0.9", "203.0.113.4")
IPV6 = Addresses(
    HOST6, "2001:db8:7::1", "2001:db8:7::2", "2001:db8:7::3", "2001:db8:8::/48", "2001:db8:8::9", "2001:db8:7::4"
)
BOTH_FAMILIES = pytest.mark.parametrize("addresses", [IPV4, IPV6], ids=["IPv4", "IPv6"])


def build_too_big(addresses, destination=None, source=None, type_and_code=None, size=100):
    """Returns a message that quotes `size` bytes of a packet, by default from the host to the unlisted address."""
    quoted = frames.build_ip(source or addresses.host, destination or addresses.unlisted, frames.build_tcp(bytes(1400)))
    protocol, default_type_and_code = (frames.ICMP, (3, 4)) if addresses is IPV4 else (frames.ICMPV6, (2, 0))
    header = struct.pack("!BBHI", *(type_and_code or default_type_and_code), 0, 1280)
    return frames.Segment(protocol, header + quoted[:size])


@pytest.mark.vm
@BOTH_FAMILIES
@pytest.mark.parametrize(
    "names, options", [([], []), (["ads.example"], []), ([], ["--fpr=1e-9"])], ids=["lean", "names", "fpr"]
)
def test_verdict_follows_quoted_destination(nic, bloomwall, addresses, names, options):
    bloomwall.attach_list(addresses.router, addresses.listed, addresses.network, *names, options=options)
    bloomwall("add", addresses.banned)

    def get_verdict(destination, router=addresses.router):
        return Program.from_xdp().get_verdict(frames.build_frame(router, payload=build_too_big(addresses, destination)))

    for router in addresses.router, addresses.in_network, addresses.banned:
        assert get_verdict(addresses.unlisted, router) == PASS
    for destination in addresses.router, addresses.listed, addresses.in_network, addresses.banned:
        assert get_verdict(destination) == DROP
    bloomwall("allow", addresses.listed)
    assert get_verdict(addresses.listed) == PASS
    assert bloomwall.get_packet_counts()["passed"] == 4


@BOTH_FAMILIES
def test_other_packets_of_listed_router_are_dropped(nic, bloomwall, addresses):
    def build_frame(ip_options={}, **message_options):
        return frames.build_frame(addresses.router, payload=build_too_big(addresses, **message_options), **ip_options)

    message = build_too_big(addresses)
    packet = frames.build_ip(addresses.router, payload=message)
    header_size, max_size, length_offset = (20, 576, 2) if addresses is IPV4 else (40, 1280, 4)
    max_quoted_size = max_size - header_size - 8
    exempt_frames = {
        "shortest": build_frame(size=header_size),
        "longest": build_frame(size=max_quoted_size),
        "VLAN and PPPoE": frames.build_ethernet(packet, tags=[frames.DOT1Q], pppoe=True),
    }
    other_frames = {
        "truncated quote": build_frame(size=header_size - 1),
        "too long": build_frame(size=max_quoted_size + 1),
        "quote in the padding": frames.build_ethernet(frames.replace_be16(packet, length_offset, 28)),
        "quote from another host": build_frame(source=addresses.banned),
        "quote of another IP version": build_frame(
            **({"source": HOST6, "destination": PEER6} if addresses is IPV4 else {"source": HOST4, "destination": PEER4})
        ),
        "first fragment": build_frame({"fragment": (0, True)}),
        "last fragment": build_frame({"fragment": (8, False)}),
        # The options are where the message would be without them.
        "options": build_frame(
            {"options": message.data[:28], "extensions": [frames.build_extension_header(frames.ROUTING)]}
        ),
    }
    for protocol in {frames.ICMP, frames.ICMPV6, frames.TCP, frames.UDP} - {message.protocol}:
        other_frames[f"protocol {protocol}"] = frames.build_frame(
            addresses.router, payload=message._replace(protocol=protocol)
        )
    for type_and_code in (0, 0), (1, 4), (3, 3), (5, 1), (8, 0), (11, 0), (128, 0), (137, 0):
        other_frames[f"type and code {type_and_code}"] = build_frame(type_and_code=type_and_code)

    program = bloomwall.attach_list(addresses.router)
    for frames_by_name, expected_verdict in (exempt_frames, PASS), (other_frames, DROP):
        verdicts = {name: program.get_verdict(frame) for name, frame in frames_by_name.items()}
        assert verdicts == dict.fromkeys(frames_by_name, expected_verdict)


@BOTH_FAMILIES
def test_egress_verdict_follows_recipient(nic, bloomwall, addresses):
    bloomwall.attach_list(addresses.router, addresses.listed, options=["--egress"])
    for recipient, expected_verdict in (addresses.host, PASS), (addresses.listed, DROP):
        frame = frames.build_frame(addresses.router, recipient, build_too_big(addresses, source=recipient))
        assert Program.from_egress().get_verdict(frame) == expected_verdict


@pytest.mark.parametrize("address", [SERVER4, SERVER6])
def test_path_mtu_discovery_works_through_listed_router(host, peer, server, bloomwall, address):
    """`host` is the router, and the filter is on the peer. The endpoints' own links have an MTU of 1500."""
    host.run_ip(f"route replace {SERVER4} dev eth1 mtu lock 1300", f"route add {SERVER6} dev eth1 mtu lock 1300")
    listener = server.open_socket(get_address_family(address))
    listener.bind((address, 80))
    listener.listen()
    client = peer.open_socket(get_address_family(address))
    client.settimeout(TIMEOUT_SECONDS)
    with peer.enter_namespace():
        bloomwall("attach", "eth0", write_list("list", HOST4, HOST6), "--block-local", "--egress", "--mode", "generic")
    client.connect((address, 80))
    client.sendall(bytes(5000))
    with listener.accept()[0] as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", TIMEOUT_SECONDS, 0))
        assert len(connection.recv(5000, socket.MSG_WAITALL)) == 5000
    assert "mtu 1300" in peer.run_ip(f"route get {address}")
