"""A naive reference model of the address verdicts. It shares no code with the product."""

import ipaddress
from typing import NamedTuple

ADDRESS_BITS = {4: 32, 6: 128}


def make_address(version, number):
    return ipaddress.IPv4Address(number) if version == 4 else ipaddress.IPv6Address(number)


class Range(NamedTuple):
    version: int
    first: int
    last: int
    text: str

    @classmethod
    def parse(cls, text):
        if "-" in text:
            first, last = map(ipaddress.ip_address, text.split("-"))
        else:
            network = ipaddress.ip_network(text)
            first, last = network[0], network[-1]
        return cls(first.version, int(first), int(last), text)

    def contains_address(self, probe):
        return self.version == probe.version and self.first <= int(probe) <= self.last

    def contains_range(self, other):
        return self.version == other.version and self.first <= other.first and other.last <= self.last

    def get_boundary_addresses(self):
        """Returns the first and last address, and the adjacent address outside each."""
        numbers = self.first - 1, self.first, self.last, self.last + 1
        return [make_address(self.version, n) for n in numbers if 0 <= n < 2 ** ADDRESS_BITS[self.version]]


LOCAL_BLOCKS = [
    Range.parse(text)
    for text in (
        "0.0.0.0/8",
        "10.0.0.0/8",
        "100.64.0.0/10",
        "127.0.0.0/8",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "224.0.0.0/4",
        "255.255.255.255",
        "::/127",
        "fc00::/7",
        "fe80::/10",
        "ff00::/8",
    )
]


def find_blocking_list(probe, lists, allowed=(), guarded=True):
    """Returns the index of the list that counts the drop of the address `probe`, or None if it passes."""
    if any(entry.contains_address(probe) for entry in allowed):
        return None
    exempt_blocks = [block for block in LOCAL_BLOCKS if guarded and block.contains_address(probe)]
    for index, entries in enumerate(lists):
        if any(
            entry.contains_address(probe) and not any(map(entry.contains_range, exempt_blocks)) for entry in entries
        ):
            return index
    return None


def generate_range(rng, version, centres, shortest_prefix=8):
    """Returns an address, CIDR or range near one of `centres`, so that entries nest, adjoin and overlap."""
    bits = ADDRESS_BITS[version]
    first = rng.choice(centres) ^ rng.getrandbits(rng.randint(1, bits - shortest_prefix))
    host_bits = rng.randint(0, rng.randint(0, bits - shortest_prefix))
    notation = rng.choice(("address", "network", "range"))
    if notation == "address":
        return Range.parse(str(make_address(version, first)))
    if notation == "network":
        return Range.parse(f"{make_address(version, first >> host_bits << host_bits)}/{bits - host_bits}")
    last = min(first + rng.getrandbits(host_bits), 2**bits - 1)
    return Range.parse(f"{make_address(version, first)}-{make_address(version, last)}")


def parse_source_address(frame, max_tags=8):
    """Returns the IP source address of `frame`, or None if there is none within `max_tags` VLAN tags."""
    ethertype, payload = frame[12:14].hex(), frame[14:]
    for _ in range(max_tags):
        if ethertype in ("8100", "88a8", "9100"):
            ethertype, payload = payload[2:4].hex(), payload[4:]
    if ethertype == "8864":
        ppp = payload[6:].removeprefix(b"\0")
        ethertype, payload = {b"\x21": "0800", b"\x57": "86dd"}.get(ppp[:1]), ppp[1:]
    if ethertype == "0800" and len(payload) >= 16:
        return ipaddress.IPv4Address(payload[12:16])
    if ethertype == "86dd" and len(payload) >= 24:
        return ipaddress.IPv6Address(payload[8:24])
    return None
