"""Measures utally against its targets and prints Markdown tables. See docs/performance.md."""
import argparse
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import containers
import dashboard
import diffs
import dwarf
import engine
import languages
import leaks
import profiles
import programs
import runtimes
import service
import slow
import stacks
import stalls
from harness import Bench, BenchError, Row, Rows

Section = Callable[[Bench], Rows]

SECTIONS: list[Section] = [
    engine.hit, engine.attach, engine.node, engine.budget, engine.scale, profiles.profile,
    runtimes.packs, service.exporter, service.endurance, service.backends, service.recording,
    containers.containers, diffs.diff,
    dashboard.top, programs.sites, programs.programs, programs.strangers,
    stalls.stalls, stalls.waking, stalls.following,
    dwarf.dwarf,
    stacks.unwinding, stacks.sampling,
    slow.slow,
    leaks.leaks,
    languages.python, languages.java, languages.javascript,
]


def measured(section: Section, bench: Bench) -> Rows:
    """A section that breaks counts as a miss and does not stop the others."""
    try:
        yield from section(bench)
    except (BenchError, OSError) as error:
        yield Row("The rest of this section", " ".join(str(error).split()), "measured", False)


def run_section(section: Section, bench: Bench) -> list[Row]:
    print(f"\n### {section.__name__}\n\n{section.__doc__}\n")
    print("| Measure | Value | Target | Result |\n|---|---|---|---|", flush=True)
    start, rows = time.monotonic(), []
    for row in measured(section, bench):
        result = ("met" if row.met else "MISSED") if row.target else ""
        print(f"| {row.measure} | {row.value.strip()} | {row.target} | {result} |", flush=True)
        rows.append(row)
    print(f"({section.__name__} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    return rows


def parse_arguments() -> argparse.Namespace:
    names = [section.__name__ for section in SECTIONS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--utally", type=Path, required=True)
    parser.add_argument("--fixtures", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("only", nargs="*", metavar="SECTION", help=", ".join(names))
    arguments = parser.parse_args()
    arguments.only = " ".join(arguments.only).replace(",", " ").split() or names
    if unknown := set(arguments.only) - set(names):
        parser.error(f"no section {', '.join(unknown)}; there are: {', '.join(names)}")
    if arguments.rounds < 1:
        parser.error("there must be at least one round")
    if os.geteuid():
        parser.error("attaching probes needs root; run `sudo make bench`")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    [cpu, *_] = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{cpu}, {os.cpu_count()} CPUs, Linux {platform.release()}; "
          f"rounds: {arguments.rounds}, seed: {arguments.seed}")
    with tempfile.TemporaryDirectory(prefix="utally-bench-") as folder:
        os.chmod(folder, 0o755)  # PostgreSQL does not run as root
        os.environ["UTALLY_PID_LINKS"] = f"!({folder}/*)"  # share links only in private copies
        bench = Bench(arguments.utally.resolve(), arguments.fixtures.resolve(), Path(folder),
                      arguments.rounds, arguments.seed)
        rows = [row for section in SECTIONS if section.__name__ in arguments.only
                for row in run_section(section, bench) if row.target]
    missed = sum(not row.met for row in rows)
    print(f"\n{len(rows) - missed} met, {missed} missed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
