"""Runs frames through loaded BPF programs, and queries programs, maps and pins."""

import ctypes
import json
import os
import platform
import struct

from support import frames
from support.system import check_libc_result, libc, run_command, wait_until

SYS_BPF = {"x86_64": 321, "aarch64": 280, "riscv64": 280}[platform.machine()]
PROG_TEST_RUN, PROG_GET_FD_BY_ID = 10, 13

PASS, DROP, REPLY = "pass", "drop", "reply"
XDP_ACTIONS = {1: DROP, 2: PASS, 3: REPLY}
# TC_ACT_OK would hide a packet from later TC programs, so only TC_ACT_UNSPEC counts as PASS.
TC_ACTIONS = {-1: PASS, 2: DROP, 7: REPLY}


def call_bpf(command, attributes):
    """Calls bpf(2) with the packed `attributes`. Returns its result and the updated bpf_attr."""
    buffer = ctypes.create_string_buffer(attributes, 128)
    return check_libc_result(libc.syscall(SYS_BPF, command, buffer, len(buffer)), "bpf"), buffer


def run_bpftool(*arguments):
    return json.loads(run_command("bpftool", "--json", *arguments).stdout)


def read_counters(path):
    """Sums the per-CPU map pinned at `path`, into {"passed": {"packets": 1, "bytes": 60}, ...}."""
    per_cpu = [cpu["value"] for cpu in run_bpftool("map", "dump", "pinned", path)[0]["formatted"]["values"]]
    return {
        member: {unit: sum(value[member][unit] for value in per_cpu) for unit in counter}
        for member, counter in per_cpu[0].items()
    }


def get_map_id(path):
    return run_bpftool("map", "show", "pinned", path)["id"]


def list_programs_using_map(map_id):
    """Returns the ids of the loaded programs that use the map `map_id`, attached or not."""

    # bpftool fails if any program on the machine is unloaded while it iterates.
    def try_list_programs():
        result = run_command("bpftool", "--json", "prog", "show", status=None)
        return result.returncode == 0 and [json.loads(result.stdout)]

    (programs,) = wait_until(try_list_programs, "`bpftool prog show` to succeed")
    return [program["id"] for program in programs if map_id in program.get("map_ids", [])]


def list_pinned_files():
    """Returns the paths of all files in bpffs, except the two that the kernel creates."""
    paths = (os.path.join(directory, name) for directory, _, names in os.walk("/sys/fs/bpf") for name in names)
    return sorted(path for path in paths if not path.endswith(("/maps.debug", "/progs.debug")))


def get_xdp_attachment(interface):
    """Returns (mode, program id) or None. If libxdp uses a dispatcher, the id is the dispatcher's."""
    xdp = json.loads(run_command("ip", "-json", "link", "show", interface).stdout)[0].get("xdp")
    return xdp and ({1: "native", 2: "generic"}[xdp["mode"]], xdp["prog"]["id"])


def get_egress_program_ids(interface):
    """Returns the ids of the TC egress programs of `interface`, in execution order."""
    filters = json.loads(run_command("tc", "-json", "filter", "show", "dev", interface, "egress").stdout)
    return [entry["options"]["prog"]["id"] for entry in filters if "prog" in entry.get("options", {})]


class Program:
    """A handle to an attached program. A load replaces the program, so get a new handle after one."""

    def __init__(self, program_id, actions):
        self._fd = None
        self._fd, _ = call_bpf(PROG_GET_FD_BY_ID, struct.pack("I", program_id))
        self._actions = actions
        self.id = program_id

    def __del__(self):
        if self._fd is not None:
            os.close(self._fd)

    @classmethod
    def from_xdp(cls, interface="eth0"):
        attachment = get_xdp_attachment(interface)
        assert attachment, f"{interface} has no XDP program"
        return cls(attachment[1], XDP_ACTIONS)

    @classmethod
    def from_egress(cls, interface="eth0"):
        (program_id,) = get_egress_program_ids(interface)
        return cls(program_id, TC_ACTIONS)

    def run(self, frame, repeat=1):
        """Runs `frame` through the program `repeat` times. Returns the verdict and the output frame."""
        data_in = ctypes.create_string_buffer(frame, len(frame))
        data_out = ctypes.create_string_buffer(len(frame) + 256)
        _, result = call_bpf(
            PROG_TEST_RUN,
            struct.pack(
                "IIIIQQI",
                self._fd,
                0,
                len(data_in),
                len(data_out),
                ctypes.addressof(data_in),
                ctypes.addressof(data_out),
                repeat,
            ),
        )
        _, action, _, size = struct.unpack_from("IiII", result)
        return self._actions.get(action, f"action {action}"), data_out.raw[:size]

    def get_verdict(self, frame):
        return self.run(frame)[0]

    def get_dropped_sources(self, *sources):
        """Returns the addresses in `sources` whose packets do not pass."""
        return [source for source in sources if self.get_verdict(frames.build_frame(source)) != PASS]
