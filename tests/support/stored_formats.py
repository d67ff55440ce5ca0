"""The inputs from which the release wrote tests/fixtures/d587415/."""

from pathlib import Path

from support.product import SOURCE_ROOT
from support.system import run_command

LIST_DIRECTORY = SOURCE_ROOT / "tests/fixtures/lists"
FIXTURE_DIRECTORY = SOURCE_ROOT / "tests/fixtures/d587415"

JOURNAL_PATH = Path("/var/lib/bloomwall/live/default")
JOURNAL_BOOT_ID = "00000000-0000-4000-8000-00000d587415"

CACHE_DIRECTORY = Path("/var/lib/bloomwall/feeds")
# The cache file name is a hash of the URL, so the port is fixed.
FEED_PORT, FEED_PATH = 8413, "/feed.txt"
FEED_URL = f"http://127.0.0.1:{FEED_PORT}{FEED_PATH}"
FEED_KEYS = ["203.0.113.50", "2001:db8:50::1", "feed.example"]
FEED_ETAG, FEED_LAST_MODIFIED = '"fixture-1"', "Mon, 01 Jan 2024 00:00:00 GMT"


def compile_image(bloomwall, output_path):
    """Compiles the lists in LIST_DIRECTORY to `output_path` with the binary `bloomwall`."""
    lists = "addresses.txt", "names.txt", "subdomains.rpz", "--allow", "allowed.txt"
    options = "--fpr", "1e-9", "--filter", "cuckoo", "--dns-reply", "nxdomain"
    bloomwall("compile", "-o", Path(output_path).resolve(), *lists, *options, cwd=LIST_DIRECTORY)


def set_boot_id(boot_id):
    """Overrides the kernel's boot id in the sandbox."""
    Path("boot_id").write_text(f"{boot_id}\n")
    run_command("mount", "--bind", "boot_id", "/proc/sys/kernel/random/boot_id")
