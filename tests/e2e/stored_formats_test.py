"""The image, journal and feed cache that the release wrote load completely in the current build.

tests/fixtures/README.md describes the files.
"""

import json
import shutil
import struct
import time
from pathlib import Path

import pytest

from support import stored_formats
from support.bpf import REPLY, Program
from support.feeds import FeedServer, encode_lines, make_response_handler
from support.keys import build_probe_frame, get_dropped_keys
from support.stored_formats import (
    CACHE_DIRECTORY,
    FEED_ETAG,
    FEED_KEYS,
    FEED_LAST_MODIFIED,
    FEED_PATH,
    FEED_PORT,
    FEED_URL,
    FIXTURE_DIRECTORY,
    JOURNAL_BOOT_ID,
    JOURNAL_PATH,
)

# Every entry of tests/fixtures/lists/, as (verdict, list, line, keys at the limits of the entry).
IMAGE_ENTRIES = [
    ("blocked", "addresses.txt", 2, ["203.0.113.7"]),
    ("blocked", "addresses.txt", 3, ["198.51.100.0", "198.51.100.8", "198.51.100.10", "198.51.100.127"]),
    ("blocked", "addresses.txt", 4, ["203.0.113.20", "203.0.113.29"]),
    ("blocked", "addresses.txt", 6, ["2001:db8:1::7"]),
    ("blocked", "addresses.txt", 7, ["2001:db8:2::", "2001:db8:2:ffff:ffff:ffff:ffff:ffff"]),
    ("blocked", "addresses.txt", 8, ["2001:db8:3::5", "2001:db8:3::9"]),
    ("blocked", "names.txt", 2, ["exact.example"]),
    ("blocked", "names.txt", 3, ["tree.example", "a.b.tree.example", "a.good.tree.example"]),
    ("blocked", "names.txt", 4, ["adblock.example", "a.adblock.example"]),
    ("allowed", "names.txt", 5, ["ok.adblock.example", "a.ok.adblock.example"]),
    ("blocked", "names.txt", 6, ["xn--bcher-kva.example"]),
    ("blocked", "subdomains.rpz", 2, ["a.below.example"]),
    ("allowed", "allowed.txt", 1, ["198.51.100.9"]),
    ("allowed", "allowed.txt", 2, ["2001:db8:2:1::", "2001:db8:2:1:ffff:ffff:ffff:ffff"]),
    ("allowed", "allowed.txt", 3, ["good.tree.example"]),
]
# Keys just outside the entries of both the image and the journal.
UNLISTED_KEYS = [
    *("203.0.113.6", "203.0.113.8", "203.0.113.19", "203.0.113.30", "198.51.99.255", "198.51.100.128"),
    *("2001:db8:1::6", "2001:db8:1::8", "2001:db8:3::", "2001:db8:3::4", "2001:db8:3::a"),
    *("a.exact.example", "subtree.example", "below.example", "path.example"),
]
# (name, allow, entries, skipped, unreadable)
IMAGE_LISTS = [
    ("image(addresses.txt)", False, 6, 0, 1),
    ("image(names.txt)", False, 5, 1, 0),
    ("image(subdomains.rpz)", False, 1, 0, 0),
    ("image(allowed.txt)", True, 3, 0, 0),
]

EXPIRING_KEY, TTL_SECONDS = "203.0.113.99", 3650 * 86400
# The journal's entries without a TTL, as (action, key, keys that the kernel drops or passes for it).
JOURNAL_ENTRIES = [
    # 192.0.2.2 was the default gateway, which the guard excluded from the ban.
    ("ban", "192.0.2.0/24", ["192.0.2.0", "192.0.2.3", "192.0.2.255"]),
    ("ban", "198.51.100.0/25", ["198.51.100.0", "198.51.100.127"]),
    ("ban", "203.0.113.1", ["203.0.113.1"]),
    ("ban", "203.0.113.20-203.0.113.29", ["203.0.113.20", "203.0.113.29"]),
    ("ban", "2001:db8:1::1", ["2001:db8:1::1"]),
    ("ban", "2001:db8:2::/48", ["2001:db8:2::", "2001:db8:2:ffff:ffff:ffff:ffff:ffff"]),
    ("ban", "2001:db8:3::5-2001:db8:3::9", ["2001:db8:3::5", "2001:db8:3::9"]),
    ("ban", "exact.example", ["exact.example"]),
    ("ban", "*.tree.example", ["tree.example", "a.b.tree.example"]),
    ("allow", "198.51.100.9", ["198.51.100.9"]),
    ("allow", "203.0.113.4", ["203.0.113.4"]),
    ("allow", "2001:db8:2:1::/64", ["2001:db8:2:1::1"]),
    ("allow", "good.tree.example", ["good.tree.example"]),
]
EXCLUDED_GATEWAY, DELETED_KEYS = "192.0.2.2", ["203.0.113.2", "203.0.113.3", "deleted.example"]
# The wall-clock time of the first batch, which has the TTL: after the 32-byte file header, and the
# batch's size, boot id and boot time.
WALL_TIME_MS_OFFSET = 56


def install_fixture(name, destination):
    """Copies the fixture file `name` to `destination`, with the permissions that the release sets."""
    destination.parent.mkdir(mode=0o700, exist_ok=True)
    shutil.copyfile(FIXTURE_DIRECTORY / name, destination)
    destination.chmod(0o600)


def assert_image_is_loaded(binary):
    """Asserts the lists, options, `check` results and kernel verdicts of the attached file "image"."""
    status = binary.get_status()
    assert [
        (Path(row["name"]).name, row["allow"], row["entries"], row["skipped"], row["unreadable"])
        for row in status["lists"]
    ] == IMAGE_LISTS
    assert (status["filter"], status["exact"]) == ("cuckoo", False)
    assert 0 < status["expected_rate"] <= 1e-9

    expected = {key: (verdict, f"image({name})", line) for verdict, name, line, keys in IMAGE_ENTRIES for key in keys}
    assert {
        key: (result["verdict"], Path(result["list"]).name, result["line"])
        for key, result in zip(expected, binary.check_keys(*expected), strict=True)
    } == expected
    assert {result["verdict"] for result in binary.check_keys(*UNLISTED_KEYS)} == {"unlisted"}

    program = Program.from_xdp()
    blocked_keys = [key for key, (verdict, _, _) in expected.items() if verdict == "blocked"]
    assert get_dropped_keys(program, [*expected, *UNLISTED_KEYS]) == blocked_keys
    assert program.get_verdict(build_probe_frame("exact.example")) == REPLY


def test_current_build_loads_the_release_image(nic, bloomwall):
    shutil.copyfile(FIXTURE_DIRECTORY / "image", "image")
    bloomwall("attach", nic, "image")
    assert_image_is_loaded(bloomwall)


def test_release_loads_an_image_of_the_current_build(nic, bloomwall, release):
    stored_formats.compile_image(bloomwall, "image")
    release("attach", nic, "image")
    assert_image_is_loaded(release)


def attach_with_journal(bloomwall, boot_id):
    stored_formats.set_boot_id(boot_id)
    install_fixture("journal", JOURNAL_PATH)
    bloomwall("attach", "eth0")


def assert_journal_is_loaded(bloomwall, added_bans=()):
    """Asserts the entries without a TTL and their verdicts. Returns EXPIRING_KEY's seconds left, or 0."""
    entries = json.loads(bloomwall("bans", "--json").stdout)
    expected = JOURNAL_ENTRIES + [("ban", key, [key]) for key in added_bans]
    assert sorted(
        (entry["action"], entry["key"], entry["seconds_left"]) for entry in entries if entry["key"] != EXPIRING_KEY
    ) == sorted((action, key, None) for action, key, _ in expected)

    banned_keys = [key for action, _, keys in expected if action == "ban" for key in keys]
    allowed_keys = [key for action, _, keys in expected if action == "allow" for key in keys]
    probes = [*banned_keys, *allowed_keys, EXCLUDED_GATEWAY, *DELETED_KEYS, *UNLISTED_KEYS]
    assert get_dropped_keys(Program.from_xdp(), probes) == banned_keys
    assert [key for key, result in zip(probes, bloomwall.check_keys(*probes)) if result["blocked"]] == banned_keys
    return next((entry["seconds_left"] for entry in entries if entry["key"] == EXPIRING_KEY), 0)


def test_release_journal_loads_in_the_same_boot(nic, bloomwall):
    """Within one boot an entry ages by the uptime, so this result does not depend on the date."""
    attach_with_journal(bloomwall, JOURNAL_BOOT_ID)
    seconds_left = assert_journal_is_loaded(bloomwall)
    assert TTL_SECONDS - time.clock_gettime(time.CLOCK_BOOTTIME) - 1 <= seconds_left <= TTL_SECONDS
    assert Program.from_xdp().get_dropped_sources(EXPIRING_KEY) == [EXPIRING_KEY]


def test_release_journal_loads_after_a_reboot(nic, bloomwall):
    """Across boots an entry ages by the wall clock, so the expected TTL is computed from the date."""
    (written_ms,) = struct.unpack_from("<Q", (FIXTURE_DIRECTORY / "journal").read_bytes(), WALL_TIME_MS_OFFSET)

    def get_expected_seconds_left():
        return max(0, TTL_SECONDS - max(0, time.time() - written_ms / 1000))

    upper_bound = get_expected_seconds_left()
    attach_with_journal(bloomwall, "00000000-0000-4000-8000-000000000001")
    seconds_left = assert_journal_is_loaded(bloomwall)
    assert get_expected_seconds_left() - 2 <= seconds_left <= upper_bound + 2


def test_release_journal_keeps_its_entries_after_an_add(nic, bloomwall):
    attach_with_journal(bloomwall, JOURNAL_BOOT_ID)
    bloomwall("add", "203.0.113.200")
    bloomwall("detach")
    bloomwall("attach", nic)
    assert assert_journal_is_loaded(bloomwall, added_bans=["203.0.113.200"])


@pytest.fixture
def feed_cache():
    for path in (FIXTURE_DIRECTORY / "feeds").iterdir():
        install_fixture(f"feeds/{path.name}", CACHE_DIRECTORY / path.name)


def assert_cached_feed_is_loaded(bloomwall):
    assert get_dropped_keys(Program.from_xdp(), FEED_KEYS + UNLISTED_KEYS) == FEED_KEYS
    assert [(result["list"], result["line"]) for result in bloomwall.check_keys(*FEED_KEYS)] == [
        (FEED_URL, line) for line in range(1, len(FEED_KEYS) + 1)
    ]


def test_release_feed_cache_loads_offline(nic, bloomwall, feed_cache):
    bloomwall("attach", nic, FEED_URL)
    assert_cached_feed_is_loaded(bloomwall)


def test_release_feed_cache_makes_the_next_request_conditional(nic, bloomwall, cleanup, feed_cache):
    server = FeedServer(cleanup, port=FEED_PORT)
    server.add_route(FEED_PATH, make_response_handler(status=304))
    bloomwall("attach", nic, FEED_URL)
    assert_cached_feed_is_loaded(bloomwall)

    # The second request uses the metadata that the current build stored after the 304.
    server.add_route(FEED_PATH, make_response_handler(encode_lines(*FEED_KEYS, UNLISTED_KEYS[0])))
    bloomwall("reload")
    assert get_dropped_keys(Program.from_xdp(), UNLISTED_KEYS) == UNLISTED_KEYS[:1]
    assert [
        (request.headers["If-None-Match"], request.headers["If-Modified-Since"]) for request in server.requests
    ] == [(FEED_ETAG, FEED_LAST_MODIFIED)] * 2
