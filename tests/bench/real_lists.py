"""Reads the lists in LISTS=DIRECTORY, and samples keys from them."""

import bisect
import contextlib
import ipaddress
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench import data
from bench.harness import Bench

MIN_ENTRY_COUNT = 1000
RING_KEY_COUNT = 1 << 18
FIRST_COLUMN = re.compile(r"^(?!0\.0\.0\.0\s)[0-9a-f:./]+(?=\s)", re.MULTILINE)


class AddressList(NamedTuple):
    name: str
    networks: list[data.Network]
    key_size: int

    def attach_instance(self, bench: Bench, binary: Path) -> str:
        """Attaches the list with the guard disabled, so that every listed key drops. Returns the interface."""
        path = data.write_lines("real-list", self.networks)
        return bench.attach_instance(path, "--block-local", "--force", binary=binary)


def list_files(bench: Bench) -> list[Path]:
    return sorted(path for path in bench.list_directory.iterdir() if path.is_file()) if bench.list_directory else []


def read_networks(path: Path) -> list[data.Network]:
    """Returns the sorted addresses and networks in the first column, for the more frequent address family."""
    families: dict[int, set[data.Network]] = {4: set(), 6: set()}
    for column in FIRST_COLUMN.findall(path.read_text(errors="replace")):
        with contextlib.suppress(ValueError):
            network = ipaddress.ip_network(column, strict=False)
            families[network.version].add(network)
    networks = max(families.values(), key=len)
    return sorted(networks, key=lambda network: (int(network[0]), network.prefixlen))


def read_address_lists(bench: Bench) -> Iterator[AddressList]:
    """Yields each list that has at least MIN_ENTRY_COUNT addresses or networks in its first column."""
    for path in list_files(bench):
        networks = read_networks(path)[: bench.max_entries]
        if len(networks) >= MIN_ENTRY_COUNT:
            yield AddressList(path.name, networks, networks[0].max_prefixlen // 8)


def sample_listed_keys(networks: list[data.Network], count: int, rng: random.Random) -> list[int]:
    return [int(network[0]) + rng.randrange(network.num_addresses) for network in rng.choices(networks, k=count)]


def sample_unlisted_keys(networks: list[data.Network], listed_keys: list[int], rng: random.Random) -> list[int]:
    """Returns keys outside the sorted `networks`, each in the /16 (for IPv6, the /24) of one of `listed_keys`."""
    starts, ends = [-1], [-1]
    for network in networks:
        if int(network[0]) > ends[-1]:  # Otherwise it is nested in the previous network.
            starts.append(int(network[0]))
            ends.append(int(network[-1]))
    random_bit_count = 16 if networks[0].version == 4 else 104
    candidates = (key ^ rng.getrandbits(random_bit_count) for key in listed_keys * 4)
    return [key for key in candidates if key > ends[bisect.bisect(starts, key) - 1]]


def sample_rings(
    bench: Bench, address_list: AddressList, listed_percentages: Iterable[int] = data.LISTED_PERCENTAGES
) -> data.Rings:
    rng = random.Random(0)
    listed = sample_listed_keys(address_list.networks, bench.limit_size(RING_KEY_COUNT), rng)
    unlisted = sample_unlisted_keys(address_list.networks, listed, rng)
    return {
        percent: b"".join(
            rng.choice(listed if rng.randrange(100) < percent else unlisted).to_bytes(address_list.key_size, "big")
            for _ in listed
        )
        for percent in listed_percentages
    }
