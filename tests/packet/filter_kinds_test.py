"""Every kind of filter in the XDP program, with and without the exact stage.

Each load uses a new random hash key, so the bounds on the rates are wide enough for every run.
BLOOMWALL_TEST_PROBES=2000000 makes the sample large enough to measure the lowest rate.
"""

import math
from pathlib import Path

import pytest

from support.bpf import Program
from support.keys import format_ipv4, format_ipv6, get_dropped_keys
from support.product import write_list
from support.system import get_test_setting

KINDS = ["blocked", "classic", "kernel", "cuckoo", "quotient"]
PROBE_COUNT = get_test_setting("PROBES", 10000)
KEY_COUNT = 2000
# 11.0.0.0 to 99.255.255.255 contains no local block.
PUBLIC = range(11 << 24, 100 << 24)
DOCUMENTATION6 = 0x20010DB8 << 96


# Each generator returns (list lines, listed keys, unlisted keys).
def generate_random_addresses(rng):
    numbers = rng.sample(PUBLIC, KEY_COUNT + PROBE_COUNT)
    keys = [format_ipv4(n) if n % 2 else format_ipv6(DOCUMENTATION6 | n << 64 | n) for n in numbers]
    return keys[:KEY_COUNT], keys[:KEY_COUNT], keys[KEY_COUNT:]


def generate_sequential_addresses(_):
    keys = [format_ipv4(n) if n % 4 < 2 else format_ipv6(DOCUMENTATION6 | n) for n in PUBLIC[: KEY_COUNT + PROBE_COUNT]]
    return keys[:KEY_COUNT], keys[:KEY_COUNT], keys[KEY_COUNT:]


def generate_networks(rng):
    """One network per block of 2^14 addresses. The unlisted keys include the addresses adjacent to each."""
    lines, inside, outside = [], [], []
    blocks = rng.sample(PUBLIC[:: 1 << 14], KEY_COUNT)
    for block in blocks:
        size = 1 << rng.randrange(1, 13)
        format_address, bits, base = rng.choice(
            [(format_ipv4, 32, block), (format_ipv6, 128, DOCUMENTATION6 | block << 64)]
        )
        first = base + size
        lines.append(f"{format_address(first)}/{bits - int(math.log2(size))}")
        inside += [format_address(first), format_address(first + size - 1)]
        outside += [format_address(first - 1), format_address(first + size)]
    used_blocks = set(blocks)
    unlisted = (n for n in rng.sample(PUBLIC, 2 * PROBE_COUNT) if n >> 14 << 14 not in used_blocks)
    return lines, inside, (outside + [format_ipv4(n) for n in unlisted])[:PROBE_COUNT]


def generate_names(_):
    domains = [f"{'a.' * (i % 3)}site{i}.example" for i in range(KEY_COUNT + PROBE_COUNT)]
    return (
        [f"*.{name}" if i % 2 else name for i, name in enumerate(domains[:KEY_COUNT])],
        [f"www.{name}" if i % 4 == 1 else name for i, name in enumerate(domains[:KEY_COUNT])],
        [f"www.{name}" for name in domains[KEY_COUNT:]],
    )


def get_false_positive_limit(trials, rate):
    """Returns the expected number of false positives plus a margin of six standard deviations."""
    return trials * rate + 6 * math.sqrt(trials * rate) + 3


def get_blocked_lines(bloomwall, keys):
    """Returns {key: output line} for the `keys` that `check` reports as blocked."""
    lines = bloomwall("check", "-", input="\n".join(keys), status=None).stdout.splitlines()
    return {key: line for key, line in zip(keys, lines, strict=True) if " is blocked" in line}


def test_classic_filter_matches_the_bloom_formulas(bloomwall, nic, rng):
    keys = [format_ipv4(n) for n in rng.sample(PUBLIC, 210000)]
    program = bloomwall.attach_list(*keys[:10000], options=["--filter", "classic", "--fpr", 0.01])
    (filter_stats,) = bloomwall.get_status()["filters"].values()
    assert (filter_stats["bits"], filter_stats["hashes"]) == (95851, 7)
    assert len(get_dropped_keys(program, keys[:10000])) == 10000
    assert 0.0085 < len(get_dropped_keys(program, keys[10000:])) / 200000 < 0.0116


@pytest.mark.parametrize(
    "generate_keys", [generate_random_addresses, generate_sequential_addresses, generate_networks, generate_names]
)
@pytest.mark.parametrize("kind", KINDS)
def test_false_positive_rate_is_within_the_bound(bloomwall, nic, rng, kind, generate_keys, record_property):
    lines, listed, unlisted = generate_keys(rng)
    bloomwall("attach", nic)
    for rate in 0.01, 0.00001:
        bloomwall("load", write_list("list", *lines), "--filter", kind, "--fpr", rate)
        program = Program.from_xdp()
        assert get_dropped_keys(program, listed) == listed
        false_positives = get_dropped_keys(program, unlisted)
        record_property(f"measured at {rate}", len(false_positives) / len(unlisted))
        assert len(false_positives) <= get_false_positive_limit(len(unlisted), rate)

        verdicts = get_blocked_lines(bloomwall, unlisted)
        assert list(verdicts) == false_positives
        assert all("false positive" in line for line in verdicts.values())


@pytest.mark.vm
@pytest.mark.parametrize("kind", KINDS)
def test_every_key_type(bloomwall, nic, kind):
    listed = ["203.0.113.7", "198.51.100.9", "2001:db8:7::7", "2001:db8:8::7", "www.ads.example"]
    program = bloomwall.attach_list(
        listed[0],
        "198.51.100.0/25",
        listed[2],
        "2001:db8:8::/48",
        "*.ads.example",
        options=["--filter", kind, "--fpr", 1e-9],
    )
    assert get_dropped_keys(program, [*listed, "203.0.113.8", "2001:db8:9::7", "news.example"]) == listed


def test_one_false_positive_drops_at_most_a_slash_16(bloomwall, nic):
    program = bloomwall.attach_list("11.0.0.0/8", "13.0.0.0/8", options=["--fpr", 0.5])
    assert len(get_dropped_keys(program, [f"{a}.{b}.0.1" for a in (11, 13) for b in range(256)])) == 512
    for first in range(20, 60):
        assert len(get_dropped_keys(program, [f"{first}.{b}.0.1" for b in range(64)])) < 64


def generate_mixed_keys(rng):
    """Networks, names and addresses together. No unlisted key matches an entry of another kind."""
    parts = [generate_networks(rng), generate_names(rng)]
    hosts = [format_ipv4((101 << 24) + 2 * i) for i in range(KEY_COUNT)] + [f"3fff::{i + 1}" for i in range(KEY_COUNT)]
    unlisted_hosts = [format_ipv4((101 << 24) + 2 * i + 1) for i in range(KEY_COUNT)] + [
        f"3fff::1:{i}" for i in range(KEY_COUNT)
    ]
    return (
        [*parts[0][0], *parts[1][0], *hosts],
        [*parts[0][1], *parts[1][1], *hosts],
        [*parts[0][2][:KEY_COUNT], *parts[1][2][:KEY_COUNT], *unlisted_hosts],
    )


@pytest.mark.parametrize("kind", KINDS)
def test_exact_stage_rejects_every_false_positive(bloomwall, nic, rng, kind):
    lines, listed, unlisted = generate_mixed_keys(rng)
    program = bloomwall.attach_list(*lines, options=["--filter", kind])
    assert get_dropped_keys(program, listed) == listed
    assert get_dropped_keys(program, unlisted) == []
    assert bloomwall.get_packet_counts()["overruled"] > 0


@pytest.mark.parametrize("kind", KINDS)
def test_false_positives_never_drop_allowed_or_guarded_keys(bloomwall, peer, host, rng, kind):
    lines, listed, unlisted = generate_mixed_keys(rng)
    gateways = [f"192.0.2.{i}" for i in range(2, 100)]
    resolvers = [f"198.51.100.{i}" for i in range(1, 100)]
    neighbours = [f"{prefix}{i}" for prefix in ("10.1.1.", "192.168.0.", "fe80::") for i in range(100)]
    host.run_ip(*(f"route add default via {gateway} metric {i}" for i, gateway in enumerate(gateways)))
    Path("/etc/resolv.conf").write_text("".join(f"nameserver {address}\n" for address in resolvers))
    allowed, live_allowed, unprotected = unlisted[0::3] + listed[::50], unlisted[1::3], unlisted[2::3]

    program = bloomwall.attach_list(
        *lines, "10.0.0.0/8", options=["--filter", kind, "--fpr", 0.9, "--allow", write_list("allowed", *allowed)]
    )
    bloomwall("allow", "-", input="\n".join(live_allowed))
    assert get_dropped_keys(program, unprotected), "the test requires false positives, but there are none"
    assert get_dropped_keys(program, allowed + live_allowed + gateways + resolvers + neighbours) == []
