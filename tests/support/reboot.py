"""Simulates a reboot within the sandbox."""

import shutil
import uuid
from pathlib import Path

from support.product import PIN_ROOT
from support.system import run_command


def simulate_reboot(host):
    """Discards all state outside /var/lib, and changes the boot id."""
    host.run_ip("link del eth0")
    shutil.rmtree(PIN_ROOT)
    shutil.rmtree("/run/bloomwall")
    Path("boot_id").write_text(f"{uuid.uuid4()}\n")
    run_command("mount", "--bind", "boot_id", "/proc/sys/kernel/random/boot_id")
    host.add_idle_nic("eth0")
