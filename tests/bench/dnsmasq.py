"""dnsmasq as a blocking resolver with no upstream server."""

import contextlib
import signal
import socket
import time
from pathlib import Path

from bench import data
from bench.harness import TIMEOUT_SECONDS, Bench
from support.frames import build_dns_query
from support.system import BackgroundProcess


def start_server(bench: Bench, name_count: int, address: str) -> float:
    """Runs dnsmasq on `address` until the section ends. Returns the seconds until its first response."""
    configuration = data.generate_list("name", name_count, "local=/", "/")
    client = bench.host.open_socket(socket.AF_INET, socket.SOCK_DGRAM)
    client.settimeout(0.002)
    start_time = time.perf_counter()
    process = BackgroundProcess(
        [
            "dnsmasq",
            "--keep-in-foreground",
            "--no-resolv",
            "--no-hosts",
            "--pid-file=",
            "--log-facility=/dev/null",
            "--bind-interfaces",
            f"--listen-address={address}",
            f"--conf-file={configuration}",
        ],
        Path("dnsmasq"),
    )
    bench.cleanup.callback(process.stop, signal.SIGKILL)
    while process.poll() is None and time.perf_counter() - start_time < TIMEOUT_SECONDS:
        client.sendto(build_dns_query(data.NAME), (address, 53))
        with contextlib.suppress(TimeoutError):
            client.recv(512)
            return time.perf_counter() - start_time
    raise RuntimeError(f"dnsmasq did not respond on {address}: {process.read_stderr()}")
