"""`plan` predicts the size and false-positive rate of each filter kind."""

import json
import math

import pytest

FILTER_KINDS = ["blocked", "classic", "kernel", "cuckoo", "quotient"]


def get_plan(bloomwall, entries, rate):
    return json.loads(bloomwall("plan", "--entries", entries, "--fpr", rate, "--json").stdout)


def test_classic_filter_matches_textbook_formula(bloomwall):
    classic = get_plan(bloomwall, 10000, 0.01)["kinds"]["classic"]
    assert (classic["bits"], classic["hashes"]) == (95851, 7)
    assert classic["rate"] == pytest.approx((1 - math.exp(-7 * 10000 / 95851)) ** 7, rel=0.001)


@pytest.mark.parametrize("rate", [0.01, 0.001, 0.00001])
def test_each_kind_meets_rate_with_fewer_bits_than_exact_mode(bloomwall, rate):
    result = get_plan(bloomwall, "1M", rate)
    assert list(result["kinds"]) == FILTER_KINDS
    for kind in result["kinds"].values():
        assert kind["rate"] <= rate * 1.01
        assert -math.log2(rate) < kind["bits_per_key"] < result["exact"]["bits_per_key"]


def test_blocked_filter_needs_at_most_11_bits_per_key_at_one_percent(bloomwall):
    assert get_plan(bloomwall, 1000000, 0.01)["kinds"]["blocked"]["bits_per_key"] <= 11


def test_table_output_needs_no_privileges(bloomwall, host):
    table = host.run_command(
        "setpriv", "--bounding-set=-all", "--inh-caps=-all", bloomwall.path, "plan", "--entries", "50k", "--fpr", "0.01"
    ).stdout
    assert [row.split()[0] for row in table.splitlines()] == ["filter", *FILTER_KINDS, "exact"]


@pytest.mark.parametrize("entries", ["0", "-5", "1.5", "many", "", "1e30", "99999999999"])
def test_invalid_entry_count_is_rejected(bloomwall, entries):
    assert "--entries" in bloomwall.run_failing("plan", f"--entries={entries}", "--fpr", "0.01")


@pytest.mark.parametrize("rate", ["1", "-0.1", "2", "nan", "inf", "often", "", "1e-30"])
def test_invalid_rate_is_rejected(bloomwall, nic, rate):
    assert "--fpr" in bloomwall.run_failing("plan", "--entries", 1000, f"--fpr={rate}")
    assert "--fpr" in bloomwall.run_failing("attach", nic, "-", f"--fpr={rate}", input="203.0.113.7\n")


def test_entries_and_fpr_are_required(bloomwall):
    assert "--fpr" in bloomwall.run_failing("plan", "--entries", 1000)
    assert "--entries" in bloomwall.run_failing("plan", "--fpr", 0.01)
