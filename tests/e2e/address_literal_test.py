"""An address, a CIDR or a range as a LIST."""

import os

from support.bpf import Program
from support.product import write_list
from support.service import Service

LISTED, ALLOWED, IN_FILE = "203.0.113.7", "203.0.113.10", "198.51.100.77"


def test_literals_are_enforced_and_survive_reload(bloomwall, nic):
    literals = ["203.0.113.0/24", "198.51.100.1-198.51.100.9", "2001:db8:5::/48"]
    bloomwall("attach", nic, *literals, "--allow", ALLOWED)
    write_list(ALLOWED, LISTED)
    bloomwall("reload")
    listed = [LISTED, "198.51.100.9", "2001:db8:5::1"]
    assert Program.from_xdp().get_dropped_sources(*listed, ALLOWED, "198.51.100.10") == listed
    assert [row["name"] for row in bloomwall.get_status()["lists"]] == [*literals, ALLOWED]


def test_file_takes_precedence_and_never_becomes_literal(bloomwall, nic):
    bloomwall("attach", nic, write_list(LISTED, IN_FILE))
    assert Program.from_xdp().get_dropped_sources(LISTED, IN_FILE) == [IN_FILE]
    assert not bloomwall.check_keys(LISTED, options=["--list", LISTED])[0]["blocked"]
    os.remove(LISTED)
    assert "No such file" in bloomwall.run_failing("reload")
    assert bloomwall.check_keys(LISTED, options=["--list", LISTED])[0]["blocked"]


def test_name_or_invalid_address_is_no_literal(bloomwall, nic):
    for operand in "blocked.txt", "203.0.113.256", "203.0.113.0/33":
        assert "No such file" in bloomwall.run_failing("attach", nic, operand)
    assert "--force" in bloomwall.run_failing("attach", nic, "0.0.0.0/0")


def test_literals_in_configuration(bloomwall, nic, spawn_process):
    service = Service(bloomwall, spawn_process)
    write_list("/etc/bloomwall/198.51.100.1", IN_FILE)
    write_list(ALLOWED, LISTED)  # not beside the configuration
    service.start("list = 203.0.113.0/24", "list = 198.51.100.1", f"allow = {ALLOWED}")
    bloomwall("run", "--check")
    bloomwall("reload")
    service.wait_until_dropped(LISTED, IN_FILE, not_dropped=[ALLOWED, "198.51.100.1"])
