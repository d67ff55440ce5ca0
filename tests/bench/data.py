"""Generated lists and key rings. The files stay in the working directory for later sections."""

import functools
import itertools
import random
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Network
from pathlib import Path

from bench.harness import TOOL_DIRECTORY

Network = IPv4Network | IPv6Network
# Maps a percentage of listed keys to a ring with that percentage.
Rings = dict[int, bytes]

RING_KEY_COUNT = 1 << 21
LISTED_PERCENTAGES = 0, 50, 100
# The driver overwrites this with the 16 letters that distinguish generated names.
NAME_PLACEHOLDER = "x" * 16
NAME = f"{NAME_PLACEHOLDER}.example"
# The prefix that gives NAME the maximum of 116 labels.
DEEP_PREFIX = "a." * 114


def get_key_size(kind: str) -> int:
    return 4 if kind in ("ipv4", "dense") else 16


def write_lines(file_name: str, lines: Iterable[object]) -> Path:
    path = Path(file_name)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


@functools.cache
def _run_key_generator(*arguments: str | int) -> Path:
    path = Path(f"keys-{_run_key_generator.cache_info().currsize}")
    with path.open("wb") as file:
        subprocess.run([TOOL_DIRECTORY / "keys", *map(str, arguments)], stdout=file, check=True)
    return path


def generate_list(kind: str, count: int, prefix: str = "", suffix: str = "") -> Path:
    """Returns a list of `count` keys, each between `prefix` and `suffix`. keys.c defines the kinds."""
    return _run_key_generator(kind, count, "text", prefix, suffix)


def get_first_key(kind: str) -> str:
    """Returns a key that every generated list of `kind` contains."""
    return generate_list(kind, 1).read_text().strip()


def generate_raw_keys(kind: str, count: int) -> bytes:
    return _run_key_generator(kind, count, "raw").read_bytes()


def generate_unlisted_addresses(list_size: int, count: int) -> list[str]:
    """Returns `count` IPv4 addresses that are neither in the list of `list_size` nor in its rings."""
    return generate_list("ipv4", list_size + RING_KEY_COUNT + count).read_text().split()[-count:]


def iterate_test_addresses() -> Iterator[IPv4Address]:
    """Yields distinct addresses from 198.18.0.0/15, which is reserved for benchmarks."""
    return (IPv4Address("198.18.0.0") + offset for offset in itertools.count(1))


def generate_ring_file(kind: str, count: int, listed_percent: int) -> Path:
    """Returns a file of raw keys in random order, `listed_percent` of them from generate_list(kind, count)."""
    return _run_key_generator(kind, count, "ring", RING_KEY_COUNT, listed_percent)


def generate_ring(kind: str, count: int, listed_percent: int) -> bytes:
    return generate_ring_file(kind, count, listed_percent).read_bytes()


def generate_rings(kind: str, count: int, listed_percentages: Iterable[int] = LISTED_PERCENTAGES) -> Rings:
    return {percent: generate_ring(kind, count, percent) for percent in listed_percentages}


def generate_networks(kind: str, count: int = 1000, prefix_lengths: Sequence[int] | None = None) -> list[Network]:
    """Returns random networks. With the defaults, they contain less than 0.3% of the unlisted keys."""
    rng = random.Random(f"{kind} {prefix_lengths}")

    def generate_network() -> Network:
        if get_key_size(kind) == 4:
            return IPv4Network((rng.randrange(1 << 24, 224 << 24), rng.choice(prefix_lengths or range(16, 32))), False)
        return IPv6Network((1 << 125 | rng.getrandbits(125), rng.choice(prefix_lengths or range(24, 128))), False)

    return [generate_network() for _ in range(count)]


def generate_workload(kind: str, count: int) -> tuple[Path, Path]:
    """Returns the two lists of the standard workload: `count` keys (names as `||name^`), and 1,000 networks."""
    if kind == "name":
        keys, family = generate_list(kind, count, "||", "^"), "ipv4"
    else:
        keys, family = generate_list(kind, count), kind
    return keys, write_lines(f"networks-{family}", generate_networks(family))
