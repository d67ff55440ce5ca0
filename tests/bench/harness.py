"""Timing functions, and the context that each section receives."""

import contextlib
import itertools
import os
import select
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from bench.report import Report
from support.network import Host
from support.product import BINARY, Bloomwall

OUTPUT_DIRECTORY: Path = BINARY.parent / "bench"
TOOL_DIRECTORY: Path = BINARY.parent / "tests/bench"
MILLION = 1_000_000
TIMEOUT_SECONDS = 600

Key = TypeVar("Key")
# Takes one measurement and returns it.
Trial = Callable[[], float]


def time_command(*command: object, stdin: Path | str = os.devnull, max_status: int = 0) -> float:
    """Runs `command` on the file `stdin`, discards its output, and returns its wall time in seconds.

    Raises RuntimeError if it is killed or its exit status exceeds `max_status`.
    """
    arguments = list(map(str, command))
    with open(stdin, "rb") as input_file, tempfile.TemporaryFile("w+", errors="replace") as error_file:
        start_time = time.perf_counter()
        with subprocess.Popen(arguments, stdin=input_file, stdout=subprocess.DEVNULL, stderr=error_file) as process:
            # Popen.wait(timeout) polls, which would add up to 50 ms.
            with open(os.pidfd_open(process.pid)) as pidfd:
                if not select.select([pidfd], [], [], TIMEOUT_SECONDS)[0]:
                    process.kill()
        elapsed = time.perf_counter() - start_time
        if not 0 <= process.returncode <= max_status:
            error_file.seek(0)
            raise RuntimeError(f"{' '.join(arguments)} exited with {process.returncode}\n{error_file.read()}")
    return elapsed


def measure_time_and_memory(*command: object) -> tuple[float, int]:
    """Runs `command` and returns its wall time in seconds and its peak resident memory in bytes."""
    elapsed = time_command("time", "-f", "%M", "-o", "peak-memory", *command)
    return elapsed, int(Path("peak-memory").read_text()) * 1024


def run_interleaved(round_count: int, trials: Mapping[Key, Trial]) -> dict[Key, float]:
    """Runs every trial once per round, so that noise affects all equally. Returns the median of each."""
    samples: dict[Key, list[float]] = {key: [] for key in trials}
    order = list(trials)
    for _ in range(round_count):
        for key in order:
            samples[key].append(trials[key]())
        order.reverse()  # Cancels any advantage of running first or last.
    return {key: statistics.median(values) for key, values in samples.items()}


class Link(NamedTuple):
    """A veth pair from the benchmark's host to a peer host."""

    interface: str
    address: str
    peer: Host
    peer_address: str


class Bench:
    """A section's host, size limit and report. Each bloomwall instance is named after its first interface."""

    def __init__(
        self, section: str, max_entries: int, list_directory: Path | None, cleanup: contextlib.ExitStack
    ) -> None:
        self.cleanup = cleanup
        self.host = Host(cleanup, new_namespace=False)
        self.bloomwall = Bloomwall()
        self.list_directory = list_directory
        self.max_entries = max_entries
        self.is_short_run = max_entries < MILLION
        self.report = Report(OUTPUT_DIRECTORY, section, self.is_short_run)
        self._interface_numbers = itertools.count()

    def limit_size(self, entry_count: int) -> int:
        return min(entry_count, self.max_entries)

    def limit_sizes(self, *entry_counts: int) -> list[int]:
        return sorted(set(map(self.limit_size, entry_counts)))

    def limit_rounds(self, round_count: int) -> int:
        return 1 if self.is_short_run else round_count

    def create_interface(self) -> str:
        """Creates an interface that receives no traffic, and returns its name."""
        interface = f"idle{next(self._interface_numbers)}"
        self.host.add_idle_nic(interface)
        return interface

    def create_link(self) -> Link:
        number = next(self._interface_numbers)
        interface, address, peer_address = f"link{number}", f"10.99.{number}.1", f"10.99.{number}.2"
        peer = self.host.connect_peer(interface, [f"{address}/24"], [f"{peer_address}/24"])
        return Link(interface, address, peer, peer_address)

    def attach_instance(self, *arguments: object, interface: str | None = None, binary: Path = BINARY) -> str:
        """Runs `attach` with `arguments` on `interface`, by default a new one, and returns the interface.

        Skips libxdp's dispatcher, because the driver's tail call cannot enter it.
        """
        interface = interface or self.create_interface()
        Bloomwall(binary)(
            *("attach", interface, "--name", interface, "--mode", "native", *arguments),
            timeout=TIMEOUT_SECONDS,
            env={**os.environ, "LIBXDP_SKIP_DISPATCHER": "1"},
        )
        return interface

    def detach_instance(self, name: str, binary: Path = BINARY) -> None:
        Bloomwall(binary)("detach", "--name", name)

    def time_attach(self, *arguments: object, round_count: int = 5, binary: Path = BINARY) -> float:
        """Returns the median seconds that `attach` with `arguments` takes to create an instance."""
        interface = self.create_interface()
        samples = []
        for _ in range(self.limit_rounds(round_count)):
            samples.append(time_command(binary, "attach", interface, "--name", interface, *arguments))
            self.detach_instance(interface, binary)
        return statistics.median(samples)
