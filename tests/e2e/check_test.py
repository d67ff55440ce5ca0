"""`check` names the list, line and rule that decide a key."""

from pathlib import Path

import pytest

from support.bpf import Program
from support.keys import get_dropped_keys
from support.product import write_list

FIRST_LIST = ["# a title", "203.0.113.7", "", "198.18.0.0/16", "||ads.example^", "@@||ok.ads.example^", "10.0.0.0/8"]
SECOND_LIST = ["203.0.113.7", "198.18.1.1", "2001:db8::10-2001:db8::20", "exact.example"]
# key: verdict, list, line, rule
EXPECTED_RESULTS = {
    "203.0.113.7": ("blocked", "first", 2, "203.0.113.7"),
    "198.18.1.1": ("blocked", "first", 4, "198.18.0.0/16"),
    "198.18.8.0/24": ("blocked", "first", 4, "198.18.0.0/16"),
    "2001:DB8::0020": ("blocked", "second", 3, "2001:db8::10-2001:db8::20"),
    "A.B.Ads.Example.": ("blocked", "first", 5, "*.ads.example"),
    "exact.example": ("blocked", "second", 4, "exact.example"),
    "198.18.4.4": ("allowed", "allowed", 1, "198.18.4.4"),
    "x.ok.ads.example": ("allowed", "first", 6, "*.ok.ads.example"),
    "10.1.2.3": ("spared", "first", 7, "10.0.0.0/8"),
    "2001:db8::21": ("unlisted", "", None, None),
    "www.exact.example": ("unlisted", "", None, None),
}


@pytest.fixture
def lists():
    return write_list("first", *FIRST_LIST), write_list("second", *SECOND_LIST), write_list("allowed", "198.18.4.4")


@pytest.fixture
def instance(nic, bloomwall, lists):
    bloomwall("attach", nic, "first", "second", "--allow", "allowed")


def get_results(bloomwall, *options):
    return {
        key: (result["verdict"], Path(result.get("list", "")).name, result.get("line"), result.get("rule"))
        for key, result in zip(EXPECTED_RESULTS, bloomwall.check_keys(*EXPECTED_RESULTS, options=options), strict=True)
    }


def test_results_reflect_loaded_rules_after_files_change(instance, bloomwall):
    assert get_results(bloomwall) == EXPECTED_RESULTS
    write_list("first", "2001:db8::21", *reversed(FIRST_LIST))
    Path("second").unlink()
    assert get_results(bloomwall) == EXPECTED_RESULTS
    assert bloomwall.get_packet_counts() == {}


def test_list_option_gives_same_results_without_instance(lists, bloomwall):
    assert get_results(bloomwall, "--list", "first", "--list", "second", "--allow", "allowed") == EXPECTED_RESULTS


def test_keys_with_cr_line_endings_are_rejected(bloomwall):
    arguments = "check", "--list", write_list("names", "a.example"), "-"
    assert "CR alone" in bloomwall.run_failing(*arguments, input="# keys\ra.example\r")
    bloomwall(*arguments, input="# keys\r\na.example\r\n")


def test_skipped_lines_are_reported(bloomwall):
    write_list("urls", "https://a.example/", "https://b.example/login")
    assert "1 entry, 1 skipped" in bloomwall("check", "--list", "urls", "b.example", status=1).stderr
    assert bloomwall("check", "--list", write_list("names", "b.example"), "b.example").stderr == ""


@pytest.mark.parametrize("options", [[], ["--fpr=0.0001"]])
def test_exceptions_apply_to_their_own_list_only(nic, bloomwall, options):
    feed = write_list(
        "feed", "198.18.0.1", "||own.example.com^", "add s 0.0.0.0/0 nomatch", "add s ::/0 nomatch", "@@||com^"
    )
    other = write_list("other", "198.18.0.2", "198.19.0.0/16", "2001:db8::2", "||other.example.com^")
    bloomwall("attach", nic, feed, other, *options)
    bloomwall("add", "198.18.0.3", "banned.example.com")
    blocked = ["198.18.0.2", "198.19.1.1", "2001:db8::2", "www.other.example.com", "198.18.0.3", "banned.example.com"]
    keys = ["198.18.0.1", "own.example.com", *blocked]
    assert get_dropped_keys(Program.from_xdp(), keys) == blocked
    assert [result["key"] for result in bloomwall.check_keys(*keys) if result["blocked"]] == blocked


def test_text_output_and_exit_status(instance, bloomwall):
    directory = Path.cwd()
    assert bloomwall("check", "198.18.4.4", "198.18.4.5", "198.18.4.0/24", "198.19.0.0").stdout.splitlines() == [
        f"198.18.4.4 passes: allowed by 198.18.4.4 at {directory}/allowed:1",
        f"198.18.4.5 is blocked by 198.18.0.0/16 at {directory}/first:4",
        f"198.18.4.0/24 is blocked in part by 198.18.0.0/16 at {directory}/first:4",
        "198.19.0.0 passes: not listed",
    ]
    bloomwall("check", "198.18.4.4", "198.19.0.0", status=1)
    bloomwall("check", "198.18.4.5", "198.18.4.256", status=2)


def test_ranges_and_wildcards_are_blocked_fully_or_partly(nic, bloomwall):
    bloomwall.attach_list(
        "203.0.113.0/25", "203.0.113.128/25", "top.example", "*.tree.example", "*.below.example CNAME ."
    )
    expected_partly = {
        "203.0.113.0/24": False,
        "203.0.112.0/23": True,
        "*.a.tree.example": False,
        "*.top.example": True,
        "*.below.example": True,
    }
    results = bloomwall.check_keys(*expected_partly)
    assert {result["key"]: result["partly"] for result in results if result["blocked"]} == expected_partly


def test_standard_input_accepts_bom_crlf_and_comments(instance, bloomwall):
    file_content = "\ufeff203.0.113.7\r\n\r\n# seen today\r\n  198.19.0.0\t; twice\r\nexact.example"
    assert (
        bloomwall("check", "-", input=file_content).stdout
        == bloomwall("check", "203.0.113.7", "198.19.0.0", "exact.example").stdout
    )
    assert "standard input:2" in bloomwall("check", "-", input="203.0.113.7\n203.0.113.256\n", status=2).stderr
    assert "standard input:1" in bloomwall.run_failing("check", "-", input="a" * 100_000)
    bloomwall("check", "-", input="", status=1)


def test_standard_input_cannot_be_both_list_and_keys(bloomwall):
    assert "standard input:2" in bloomwall("check", "203.0.113.7", "--list", "-", input="\n203.0.113.7").stdout
    assert "standard input" in bloomwall.run_failing("check", "-", "--list", "-")


def test_false_positives_match_kernel_drops(nic, bloomwall, rng):
    listed = {f"198.18.{rng.randrange(256)}.{rng.randrange(256)}" for _ in range(5000)}
    bloomwall.attach_list(*listed, options=["--fpr", "0.2"])
    probes = [f"198.19.{index >> 8}.{index & 255}" for index in range(1000)]
    false_positives = [result["key"] for result in bloomwall.check_keys(*probes) if result["false_positive"]]
    assert false_positives and Program.from_xdp().get_dropped_sources(*probes) == false_positives
