"""Load time of each list format, per byte of text."""

import functools
import gzip
from pathlib import Path

from bench import data
from bench.harness import MILLION, Bench
from bench.report import format_count, format_figure, format_seconds

# Key kind, file header, line template and file footer. {0} is the key, and {1} its first three octets.
FORMATS = {
    "plain addresses": ("ipv4", "", "{0}", ""),
    "addresses with counts": ("ipv4", "", "{0}\t3", ""),
    "addresses with ports": ("ipv4", "", "{0}:8080", ""),
    "networks with comments": ("ipv4", "", "{1}.0/24 ; SBL123456", ""),
    "IPv6 addresses": ("ipv6", "", "{0}", ""),
    "ranges": ("ipv4", "", "{1}.5-{1}.90", ""),
    "DShield": ("ipv4", "", "{1}.0\t{1}.255\t24\t340\tEXAMPLE\tUS\tNone", ""),
    "P2P": ("ipv4", "", "Some label:{1}.5-{1}.90", ""),
    "eMule": ("ipv4", "", "{1}.5 - {1}.90 , 000 , label", ""),
    "`ipset save`": ("ipv4", "create s hash:ip\n", "add s {0}", ""),
    "CSV": ("ipv4", "first_seen,ip,port\n", '"2021-01-17 07:30:05","{0}","443"', ""),
    "JSON lines": ("ipv4", "", '{{"cidr":"{1}.0/24","sblid":"SBL123456","rir":"arin"}}', ""),
    "JSON document": (
        "ipv4",
        '{"prefixes": [\n',
        '{{"ip_prefix": "{0}/32", "region": "eu-1"}},',
        '{"ip_prefix": "192.0.2.1"}]}',
    ),
    "names": ("name", "", "{0}", ""),
    "wildcards": ("name", "", "*.{0}", ""),
    "hosts": ("name", "", "0.0.0.0 {0}", ""),
    "Adblock": ("name", "", "||{0}^", ""),
    "dnsmasq": ("name", "", "address=/{0}/0.0.0.0", ""),
    "Unbound": ("name", "", 'local-zone: "{0}." always_nxdomain', ""),
    "RPZ": ("name", "$TTL 30\n@ SOA a. b. 1 1 1 1 1\n", "{0} CNAME .", ""),
    "URLs": ("name", "", "https://{0}/", ""),
}


def run_section(bench: Bench) -> None:
    count = bench.limit_size(MILLION)
    results = {}

    @functools.cache
    def get_template_arguments(kind: str) -> list[tuple[str, str]]:
        return [(key, key.rpartition(".")[0]) for key in data.generate_list(kind, count).read_text().split()]

    def time_load(content: bytes) -> float:
        Path("format").write_bytes(content)
        return bench.time_attach("format", "--strict", round_count=3)

    for title, (kind, header, template, footer) in FORMATS.items():
        lines = "".join(template.format(*arguments) + "\n" for arguments in get_template_arguments(kind))
        content = (header + lines + footer).encode()
        results[title] = len(content), time_load(content)
    plain = data.generate_list("ipv4", count).read_bytes()
    results["plain addresses in gzip"] = len(plain), time_load(gzip.compress(plain, 4))

    plain_seconds_per_byte = results["plain addresses"][1] / len(plain)
    bench.report.add_table(
        "formats",
        f"Time to attach a list of {format_count(count)} lines, including the table build. Sizes are uncompressed.",
        ["format", "size", "load", "ns per byte", "relative to plain addresses"],
        [
            [
                title,
                f"{size / 1e6:.1f} MB",
                format_seconds(seconds),
                f"{seconds / size * 1e9:.1f}",
                format_figure(seconds / size / plain_seconds_per_byte, maximum=3),
            ]
            for title, (size, seconds) in results.items()
        ],
    )
