"""Suspends a command at a system call, and detects where a process is blocked."""

import contextlib
import fcntl
import os
import signal
from pathlib import Path

from support.system import TIMEOUT_SECONDS, wait_until


def start_suspended(spawn_process, call, *command):
    """Starts `command`, and returns its process once SIGSTOP has stopped it after `call`.

    `call` is an item of trace_syscalls(). The number of calls varies between runs, so the
    process may have exited instead.
    """
    name, number, _ = call
    trace = Path("suspended.trace")
    trace.write_text("")
    strace = ["strace", "-qq", "-o", trace, f"--trace={name}", f"--inject={name}:signal=STOP:when={number}"]
    process = spawn_process(*strace, *command)
    wait_until(
        lambda: "stopped by SIGSTOP" in trace.read_text(errors="replace") or process.poll() is not None,
        "the command to stop",
    )
    return process


def resume_process(process):
    """Continues a process of start_suspended(), and returns its exit status."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGCONT)
    return process.wait(TIMEOUT_SECONDS)


def is_blocked_in(process, kernel_function):
    """Returns whether a thread of `process` sleeps in a function whose name contains `kernel_function`."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # the thread has exited
        return any(kernel_function in path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/wchan"))
    return False


@contextlib.contextmanager
def block_manifest_readers():
    """Blocks every open() of the active manifest with a lease. Yields a function that waits for one."""
    (path,) = Path("/run/bloomwall/default").glob("*/manifest")
    with path.open() as manifest:
        # The default signal for a lease break, SIGIO, would end the test.
        fcntl.fcntl(manifest, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(manifest, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: wait_until(lambda: fcntl.fcntl(manifest, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "a reader")
