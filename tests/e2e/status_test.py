"""`status` reports an instance's interfaces, lists, memory and counters."""

import json
import re
import time

import pytest

from support import frames
from support.bpf import Program, run_bpftool
from support.network import HOST4
from support.product import PIN_ROOT, write_list
from support.system import wait_until

FIRST_LISTED, SECOND_LISTED, IN_BOTH_LISTS, UNLISTED = "203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.200"


def test_json_reports_interfaces_lists_and_kernel_counters(host, nic, bloomwall):
    bloomwall(
        "attach",
        nic,
        write_list("list", FIRST_LISTED, "2001:db8::/32", "ads.example", "||a.example/b", "203.0.113.256"),
        "--allow",
        write_list("allowed", SECOND_LISTED),
        "--egress",
    )
    bloomwall("attach", host.add_idle_nic("eth1"), "--mode", "generic")
    Program.from_xdp().get_dropped_sources(FIRST_LISTED, FIRST_LISTED, "2001:db8::7", UNLISTED)
    Program.from_egress().run(frames.build_frame(HOST4, FIRST_LISTED))

    status = bloomwall.get_status()
    assert status["interfaces"] == [
        {"name": "eth0", "mode": "native", "egress": True},
        {"name": "eth1", "mode": "generic", "egress": False},
    ]
    assert [[row[field] for field in ("allow", "entries", "skipped", "unreadable")] for row in status["lists"]] == [
        [False, 3, 1, 1],
        [True, 1, 0, 0],
    ]
    assert status["lists"][0]["dropped"] == {"packets": 3, "bytes": 42 + 42 + 62}
    assert status["lists"][0]["egress_dropped"] == {"packets": 1, "bytes": 42}
    assert status["counters"] == bloomwall.get_counters()
    assert status["egress_counters"] == bloomwall.get_counters(map="egress_counters")
    assert status["entries"] == 3
    assert abs(status["loaded_at"] - time.time()) < 600


def test_text_output(nic, bloomwall):
    bloomwall.attach_list(FIRST_LISTED, SECOND_LISTED, "10.0.0.0/8").get_dropped_sources(
        FIRST_LISTED, SECOND_LISTED, UNLISTED
    )
    text = bloomwall("status").stdout
    for pattern in (
        r"interfaces +eth0 \(native\)",
        r"entries +3 listed, 0 live",
        r"memory +[\d.]+ [kM]B",
        r"matches +exact; nothing unlisted is dropped",
        r" +ipv4: 2 keys, .*",
        r"spared +local block 10.0.0.0/8, from .*test.list:3",
        r" +1 +42 +passed",
        r" +2 +84 +dropped_ipv4",
        r" +2 +84 +/.*test.list: 3 entries.*",
    ):
        assert re.search(f"^{pattern}$", text, re.MULTILINE), f"{pattern}\n{text}"


def test_memory_matches_kernel_accounting(host, nic, bloomwall):
    def get_pinned_bytes():
        return sum(
            run_bpftool("map", "show", "pinned", pin)["bytes_memlock"]
            for pin in (PIN_ROOT / "default").rglob("*")
            if pin.is_file()
        )

    bloomwall.attach_list(*(f"198.18.{index >> 8}.{index & 255}" for index in range(0, 65536, 2)))
    bloomwall("attach", host.add_idle_nic("eth1"))
    # Each program also has a map of constants, which is not pinned.
    assert 32768 * 4 < get_pinned_bytes() < bloomwall.get_status()["memory_bytes"] < get_pinned_bytes() + 65536


def test_drops_are_attributed_to_first_list_and_persist_across_loads(nic, bloomwall):
    def send_probes_and_get_drops():
        Program.from_xdp().get_dropped_sources(FIRST_LISTED, SECOND_LISTED, IN_BOTH_LISTS, UNLISTED)
        return bloomwall.get_drops_by_list()

    bloomwall(
        "attach",
        nic,
        write_list("one", FIRST_LISTED, IN_BOTH_LISTS),
        write_list("two", SECOND_LISTED, f"{IN_BOTH_LISTS}/32"),
    )
    assert send_probes_and_get_drops() == {"one": 2, "two": 1}
    bloomwall("reload")
    assert send_probes_and_get_drops() == {"one": 4, "two": 2}
    bloomwall("load", "two", "one")
    assert send_probes_and_get_drops() == {"one": 5, "two": 4}
    bloomwall("load", "two")
    assert send_probes_and_get_drops() == {"two": 6}
    bloomwall("load", write_list("three", FIRST_LISTED), "two")
    assert send_probes_and_get_drops() == {"three": 1, "two": 8}
    assert bloomwall.get_packet_counts()["dropped_ipv4"] == 14


def test_probable_matches_have_rate_and_no_list(nic, bloomwall):
    bloomwall.attach_list(FIRST_LISTED, options=["--fpr", "0.001"]).get_dropped_sources(FIRST_LISTED)
    status = bloomwall.get_status()
    assert not status["exact"] and 0 <= status["expected_rate"] <= 0.001
    assert status["probable"]["dropped"]["packets"] == 1 and bloomwall.get_drops_by_list() == {}


@pytest.mark.parametrize("name", ["a\x1b[2J\nb", "caf\udce9", 'é"\\'], ids=ascii)
def test_list_name_is_escaped(nic, bloomwall, name):
    output = bloomwall("attach", nic, write_list(name, FIRST_LISTED)).stderr
    output += bloomwall("status").stdout + bloomwall("check", FIRST_LISTED).stdout
    assert output.replace("\n", "").isprintable() and "\nb" not in output
    assert bloomwall.get_status()["lists"][0]["entries"] == 1


def test_watch_follows_counters_and_loads_until_detach(nic, bloomwall, spawn_process):
    def get_latest_report():
        reports = watch.read_stdout().split("\n")[:-1]
        status = json.loads(reports[-1]) if reports else None
        return status and (status["entries"], status["counters"]["dropped_ipv4"]["packets"])

    bloomwall.attach_list(FIRST_LISTED)
    watch = spawn_process(bloomwall.path, "status", "--watch", "--json")
    wait_until(lambda: get_latest_report() == (1, 0))
    bloomwall("load", write_list("new", FIRST_LISTED, SECOND_LISTED))
    Program.from_xdp().get_dropped_sources(SECOND_LISTED)
    wait_until(lambda: get_latest_report() == (2, 1))
    bloomwall("detach")
    wait_until(lambda: watch.poll() == 2)
    assert "no filter" in watch.read_stderr()
