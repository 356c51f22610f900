"""Times arrayfuse and its peers in turn on the current device, and checks their answers."""

import argparse
import os
import sys
import textwrap
from contextlib import ExitStack

from . import pages, report
from .applications import NEW_PROGRAMS
from .catalogue import GROUPS
from .chart import chart
from .contest import Contest, Died, Row
from .pages import PERFORMANCE, README
from .worker import PEERS

# The run whose chart the README shows.
CHARTED = "cpu: compare peer Python peer NumPy peer JAX programs more_programs"
CHART = PERFORMANCE.with_name("programs-cpu.svg")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    add = parser.add_argument
    add("benchmark", help=argparse.SUPPRESS)
    known = [*GROUPS, *(name for group in GROUPS.values() for name in group)]
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(known)} (default: fused gemm)")
    add("--scale", type=float, help="factor on the element counts (default: 1, or 16 on a GPU)")
    add("--rounds", type=int, default=6, help="turns that each contestant gets (default: 6)")
    add("--peer", action="append", choices=PEERS, help="run only this peer; may be repeated")
    add("--huge-pages", action="store_true", help="have malloc give the peers huge pages")
    add("--write", action="store_true", help="put the results in the docs")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no group or workload is named {', '.join(sorted(unknown))}")
    if len({name in ("new_programs", *NEW_PROGRAMS) for name in options.names}) > 1:
        parser.error("the new programs are in Python alone, and need a run of their own")
    if options.rounds < 1 or not (options.scale is None or options.scale > 0):
        parser.error("--scale and --rounds must be positive")
    return options


def section_key(options: argparse.Namespace, device: str) -> str:
    """The marker of this run's table in the docs."""
    scale = [f"--scale {options.scale:g}"] if options.scale else []
    huge = ["--huge-pages"] if options.huge_pages else []
    peers = [f"--peer {peer}" for peer in options.peer or []]
    # Two hyphens may not stand in a comment.
    return " ".join([f"{device}: compare", *scale, *huge, *peers, *options.names]).replace("--", "")


def publish(key: str, contest: Contest, rows: list[Row], table: str) -> None:
    pages.record(key, table)
    if key == CHARTED:
        title = f"Whole programs: speed-up over {report.rivals(contest)}"
        CHART.write_text(chart(title, report.program_speedups(rows)))
        headline = textwrap.fill(report.headline(contest, rows), 120)
        pages.write(README, "cpu: programs", f"![{title}](docs/{CHART.name})\n\n{headline}")


def main() -> None:
    options = parse()
    given = options.names or ["fused", "gemm"]
    names = [name for group in given for name in GROUPS.get(group, [group])]
    scale = ["--scale", str(options.scale)] if options.scale else []
    if options.huge_pages:
        os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    with ExitStack() as cleanup:
        if names[0] in NEW_PROGRAMS:
            contest = Contest.start_in_python(options.scale, options.peer, cleanup)
        else:
            contest = Contest.start([options.benchmark, "--serve", *scale], options.peer, cleanup)
        device = "cpu" if contest.gpu is None else "gpu"
        key = section_key(options, device)
        if options.write and not pages.has(PERFORMANCE, key):
            sys.exit(f"compare: {PERFORMANCE} has no section marked <!-- {key} -->")
        if options.write and (contest.missing or "CUDA_SIM" in os.environ):
            sys.exit(f"compare: --write needs real hardware and every peer: {contest.missing}")
        # The footer repeats what goes wrong, but a run that is cut short has none.
        for peer, reason in contest.missing.items():
            print(f"compare: {peer} is missing: {reason}", file=sys.stderr)
        peers, rows = list(contest.versions), []
        lines = [report.table_heading(peers)]
        print(lines[0])
        for name in names:
            known = len(contest.failures)
            rows.append(contest.run(name, options.rounds))
            for failure in contest.failures[known:]:
                print(f"compare: FAILED: {failure}", file=sys.stderr)
            lines.append(report.table_row(rows[-1], peers))
            print(lines[-1], flush=True)
    lines.append(f"\n{report.footer(contest, rows)}")
    print(lines[-1])
    if contest.failures:
        sys.exit(1)
    if options.write:
        publish(key, contest, rows, "\n".join(lines))


try:
    main()
except Died as death:
    sys.exit(f"compare: {death}")
