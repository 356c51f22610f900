"""Times arrayfuse and NumPy in turn on each workload, checks their answers, and prints a table."""

import argparse
import math
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np
from workloads import WORKLOADS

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


def time_numpy(name: str, scale: float) -> Timing:
    run = WORKLOADS[name](scale)
    checksum = sum(float(np.abs(result).sum(dtype=np.float64)) for result in run())
    seconds: list[float] = []
    while len(seconds) < MIN_RUNS or sum(seconds) < MIN_SECONDS:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    time.sleep(SETTLE_SECONDS)
    return Timing(1e3 * min(seconds), checksum)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("benchmark", help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1.0, help="factor on the element counts")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}")

    print("| workload | arrayfuse, ms | NumPy, ms | speed-up |\n|---|--:|--:|--:|")
    for name in options.names or WORKLOADS:
        device, ours = time_arrayfuse(options.benchmark, name, options.scale)
        theirs = time_numpy(name, options.scale)
        if not math.isclose(ours.checksum, theirs.checksum, rel_tol=1e-5):
            sys.exit(f"{name}: the answers differ: {ours.checksum} and NumPy's {theirs.checksum}")
        cells = (ours.milliseconds, theirs.milliseconds, theirs.milliseconds / ours.milliseconds)
        print(f"| {name} | " + " | ".join(f"{cell:.2f}" for cell in cells) + " |", flush=True)
    print(f"\n{device}; NumPy {np.__version__}")


if __name__ == "__main__":
    main()
