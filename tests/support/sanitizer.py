"""Collects the ASan, UBSan and LeakSanitizer reports of the processes that a test starts.

The sanitizers write to log files, so a report is seen even if the test ignores the exit status and
stderr of the process, or the process is a forked child.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

IS_SANITIZED = os.environ.get("BLOOMWALL_TEST_SANITIZED", "0") not in ("", "0")
OPTION_VARIABLES = "ASAN_OPTIONS", "UBSAN_OPTIONS"
REPORT_PATTERN = re.compile(r"[A-Za-z]Sanitizer\b|: runtime error: ")

_log_directory = None


def create_log_directory():
    """Enables report collection. The directory is world-writable, for unprivileged processes."""
    global _log_directory
    _log_directory = Path(tempfile.mkdtemp(prefix="bloomwall-sanitizer-"))
    _log_directory.chmod(0o1777)


def remove_log_directory():
    shutil.rmtree(_log_directory)


def add_sanitizer_options(arguments, environment):
    """Returns the environment for the command `arguments`. An `environment` of None is os.environ."""
    if not _log_directory:
        return environment
    options = f"log_path={_log_directory}/report:print_stacktrace=1"
    # LeakSanitizer stops the threads with ptrace, which fails in a process that is already traced.
    if "strace" in arguments:
        options += ":detect_leaks=0"
    environment = dict(os.environ if environment is None else environment)
    for variable in OPTION_VARIABLES:
        environment[variable] = f"{environment.get(variable, '')}:{options}"
    return environment


def record_stderr(text):
    """Saves a report in `text`. sudo and sshd clear the environment, so their children report to stderr."""
    if _log_directory and REPORT_PATTERN.search(text):
        with open(_log_directory / "stderr", "a", errors="surrogateescape") as log:
            log.write(text)


def drain_reports():
    """Returns the reports written since the last call, and deletes their log files."""
    reports = []
    for path in sorted(_log_directory.iterdir()):
        reports.append(path.read_text(errors="replace"))
        path.unlink()
    # A process that is killed during its leak check can log warnings that are not reports.
    return [report for report in reports if REPORT_PATTERN.search(report)]
