"""Times arrayfuse and its peers in turn on the current device, and checks their answers."""

import argparse
import sys
from contextlib import ExitStack

from . import report
from .catalogue import GROUPS, INPUTS
from .contest import Contest, Died
from .worker import PEERS


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    add = parser.add_argument
    add("benchmark", help=argparse.SUPPRESS)
    known = [*GROUPS, *INPUTS]
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(known)} (default: fused gemm)")
    add("--scale", type=float, help="factor on the element counts (default: 1, or 16 on a GPU)")
    add("--rounds", type=int, default=6, help="turns that each contestant gets (default: 6)")
    add("--peer", action="append", choices=PEERS, help="run only this peer; may be repeated")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no group or workload is named {', '.join(sorted(unknown))}")
    if options.rounds < 1 or not (options.scale is None or options.scale > 0):
        parser.error("--scale and --rounds must be positive")
    return options


def main() -> None:
    options = parse()
    names = [
        name for given in options.names or ["fused", "gemm"] for name in GROUPS.get(given, [given])
    ]
    scale = ["--scale", str(options.scale)] if options.scale else []
    with ExitStack() as cleanup:
        contest = Contest.start([options.benchmark, "--serve", *scale], options.peer, cleanup)
        peers, rows = list(contest.versions), []
        print(report.heading(peers))
        for name in names:
            rows.append(contest.run(name, options.rounds))
            print(report.table_row(rows[-1], peers), flush=True)
    print(f"\n{report.footer(contest, rows)}")
    if contest.failures:
        sys.exit(1)


try:
    main()
except Died as death:
    sys.exit(f"compare: {death}")
