"""Runs the traffic generator, traffic.c."""

import socket
import subprocess
from pathlib import Path
from typing import Literal

from bench.harness import TIMEOUT_SECONDS, TOOL_DIRECTORY
from bench.packets import Packet

BATCH_SIZE = 64


def send_batches(
    mode: Literal["send", "query"], sender: socket.socket, batch_count: int, packet: Packet, ring_file: Path
) -> tuple[float, int]:
    """Sends `packet` with keys from `ring_file`. Returns the nanoseconds per message and the NXDOMAIN count."""
    Path("template").write_bytes(packet.frame)
    message_count = batch_count * BATCH_SIZE
    command = TOOL_DIRECTORY / "traffic", mode, message_count, "template", packet.key_offset, ring_file, packet.key_size
    output = subprocess.check_output(list(map(str, command)), stdin=sender.fileno(), timeout=TIMEOUT_SECONDS)
    nanoseconds, nxdomain_count = map(int, output.split())
    return nanoseconds / message_count, nxdomain_count
