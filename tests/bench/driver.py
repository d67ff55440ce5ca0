"""Times XDP programs in the kernel through driver.bpf.c, which also contains the baseline programs."""

import ctypes
import functools
import mmap
import os
import re
import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.data import RING_KEY_COUNT, Network, Rings
from bench.harness import TOOL_DIRECTORY, Bench, Key, run_interleaved
from bench.packets import Packet, build_address_packet
from support.bpf import PROG_GET_FD_BY_ID, PROG_TEST_RUN, call_bpf, get_xdp_attachment, run_bpftool
from support.system import check_libc_result

libbpf = ctypes.CDLL("libbpf.so.1", use_errno=True)

# Offsets in `shared` of driver.bpf.c.
CURSOR_OFFSET, DROP_COUNT_OFFSET, RING_OFFSET = 8, 32, 64
XDP_ABORTED = 0
CALIBRATION_PACKET_COUNT = 20_000
SAMPLING_TOLERANCE = 0.02
# Subject.max_extra_drop_rate of the baselines that are not exact.
BASELINE_EXTRA_DROP_RATES = {"floor": None, "bloom": 0.05}


def call_libbpf(function: str, *arguments: object) -> int:
    result: int = getattr(libbpf, function)(*arguments)
    check_libc_result(result, function)
    return result


def call_libbpf_for_pointer(function: str, *arguments: object) -> ctypes.c_void_p:
    getattr(libbpf, function).restype = ctypes.c_void_p
    result = getattr(libbpf, function)(*arguments)
    check_libc_result(0 if result else -1, function)
    return ctypes.c_void_p(result)


class Subject(NamedTuple):
    """A program to time, and the packet to run it on."""

    program_fd: int
    packet: Packet
    get_drop_count: Callable[[], int]
    # By how much its drop rate may exceed the rate of listed keys. None disables the check.
    max_extra_drop_rate: float | None = 0


def get_kernel_memory(interface: str) -> int:
    """Returns the memlock bytes of all maps that the XDP program of `interface` uses."""
    map_ids = run_bpftool("prog", "show", "id", get_xdp_attachment(interface)[1])["map_ids"]
    return sum(int(run_bpftool("map", "show", "id", map_id)["bytes_memlock"]) for map_id in map_ids)


def compute_min_speedup(baseline_times: Sequence[float], times: Sequence[float]) -> float:
    return min(baseline / time for baseline, time in zip(baseline_times, times))


def _build_trie_keys(keys: bytes, key_size: int) -> bytes:
    """Converts addresses to LPM trie keys by prepending the full prefix length to each."""
    result = bytearray((struct.pack("I", key_size * 8) + bytes(key_size)) * (len(keys) // key_size))
    for i in range(key_size):
        result[4 + i :: 4 + key_size] = keys[i::key_size]
    return bytes(result)


class Driver:
    """Loads driver.bpf.o. Inserts `keys` into the maps of `baselines`, and `networks` into the trie."""

    def __init__(
        self,
        bench: Bench,
        key_size: int,
        keys: bytes = b"",
        networks: Sequence[Network] = (),
        baselines: Collection[str] = (),
    ) -> None:
        self._bench, self._key_size = bench, key_size
        self._program_fds: list[int] = []
        key_count = len(keys) // key_size
        self._object = call_libbpf_for_pointer("bpf_object__open_file", bytes(TOOL_DIRECTORY / "driver.bpf.o"), None)
        map_sizes = {
            "hash": (key_size, 1, key_count),
            "trie": (4 + key_size, 1, key_count + len(networks)),
            "bloom": (0, key_size, key_count),
        }
        for name, (map_key_size, value_size, max_entries) in map_sizes.items():
            call_libbpf("bpf_map__set_key_size", self._find_map(name), map_key_size)
            call_libbpf("bpf_map__set_value_size", self._find_map(name), value_size)
            call_libbpf("bpf_map__set_max_entries", self._find_map(name), max_entries if name in baselines else 1)
        call_libbpf("bpf_object__load", self._object)
        self._shared = mmap.mmap(self._get_map_fd(".bss"), RING_OFFSET + RING_KEY_COUNT * 16)
        if "hash" in baselines:
            self._fill_map("hash", keys, key_count)
        if "trie" in baselines:
            prefixes = b"".join(struct.pack("I", network.prefixlen) + network[0].packed for network in networks)
            self._fill_map("trie", _build_trie_keys(keys, key_size) + prefixes, key_count + len(networks))
        if "bloom" in baselines:
            for offset in range(0, len(keys), RING_KEY_COUNT * key_size):
                batch = keys[offset : offset + RING_KEY_COUNT * key_size]
                self.set_ring(batch)
                self.time_packets(self._get_builtin_subject("fill_bloom"), len(batch) // key_size)

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, *_: object) -> None:
        self._shared.close()
        libbpf.bpf_object__close(self._object)
        for fd in self._program_fds:
            os.close(fd)

    def _find_map(self, name: str) -> ctypes.c_void_p:
        return call_libbpf_for_pointer("bpf_object__find_map_by_name", self._object, name.encode())

    def _get_map_fd(self, name: str) -> int:
        return call_libbpf("bpf_map__fd", self._find_map(name))

    def _fill_map(self, name: str, keys: bytes, key_count: int) -> None:
        count_pointer = ctypes.byref(ctypes.c_uint32(key_count))
        call_libbpf("bpf_map_update_batch", self._get_map_fd(name), keys, bytes(key_count), count_pointer, None)

    def _get_program_fd(self, name: str) -> int:
        program = call_libbpf_for_pointer("bpf_object__find_program_by_name", self._object, name.encode())
        return call_libbpf("bpf_program__fd", program)

    def _get_builtin_subject(self, program: str, max_extra_drop_rate: float | None = 0) -> Subject:
        return Subject(
            self._get_program_fd(program),
            build_address_packet(self._key_size),
            lambda: int(struct.unpack_from("Q", self._shared, DROP_COUNT_OFFSET)[0]),
            max_extra_drop_rate,
        )

    def get_baseline(self, name: str) -> Subject:
        return self._get_builtin_subject(f"baseline_{name}", BASELINE_EXTRA_DROP_RATES.get(name, 0))

    def get_baseline_memory(self, name: str) -> int:
        """Returns the memlock bytes of the map of baseline `name`."""
        fdinfo = Path(f"/proc/self/fdinfo/{self._get_map_fd(name)}").read_text()
        return int(re.findall(r"memlock:\s*(\d+)", fdinfo)[0])

    def attach_drop_all(self, ifindex: int) -> Subject:
        """Attaches a program that drops every packet to interface `ifindex`, and returns it."""
        subject = self._get_builtin_subject("drop_all")
        call_libbpf("bpf_xdp_attach", ifindex, subject.program_fd, 0, None)
        return subject

    def open_instance(self, interface: str, packet: Packet | None = None, max_extra_drop_rate: float = 0) -> Subject:
        """Returns the program that Bench.attach_instance() attached to `interface`."""
        fd, _ = call_bpf(PROG_GET_FD_BY_ID, struct.pack("I", get_xdp_attachment(interface)[1]))
        self._program_fds.append(fd)

        def get_drop_count() -> int:
            counts: dict[str, int] = self._bench.bloomwall.get_packet_counts(interface)
            return sum(count for counter, count in counts.items() if counter.startswith("dropped_"))

        return Subject(fd, packet or build_address_packet(self._key_size), get_drop_count, max_extra_drop_rate)

    def set_ring(self, keys: bytes) -> None:
        """Fills the ring with `keys`, repeated as necessary, and resets its cursor."""
        size = RING_KEY_COUNT * self._key_size
        self._shared[RING_OFFSET : RING_OFFSET + size] = (keys * -(-size // len(keys)))[:size]
        struct.pack_into("Q", self._shared, CURSOR_OFFSET, 0)

    def time_packets(self, subject: Subject, packet_count: int) -> float:
        """Runs `packet_count` packets through `subject`, and returns the mean nanoseconds per packet."""
        packet = subject.packet
        value = struct.pack("I", subject.program_fd)
        call_libbpf("bpf_map_update_elem", self._get_map_fd("subject"), bytes(4), value, ctypes.c_uint64(0))
        struct.pack_into("II", self._shared, 0, packet.key_offset, packet.starts_new_flow)
        frame = ctypes.create_string_buffer(packet.frame, len(packet.frame))
        driver_fd = self._get_program_fd(f"drive_{packet.key_size}")
        _, result = call_bpf(
            PROG_TEST_RUN, struct.pack("IIIIQQI", driver_fd, 0, len(frame), 0, ctypes.addressof(frame), 0, packet_count)
        )
        _, action, *_, duration = struct.unpack_from("IIIIQQII", result)
        assert action != XDP_ABORTED, f"key_offset {packet.key_offset} is out of bounds, or the tail call failed"
        return float(duration)

    def measure_drop_rate(self, subject: Subject, packet_count: int) -> float:
        initial_count = subject.get_drop_count()
        self.time_packets(subject, packet_count)
        return (subject.get_drop_count() - initial_count) / packet_count

    def _verify_drop_rate(self, name: object, subject: Subject, listed_percent: int) -> None:
        if subject.max_extra_drop_rate is None:
            return
        rate = self.measure_drop_rate(subject, CALIBRATION_PACKET_COUNT)
        is_close = -SAMPLING_TOLERANCE < rate - listed_percent / 100 < SAMPLING_TOLERANCE + subject.max_extra_drop_rate
        assert rate == 1 if listed_percent == 100 else is_close, (
            f"{name} dropped {rate:.2%} with {listed_percent}% listed"
        )

    def time_subjects(
        self, subjects: Mapping[Key, Subject], ring: bytes, listed_percent: int, round_count: int = 5
    ) -> dict[Key, float]:
        """Verifies each subject's drop rate on `ring`, then returns its median nanoseconds per packet."""
        self.set_ring(ring)
        for name, subject in subjects.items():
            self._verify_drop_rate(name, subject, listed_percent)
        trial_nanoseconds = 5e6 if self._bench.is_short_run else 80e6

        def run_trial(subject: Subject, packet_count: int) -> float:
            self.time_packets(subject, packet_count)  # Warms the caches after the previous subject.
            return self.time_packets(subject, packet_count)

        trials = {
            name: functools.partial(
                run_trial, subject, int(trial_nanoseconds / self.time_packets(subject, CALIBRATION_PACKET_COUNT)) + 1
            )
            for name, subject in subjects.items()
        }
        return run_interleaved(self._bench.limit_rounds(round_count), trials)

    def time_subjects_on_rings(self, subjects: Mapping[Key, Subject], rings: Rings) -> dict[Key, list[float]]:
        """Returns each subject's nanoseconds per packet, in the order of `rings`."""
        results = [self.time_subjects(subjects, ring, percent) for percent, ring in rings.items()]
        return {name: [result[name] for result in results] for name in subjects}
