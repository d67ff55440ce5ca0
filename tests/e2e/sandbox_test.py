"""Tests of the fixtures: the sandbox is isolated, and its links deliver packets."""

import os
import socket

import pytest

from support import frames
from support.network import PEER4, PEER6, SERVER4, SERVER6


def test_sandbox_starts_without_interfaces_routes_or_state(host):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    assert host.run_ip("route show default") == ""
    assert os.listdir("/etc/bloomwall") == os.listdir("/var/lib/bloomwall") == []
    assert os.path.getsize("/etc/resolv.conf") == 0


@pytest.mark.parametrize("address", [SERVER4, SERVER6])
def test_host_routes_between_peer_and_server(peer, server, address):
    peer.run_command("ping", "-c1", "-w10", address)


@pytest.mark.parametrize(
    "source, ip_options",
    [
        (PEER4, {"options": b"\1" * 8}),
        (PEER6, {"extensions": [frames.build_extension_header(frames.DESTINATION_OPTIONS)]}),
    ],
)
def test_linux_accepts_built_frames(traffic_probe, source, ip_options):
    assert traffic_probe.send_frames(frames.build_frame(source, payload=frames.build_udp(b"odd"), **ip_options)) == [
        source
    ]
