"""Writes the standard workload as input for ipset and nftables. The writing is never timed."""

from pathlib import Path

from bench import data


def write_ipset_script(count: int) -> Path:
    """Returns a script for an address set and a network set. The address set is presized to avoid rehashing."""
    path = Path("ipset.script")
    with path.open("w") as file:
        file.write(f"create hosts hash:ip hashsize {count // 2} maxelem {count}\ncreate networks hash:net\n")
        file.writelines(f"add networks {network}\n" for network in set(data.generate_networks("ipv4")))
        file.write(data.generate_list("ipv4", count, "add hosts ").read_text())
    return path


def write_nft_script(count: int, interface: str) -> Path:
    """Returns a script that drops at the earliest hook. Addresses have their own set: interval sets load slowly."""
    path = Path("nft.script")
    path.write_text(
        f"""table netdev listed {{
set hosts {{ type ipv4_addr; size {count}; elements = {{
{data.generate_list("ipv4", count, "", ",").read_text()} }}
}}
set networks {{ type ipv4_addr; flags interval; auto-merge
elements = {{ {", ".join(map(str, data.generate_networks("ipv4")))} }}
}}
chain input {{ type filter hook ingress device {interface} priority 0
ip saddr @hosts counter drop
ip saddr @networks counter drop
}}
}}
"""
    )
    return path
