"""Builds pcap and pcapng files."""

import struct

ETHERNET, RAW_IP, LINUX_COOKED = 1, 101, 113


def build_pcap(packets, link=ETHERNET, snap_length=65535, byte_order="<"):
    header = struct.pack(f"{byte_order}IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, snap_length, link)
    return header + b"".join(
        struct.pack(f"{byte_order}4I", 0, 0, len(packet[:snap_length]), len(packet)) + packet[:snap_length]
        for packet in packets
    )


def _build_block(block_type, body):
    body += bytes(-len(body) % 4)
    size = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", block_type) + size + body + size


def build_pcapng(packets, link=ETHERNET):
    section = _build_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    interface = _build_block(1, struct.pack("<HHI", link, 0, 0))
    return (
        section
        + interface
        + b"".join(
            _build_block(6, struct.pack("<5I", 0, 0, 0, len(packet), len(packet)) + packet) for packet in packets
        )
    )
