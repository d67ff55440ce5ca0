"""The settings of the systemd unit."""

import re

from support.product import SOURCE_ROOT

UNIT_TEMPLATE = (SOURCE_ROOT / "packaging/bloomwall.service.in").read_text()


def get_unit_setting(name):
    return re.search(f"^{name}=(.*)", UNIT_TEMPLATE, re.M)[1].split()


def build_unit_wrapper():
    """Returns a command prefix that leaves a process only the capabilities of the unit."""
    capabilities = [f"+{name[4:].lower()}" for name in get_unit_setting("CapabilityBoundingSet")]
    return ["setpriv", "--no-new-privs", f"--bounding-set=-all,{','.join(capabilities)}"]
