"""Sends real packets from the peer to the host."""

import contextlib
import errno
import os
import socket
import threading
import time

from support import frames
from support.network import PEER4
from support.system import TIMEOUT_SECONDS

RECEIVER_PORT = 9


def open_udp_receiver(host):
    """Returns a dual-stack UDP socket on `host`, bound to the default port of build_udp()."""
    receiver = host.open_socket(socket.AF_INET6, socket.SOCK_DGRAM)
    receiver.bind(("::", RECEIVER_PORT))
    receiver.settimeout(TIMEOUT_SECONDS)
    return receiver


class TrafficProbe:
    """Sends frames from the peer, and reports which of them reach a socket on the host."""

    def __init__(self, receiver, send):
        self.receiver, self.send = receiver, send

    def send_frames(self, *test_frames, sentinel=frames.build_frame(PEER4, payload=frames.build_udp(b"last"))):
        """Sends `test_frames`, and returns the sources of those received. `sentinel` must pass: it marks the end."""
        with pin_to_one_cpu():
            for frame in *test_frames, sentinel:
                self.send(frame)
        sources = []
        while (datagram := self.receiver.recvfrom(65536))[0] != b"last":
            sources.append(datagram[1][0].removeprefix("::ffff:"))
        return sources

    def get_passed_sources(self, *sources):
        return self.send_frames(*map(frames.build_frame, sources))


@contextlib.contextmanager
def pin_to_one_cpu():
    """Each CPU has its own receive queue, so only packets sent from one CPU keep their order."""
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cpus)


class TrafficGenerator(threading.Thread):
    """Sends one frame repeatedly during a `with` block, up to MAX_FRAMES and MAX_SECONDS."""

    MAX_FRAMES = 100_000_000
    MAX_SECONDS = 3600

    def __init__(self, send, frame):
        super().__init__(daemon=True)
        self._send, self._frame = send, frame
        self._done = threading.Event()
        self._ended_early = True
        self.attempted_count = self.sent_count = 0

    def run(self):
        deadline = time.monotonic() + self.MAX_SECONDS
        while self.attempted_count < self.MAX_FRAMES and time.monotonic() < deadline:
            if self._done.is_set():
                self._ended_early = False
                return
            self.attempted_count += 1
            try:
                self._send(self._frame)
                self.sent_count += 1
            except OSError as error:
                if error.errno != errno.ENOBUFS:
                    raise
            time.sleep(0.00002)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, exception_type, *_):
        self._done.set()
        self.join()
        assert exception_type or (self.attempted_count and not self._ended_early), (
            "the traffic stopped before the block ended"
        )
