"""A third-party XDP program, for coexistence tests."""

from support.system import run_command

XDP_FILTER_BLOCKED = "198.51.100.66"


def load_xdp_filter(interface):
    """Attaches xdp-filter to `interface`, with a rule that drops the source XDP_FILTER_BLOCKED."""
    run_command("xdp-filter", "load", interface, "--features", "ipv4")
    run_command("xdp-filter", "ip", "--mode", "src", XDP_FILTER_BLOCKED)
