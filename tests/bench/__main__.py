"""Runs each section in its own namespaces. A failed section does not stop the others."""

import argparse
import contextlib
import importlib
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from bench.harness import OUTPUT_DIRECTORY, Bench
from support.sandbox import enter_sandbox

SECTIONS = (
    "release packet clustered load interfaces memory formats names crafted filters live queries images commands "
    "flood nxdomain egress scale"
).split()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench", epilog=f"sections: {' '.join(SECTIONS)}")
    parser.add_argument("sections", nargs="*", default=SECTIONS)
    parser.add_argument("--max-entries", type=int, default=sys.maxsize)
    parser.add_argument("--lists", type=lambda path: Path(path).resolve())
    options = parser.parse_args()
    if unknown := sorted(set(options.sections) - set(SECTIONS)):
        parser.error(f"unknown section {', '.join(unknown)}; {parser.epilog}")
    if options.lists and not options.lists.is_dir():
        parser.error(f"--lists {options.lists} is not a directory")
    if os.geteuid() != 0:
        parser.error("root is required to create namespaces and load BPF programs")
    return options


def main() -> int:
    options = parse_arguments()
    sections = {name: importlib.import_module(f"bench.sections.{name}") for name in options.sections}
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    failed_sections = []
    missed_targets = []
    with tempfile.TemporaryDirectory(dir=OUTPUT_DIRECTORY) as working_directory:
        for name, section in sections.items():
            start_time = time.monotonic()
            try:
                with enter_sandbox(working_directory), contextlib.ExitStack() as cleanup:
                    bench = Bench(name, options.max_entries, options.lists, cleanup)
                    section.run_section(bench)
                    missed_targets += bench.report.missed_targets
            except Exception:
                traceback.print_exc()
                failed_sections.append(name)
            print(f"[{name} took {time.monotonic() - start_time:.0f} s]\n", file=sys.stderr)
    if missed_targets:
        print("Missed targets:", *missed_targets, sep="\n- ")
    if failed_sections:
        print(f"failed sections: {' '.join(failed_sections)}", file=sys.stderr)
    return 1 if failed_sections else 0


sys.exit(main())
