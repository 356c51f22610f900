"""The error of each kind of Fourier transform, as a multiple of pocketfft's.

SciPy's transforms are pocketfft's, in the precision of their input. In `long double` they are the
reference. An error is the root of the mean square, over lines of normal random numbers.
"""

import argparse
import os
import random
import statistics
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
from oracle.dtypes import Values

import arrayfuse

LIMIT = 2
EVERY_LENGTH_TO = 512
# Fewer points than this would give too rough a mean.
ENOUGH_POINTS = 4000

SMOOTH = (1000, 1024, 4096, 5040, 8192, 65_536, 100_000, 510_510, 10**6, 1 << 20, 1 << 22)
PRIMES = (1009, 4093, 4099, 8191, 10_007, 65_537, 131_071, 1_000_003, 4_194_301)
PRIME_POWERS = (3**7, 61**2, 11**4, 5**6, 127**2, 131**2, 3**11, 7**7, 101**3, 2039**2)
MULTIPLES_OF_PRIMES = (2 * 509, 7 * 127, 16 * 1009, 2 * 40_009, 1024 * 257, 6 * 100_003)
KINDS = ("fft", "ifft", "rfft", "irfft")


@dataclass(frozen=True)
class Case:
    kind: str
    precision: str
    length: int
    lines: int

    def operand(self, seed: int) -> Values:
        draw = np.random.default_rng([seed, self.length, self.lines])
        shape = self.lines, self.length // 2 + 1 if self.kind == "irfft" else self.length
        real, imag = draw.standard_normal((2, *shape)).astype(self.precision)
        return np.asarray(real if self.kind == "rfft" else real + 1j * imag)

    def ratio(self, seed: int) -> float:
        operand = self.operand(seed)
        ours = np.asarray(getattr(arrayfuse.fft, self.kind)(operand, self.length))
        transform = partial(getattr(import_module("scipy.fft"), self.kind), n=self.length)
        exact = transform(operand.astype(np.result_type(operand, np.longdouble)))
        return float(np.linalg.norm(ours - exact) / np.linalg.norm(transform(operand) - exact))


def cases(longest: int) -> list[Case]:
    """A few lines may take another algorithm than many do, so most lengths have both."""
    lengths = [
        *range(2, EVERY_LENGTH_TO + 1),
        *SMOOTH,
        *PRIMES,
        *PRIME_POWERS,
        *MULTIPLES_OF_PRIMES,
    ]

    def counts(length: int) -> list[int]:
        if length > 20_000:
            return [1]
        return [max(4, ENOUGH_POINTS // length), *([3] if length >= 128 else [])]

    return [
        Case(kind, precision, length, lines)
        for length in lengths
        if length <= longest
        for lines in counts(length)
        for kind in KINDS
        for precision in ("float32", "float64")
    ]


def main() -> int:
    parser = argparse.ArgumentParser("scripts/transform-accuracy", description=__doc__)
    parser.add_argument("--longest", type=int, default=1 << 22, help="leaves out longer lines")
    parser.add_argument("--sample", type=int, help="takes only so many cases")
    parser.add_argument("--seed", type=int, default=0, help="draws other lines, and another sample")
    options = parser.parse_args()
    if np.finfo(np.longdouble).nmant < 63:
        parser.error("this platform's long double is too short to hold the true values")
    chosen = cases(options.longest)
    if options.sample is not None:
        chosen = random.Random(options.seed).sample(chosen, min(options.sample, len(chosen)))
    if not chosen:
        parser.error("no case is left")

    with ProcessPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        found = pool.map(partial(Case.ratio, seed=options.seed), chosen, chunksize=4)
        ratios = list(zip(chosen, found, strict=True))
    rows = defaultdict(list)
    for case, ratio in ratios:
        rows[case.kind, case.precision].append((ratio, case.length))
    print("| Transform | Precision | Median | Worst | At length |\n|---|---|--:|--:|--:|")
    for (kind, precision), row in sorted(rows.items()):
        median, (worst, length) = statistics.median(ratio for ratio, _ in row), max(row)
        print(f"| `{kind}` | {precision} | {median:.2f} | {worst:.2f} | {length:,} |")
    # A NaN is a miss too.
    misses = [f"MISSED {case}: {ratio:.2f}" for case, ratio in ratios if not ratio <= LIMIT]
    print(*misses, f"{len(ratios):,} cases, {len(misses)} over {LIMIT} times", sep="\n")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
