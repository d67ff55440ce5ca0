"""`compile` writes an image, which is a LIST on any host."""

import os
import struct
from pathlib import Path

import pytest

from support.bpf import Program
from support.network import HOST4, PEER4
from support.product import write_list

LISTED, IN_NETWORK, EXCEPTED, OTHER = "203.0.113.7", "198.18.0.1", "198.18.0.2", "203.0.113.8"
PROBES = LISTED, IN_NETWORK, EXCEPTED, OTHER, "2001:db8:bad::7", "2001:db8:bad::8"
VERSION_OFFSET = 8


@pytest.fixture
def image(bloomwall):
    sources = (
        write_list("addresses", LISTED, "198.18.0.0/16", "2001:db8:bad::7"),
        write_list("names", "# ads", "ads.example"),
        write_list("exceptions", EXCEPTED),
    )
    assert bloomwall("compile", "-o", "image", *sources[:2], "--allow", sources[2]).stdout == ""
    for source in sources:
        Path(source).unlink()
    return Path("image")


def test_image_gives_same_verdicts_and_origins_as_its_lists(nic, bloomwall, image):
    bloomwall("attach", nic, image)
    assert Program.from_xdp().get_dropped_sources(*PROBES) == [LISTED, IN_NETWORK, "2001:db8:bad::7"]
    assert bloomwall.get_drops_by_list() == {"image(addresses)": 3}
    assert bloomwall("check", "ads.example").stdout.endswith("image(names):2\n")
    assert "allowed" in bloomwall("check", EXCEPTED, "--list", image, status=1).stdout


def test_image_combines_with_other_lists(nic, bloomwall, image):
    bloomwall("attach", nic, write_list("before", LISTED), image, write_list("after", IN_NETWORK, OTHER))
    Program.from_xdp().get_dropped_sources(LISTED, IN_NETWORK, OTHER)
    assert bloomwall.get_drops_by_list() == {"before": 1, "image(addresses)": 1, "after": 1}


def test_image_loads_from_pipe_and_as_allowlist(nic, bloomwall, image):
    bloomwall("attach", nic, "-", input=image.read_bytes().decode(errors="surrogateescape"))
    assert Program.from_xdp().get_dropped_sources(LISTED, OTHER) == [LISTED]
    bloomwall("load", write_list("list", "203.0.113.0/24"), "--allow", image)
    assert Program.from_xdp().get_dropped_sources(LISTED, OTHER) == [OTHER]


def test_loading_host_applies_own_allowlist_and_guard(host, peer, bloomwall):
    probes = ["10.0.0.1", PEER4, "192.0.2.3", "192.0.2.4"]
    bloomwall("compile", "-o", "image", write_list("list", "10.0.0.0/8", "192.0.2.0/24"), "--block-local")
    host.run_ip(f"route add default via {PEER4}")
    bloomwall("attach", "eth0", "image", "--allow", write_list("allowed", "192.0.2.3"))
    assert Program.from_xdp().get_dropped_sources(*probes) == ["192.0.2.4"]
    assert "--force" in bloomwall.run_failing("load", "image", env={"SSH_CONNECTION": f"192.0.2.3 50000 {HOST4} 22"})
    bloomwall("load", "image", "--block-local")
    assert Program.from_xdp().get_dropped_sources(*probes) == probes


def test_force_at_compile_time_does_not_apply_to_load(nic, bloomwall):
    assert "--force" in bloomwall.run_failing("compile", "-o", "image", write_list("all", "0.0.0.0/0"))
    bloomwall("compile", "-o", "image", "all", "--force")
    assert "--force" in bloomwall.run_failing("attach", nic, "image")


def test_image_filter_options_apply_unless_overridden(nic, bloomwall):
    bloomwall("compile", "-o", "image", write_list("list", LISTED), "--fpr", "0.01", "--filter", "cuckoo")
    bloomwall("attach", nic, "image")
    assert (bloomwall.get_status()["filter"], bloomwall.get_status()["exact"]) == ("cuckoo", False)
    bloomwall("load", "image", "--filter", "classic")
    assert bloomwall.get_status()["filter"] == "classic"


def test_load_reports_fpr_inherited_from_image(nic, bloomwall):
    bloomwall("compile", "-o", "image", write_list("list", LISTED), "--fpr", "0.01")
    assert "--fpr 0.01" in bloomwall("attach", nic, "image").stderr
    assert "--fpr" not in bloomwall("load", "list", "image").stderr
    assert bloomwall.get_status()["exact"]


def test_failed_compile_keeps_old_image(bloomwall, image):
    before = image.read_bytes()
    bloomwall.run_failing("compile", "-o", image, "absent")
    assert image.read_bytes() == before


def test_compile_refuses_to_overwrite_list(bloomwall):
    Path("existing").write_text(OTHER)
    assert "would replace" in bloomwall.run_failing("compile", "-o", "./existing", "existing")
    assert "would replace" in bloomwall.run_failing("compile", "-o", "existing", write_list("other", LISTED))
    assert Path("existing").read_text() == OTHER


def test_compile_writes_into_pipe(bloomwall, cleanup):
    os.mkfifo("fifo")
    reader = cleanup.enter_context(open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), "rb"))
    bloomwall("compile", "-o", "fifo", write_list("list", LISTED))
    bloomwall("compile", "-o", "file", "list")
    assert Path("fifo").is_fifo()
    assert reader.read() == Path("file").read_bytes()


def test_compile_keeps_symbolic_link(bloomwall, image):
    Path("link").symlink_to(image)
    before = image.read_bytes()
    bloomwall("compile", "-o", "link", write_list("other", OTHER))
    assert Path("link").is_symlink()
    assert image.read_bytes() != before


def test_corrupt_image_is_rejected_and_changes_nothing(nic, bloomwall, image, rng):
    valid_image = image.read_bytes()
    offsets = [*range(24), *rng.sample(range(24, len(valid_image)), 24), len(valid_image) - 1]
    corrupt_images = [
        *(valid_image[:size] for size in offsets if size),
        valid_image + b"\0",
        valid_image.replace(b"\r\n", b"\n"),
        *(
            valid_image[:offset] + bytes([valid_image[offset] ^ 1 << rng.randrange(8)]) + valid_image[offset + 1 :]
            for offset in offsets
        ),
    ]
    bloomwall.attach_list(OTHER)
    for data in corrupt_images:
        print(data[:24], len(data))
        image.write_bytes(data)
        assert "image" in bloomwall.run_failing("load", image)
    assert Program.from_xdp().get_dropped_sources(*PROBES) == [OTHER]


def test_newer_format_version_is_reported(nic, bloomwall, image):
    data = bytearray(image.read_bytes())
    struct.pack_into("I", data, VERSION_OFFSET, struct.unpack_from("I", data, VERSION_OFFSET)[0] + 1)
    image.write_bytes(data)
    assert "newer" in bloomwall.run_failing("attach", nic, image)
