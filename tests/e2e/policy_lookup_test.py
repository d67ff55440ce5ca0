"""`check` agrees with the kernel's verdicts and with an independent model of the precedence rules."""

import ipaddress
import itertools
import json
import os
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from support.bpf import Program
from support.keys import format_ipv4, format_ipv6, get_dropped_keys
from support.model import LOCAL_BLOCKS, Range, make_address
from support.product import write_list
from support.system import get_test_setting, wait_until

GATEWAYS = ["203.0.113.77", "2001:db8:5::4d"]
# A random range stays inside one region. No region contains the source address of the DNS probes,
# whose verdict would hide that of the name. Two contain a gateway, and five contain local blocks.
IPV4_REGIONS = "203.0.113.0/24", "198.18.0.0/15", "8.0.0.0/6", "192.160.0.0/11", "224.0.0.0/3"
IPV6_REGIONS = "2001:db8:5::/120", "2001:db8:100::/40", "fc00::/6", "::/120"
REGIONS = list(map(ipaddress.ip_network, IPV4_REGIONS + IPV6_REGIONS))
DOMAINS = [
    ".".join([*labels, "zone.example"]) for depth in range(4) for labels in itertools.product("ab", repeat=depth)
]
SELF, BELOW, TREE = frozenset({"self"}), frozenset({"below"}), frozenset({"self", "below"})
BLOCK_FORMATS = {SELF: ["{}", "0.0.0.0 {}"], BELOW: ["*.{} CNAME ."], TREE: ["*.{}", "||{}^"]}
EXCEPTION_FORMATS = {SELF: ["{} CNAME rpz-passthru."], BELOW: ["*.{} CNAME rpz-passthru."], TREE: ["@@||{}^"]}
LIVE_INDEX = Path("/run/bloomwall/default/live-index")


class NameRule(NamedTuple):
    domain: str
    scope: frozenset

    @property
    def text(self):
        return self.domain if self.scope == SELF else f"*.{self.domain}"


def is_match(rule, probe):
    """`rule` is a Range or a NameRule, and `probe` is an IP address object or a name."""
    if isinstance(rule, Range):
        return not isinstance(probe, str) and rule.contains_address(probe)
    return isinstance(probe, str) and (
        "self" in rule.scope and probe == rule.domain or "below" in rule.scope and probe.endswith(f".{rule.domain}")
    )


def normalize_key(key):
    """Removes the notation from a range, which is the same live entry however it is written."""
    return key._replace(text="") if isinstance(key, Range) else key


class PolicyModel:
    """Allowed keys outrank the lock-out guard, which outranks bans and blocklists.

    An exception cancels the rules of its own list only.
    """

    def __init__(self, is_guarded):
        self.is_guarded = is_guarded
        self.blocked, self.allowed = {}, {}  # by (list name, line number)
        self.live_bans, self.live_allows = set(), set()

    def is_spared(self, rule, probe):
        return (
            self.is_guarded
            and isinstance(rule, Range)
            and (
                str(probe) in GATEWAYS
                or any(block.contains_address(probe) and rule.contains_range(block) for block in LOCAL_BLOCKS)
            )
        )

    def get_verdict(self, probe):
        allowing_lists = {name for (name, _), rule in self.allowed.items() if is_match(rule, probe)}
        if any(name.startswith("allow") for name in allowing_lists) or any(
            is_match(rule, probe) for rule in self.live_allows
        ):
            return "allowed"
        rules = [(name, rule) for (name, _), rule in self.blocked.items()] + [("", rule) for rule in self.live_bans]
        matches = [(name, rule) for name, rule in rules if is_match(rule, probe)]
        if any(name not in allowing_lists and not self.is_spared(rule, probe) for name, rule in matches):
            return "blocked"
        if allowing_lists and not (self.is_guarded and str(probe) in GATEWAYS):
            return "allowed"
        return "spared" if matches else "unlisted"

    def apply_command(self, command, keys):
        """Applies a live edit, and returns those of `keys` that had no live entry before it."""
        keys = set(map(normalize_key, keys))
        absent_keys = keys - self.live_bans - self.live_allows
        if command == "add":
            self.live_bans |= keys
        elif command == "allow":
            self.live_allows |= keys
        else:
            self.live_bans -= keys
            if command == "del":
                self.live_allows -= keys
        return absent_keys


class KeyGenerator:
    """Builds ranges from a few addresses in each region, so that they nest, touch and overlap."""

    def __init__(self, rng):
        self._rng = rng
        self._addresses = {}
        for region in REGIONS:
            numbers = [int(region[rng.randrange(region.num_addresses)]) for _ in range(3)]
            for exempt in *LOCAL_BLOCKS, *map(Range.parse, GATEWAYS):
                numbers += [int(address) for address in exempt.get_boundary_addresses() if address in region]
            self._addresses[region] = [make_address(region.version, number) for number in numbers]

    def generate_range(self):
        region = self._rng.choice(REGIONS)
        address, other = self._rng.choices(self._addresses[region], k=2)
        prefix_length = self._rng.choice(
            [self._rng.randint(region.prefixlen, region.max_prefixlen), region.prefixlen + self._rng.randrange(4)]
        )
        network = ipaddress.ip_network((address, prefix_length), strict=False)
        return Range.parse(
            self._rng.choice([str(address), str(network), f"{min(address, other)}-{max(address, other)}"])
        )

    def generate_key(self, scopes=(SELF, TREE)):
        if self._rng.random() < 0.25:
            return NameRule(self._rng.choice(DOMAINS), self._rng.choice(scopes))
        return self.generate_range()


def write_random_list(name, line_count, model, generator, rng, is_allowlist=False):
    """Writes the file `name`, adds its rules to `model`, and returns `name`."""
    lines = []
    for line_number in range(1, line_count + 1):
        rule = generator.generate_key([SELF, BELOW, TREE])
        is_exception = not is_allowlist and line_number > 1 and rng.random() < 0.25
        (model.allowed if is_allowlist or is_exception else model.blocked)[name, line_number] = rule
        if isinstance(rule, Range):
            lines.append(f"add exceptions {rule.text} nomatch" if is_exception else rule.text)
        else:
            formats = EXCEPTION_FORMATS if is_exception else BLOCK_FORMATS
            lines.append(rng.choice(formats[rule.scope]).format(rule.domain))
    return write_list(name, *lines)


def list_probes(keys):
    """Returns the addresses on both sides of every boundary of `keys`, followed by names.

    Every run of addresses with one verdict has a probe, so the probes inside a range represent it exactly.
    """
    ranges = [key for key in keys if isinstance(key, Range)] + LOCAL_BLOCKS + list(map(Range.parse, GATEWAYS))
    addresses = {address for key in ranges for address in key.get_boundary_addresses()}
    names = [*DOMAINS, *(f"other.{domain}" for domain in DOMAINS), "unrelated.example"]
    return sorted(addresses, key=ipaddress.get_mixed_type_key) + names


def list_blocked_flags(key, verdicts):
    """Returns whether each probe of `key` is blocked. `verdicts` has the verdict of each probe."""
    if isinstance(key, Range):
        probes = [probe for probe in verdicts if is_match(key, probe)]
    else:
        # A wildcard asks about the name and about a subdomain that has no rule of its own.
        probes = [key.domain] if key.scope == SELF else [key.domain, f"other.{key.domain}"]
    return [verdicts[probe] == "blocked" for probe in probes]


def assert_reported_rule_matches(model, probe, result):
    """The rule in `result` must match `probe`, and exist in the list or the live entries that it names."""
    is_allowed = result["verdict"] == "allowed"
    if result["live"]:
        rules = model.live_allows if is_allowed else model.live_bans
    else:
        rules = [(model.allowed if is_allowed else model.blocked)[Path(result["list"]).name, result["line"]]]
    if isinstance(probe, str):
        rules = [rule for rule in rules if rule.text == result["rule"]]
    else:
        rules = [rule for rule in rules if normalize_key(rule) == normalize_key(Range.parse(result["rule"]))]
    assert any(is_match(rule, probe) for rule in rules), result
    assert is_allowed or model.is_spared(rules[0], probe) == (result["verdict"] == "spared"), result


def assert_check_matches_model(bloomwall, model, verdicts, keys, options=()):
    """Runs `check` on each probe of `verdicts` and each of `keys`. Returns the results for the probes."""
    results = bloomwall.check_keys(*verdicts, *(key.text for key in keys), options=options)
    probe_results, key_results = results[: len(verdicts)], results[len(verdicts) :]
    for (probe, verdict), result in zip(verdicts.items(), probe_results, strict=True):
        assert (result["verdict"], result["blocked"]) == (verdict, verdict == "blocked"), result
        assert not result["partly"], result
        if verdict != "unlisted":
            assert_reported_rule_matches(model, probe, result)
    for key, result in zip(keys, key_results, strict=True):
        flags = list_blocked_flags(key, verdicts)
        assert (result["blocked"], result["partly"]) == (any(flags), any(flags) and not all(flags)), result
    return probe_results


def get_drops_by_rule_set(bloomwall):
    return Counter({**bloomwall.get_drops_by_list(), "live": bloomwall.get_status()["live"]["dropped"]["packets"]})


def assert_instance_matches_model(bloomwall, model, verdicts, keys):
    drops_before = get_drops_by_rule_set(bloomwall)
    assert get_dropped_keys(Program.from_xdp(), map(str, verdicts)) == [
        str(probe) for probe, verdict in verdicts.items() if verdict == "blocked"
    ]
    results = assert_check_matches_model(bloomwall, model, verdicts, keys)
    # The kernel attributes each drop to the list that `check` names.
    assert get_drops_by_rule_set(bloomwall) - drops_before == Counter(
        "live" if result["live"] else Path(result["list"]).name for result in results if result["blocked"]
    )


@pytest.fixture
def gateways(host):
    """Default routes on a second interface, so that eth0 counts only the test's frames."""
    host.add_idle_nic("uplink")
    host.run_ip("link set uplink up", "link set uplink-far up")
    host.run_ip("address add 203.0.113.1/24 dev uplink", "address add 2001:db8:5::1/64 dev uplink")
    host.run_ip(*(f"route add default via {gateway}" for gateway in GATEWAYS))


@pytest.mark.parametrize("iteration", range(get_test_setting("POLICIES", 6, in_guest=1)))
def test_check_matches_kernel_and_model_for_random_policies(nic, gateways, bloomwall, rng, iteration):
    model, generator = PolicyModel(is_guarded=iteration % 3 != 2), KeyGenerator(rng)
    lists = [write_random_list(f"block{index}", 8, model, generator, rng) for index in range(3)]
    allowlists = [write_random_list(f"allow{index}", 2, model, generator, rng, is_allowlist=True) for index in range(2)]
    options = [f"--allow={name}" for name in allowlists] + ([] if model.is_guarded else ["--block-local"])
    live_keys = [generator.generate_key() for _ in range(30)]
    keys = [*live_keys, *(generator.generate_range() for _ in range(60)), *(NameRule(name, TREE) for name in DOMAINS)]
    probes = list_probes([*keys, *model.blocked.values(), *model.allowed.values()])

    verdicts = {probe: model.get_verdict(probe) for probe in probes}
    assert_check_matches_model(bloomwall, model, verdicts, keys, [*(f"--list={name}" for name in lists), *options])
    bloomwall("attach", nic, *lists, *options, "--strict")
    assert_instance_matches_model(bloomwall, model, verdicts, keys)

    for command in rng.choices(["add", "allow", "del", "del --keep-allow"], weights=[4, 2, 2, 2], k=12):
        batch = rng.sample(live_keys, 2 if command == "allow" else 5)
        print(command, *(key.text for key in batch))
        absent_keys = model.apply_command(command, batch)
        verdicts = {probe: model.get_verdict(probe) for probe in probes}
        # `del` exits with 1 if a key had no live entry and another rule blocks it.
        status = command.startswith("del") and any(any(list_blocked_flags(key, verdicts)) for key in absent_keys)
        bloomwall(*command.split(), *(key.text for key in batch), status=int(status))
        assert_instance_matches_model(bloomwall, model, verdicts, keys)

    bloomwall("reload")
    assert_instance_matches_model(bloomwall, model, verdicts, keys)


def test_wildcard_is_blocked_in_part_when_its_apex_is_allowed(nic, bloomwall):
    bloomwall.attach_list("*.example.com")
    bloomwall("allow", "example.com")
    assert get_dropped_keys(Program.from_xdp(), ["example.com", "www.example.com"]) == ["www.example.com"]
    output = bloomwall("check", "*.example.com").stdout
    assert output.startswith("*.example.com is blocked in part by *.example.com at ")


class LiveModel:
    """Runs live edits on keys that do not overlap, and records the entries that must result."""

    def __init__(self, bloomwall, rng):
        self._bloomwall, self._rng = bloomwall, rng
        self._numbers = itertools.count()
        self._probes = {}
        self._sample = set()
        self._entries = {}  # by (action, key): whether the entry expires

    def generate_keys(self, count):
        keys = []
        for number in itertools.islice(self._numbers, count):
            # A permutation, so that the keys of all batches interleave in sorted order.
            number = number * 40503 % (1 << 18)
            ipv4, ipv6 = format_ipv4((11 << 24) + (number << 8)), format_ipv6(0x20010DB8 << 96 | number << 64)
            name = f"host{number}.example"
            key, probe = self._rng.choice(
                [(ipv4, ipv4)] * 6
                + [(f"{ipv4}/25", ipv4), (ipv6, ipv6), (f"{ipv6}/64", ipv6), (name, name), (f"*.{name}", f"www.{name}")]
            )
            self._probes[key] = probe
            keys.append(key)
        return keys

    def run_edit(self, command, keys, *options):
        """Runs `add`, `allow` or `del` on `keys`. Later assertions probe a sample of them."""
        self._bloomwall(command, "-", *options, input="\n".join(keys))
        self._sample.update(self._rng.sample(keys, min(len(keys), 40)))
        for key in keys:
            if command != "del":
                self._entries["ban" if command == "add" else "allow", key] = "--ttl" in options
                continue
            self._entries.pop(("ban", key), None)
            if "--keep-allow" not in options:
                self._entries.pop(("allow", key), None)

    def expire_bans(self, keys):
        """Shortens the bans of `keys` to a second, and waits until the kernel passes them."""
        self.run_edit("add", keys, "--ttl", "1s")
        probes = [self._probes[key] for key in keys]
        wait_until(lambda: not get_dropped_keys(Program.from_xdp(), probes), "the bans to expire")
        for key in keys:
            del self._entries["ban", key]

    def assert_matches_instance(self):
        rows = json.loads(self._bloomwall("bans", "--json").stdout)
        entries = {(row["action"], row["key"]): row["seconds_left"] is not None for row in rows}
        assert sorted(entries.items() ^ self._entries.items())[:10] == []
        assert len(rows) == self._bloomwall.get_status()["live"]["entries"] == len(self._entries)

        keys = sorted(self._sample)
        probes = [self._probes[key] for key in keys]
        expected = [
            ("allowed", key)
            if ("allow", key) in self._entries
            else ("blocked", key)
            if ("ban", key) in self._entries
            else ("unlisted", None)
            for key in keys
        ]
        assert [(result["verdict"], result.get("rule")) for result in self._bloomwall.check_keys(*probes)] == expected
        blocked = [probe for probe, (verdict, _) in zip(probes, expected) if verdict == "blocked"]
        assert get_dropped_keys(Program.from_xdp(), probes) == blocked

        # An IPv4 key is the only one in its /24, and fills at most half of it.
        addresses = [probe for probe in probes if probe.endswith(".0")]
        results = self._bloomwall.check_keys(*(f"{address}/24" for address in addresses))
        assert [(result["blocked"], result["partly"]) for result in results] == [
            (address in blocked, address in blocked) for address in addresses
        ]


# More records than fit in the 64 kB of unindexed journal at which a level of the index is written.
BATCH_SIZE = 3500


@pytest.fixture
def live_model(nic, bloomwall, rng):
    bloomwall.attach_list("203.0.113.7")
    return LiveModel(bloomwall, rng)


def test_edits_of_keys_from_earlier_batches(live_model, bloomwall):
    oldest, older, newer = map(live_model.generate_keys, (6 * BATCH_SIZE, 2 * BATCH_SIZE, BATCH_SIZE))
    live_model.run_edit("add", oldest)
    live_model.run_edit("add", older, "--ttl", "1h")
    live_model.run_edit("add", newer)
    live_model.assert_matches_instance()

    def select_keys(start, stop):
        return oldest[start:stop] + older[start:stop] + newer[start:stop]

    edits = [
        lambda: live_model.run_edit("del", select_keys(0, 200)),
        lambda: live_model.run_edit("add", select_keys(100, 300), "--ttl", "2h"),
        lambda: live_model.run_edit("add", select_keys(250, 400)),
        lambda: live_model.run_edit("allow", select_keys(350, 500)),
        lambda: live_model.run_edit("del", select_keys(450, 550), "--keep-allow"),
        lambda: live_model.expire_bans(select_keys(550, 650)),
        lambda: live_model.run_edit("add", select_keys(600, 620)),
        lambda: live_model.run_edit("del", oldest[1000 : 1000 + BATCH_SIZE] + select_keys(480, 490)),
    ]
    for edit in edits:
        # The edit is first in the journal's unindexed tail, and then in a level of the index.
        edit()
        live_model.assert_matches_instance()
        live_model.run_edit("add", live_model.generate_keys(BATCH_SIZE))
        live_model.assert_matches_instance()
    bloomwall("reload")
    live_model.assert_matches_instance()


def truncate_files(paths, get_size):
    for path in paths:
        os.truncate(path, get_size(path.stat().st_size))


# Each takes the index files in ascending order of size.
INDEX_FAULTS = {
    "directory deleted": lambda paths: shutil.rmtree(LIVE_INDEX),
    "smallest file deleted": lambda paths: paths[0].unlink(),
    "largest file deleted": lambda paths: paths[-1].unlink(),
    "files emptied": lambda paths: truncate_files(paths, lambda size: 0),
    "files halved": lambda paths: truncate_files(paths, lambda size: size // 2),
    "largest file one byte short": lambda paths: truncate_files(paths[-1:], lambda size: size - 1),
}


@pytest.mark.parametrize("fault", INDEX_FAULTS)
def test_damaged_live_index_changes_no_result(live_model, fault):
    older, newer = map(live_model.generate_keys, (4 * BATCH_SIZE, BATCH_SIZE))
    live_model.run_edit("add", older)
    live_model.run_edit("del", older[:100])
    live_model.run_edit("add", newer, "--ttl", "1h")
    live_model.run_edit("del", older[100:200] + newer[:100])

    paths = sorted(LIVE_INDEX.glob("*"), key=lambda path: path.stat().st_size)
    assert paths, f"{LIVE_INDEX} has no files"
    INDEX_FAULTS[fault](paths)
    live_model.assert_matches_instance()
    live_model.run_edit("del", older[200:300])
    live_model.assert_matches_instance()
    live_model.run_edit("add", older[:50] + live_model.generate_keys(BATCH_SIZE))
    live_model.assert_matches_instance()
