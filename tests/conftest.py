"""Hooks and fixtures of the packet and end-to-end tests. docs/contributing.md shows how they are used."""

import contextlib
import itertools
import os
import random
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("support")

from support import network, sanitizer
from support.product import RELEASE_BINARY, SOURCE_ROOT, Bloomwall
from support.sandbox import enter_sandbox
from support.service import Service
from support.system import IN_GUEST, BackgroundProcess, get_test_setting
from support.traffic import TrafficProbe, open_udp_receiver

FAULT_SEED = pytest.StashKey[int]()


def get_commit_seed():
    """Returns the first 32 bits of the HEAD commit id, or 0 outside a git checkout."""
    # The tests run as root, and git rejects another user's repository by default.
    command = "git", "-c", "safe.directory=*", "-C", SOURCE_ROOT, "rev-parse", "HEAD"
    try:
        return int(subprocess.run(command, capture_output=True, check=True).stdout[:8], 16)
    except (FileNotFoundError, subprocess.CalledProcessError):
        return 0


def pytest_configure(config):
    if os.geteuid() != 0:
        raise pytest.UsageError("these tests create namespaces and load BPF programs: run as root")
    for name in list(os.environ):
        if name.startswith(("SSH_", "SUDO_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    os.environ["LC_ALL"] = "C.UTF-8"
    os.umask(0o022)

    if hasattr(config, "workerinput"):
        config.stash[FAULT_SEED] = config.workerinput["fault_seed"]
    else:
        config.stash[FAULT_SEED] = get_test_setting("SEED", get_commit_seed())
    if sanitizer.IS_SANITIZED:
        sanitizer.create_log_directory()
        config.add_cleanup(sanitizer.remove_log_directory)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Passes the controller's fault seed to an xdist worker, since HEAD can move during a run."""
    node.workerinput["fault_seed"] = node.config.stash[FAULT_SEED]


def pytest_sessionstart(session):
    # Not pytest_report_header(), which -q suppresses.
    if reporter := session.config.pluginmanager.get_plugin("terminalreporter"):
        seed = session.config.stash[FAULT_SEED]
        reporter.write_line(f"fault seed: {seed} (BLOOMWALL_TEST_SEED={seed} repeats the injected faults)")


def pytest_collection_modifyitems(config, items):
    if sanitizer.IS_SANITIZED:
        deselected = [item for item in items if item.get_closest_marker("no_sanitizer")]
        config.hook.pytest_deselected(items=deselected)
        items[:] = [item for item in items if item not in deselected]


def pytest_runtest_setup(item):
    if item.get_closest_marker("guest") and not IN_GUEST:
        pytest.skip("runs under scripts/vm-test")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Fails the test phase (setup, call or teardown) during which a sanitizer wrote a report."""
    report = (yield).get_result()
    if sanitizer.IS_SANITIZED and (text := "\n".join(sanitizer.drain_reports())):
        if report.failed:
            report.longrepr = f"{report.longreprtext}\n\nsanitizer report:\n{text}"
        else:
            report.outcome, report.longrepr = "failed", f"sanitizer report:\n{text}"


@pytest.fixture
def cleanup(tmp_path):
    """Enters the sandbox, and yields an ExitStack that unwinds before the sandbox is left."""
    with enter_sandbox(tmp_path), contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(autouse=True)
def host(cleanup):
    """The network namespace of the test. It has only a loopback, and the working directory is empty."""
    return network.Host(cleanup, new_namespace=False)


@pytest.fixture
def bloomwall():
    """The binary under test."""
    return Bloomwall()


@pytest.fixture
def release():
    """The binary of the last release."""
    assert RELEASE_BINARY.exists(), f"{RELEASE_BINARY} not found: run `make release`"
    return Bloomwall(RELEASE_BINARY)


@pytest.fixture
def nic(host):
    """eth0 without traffic, so that the counters include only the frames of the test."""
    return host.add_idle_nic("eth0")


@pytest.fixture
def peer(host):
    """A second host, connected to eth0."""
    return host.connect_peer(
        "eth0", [f"{network.HOST4}/24", f"{network.HOST6}/64"], [f"{network.PEER4}/24", f"{network.PEER6}/64"]
    )


@pytest.fixture
def traffic_probe(host, peer):
    """Sends real frames from the peer to a UDP socket on the host."""
    return TrafficProbe(open_udp_receiver(host), peer.open_packet_socket().send)


@pytest.fixture
def server(host, peer):
    """A third host, connected to eth1. `host` routes between it and the peer."""
    server = host.connect_peer(
        "eth1",
        [f"{network.ROUTER4}/24", f"{network.ROUTER6}/64"],
        [f"{network.SERVER4}/24", f"{network.SERVER6}/64"],
        macs=("02:00:00:00:01:01", "02:00:00:00:01:02"),
    )
    host.set_sysctl("ipv4/ip_forward", 1)
    host.set_sysctl("ipv6/conf/all/forwarding", 1)
    peer.run_ip(f"route add default via {network.HOST4}", f"route add default via {network.HOST6}")
    server.run_ip(f"route add default via {network.ROUTER4}", f"route add default via {network.ROUTER6}")
    return server


@pytest.fixture
def spawn_process(host, cleanup, tmp_path_factory):
    """A function that starts a BackgroundProcess on the host `on`. The process is killed at teardown."""
    log_directory = tmp_path_factory.mktemp("logs")
    process_numbers = itertools.count()

    def start_process(*command, on=host, **options):
        with on.enter_namespace():
            process = BackgroundProcess(command, log_directory / str(next(process_numbers)), **options)
        cleanup.callback(process.stop, signal.SIGKILL)
        return process

    return start_process


@pytest.fixture
def service(bloomwall, spawn_process):
    return Service(bloomwall, spawn_process)


@pytest.fixture
def rng(request):
    """A random generator with a fixed seed, which BLOOMWALL_TEST_SEED overrides."""
    return random.Random(f"{request.node.name} {get_test_setting('SEED', 0)}")


@pytest.fixture
def fault_rng(request):
    """A random generator seeded from the commit id, so that each commit tests other faults."""
    return random.Random(f"{request.node.name} {request.config.stash[FAULT_SEED]}")


@pytest.fixture
def sample_faults(fault_rng):
    """A generator function that samples `faults`. It prints each, so a failure shows the last one."""

    def yield_sample(faults):
        count = min(len(faults), get_test_setting("FAULTS", 15, in_guest=3))
        for index in sorted(fault_rng.sample(range(len(faults)), count)):
            print(faults[index])
            yield faults[index]

    return yield_sample
