"""Runs `bloomwall run` with a systemd notification socket, and scrapes its metrics."""

import contextlib
import http.client
import os
import select
import signal
import socket
from pathlib import Path

from support.bpf import Program
from support.product import write_list
from support.system import TIMEOUT_SECONDS, run_command, wait_until

CONFIG_PATH = Path("/etc/bloomwall/default.conf")


class Service:
    def __init__(self, bloomwall, spawn_process):
        self.bloomwall, self._spawn = bloomwall, spawn_process
        self.process = None
        self._notify_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notify_socket.bind("\0notify")

    def __del__(self):
        self._notify_socket.close()

    def write_config(self, *lines, interface="eth0"):
        write_list(CONFIG_PATH, f"interface = {interface}", *lines)

    @contextlib.contextmanager
    def expect_reconcile(self):
        """After the block, waits for the notification that the service sends at the end of a reconcile."""
        while select.select([self._notify_socket], [], [], 0)[0]:
            self._notify_socket.recv(256)
        yield
        assert select.select([self._notify_socket], [], [], TIMEOUT_SECONDS)[0], self.process.read_stderr()
        assert self._notify_socket.recv(256).startswith(b"READY=1\n")

    def spawn(self, wrapper=()):
        self.process = self._spawn(*wrapper, self.bloomwall.path, "run", env={**os.environ, "NOTIFY_SOCKET": "@notify"})

    def start(self, *lines, wrapper=(), **options):
        """Writes `lines`, if any, as the configuration. Returns when the service is ready."""
        if lines:
            self.write_config(*lines, **options)
        with self.expect_reconcile():
            self.spawn(wrapper)

    def stop(self):
        assert self.process.stop() == 0

    def reconfigure(self, *lines, **options):
        self.write_config(*lines, **options)
        self.process.send_signal(signal.SIGHUP)

    def list_children(self):
        return run_command("pgrep", "-P", self.process.pid, status=None).stdout.split()

    def list_connections(self):
        """Returns the `ss` output for the metrics connections that the service has not closed."""
        return run_command("ss", "-Htn", "state", "established", "state", "close-wait", "sport", "9797").stdout

    def fetch_metrics_page(self, address="127.0.0.1:9797"):
        with contextlib.closing(http.client.HTTPConnection(address, timeout=TIMEOUT_SECONDS)) as client:
            client.request("GET", "/metrics")
            return client.getresponse().read().decode()

    def get_metrics(self, *address):
        """Returns the samples as {'interface_attached{interface="eth0"}': 1.0}."""
        samples = (line.rsplit(" ", 1) for line in self.fetch_metrics_page(*address).splitlines() if line[0] != "#")
        return {name.removeprefix("bloomwall_"): float(value) for name, value in samples}

    def wait_for_load_count(self):
        """Waits until no job is running, and returns loads_total."""
        wait_until(lambda: not self.list_children())
        return self.get_metrics()["loads_total"]

    def get_attached_interfaces(self):
        if self.bloomwall("status", status=None).returncode:
            return set()
        return {interface["name"] for interface in self.bloomwall.get_status()["interfaces"]}

    def is_dropped(self, source, interface="eth0"):
        while True:
            with contextlib.suppress(FileNotFoundError):  # the program was replaced after its ID was read
                return bool(Program.from_xdp(interface).get_dropped_sources(source))

    def wait_until_dropped(self, *sources, not_dropped=()):
        wait_until(
            lambda: all(map(self.is_dropped, sources)) and not any(map(self.is_dropped, not_dropped)),
            f"{sources} to be dropped, and not {not_dropped}",
        )
