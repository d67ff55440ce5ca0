"""The programs stay within a verifier budget, and a filter without names loads no name code or maps."""

import ctypes
import os
import struct

import pytest

from support import frames
from support.bpf import (
    DROP,
    PROG_GET_FD_BY_ID,
    Program,
    call_bpf,
    get_map_id,
    list_pinned_files,
    list_programs_using_map,
)
from support.network import PEER4
from support.product import PIN_ROOT, write_list

pytestmark = pytest.mark.usefixtures("nic")

# Verified instructions, of the 1,000,000 that Linux allows. Verification time adds to every load.
BUDGETS = {
    "--filter=blocked": 120_000,
    "--fpr=1e-12": 120_000,
    "--fpr=1e-12 --filter=classic": 600_000,
    "--fpr=1e-12 --filter=quotient": 600_000,
}
NAMES = [f"||{'x.' * depth}example^" for depth in range(1, 20)] + [f"{'y.' * depth}example" for depth in range(1, 20)]
ADDRESSES = ["203.0.113.7", "198.51.100.0/25", "2001:db8:7::7", "2001:db8:8::/48"]
# Enough networks of each prefix length for deep trees, and for the maximum probe count under --fpr.
NETWORKS = [f"{20 + length}.{i}.0.0/{length}" for length in range(16, 33) for i in range(0, 256, 2)] + [
    f"{0x2400 + length:x}:{i:x}00::/{length}" for length in range(24, 129) for i in range(0, 256, 2)
]

OBJ_GET_INFO_BY_FD, VERIFIED_INSNS_OFFSET = 15, 216


def get_verified_instruction_counts():
    """Returns verified_insns of each program of the filter, including those behind a dispatcher."""
    counts = []
    for program_id in list_programs_using_map(get_map_id(PIN_ROOT / "default/control")):
        fd, _ = call_bpf(PROG_GET_FD_BY_ID, struct.pack("I", program_id))
        info = ctypes.create_string_buffer(VERIFIED_INSNS_OFFSET + 4)
        call_bpf(OBJ_GET_INFO_BY_FD, struct.pack("IIQ", fd, len(info), ctypes.addressof(info)))
        os.close(fd)
        counts += struct.unpack_from("I", info, VERIFIED_INSNS_OFFSET)
    return counts


@pytest.mark.vm
@pytest.mark.parametrize("option", BUDGETS)
def test_all_features_together_stay_within_the_budget(bloomwall, option):
    allowed = write_list("allowed.list", "good.x.example", "198.51.100.7", "2001:db8:8::7")
    bloomwall.attach_list(
        *NAMES,
        *ADDRESSES,
        *NETWORKS,
        options=["--allow", allowed, "--egress", "--block-local", "--dns-reply", "nxdomain", *option.split()],
    )
    counts = get_verified_instruction_counts()
    assert len(counts) == 2 and 0 < min(counts) and max(counts) < BUDGETS[option]


def test_name_code_and_flow_map_are_loaded_only_with_names(bloomwall):
    def has_flow_map():
        return any("flow" in path for path in list_pinned_files())

    bloomwall.attach_list(*ADDRESSES)
    (count_without_names,) = get_verified_instruction_counts()
    assert not has_flow_map()

    bloomwall("load", write_list("names.list", *ADDRESSES, "ads.example"))
    assert (
        Program.from_xdp().get_verdict(
            frames.build_frame(PEER4, payload=frames.build_udp(frames.build_dns_query("ads.example"), port=53))
        )
        == DROP
    )
    assert has_flow_map() and max(get_verified_instruction_counts()) > 1.5 * count_without_names

    bloomwall("load", "test.list")
    assert not has_flow_map()
