"""Time per packet on real lists, whose addresses are clustered."""

from bench import real_lists
from bench.driver import Driver, compute_min_speedup
from bench.harness import Bench
from bench.report import format_count, format_figure, format_nanoseconds
from support.product import BINARY


def measure_row(bench: Bench, address_list: real_lists.AddressList) -> list[str]:
    hosts = [network[0].packed for network in address_list.networks if network.num_addresses == 1]
    networks = [network for network in address_list.networks if network.num_addresses > 1]
    baselines = ["trie", "floor"] if networks else ["trie", "hash", "floor"]
    interface = address_list.attach_instance(bench, BINARY)
    with Driver(bench, address_list.key_size, b"".join(hosts), networks, baselines) as driver:
        subjects = {"bloomwall": driver.open_instance(interface)}
        subjects |= {name: driver.get_baseline(name) for name in baselines}
        times = driver.time_subjects_on_rings(subjects, real_lists.sample_rings(bench, address_list))
    return [
        f"`{address_list.name}`",
        format_count(len(address_list.networks)),
        *(format_nanoseconds(times.get(name, [])) or "-" for name in ("bloomwall", "hash", "trie", "floor")),
        format_figure(compute_min_speedup(times["trie"], times["bloomwall"])),
    ]


def run_section(bench: Bench) -> None:
    if not bench.list_directory:
        bench.report.add_text("Skipped: set LISTS to a directory of real lists.")
        return
    bench.report.add_table(
        "clustered",
        "Nanoseconds per packet with 0% / 50% / 100% listed. Unlisted sources are near listed ones. "
        "A hash map cannot store networks.",
        ["list", "entries", "bloomwall", "hash map", "LPM trie", "floor", "speedup over the trie"],
        [measure_row(bench, address_list) for address_list in real_lists.read_address_lists(bench)],
    )
