"""Runs the bloomwall binary and parses its output."""

import json
import os
from pathlib import Path

from support.bpf import Program, read_counters
from support.system import run_command

SOURCE_ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("BLOOMWALL", SOURCE_ROOT / "build/bloomwall")).resolve()
RELEASE_BINARY = SOURCE_ROOT / "build/release/bloomwall"
PIN_ROOT = Path("/sys/fs/bpf/bloomwall")


def write_list(name, *lines):
    """Writes `lines` to the file `name`, and returns `name`."""
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def get_error_line(result):
    """Asserts that `result` is a failure with one line of stderr and no stdout, and returns that line."""
    assert result.returncode > 0, f"exited with {result.returncode}\n{result.stdout}{result.stderr}"
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


class Bloomwall:
    def __init__(self, path=BINARY):
        self.path = path

    def __call__(self, *arguments, **options):
        """Runs bloomwall with the `options` of run_command(): it must succeed unless `status` is given."""
        return run_command(self.path, *arguments, **options)

    def run_failing(self, *arguments, **options):
        """Runs a command that must fail, and returns its error line."""
        return get_error_line(self(*arguments, status=None, **options))

    def get_status(self, *arguments):
        return json.loads(self("status", "--json", *arguments).stdout)

    def get_drops_by_list(self, *arguments):
        """Returns the non-zero ingress drop counts of the lists, as {"file name": 3}."""
        return {
            Path(row["name"]).name: row["dropped"]["packets"]
            for row in self.get_status(*arguments)["lists"]
            if row["dropped"]["packets"]
        }

    def check_keys(self, *keys, options=()):
        """Returns the `check --json` object for each of `keys`."""
        result = self("check", "--json", "-", *options, status=None, input="".join(f"{key}\n" for key in keys))
        check_results = [json.loads(line) for line in result.stdout.splitlines()]
        assert result.returncode == (0 if any(check_result["blocked"] for check_result in check_results) else 1), (
            result.stderr
        )
        return check_results

    def attach_list(self, *lines, options=(), interface="eth0"):
        """Writes `lines` to test.list, attaches it to `interface`, and returns the XDP program."""
        self("attach", interface, write_list("test.list", *lines), *options)
        return Program.from_xdp(interface)

    def get_counters(self, name="default", map="counters"):
        return read_counters(PIN_ROOT / name / map)

    def get_packet_counts(self, name="default", map="counters"):
        """Returns the non-zero packet counters, as {"dropped_ipv4": 3}."""
        return {
            member: counter["packets"] for member, counter in self.get_counters(name, map).items() if counter["packets"]
        }
