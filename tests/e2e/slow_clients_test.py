"""Slow metrics clients starve neither a healthy scrape nor the service's other work."""

import contextlib
import socket
import threading
from pathlib import Path

import pytest

from support.product import write_list
from support.service import Service

# The service accepts 256 connections at a time.
CLIENT_COUNT = 600
LISTED = "203.0.113.7"


@pytest.mark.parametrize("behaviour", ["idle", "slow sender", "slow reader"])
def test_service_works_with_more_slow_clients_than_connections(host, nic, bloomwall, cleanup, spawn_process, behaviour):
    # The page must not fit in the socket buffers.
    host.set_sysctl("ipv4/tcp_wmem", "4096 4096 4096")
    list_paths = [Path(write_list(f"{index:0200}", f"198.51.100.{index}")).resolve() for index in range(30)]
    service = Service(bloomwall, spawn_process)
    service.start(*(f"list = {path}" for path in list_paths))
    clients, stop_event = [], threading.Event()

    def connect_client():
        client = host.open_socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        client.connect(("127.0.0.1", 9797))
        client.setblocking(False)
        if behaviour != "idle":
            client.send(b"GET /metrics HTTP/1.1\r\nHost: " + (b"a\r\n\r\n" if behaviour == "slow reader" else b""))
        return client

    def transfer_bytes():
        while behaviour != "idle" and not stop_event.wait(0.2):
            for client in clients:
                with contextlib.suppress(OSError):
                    client.send(b"a") if behaviour == "slow sender" else client.recv(1)

    clients += [connect_client() for _ in range(CLIENT_COUNT)]
    thread = threading.Thread(target=transfer_bytes)
    thread.start()
    cleanup.callback(thread.join)
    cleanup.callback(stop_event.set)

    assert service.get_metrics()["entries"] == len(list_paths)
    # The scrape did not wait for the idle timeout, which would close the last accepted clients too.
    assert len(service.list_connections().splitlines()) > 128
    write_list(list_paths[0], LISTED)
    service.wait_until_dropped(LISTED)
    service.stop()
