"""A pipe is parsed as it arrives."""

import contextlib
import os
import subprocess
import time

import pytest

from support.product import write_list
from support.system import run_command

LISTED = "203.0.113.7"
# producer: the error, and the limit for the size of the copy in MiB
ENDLESS_STREAMS = {
    "yes": ("most lines are unreadable", 8),
    "yes $(seq -s ' word' 200)": ("most lines are unreadable", 8),
    "cat /dev/zero": ("binary file", 4),
    "cat /dev/urandom": ("standard input", 8),
    f"yes {LISTED}": ("repeats one line", 68),
    "tr '\\0' a </dev/zero": ("longer than 1 MiB", 4),
    "yes | gzip -1": ("most lines are unreadable", 1),
    "yes | xz -0": ("most lines are unreadable", 1),
    f"echo {LISTED} | gzip; cat /dev/zero": ("follow the end", 18),
}


@pytest.fixture
def start_check(bloomwall, cleanup):
    """A function that starts `check` on a list that the test writes to its standard input."""

    def start_process(*options):
        command = bloomwall.path, "check", LISTED, "--list", "-", *options
        process = cleanup.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        cleanup.callback(process.kill)
        return process

    return start_process


@pytest.mark.parametrize("producer", ENDLESS_STREAMS)
def test_endless_stream_is_rejected_early(bloomwall, producer):
    expected_error, size_limit = ENDLESS_STREAMS[producer]
    script = f'({producer}) | prlimit --fsize={size_limit << 20} "$0" check {LISTED} --list -'
    assert expected_error in run_command("sh", "-c", script, bloomwall.path, status=2).stderr


# A chunk has 256 KiB, which 21845 of these lines fill.
@pytest.mark.parametrize("before_count, after_count", [(0, 0), (3, 0), (50000, 0), (30000, 20000)])
def test_strict_rejects_bad_line_while_writer_pauses(start_check, before_count, after_count):
    process = start_check("--strict")
    text = f"{LISTED}\n" * before_count + "bad\n" + f"{LISTED}\n" * after_count
    # The command may exit before it has read the lines that follow the bad one.
    with contextlib.suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), text.encode())
    assert process.wait(timeout=60) == 2
    assert f"standard input:{before_count + 1}: " in process.stderr.read()


@pytest.mark.parametrize(
    "parts",
    [
        ["seen,value\n", f"2026,{LISTED}\n", "2026,203.0.113.8\n"],
        ["# seen,ip\n", f"2026,{LISTED}\n"],
        ["198.18.0.1\n203.0.", "113.7\r", "\n"],
        ['{"prefixes": [\n', f'"{LISTED}"\n', "]}"],
    ],
    ids=["header", "commented header", "split line", "JSON"],
)
def test_pauses_do_not_change_the_result(start_check, parts):
    process = start_check("--strict")
    for part in parts:
        process.stdin.write(part)
        process.stdin.flush()
        time.sleep(0.15)
    process.stdin.close()
    assert process.wait(timeout=60) == 0, process.stderr.read()


@pytest.mark.parametrize(
    "producer",
    [
        "cat list",
        "gzip <list",
        "gzip </dev/null; gzip <list",
        "xz -0 <list",
        "tar cz list",
        "/usr/bin/python3 -m zipfile -c list.zip list; cat list.zip",
        '"$0" compile -o image list; cat image',
    ],
)
def test_stream_is_stored_for_reload(nic, bloomwall, producer):
    write_list("list", *(f"198.18.{n // 256}.{n % 256}" for n in range(50000)), LISTED)
    run_command("bash", "-o", "pipefail", "-c", f'({producer}) | "$0" attach eth0 -', bloomwall.path)
    assert bloomwall.check_keys(LISTED)[0]["line"] == 50001
    bloomwall("reload")
    assert bloomwall.check_keys(LISTED)[0]["line"] == 50001
