"""Runs the tests, compute-sanitizer, the benchmarks and the peers on this host's GPU.

The first two run side by side, and then each timing runs alone. Each has a share of the time, and
is cut short when that is over. The exit status is 1 if anything failed, or else 3 if anything was
cut short or could not be run.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from itertools import zip_longest
from pathlib import Path

from . import checks, jobs, timings
from .report import Report

STAGES = ["tests", "sanitizer", "benchmarks", "peers"]
MINUTES = 8
# The simulator is slow, and a rehearsal is to reach every job.
REHEARSAL_MINUTES = 60
# The part of the time that is kept for unpacking, and for ending the last job.
RESERVE = 0.03
# On the scale of `Timing.share`.
CHECKS_SHARE = 180
GREEDY_SHARE = 15


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-bundle/run", description=__doc__)
    add = parser.add_argument
    add("bundle", type=Path, help=argparse.SUPPRESS)
    add("stages", nargs="*", metavar="STAGE", help=f"{', '.join(STAGES)} (default: all)")
    add("--minutes", type=float, help=f"the time for the whole run (default: {MINUTES})")
    add(
        "--rehearse",
        action="store_true",
        help="for the simulator: run a sample of the tests, shrink the benchmarks,"
        " and accept that the sanitizer and some peers are missing",
    )
    options = parser.parse_intermixed_args()
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"no stage is named {', '.join(sorted(unknown))}")
    if options.minutes is None:
        options.minutes = REHEARSAL_MINUTES if options.rehearse else MINUTES
    if not options.minutes > 0:
        parser.error("--minutes must be positive")
    options.stages = options.stages or STAGES
    return options


# Some jobs, how many of them run at once, and their share of the time.
Phase = tuple[list[jobs.Job], int, float]


def plan(bundle: Path, stages: list[str], is_rehearsal: bool, report: Report) -> list[Phase]:
    planned = [checks.tests(bundle, is_rehearsal)] if "tests" in stages else []
    planned += [checks.sanitizer(bundle)] if "sanitizer" in stages else []
    timed, results = timings.plan(bundle, stages, is_rehearsal)
    for stage in planned:
        report.notes += stage.notes
        results += stage.results
    for result in results:
        report.add(result)

    # The two stages take turns, so that neither uses up the other's time.
    mixed = [job for turn in zip_longest(*(stage.jobs for stage in planned)) for job in turn if job]
    greedy = [job for job in mixed if checks.matches(job.name, checks.GREEDY)]
    phases: list[Phase] = [
        ([job for job in mixed if job not in greedy], len(os.sched_getaffinity(0)), CHECKS_SHARE),
        (greedy, 1, GREEDY_SHARE),
        *(([timing.job], 1, timing.share) for timing in timed),
    ]
    return [phase for phase in phases if phase[0]]


def main() -> int:
    options = parse()
    end = time.monotonic() + 60 * options.minutes * (1 - RESERVE)
    bundle = options.bundle.resolve()
    report = Report(Path(os.environ.get("OUT") or bundle / "logs").resolve(), options.stages)
    os.environ.setdefault("ARRAYFUSE_DEVICE", "cuda")
    os.environ.setdefault("ARRAYFUSE_CACHE_DIR", str(bundle / "kernel-cache"))

    phases = plan(bundle, options.stages, options.rehearse, report)
    for number, (batch, at_once, share) in enumerate(phases):
        now = time.monotonic()
        seconds = max(end - now, 0) * share / sum(share for *_, share in phases[number:])
        names = batch[0].name if len(batch) == 1 else f"{len(batch)} jobs, {at_once} at a time"
        report.say(f"== {names}, within {seconds:.0f} s")
        for result in jobs.run(batch, at_once, now + seconds):
            report.add(result)

    title = f"arrayfuse {(bundle / 'revision').read_text().strip()}; logs are in {report.logs}"
    warning = "\nThis was a rehearsal, whose times say nothing of a GPU." * options.rehearse
    report.close(title + warning)
    return report.status(options.rehearse)


# Exiting by an exception ends the jobs, which have process groups of their own.
for ending in signal.SIGTERM, signal.SIGHUP:
    signal.signal(ending, lambda number, _: sys.exit(128 + number))
try:
    sys.exit(main())
except (OSError, subprocess.CalledProcessError) as error:
    sys.exit(f"gpu-bundle/run: {error}")
