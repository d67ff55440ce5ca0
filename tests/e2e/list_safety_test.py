"""Lists that would cut the host off or turn protection off. tests/unit/list_safety_test.c has the limits."""

from pathlib import Path

import pytest

from support.bpf import Program
from support.feeds import FeedServer, make_feed_handler, make_response_handler
from support.keys import get_dropped_keys
from support.product import write_list

LISTED, PRIVATE = "203.0.113.7", "192.168.1.30"


@pytest.fixture
def web(cleanup):
    return FeedServer(cleanup)


@pytest.mark.parametrize("entries", [["0.0.0.0/1", "128.0.0.0/1"], ["2000::/3"], ["||com^"]], ids=str)
def test_wide_list_requires_force(nic, bloomwall, entries):
    write_list("wide", LISTED, *entries)
    for command in ("attach", nic), ("compile", "-o", "image"), ("check", LISTED, "--list"):
        error = bloomwall.run_failing(*command, "wide")
        assert "wide:2: " in error and "--force" in error
    bloomwall("compile", "-o", "image", "wide", "--force")
    assert "image(wide):2: " in bloomwall.run_failing("attach", nic, "image")
    bloomwall("attach", nic, "image", "--force")


def test_list_of_only_exceptions_requires_allow(nic, bloomwall):
    write_list("exceptions", "@@||ok.example^")
    assert "--allow" in bloomwall.run_failing("attach", nic, "exceptions", "--force")
    bloomwall.attach_list(LISTED, options=["--allow", "exceptions"])


def test_wide_allow_feed_requires_trusted(nic, bloomwall, web):
    url = web.add_route("/allow", make_feed_handler("0.0.0.0/0"))
    arguments = "attach", nic, write_list("list", LISTED), "--allow", url
    assert "would allow every address" in bloomwall.run_failing(*arguments)
    bloomwall(*arguments, "--trusted")


@pytest.mark.parametrize("options", [[], ["--trusted"]], ids=["untrusted", "trusted"])
def test_private_address_and_public_suffix_require_trusted(nic, bloomwall, web, options):
    url = web.add_route("/list", make_feed_handler(LISTED, PRIVATE, "||co.uk^", "||ads.example^"))
    bloomwall("attach", nic, url, *options)
    assert Program.from_xdp().get_dropped_sources(LISTED, PRIVATE) == ([LISTED, PRIVATE] if options else [LISTED])
    results = bloomwall.check_keys("ads.example", "unlisted.co.uk")
    assert [result["blocked"] for result in results] == [True, bool(options)]


def test_images_are_checked_by_list_unless_untrusted(nic, bloomwall, web):
    for parity in 0, 1:
        write_list(f"list{parity}", *(f"{octet}.0.0.0/8" for octet in range(parity, 200, 2)))
    bloomwall("compile", "-o", "image", "list0", "list1")
    bloomwall("check", "8.0.0.1", "--list", "image")
    url = web.add_route("/image", make_response_handler(Path("image").read_bytes()))
    assert "--force" in bloomwall.run_failing("attach", nic, url)


def test_allowlist_in_untrusted_image_is_checked(nic, bloomwall, web):
    bloomwall("compile", "-o", "image", write_list("list", LISTED), "--allow", write_list("all", "0.0.0.0/0"))
    url = web.add_route("/image", make_response_handler(Path("image").read_bytes()))
    assert "would allow every address" in bloomwall.run_failing("attach", nic, url)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_allowlist_in_untrusted_image_applies_to_that_image_only(nic, bloomwall, web, is_trusted):
    keys = own, other, banned = "198.18.0.1", "198.18.0.2", "198.18.0.3"
    names = "own.example", "other.example", "banned.example"
    allowlist = write_list("allowed", "198.18.0.0/24", *names)
    bloomwall("compile", "-o", "image", write_list("own", own, names[0]), "--allow", allowlist)
    url = web.add_route("/image", make_response_handler(Path("image").read_bytes()))
    bloomwall("attach", nic, url, write_list("other", other, names[1]), *["--trusted"] * is_trusted)
    bloomwall("add", banned, names[2])
    expected = [] if is_trusted else [*keys[1:], *names[1:]]
    assert get_dropped_keys(Program.from_xdp(), [*keys, *names]) == expected
    assert [result["key"] for result in bloomwall.check_keys(*keys, *names) if result["blocked"]] == expected


@pytest.mark.parametrize("exception", ["add s 0.0.0.0/0 nomatch", "@@||com^"])
def test_wide_exception_in_feed_is_reported(nic, bloomwall, web, exception):
    url = web.add_route("/list", make_response_handler(f"{LISTED}\n{exception}\n".encode()))
    assert "very wide exceptions" in bloomwall("attach", nic, url).stderr


def test_downloaded_image_does_not_set_fpr(nic, bloomwall, web):
    addresses = [f"198.18.{n // 128}.{n % 128 * 2}" for n in range(2000)]
    bloomwall("compile", "-o", "image", write_list("list", *addresses), "--fpr", "0.5")
    url = web.add_route("/image", make_response_handler(Path("image").read_bytes()))
    assert "are ignored" in bloomwall("attach", nic, url, "--trusted").stderr
    unlisted = [f"198.18.{n // 128}.{n % 128 * 2 + 1}" for n in range(200)]
    assert Program.from_xdp().get_dropped_sources(addresses[0], *unlisted) == addresses[:1]
