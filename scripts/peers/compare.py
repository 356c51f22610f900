"""Times arrayfuse and NumPy in turn on each workload, checks their answers, and prints a table."""

import argparse
import math
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np
from inputs import Array
from workloads import GROUPS, WORKLOADS, tolerance

MIN_RUNS = 3
MIN_SECONDS = 0.7
# OpenBLAS's threads spin for a while after a call, and would take a core from the next timing.
SETTLE_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    milliseconds: float
    checksum: float


def time_arrayfuse(benchmark: str, name: str, scale: float) -> tuple[str, Timing]:
    """The device's description, and the timing."""
    command = [benchmark, "--tsv", "--scale", str(scale), name]
    device, row = subprocess.check_output(command, text=True).splitlines()
    _, milliseconds, checksum = row.split("\t")
    return device.removeprefix("# "), Timing(float(milliseconds), float(checksum))


def checksum(result: Array) -> float:
    """The sum of the magnitudes, weighted by position so that their order counts."""
    weights = np.arange(result.size) % 7 + 1.0
    return float((np.abs(result).ravel() * weights).sum())


def time_numpy(name: str, scale: float) -> Timing:
    run = WORKLOADS[name](scale)
    total = sum(map(checksum, run()))
    seconds: list[float] = []
    while len(seconds) < MIN_RUNS or sum(seconds) < MIN_SECONDS:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    time.sleep(SETTLE_SECONDS)
    return Timing(1e3 * min(seconds), total)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("benchmark", help=argparse.SUPPRESS)
    known = [*GROUPS, *WORKLOADS]
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--scale", type=float, default=1.0, help="factor on the element counts")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"no group or workload is named {', '.join(sorted(unknown))}")
    names = [name for given in options.names or known[:1] for name in GROUPS.get(given, [given])]

    print("| workload | arrayfuse, ms | NumPy, ms | speed-up |\n|---|--:|--:|--:|")
    for name in names:
        device, ours = time_arrayfuse(options.benchmark, name, options.scale)
        theirs = time_numpy(name, options.scale)
        if not math.isclose(ours.checksum, theirs.checksum, rel_tol=tolerance(name)):
            sys.exit(f"{name}: the answers differ: {ours.checksum} and NumPy's {theirs.checksum}")
        cells = (ours.milliseconds, theirs.milliseconds, theirs.milliseconds / ours.milliseconds)
        print(f"| {name} | " + " | ".join(f"{cell:.2f}" for cell in cells) + " |", flush=True)
    print(f"\n{device}; NumPy {np.__version__}")


if __name__ == "__main__":
    main()
