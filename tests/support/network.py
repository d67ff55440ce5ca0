"""Hosts as network namespaces, and the links between them. None has an external route."""

import contextlib
import fcntl
import os
import socket
import struct
from pathlib import Path

from support import sandbox
from support.system import run_command

# The two ends of eth0.
HOST_MAC, PEER_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
HOST4, PEER4 = "192.0.2.1", "192.0.2.2"
HOST6, PEER6 = "2001:db8::1", "2001:db8::2"
# The two ends of eth1, when the host is a router.
ROUTER4, SERVER4 = "198.51.100.1", "198.51.100.2"
ROUTER6, SERVER6 = "2001:db8:1::1", "2001:db8:1::2"

ETH_P_ALL = 3
TUNSETIFF = 0x400454CA
IFF_TUN, IFF_NO_PI = 0x1, 0x1000


def get_address_family(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


class Host:
    """A network namespace. Commands and sockets created under enter_namespace() belong to it."""

    def __init__(self, cleanup, new_namespace=True):
        self._cleanup = cleanup
        with sandbox.restore_namespace("net"):
            if new_namespace:
                sandbox.unshare(sandbox.CLONE_NEWNET)
            self._fd = sandbox.open_namespace("net")
        cleanup.callback(os.close, self._fd)
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"
        self.set_sysctl("ipv6/conf/default/accept_dad", 0)
        self.set_sysctl("ipv6/conf/default/router_solicitations", 0)
        for scope in "all", "default":
            self.set_sysctl(f"ipv4/conf/{scope}/rp_filter", 0)
        self.run_ip("link set lo up")

    @contextlib.contextmanager
    def enter_namespace(self):
        with sandbox.restore_namespace("net"):
            sandbox.setns(self._fd)
            yield

    def run_command(self, *command, **options):
        with self.enter_namespace():
            return run_command(*command, **options)

    def run_ip(self, *lines):
        """Runs each line as a command of ip(8)."""
        return self.run_command("ip", "-batch", "-", input="".join(f"{line}\n" for line in lines)).stdout

    def set_sysctl(self, name, value):
        with self.enter_namespace():
            Path("/proc/sys/net", name).write_text(str(value))

    def open_socket(self, *arguments):
        with self.enter_namespace():
            return self._cleanup.enter_context(socket.socket(*arguments))

    def open_packet_socket(self, interface="eth0"):
        """Returns an AF_PACKET socket on `interface`. It receives only the frames that XDP passed."""
        packet_socket = self.open_socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        packet_socket.bind((interface, ETH_P_ALL))
        return packet_socket

    def create_tun(self, name="tun0"):
        """Creates the tun device `name`, and returns a file whose writes the device receives as packets."""
        with self.enter_namespace():
            device = self._cleanup.enter_context(open("/dev/net/tun", "r+b", buffering=0))
            fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN | IFF_NO_PI))
        self.run_ip(f"link set {name} up")
        return device

    def connect_peer(self, interface, addresses, peer_addresses, macs=(HOST_MAC, PEER_MAC)):
        """Returns a new Host, whose eth0 is the veth peer of `interface`."""
        peer = Host(self._cleanup)
        self.run_ip(
            f"link add {interface} address {macs[0]} type veth peer name eth0 address {macs[1]} netns {peer.path}"
        )
        for host, name, host_addresses in (self, interface, addresses), (peer, "eth0", peer_addresses):
            host.run_ip(*(f"address add {address} dev {name}" for address in host_addresses), f"link set {name} up")
        return peer

    def add_idle_nic(self, name):
        """Creates the Ethernet interface `name`, which receives no traffic, and returns `name`."""
        self.run_ip(f"link add {name} type veth peer name {name}-far")
        return name
