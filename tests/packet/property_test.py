"""Seeded random lists and frames: the kernel, `check` and the naive model must agree."""

from collections import Counter
from os.path import basename

import pytest

from support import frames, model
from support.bpf import DROP, PASS, Program
from support.frames import DOT1AD, DOT1Q
from support.product import write_list
from support.system import get_test_setting

ROUNDS = get_test_setting("ROUNDS", 6, in_guest=1)


def generate_entries(rng, centres, count):
    versions = rng.choices([4, 6], k=count)
    return [model.generate_range(rng, version, centres[version]) for version in versions]


def generate_centres(rng):
    return {
        version: [rng.getrandbits(bits) for _ in range(rng.choice([1, 4, 40]))]
        for version, bits in model.ADDRESS_BITS.items()
    }


def write_entries(name, entries):
    return write_list(name, *(entry.text for entry in entries))


def get_boundary_probes(*lists):
    probes = {address for entries in lists for entry in entries for address in entry.get_boundary_addresses()}
    return sorted(probes, key=lambda probe: (probe.version, probe))


def assert_agreement(bloomwall, lists, allowed, options):
    names = [write_entries(f"list{index}", entries) for index, entries in enumerate(lists)]
    bloomwall("attach", "eth0", *names, "--allow", write_entries("allowed", allowed), "--force", *options)
    guarded = "--block-local" not in options
    probes = get_boundary_probes(allowed, model.LOCAL_BLOCKS, *lists)
    list_indexes = {probe: model.find_blocking_list(probe, lists, allowed, guarded) for probe in probes}
    blocked = {probe: names[index] for probe, index in list_indexes.items() if index is not None}

    assert Program.from_xdp().get_dropped_sources(*probes) == list(blocked)
    assert bloomwall.get_drops_by_list() == Counter(blocked.values())
    check_results = bloomwall.check_keys(*probes)
    assert {
        probe: basename(result["list"])
        for probe, result in zip(probes, check_results, strict=True)
        if result["blocked"]
    } == blocked


@pytest.mark.parametrize("round_index", range(ROUNDS))
def test_overlapping_lists_and_allowlists(nic, bloomwall, rng, round_index):
    centres = generate_centres(rng)
    lists = [generate_entries(rng, centres, rng.choice([1, 10, 60])) for _ in range(rng.randint(1, 5))]
    assert_agreement(bloomwall, lists, generate_entries(rng, centres, rng.choice([0, 3, 20])), ["--block-local"])


@pytest.mark.parametrize("round_index", range(ROUNDS))
def test_entries_around_the_local_blocks(nic, bloomwall, rng, round_index):
    def generate_range_around(block):
        bits = model.ADDRESS_BITS[block.version]
        first, last = (end + rng.choice([-300, -1, 0, 0, 1, 300]) for end in (block.first, block.last))
        ends = sorted(min(max(end, 0), 2**bits - 1) for end in (first, last))
        return model.Range.parse("-".join(str(model.make_address(block.version, end)) for end in ends))

    lists = [[generate_range_around(block) for block in rng.sample(model.LOCAL_BLOCKS, 8)] for _ in range(3)]
    assert_agreement(bloomwall, lists, [], [])


def test_every_prefix_length_in_one_load(nic, bloomwall):
    entries = [
        model.Range.parse(f"{model.make_address(version, 1 << bits - length)}/{length}")
        for version, bits in model.ADDRESS_BITS.items()
        for length in range(1, bits + 1)
    ]
    assert_agreement(bloomwall, [entries[::2], entries[1::2]], [], ["--block-local"])


@pytest.mark.parametrize(
    "version, first, span",
    [
        (4, 11 << 24, 2**24 * 80),
        (4, 11 << 24, 2**17),
        (6, 0x20010DB8 << 96, 2**64),
        (6, 0x20010DB8 << 96, 2**17),
    ],
    ids=["sparse IPv4", "dense IPv4", "one /64", "dense IPv6"],
)
def test_many_single_addresses(nic, bloomwall, rng, version, first, span):
    count = get_test_setting("ADDRESSES", 40000, in_guest=2000)
    listed = {first + rng.randrange(span) for _ in range(count)}
    program = bloomwall.attach_list(*(model.make_address(version, number) for number in listed))
    probes = [
        model.make_address(version, number + step)
        for number in rng.sample(sorted(listed), count // 10)
        for step in (-1, 0, 1)
    ]
    assert program.get_dropped_sources(*probes) == [probe for probe in probes if int(probe) in listed]


def mutate_frame(rng, frame):
    data = bytearray(frame)
    for _ in range(rng.randint(0, 3)):
        offset = rng.randrange(12, min(len(data), 64))
        change = rng.choice(["flip", "type", "insert", "delete"])
        if change == "flip":
            data[offset] ^= 1 << rng.randrange(8)
        elif change == "type":
            data[offset : offset + 2] = bytes.fromhex(rng.choice(["0800", "86dd", "8100", "8864", "0021", "0057"]))
        elif change == "insert":
            data[offset:offset] = rng.randbytes(rng.choice([1, 2, 4]))
        else:
            del data[offset]
    return bytes(data[: rng.choice([len(data), rng.randint(14, len(data))])])


@pytest.mark.parametrize("names", [[], ["never.sent.example"]], ids=["addresses", "with names"])
def test_mutated_frames(nic, bloomwall, rng, names):
    entries = [model.Range.parse(text) for text in ("203.0.113.0/25", "128.0.0.0/3", "2001:db8:bad::/48")]
    program = bloomwall.attach_list(*(entry.text for entry in entries), *names, options=["--force"])
    seeds = [
        frames.build_ethernet(frames.build_ip(source, payload=payload), tags=tags, pppoe=pppoe)
        for source in ("203.0.113.7", "203.0.113.135", "2001:db8:bad::7", "2001:db8:bac::7")
        for payload in (frames.build_udp(frames.build_dns_query("a.example"), port=53), frames.build_tcp(b"GET /"))
        for tags in ([], [DOT1Q], [DOT1AD, DOT1Q])
        for pppoe in (False, True)
    ]
    verdicts = Counter()
    for _ in range(get_test_setting("FRAMES", 20000, in_guest=1000)):
        frame = mutate_frame(rng, rng.choice(seeds))
        source = model.parse_source_address(frame)
        listed = source is not None and model.find_blocking_list(source, [entries]) is not None
        assert program.get_verdict(frame) == (DROP if listed else PASS), frame.hex()
        verdicts[listed] += 1
    packet_counts = bloomwall.get_packet_counts()
    assert packet_counts["passed"] == verdicts[False]
    assert packet_counts["dropped_ipv4"] + packet_counts["dropped_ipv6"] == verdicts[True]
