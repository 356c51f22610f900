"""Whole runs of a bundle of stand-ins."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from ..checks import GREEDY, SANITIZED, TOOLS
from ..timings import SOLVERS, SPARSE, TRANSFORMS

HERE = Path(__file__).parent
PROGRAMS = [
    *(f"deps/{name}" for name in ("arrayfuse", "suite", "capi-suite", "workloads", "overheads")),
    *("examples/terrain", "bin/compute-sanitizer", "peers/__main__.py"),
]
# One module with a test for each of the sanitizer's filters, so that the jobs are few.
KERNELS = "_".join(SANITIZED)
SUITE = [f"{KERNELS}::a", f"{KERNELS}::b", "simulated::a", f"limits::{GREEDY[0]}"]


class Runs(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.bundle = Path(folder.name)
        source = f"#!{sys.executable} -S\n{(HERE / 'stand_in.py').read_text()}"
        for path in (self.bundle / name for name in PROGRAMS):
            path.parent.mkdir(exist_ok=True)
            path.write_text(source)
            path.chmod(0o755)
        for name in "revision", "numpy.py", "peers/__init__.py":
            (self.bundle / name).touch()

    def run_bundle(self, status: int, *arguments: str, **settings: str) -> str:
        """Asserts the exit status, and returns the output."""
        environment = {
            "PATH": f"{self.bundle}/bin:{os.defpath}",
            "CUDA_PATH": str(self.bundle),
            "PYTHONPATH": f"{self.bundle}:{HERE.parents[1]}",
            "JOURNAL": str(self.bundle / "journal"),
            "SUITE": " ".join(SUITE),
            "TRANSFORMS": " ".join(TRANSFORMS),
            "SOLVERS": " ".join(SOLVERS),
            "SPARSE": " ".join(SPARSE),
        }
        command = [sys.executable, "-m", "bundle", str(self.bundle), *arguments]
        run = subprocess.run(
            command, env=environment | settings, capture_output=True, text=True, timeout=120
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout

    def journal(self) -> list[str]:
        return (self.bundle / "journal").read_text().splitlines()

    def test_everything_runs_and_each_timing_alone(self) -> None:
        output, journal = self.run_bundle(0), self.journal()
        alone = [f"suite {SUITE[3]}", "workloads heat", "workloads heat0"]
        alone += [f"workloads {name}" for name in ("chain", "heat", "gemm_f32")]
        alone += [f"peers {name}" for name in TRANSFORMS + SOLVERS + SPARSE]
        alone += [f"peers {name}" for name in ("lbm", "chain", "heat", "gemm_f32")]
        alone += ["overheads", "workloads lbm", "workloads sort"]
        alone += [f"workloads {name}" for name in TRANSFORMS + SOLVERS + SPARSE]
        ending = [f"{event} {item}" for item in alone for event in ("start", "end")]
        self.assertEqual(journal[-len(ending) :], ending)
        checks = [f"{program} {test}" for program in ["suite", *TOOLS] for test in SUITE[:2]]
        checks += ["arrayfuse cuda::tests::values::a", "capi-suite blas::a", "terrain"]
        events = [f"{event} {item}" for item in checks for event in ("start", "end")]
        self.assertCountEqual(journal[: -len(ending)], events)
        self.assertIn("Left out of suite: 1 tests need the simulator", output)
        self.assertIn("| `lbm` | 1.0 |", output)
        self.assertRegex((self.bundle / "logs/summary.txt").read_text(), r"\nsuite +ok +3 of 3\n")

    def test_a_failure_stops_nothing_else(self) -> None:
        output = self.run_bundle(1, "tests", FAIL=f"suite {SUITE[0]}")
        self.assertIn(f"test {SUITE[0]} ... FAILED", output)
        self.assertRegex(output, r"\nsuite +FAILED +3 of 3\n")
        self.assertRegex(output, r"\ncapi +ok +1 of 1\n")

    def test_an_early_exit_is_a_failure(self) -> None:
        output = self.run_bundle(1, "tests", QUIT=f"suite {SUITE[1]}")
        self.assertIn(f"not through: {SUITE[1]}", output)

    def test_a_job_that_hangs_is_ended_with_its_children_and_named(self) -> None:
        output = self.run_bundle(3, "peers", "--minutes=0.1", HANG="peers lbm")
        self.assertRegex(output, r"cut short  programs and peers .*out of time; not through: lbm")
        self.assertRegex(output, r"\nkernels and peers +ok +3 of 3\n")
        (child,) = (line.split()[1] for line in self.journal() if line.startswith("child"))
        status = Path(f"/proc/{child}/status")
        self.assertTrue(not status.exists() or "zombie" in status.read_text())

    def test_an_error_counts_though_its_job_is_cut_short(self) -> None:
        hang = f"synccheck {SUITE[1]}"
        output = self.run_bundle(1, "sanitizer", "--minutes=0.1", HANG=hang, HAZARD="synccheck")
        self.assertRegex(output, r"\nsynccheck +FAILED +1 of 2\n")

    def test_jobs_that_never_begin_are_named(self) -> None:
        output = self.run_bundle(3, "tests", "--minutes=1e-9")
        self.assertIn("cut short  capi blas: out of time before it began", output)

    def test_what_the_host_lacks_is_accepted_only_in_a_rehearsal(self) -> None:
        (self.bundle / "bin/compute-sanitizer").unlink()
        for status, options in (3, []), (0, ["--rehearse"]):
            output = self.run_bundle(status, "sanitizer", "peers", *options, MISSING="JAX")
            self.assertRegex(output, r"incomplete +sanitizer: compute-sanitizer was not found")
            self.assertRegex(output, r"incomplete +programs and peers .*JAX is missing")

    def test_a_filter_that_matches_no_test_is_a_failure(self) -> None:
        output = self.run_bundle(1, "sanitizer", "--rehearse", SUITE="gather::a")
        self.assertIn("sanitizer: no test matches `matmul::`", output)
