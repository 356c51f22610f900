"""The jobs that time nothing: the tests, alone and under compute-sanitizer."""

import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from .jobs import Job, Outcome, Result

# Each filter here is a part of the names of some tests.

# By row of the table: a test program, its tests for a GPU, and a rehearsal's sample of those.
# The sample shows that the program runs from the bundle, and that the suite finds the examples.
PROGRAMS = {
    "unit": ("arrayfuse", ["cuda::"], ["cuda::tests::values"]),
    "suite": ("suite", [""], ["gather::", "examples::terrain_reports"]),
    "capi": ("capi-suite", [""], ["blas::"]),
}

LEFT_OUT = {
    "need a machine with no driver": ["driverless::"],
    "need the simulator": ["simulated::"],
    "read files in the checkout": ["released_files::", "a_released_file_opens"],
}
if not os.environ.get("ARRAYFUSE_REFERENCE_DATA"):
    LEFT_OUT["need ARRAYFUSE_REFERENCE_DATA"] = ["reference_data::"]

# These compile the most kernels. Each has a process to itself, and they start first.
SLOW = [
    "derivative_rules::",
    "differential::random_",
    "differential::stencils",
    "deep_diamonds",
    "recursion_on_a_deep_chain",
    "every_operation_runs",
    "every_fold_agrees",
    "scans_agree",
    "fused_stencils_give",
    "skeletons_compile",
    "storing_a_conjugate",
]

# These ask for more memory than a card has. The driver may take all of it before it refuses, which
# would fail whatever ran beside them.
GREEDY = [
    "an_impossible_size",
    "work_that_cannot_be_done",
    "sizes_and_null_pointers",
    "the_largest_arrays_can_be_planned_and_read_in_part",
]

# The suite's tests of each kind of kernel.
SANITIZED = [
    "planning::blocking",
    "differential::stencils",
    "planning::scatters",
    "matmul::",
    "gradient::",
    "gather::",
    "reduce::",
    "rearrange::",
    "order::",
    "sorting::",
    "updates::",
    "sums::",
    "products::",
    "sparse::products::",
    "linalg::blocks::",
    "linalg::hard_cases::",
    "filters::",
    "fourier::",
    "fourier_phases::",
]
# These would take minutes or hours under the tools, and reach no other code.
TOO_LARGE = [
    "grid_limit",
    "32_bits",
    "pairwise",
    "threads",
    "long_lines",
    "four_million",
    "counts_past",
    "storing_a_conjugate",
]
TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]
SANITIZER_OPTIONS = [
    "--error-exitcode=1",
    # The library expects some driver calls to fail, and handles that.
    "--report-api-errors=no",
    # Many tests run in a child process, and then their parent never calls the driver.
    "--target-processes=all",
    "--require-cuda-init=no",
]

# A process takes a second or so to open the GPU, and a fault in it fails the tests that follow.
TESTS_PER_JOB = 6


def matches(test: str, filters: Iterable[str]) -> bool:
    return any(part in test for part in filters)


def batches(tests: list[str]) -> dict[str, list[str]]:
    """The tests of each job, by its name."""
    found: dict[str, list[str]] = {}
    modules = defaultdict(list)
    for test in tests:
        if matches(test, SLOW + GREEDY):
            found[test] = [test]
        else:
            modules[test.rpartition("::")[0]].append(test)
    for module, members in modules.items():
        count = -(-len(members) // TESTS_PER_JOB)
        for part in range(count):
            found[module + f" {part + 1}/{count}" * (count > 1)] = members[part::count]
    return found


@dataclass
class Checks:
    """A stage's jobs, the results that are known beforehand, and what it leaves out on purpose."""

    jobs: list[Job]
    results: list[Result]
    notes: list[str]

    def select(self, stage: str, row: str, program: Path, filters: list[str]) -> list[str]:
        """The tests that match, in the order of the filters. Each filter must match some."""
        listing = subprocess.check_output([program, "--list", "--format=terse"], text=True)
        tests = [line.removesuffix(": test") for line in listing.splitlines()]
        for part in filters:
            if not any(part in test for test in tests):
                job = Job(stage, row, row, [])
                self.results.append(Result(job, Outcome.FAILED, f"no test matches `{part}`"))
        return list({test: None for part in filters for test in tests if part in test})

    def leave_out(self, row: str, tests: list[str], why: str, filters: list[str]) -> list[str]:
        kept = [test for test in tests if not matches(test, filters)]
        if len(kept) < len(tests):
            names = ", ".join(part for part in filters if any(part in test for test in tests))
            self.notes.append(f"{row}: {len(tests) - len(kept)} tests {why} ({names})")
        return kept


def test_jobs(stage: str, row: str, command: list[str], tests: list[str]) -> list[Job]:
    options = ["--include-ignored", "--test-threads=1", "--color=never", "--exact"]
    return [
        Job(
            stage,
            row,
            f"{row} {name}",
            [*command, *options, *batch],
            items=batch,
            # A test may print between its name and its verdict, so what shows that it is over is
            # the next one's line, or the tally's.
            done=r"^test (\S+) \.\.\. (?=[\s\S]*^test )",
            failure=r"^(?:test \S+ \.\.\. )?FAILED$",
        )
        for name, batch in batches(tests).items()
    ]


def tests(bundle: Path, is_rehearsal: bool) -> Checks:
    checks = Checks([], [], [])
    for row, (name, whole, sample) in PROGRAMS.items():
        program = bundle / "deps" / name
        chosen = checks.select("tests", row, program, sample if is_rehearsal else whole)
        for why, filters in LEFT_OUT.items():
            chosen = checks.leave_out(row, chosen, why, filters)
        checks.jobs += test_jobs("tests", row, [str(program)], chosen)
    terrain = [str(bundle / "examples" / name) for name in ("terrain", "data/jacksboro_dem.npy")]
    checks.jobs.append(Job("tests", "terrain", "terrain", terrain, folder=bundle))
    checks.jobs.sort(key=lambda job: not matches(job.name, SLOW))
    return checks


def sanitizer(bundle: Path) -> Checks:
    checks, suite = Checks([], [], []), bundle / "deps/suite"
    chosen = checks.select("sanitizer", "sanitizer", suite, SANITIZED)
    chosen = [test for test in chosen if not matches(test, LEFT_OUT["need the simulator"])]
    chosen = checks.leave_out("sanitizer", chosen, "are too large", TOO_LARGE)
    toolkit = os.environ.get("CUDA_PATH", "/usr/local/cuda")
    program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:{toolkit}/bin")
    if program is None:
        job = Job("sanitizer", "sanitizer", "sanitizer", [])
        reason = "compute-sanitizer was not found; set CUDA_PATH"
        checks.results.append(Result(job, Outcome.INCOMPLETE, reason))
        return checks
    # A job that is cut short has no exit status to tell of the errors that it has printed.
    error = r"={9} (?:Invalid|Uninitialized|Error|Barrier|Race|Potential|Internal).*"
    for tool in TOOLS:
        command = [program, f"--tool={tool}", *SANITIZER_OPTIONS, str(suite)]
        for job in test_jobs("sanitizer", tool, command, chosen):
            checks.jobs.append(replace(job, failure=f"{job.failure}|{error}"))
    return checks
