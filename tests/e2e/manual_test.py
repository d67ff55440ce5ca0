"""The manual page matches the program's commands, options and output."""

import json
import os
import re
from pathlib import Path

from support import frames
from support.captures import build_pcap
from support.product import SOURCE_ROOT, write_list
from support.service import Service
from support.system import run_command

MANUAL = (SOURCE_ROOT / "docs/bloomwall.8.scd").read_text()


def get_section(title):
    return re.search(f"^# {title}$(.*?)^# ", MANUAL, re.M | re.S)[1]


def collect_json_members(value):
    if isinstance(value, list):
        return set().union(*map(collect_json_members, value))
    return set(value) | collect_json_members(list(value.values())) if isinstance(value, dict) else set()


def write_capture(name, frame):
    Path(name).write_bytes(build_pcap([frame]))
    return name


def test_manual_lists_every_command_and_option(bloomwall):
    commands = re.findall(r"^  ([a-z]+) .*  ", bloomwall("--help").stdout, re.M)
    assert set(commands) == set(re.findall(r"(?:^|, )\*([a-z]+)\*", get_section("COMMANDS"), re.M))
    options = re.findall(r"--[a-z-]+", "".join(bloomwall(command, "--help").stdout for command in commands))
    assert set(options) == set(re.findall(r"\*(--[a-z-]+)\*", get_section("OPTIONS") + get_section("COMMANDS")))


def test_manual_lists_every_metric_counter_and_json_member(bloomwall, nic, spawn_process):
    service = Service(bloomwall, spawn_process)
    service.start(f"list = {write_list('/run/list', '203.0.113.7')}", "egress = yes")
    bloomwall("add", "203.0.113.8")
    assert set(re.findall(r"^# TYPE bloomwall_(\w+)", service.fetch_metrics_page(), re.M)) == (
        set(re.findall(r"\*([a-z_]+)\*", get_section("METRICS")))
    )
    counters = set(bloomwall.get_counters())
    assert counters <= set(re.findall(r"\*(\w+)\*", get_section("COUNTERS")))

    capture = write_capture("capture", frames.build_frame("203.0.113.7"))
    printed_members = collect_json_members(
        [
            json.loads(bloomwall(*command, "--json").stdout)
            for command in (
                ["status"],
                ["check", "203.0.113.7"],
                ["bans"],
                ["replay", capture],
                ["plan", "--entries", 10, "--fpr", 0.01],
            )
        ]
    )
    filter_kinds = {"blocked", "classic", "kernel", "cuckoo", "quotient", "ipv4"}
    assert printed_members - counters - filter_kinds <= set(re.findall(r"\b_(\w+)_\b", get_section("JSON")))


def test_manual_examples_run(bloomwall, nic):
    write_list("blocked.txt", "203.0.113.0/24")
    write_list("office.txt", "203.0.113.9")
    write_capture("traffic.pcap", frames.build_frame("203.0.113.7"))
    script = "".join(get_section("EXAMPLES").split("```")[1::2])
    result = run_command("bash", "-ec", script, env={"PATH": f"{bloomwall.path.parent}:{os.environ['PATH']}"})
    assert "1 of 1 packets would be dropped" in result.stdout and "198.51.100.0/24" in result.stdout
