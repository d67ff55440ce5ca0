"""Builds TLS, HTTP and DNS byte streams, and sends them through a program as TCP segments."""

import itertools
import struct

from support import frames
from support.network import PEER4

SERVER_NAME, KEY_SHARE, PADDING = 0, 51, 21
CHANGE_CIPHER_SPEC = b"\x14\3\3\0\1\1"


def prefix_length(size, data):
    return len(data).to_bytes(size, "big") + data


def build_tls_extension(extension_type, data=b""):
    return struct.pack("!H", extension_type) + prefix_length(2, data)


def build_sni_extension(name):
    return build_tls_extension(SERVER_NAME, prefix_length(2, b"\0" + prefix_length(2, name.encode())))


def build_tls_handshake(*extensions):
    body = (
        b"\3\3"
        + bytes(range(128, 160))
        + prefix_length(1, bytes(32))
        + prefix_length(2, b"\x13\x01\x13\x02")
        + prefix_length(1, b"\0")
        + prefix_length(2, b"".join(extensions))
    )
    return b"\1" + prefix_length(3, body)


def build_tls_records(message, size=16384):
    return b"".join(
        b"\x16\3\1" + prefix_length(2, message[offset : offset + size]) for offset in range(0, len(message), size)
    )


def build_client_hello(name, before=40, after=40, record_size=16384):
    """Returns a ClientHello for `name`, with extensions of `before` and `after` bytes around the SNI."""
    return build_tls_records(
        build_tls_handshake(
            build_tls_extension(KEY_SHARE, b"\xa5" * before),
            build_sni_extension(name),
            build_tls_extension(PADDING, bytes(after)),
        ),
        record_size,
    )


def build_http_request(host, before="", after="Accept: */*\r\n"):
    return f"GET /index.html HTTP/1.1\r\n{before}Host: {host}\r\n{after}\r\n".encode()


def build_dns_stream(*names, **options):
    return b"".join(prefix_length(2, frames.build_dns_query(name, **options)) for name in names)


class Connection:
    """One direction of a TCP connection. Each instance has a distinct source port."""

    _ports = itertools.cycle(range(1024, 65536))

    def __init__(self, program, data, port=443, source=PEER4, start=1000):
        self.program, self.data, self.port, self.source, self.start = program, data, port, source, start
        self.source_port = next(self._ports)

    def send(self, first=0, end=None, flags=frames.PSH | frames.ACK):
        """Sends data[first:end] as one segment, and returns the verdict."""
        sequence = self.start + first - bool(flags & frames.SYN)
        segment = frames.build_tcp(self.data[first:end], self.source_port, self.port, sequence, flags=flags)
        return self.program.get_verdict(frames.build_frame(self.source, payload=segment))

    def send_split(self, *offsets):
        """Sends all data in order, split at `offsets`, and returns the verdict of each segment."""
        return [self.send(first, end) for first, end in zip((0, *offsets), (*offsets, None))]
