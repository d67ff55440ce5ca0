"""No lock is held across a download, a read from a pipe or a write to standard error."""

import contextlib
import fcntl
import os
import struct
import termios
import threading

import pytest

from support.bpf import Program, get_xdp_attachment, list_pinned_files
from support.faults import trace_syscalls
from support.feeds import FeedServer, encode_lines, make_response_handler
from support.product import write_list
from support.suspend import is_blocked_in, resume_process, start_suspended
from support.system import TIMEOUT_SECONDS, wait_until

OLD, STALLED, NEW, BANNED = "203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.4"


def get_dropped_probes():
    return Program.from_xdp().get_dropped_sources(OLD, STALLED, NEW, BANNED)


class StalledFeed:
    """A feed that lists STALLED. Its response to start_command() does not end until finish()."""

    def __init__(self, cleanup):
        self._requested, self._finished = threading.Event(), threading.Event()
        self._server = FeedServer(cleanup)
        self._handler = make_response_handler(encode_lines(STALLED))
        self.source = self._server.add_route("/list", self._handler)
        cleanup.callback(self.finish)

    def _stall_response(self, request):
        self._server.add_route("/list", self._handler)
        make_response_handler(encode_lines(STALLED), length=None)(request)
        self._requested.set()
        # Comment lines keep the download from reaching its stall timeout, however slow the test is.
        while not self._finished.wait(0.1):
            request.wfile.write(b"# padding\n")

    def start_command(self, spawn_process, *command):
        """Starts `command`, and returns its process once it waits for the rest of the list."""
        self._server.add_route("/list", self._stall_response)
        process = spawn_process(*command)
        assert self._requested.wait(TIMEOUT_SECONDS), process.read_stderr()
        return process

    def finish(self):
        self._finished.set()


class StalledPipe:
    """A named pipe that lists STALLED, and has no end of file until finish()."""

    source = "fifo"

    def __init__(self, cleanup):
        os.mkfifo("fifo")
        # Opening for both reading and writing does not wait for a reader.
        self._writer = cleanup.enter_context(open("fifo", "r+b", buffering=0))

    def _count_unread_bytes(self):
        return struct.unpack("i", fcntl.ioctl(self._writer, termios.FIONREAD, bytes(4)))[0]

    def start_command(self, spawn_process, *command):
        """Starts `command`, and returns its process once it waits for the rest of the list."""
        self._writer.write(encode_lines(STALLED))
        with open("fifo" if self.source == "-" else os.devnull, "rb") as stdin:
            process = spawn_process(*command, stdin=stdin)
        wait_until(lambda: not self._count_unread_bytes(), "the command to read the pipe")
        return process

    def finish(self):
        self._writer.close()


class StalledStandardInput(StalledPipe):
    source = "-"


@pytest.fixture(params=[StalledFeed, StalledPipe, StalledStandardInput], ids=["feed", "named pipe", "standard input"])
def stalled_list(request, cleanup):
    return request.param(cleanup)


@pytest.fixture
def stalled_load(nic, bloomwall, spawn_process, stalled_list):
    bloomwall.attach_list(OLD)
    return stalled_list.start_command(spawn_process, bloomwall.path, "load", stalled_list.source)


def finish_command(stalled_list, process):
    """Ends the list for which `process` must still be waiting, and returns the exit status."""
    assert process.poll() is None, process.read_stderr()
    stalled_list.finish()
    return process.wait(TIMEOUT_SECONDS)


def test_detach_completes_during_stalled_load(bloomwall, stalled_list, stalled_load):
    bloomwall("detach")
    assert get_xdp_attachment("eth0") is None
    assert finish_command(stalled_list, stalled_load) == 2
    assert "attach" in stalled_load.read_stderr()
    assert get_xdp_attachment("eth0") is None and list_pinned_files() == []


def test_add_completes_during_stalled_load(bloomwall, stalled_list, stalled_load):
    bloomwall("add", BANNED)
    assert get_dropped_probes() == [OLD, BANNED]
    assert finish_command(stalled_list, stalled_load) == 0, stalled_load.read_stderr()
    assert get_dropped_probes() == [STALLED, BANNED]


def test_load_that_started_last_wins(bloomwall, stalled_list, stalled_load):
    bloomwall("load", write_list("new", NEW))
    assert get_dropped_probes() == [NEW]
    assert finish_command(stalled_list, stalled_load) == 0, stalled_load.read_stderr()
    assert "a later command" in stalled_load.read_stderr()
    assert get_dropped_probes() == [NEW]


def test_ssh_guard_sees_deletion_during_load(nic, bloomwall, cleanup, spawn_process):
    bloomwall.attach_list(OLD)
    bloomwall("allow", STALLED)
    pipe = StalledPipe(cleanup)
    connection = f"SSH_CONNECTION={STALLED} 50000 192.0.2.1 22"
    load = pipe.start_command(spawn_process, "env", connection, bloomwall.path, "load", pipe.source)
    bloomwall("del", STALLED)
    assert finish_command(pipe, load) == 2
    assert get_dropped_probes() == [OLD]


def test_stalled_reload_does_not_restore_old_file_content(nic, bloomwall, cleanup, spawn_process):
    feed = StalledFeed(cleanup)
    bloomwall("attach", nic, write_list("list", OLD), feed.source)
    first_reload = feed.start_command(spawn_process, bloomwall.path, "reload")
    write_list("list", NEW)
    bloomwall("reload")
    assert get_dropped_probes() == [STALLED, NEW]
    assert finish_command(feed, first_reload) == 0, first_reload.read_stderr()
    assert get_dropped_probes() == [STALLED, NEW]


def test_stalled_reload_does_not_undo_load_of_other_lists(nic, bloomwall, cleanup, spawn_process):
    feed = StalledFeed(cleanup)
    bloomwall("attach", nic, feed.source)
    reload = feed.start_command(spawn_process, bloomwall.path, "reload")
    bloomwall("load", write_list("new", NEW))
    assert finish_command(feed, reload) in (0, 2)
    assert get_dropped_probes() == [NEW]


def test_content_read_last_wins_between_overlapping_reloads(nic, bloomwall, spawn_process, sample_faults):
    bloomwall.attach_list(OLD)
    # The bpf() calls of the commit would crowd out the few between the read and the lock.
    calls = [call for call in trace_syscalls(bloomwall.path, "reload") if call[0] != "bpf"]
    lock_calls = [call for call in calls if call[0] == "flock"]
    for call in *lock_calls, *sample_faults(calls):
        write_list("test.list", OLD)
        first_reload = start_suspended(spawn_process, call, bloomwall.path, "reload")
        os.replace(write_list("next", NEW), "test.list")
        second_reload = spawn_process(bloomwall.path, "reload")
        wait_until(
            lambda: second_reload.poll() is not None or is_blocked_in(second_reload, "lock_inode_wait"),
            "the second reload to exit or to wait for a lock",
        )
        assert resume_process(first_reload) == 0, first_reload.read_stderr()
        assert second_reload.wait(TIMEOUT_SECONDS) == 0, second_reload.read_stderr()
        assert get_dropped_probes() == [NEW], call


def open_full_pipe(cleanup):
    """Returns the two ends of a pipe whose next write blocks."""
    read_fd, write_fd = os.pipe()
    os.set_blocking(write_fd, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(write_fd, b"\n" * 4096)
    os.set_blocking(write_fd, True)
    return cleanup.enter_context(open(read_fd, "rb")), cleanup.enter_context(open(write_fd, "wb"))


# Each command, with a part of the message that it writes.
COMMAND_MESSAGES = {
    "add 10.0.0.0/7": "10.0.0.0/8",
    "add 0.0.0.0/0": "--force",
    "load test.list": "test.list",
    "load typo": "typo:2",
    "load absent": "absent",
    "attach br0": "generic",
    "attach br0 test.list": "test.list",
}


@pytest.mark.parametrize("command", COMMAND_MESSAGES)
def test_changes_complete_while_command_is_blocked_on_stderr(host, nic, bloomwall, cleanup, spawn_process, command):
    host.run_ip("link add br0 type bridge")
    write_list("typo", OLD, "203.0.113.256", "203.0.113.9", "203.0.113.10")
    bloomwall.attach_list(OLD)
    reader, writer = open_full_pipe(cleanup)
    process = spawn_process(bloomwall.path, *command.split(), stderr=writer)
    writer.close()
    wait_until(lambda: is_blocked_in(process, "pipe_write"), "the command to block on standard error")

    bloomwall("add", BANNED)
    bloomwall("load", write_list("new", NEW))
    assert get_dropped_probes() == [NEW, BANNED]
    bloomwall("detach")
    assert get_xdp_attachment(nic) is None

    assert process.poll() is None
    assert COMMAND_MESSAGES[command] in reader.read().decode()
    assert process.wait(TIMEOUT_SECONDS) in (0, 2)
