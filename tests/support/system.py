"""Foreground commands, background processes, polling and test settings."""

import ctypes
import os
import signal
import subprocess
import time

from support import sanitizer

IN_GUEST = "BLOOMWALL_GUEST" in os.environ
# Only detects hangs: no test asserts a duration.
TIMEOUT_SECONDS = 300 if IN_GUEST else 60

libc = ctypes.CDLL(None, use_errno=True)


def check_libc_result(result, operation):
    """Returns `result` of a libc call, or raises OSError with errno and `operation` if it is negative."""
    if result < 0:
        error = ctypes.get_errno()
        raise OSError(error, f"{operation}: {os.strerror(error)}")
    return result


def run_command(*command, status=0, input="", timeout=TIMEOUT_SECONDS, env=None, **options):
    """Runs `command` and returns its CompletedProcess. Asserts the exit `status`, unless that is None."""
    arguments = [str(argument) for argument in command]
    result = subprocess.run(
        arguments,
        input=input,
        timeout=timeout,
        env=sanitizer.add_sanitizer_options(arguments, env),
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        **options,
    )
    sanitizer.record_stderr(result.stderr)
    assert status is None or result.returncode == status, (
        f"{' '.join(arguments)} exited with {result.returncode}\n{result.stdout}{result.stderr}"
    )
    return result


def wait_until(condition, description="the condition", timeout=TIMEOUT_SECONDS):
    """Polls `condition()` until it is true and returns its value. Fails after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s waiting for {description}"
        time.sleep(0.01)
    return value


def get_test_setting(name, default, in_guest=None):
    """Returns the integer in $BLOOMWALL_TEST_<name>, or `default`, which `in_guest` overrides under qemu."""
    if IN_GUEST and in_guest is not None:
        default = in_guest
    return int(os.environ.get(f"BLOOMWALL_TEST_{name}", default))


class BackgroundProcess(subprocess.Popen):
    """A process in a new process group. Its output goes to files, so it never blocks on a full pipe."""

    def __init__(self, command, log_prefix, env=None, **options):
        arguments = [str(argument) for argument in command]
        env = sanitizer.add_sanitizer_options(arguments, env)
        self._stdout_path = log_prefix.with_suffix(".stdout")
        self._stderr_path = log_prefix.with_suffix(".stderr")
        with open(self._stdout_path, "wb") as stdout, open(self._stderr_path, "wb") as stderr:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            super().__init__(arguments, start_new_session=True, env=env, **{**defaults, **options})

    def read_stdout(self):
        return self._stdout_path.read_text(errors="surrogateescape")

    def read_stderr(self):
        return self._stderr_path.read_text(errors="surrogateescape")

    def stop(self, signal_number=signal.SIGTERM):
        """Sends `signal_number` to the process group, waits, and returns the exit status."""
        if self.poll() is None:
            os.killpg(self.pid, signal_number)
        status = self.wait(TIMEOUT_SECONDS)
        sanitizer.record_stderr(self.read_stderr())
        return status
