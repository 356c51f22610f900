"""A contest's results in Markdown, with a verdict on each target."""

import platform
import re
import statistics
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from .applications import NEW_PROGRAMS
from .catalogue import AWKWARD_SHAPES, AWKWARD_VALUES, FUSED, GEMM
from .contest import OURS, PACKAGE, Contest, Row
from .convolutions import CONVOLUTIONS
from .functions import FUNCTIONS
from .pages import heading, line
from .programs import EVERY_PROGRAM, MORE_PROGRAMS, PROGRAMS
from .searches import SEARCHES
from .solvers import LARGE_SOLVERS, MORE_SOLVERS, SMALL_SOLVERS
from .sparse import SPARSE
from .transforms import PLAIN_TRANSFORMS, TRANSFORMS

CPU_MEAN_TARGET = 2.5
CPU_FLOOR = 0.9
GPU_FLOOR = 1.0
PROGRAM_MEAN_TARGET = 2
TRANSFORM_MEAN_TARGET = 2
# On a GPU, against CuPy, whose transforms are cuFFT's.
CUFFT_FLOOR = 0.8
FILTER_FLOOR = 2
# Against SciPy, and on a GPU against CuPy, whose sparse products are cuSPARSE's.
SPARSE_FLOOR = 1.5
CUSPARSE_FLOOR = 0.9
SMALL_SOLVER_MEAN_TARGET = 5
LARGE_SOLVER_MEAN_TARGET = 0.8
# On a GPU: against the best peer, and against CuPy, whose factorisations are cuSOLVER's.
SMALL_SOLVER_FLOOR = 3
CUSOLVER_FLOOR = 0.5
# The share of Rust's speed that the Python package is to keep.
PACKAGE_MEAN_TARGET = 0.8
LEVEL = 1
SLOWDOWN_LIMIT = 3
PEAK_LIMIT = 1.1
# `heat` is many kernels, and `small` many evaluations.
ONE_KERNEL = [name for name in FUSED | GEMM if name not in ("heat", "small")]


def milliseconds(seconds: float) -> str:
    value = 1e3 * seconds
    return f"{value:.{3 if value < 1 else 2 if value < 10 else 1}f}"


def table_heading(peers: list[str]) -> str:
    times = [f"{name}, ms" for name in (OURS, *peers)]
    return heading(["Workload", *times, "Speed-up", "Peak"])


def table_row(row: Row, peers: list[str]) -> str:
    times = [milliseconds(row.theirs[peer]) if peer in row.theirs else "" for peer in peers]
    ratios = ["" if ratio is None else f"{ratio:.2f}" for ratio in (row.speedup, row.peak)]
    return line([f"`{row.name}`", milliseconds(row.ours), *times, *ratios])


def speedups(rows: list[Row], names: Iterable[str]) -> dict[str, float]:
    found = {row.name: row.speedup for row in rows}
    return {name: speedup for name in names if (speedup := found.get(name))}


def mean_speedup(rows: list[Row], names: Collection[str]) -> float | None:
    """The geometric mean, if all of these workloads have a speed-up."""
    found = speedups(rows, names)
    return statistics.geometric_mean(found.values()) if len(found) == len(names) else None


def verdict(target: str, met: bool, evidence: str) -> str:
    return f"- {target}: **{'met' if met else 'missed'}** ({evidence})."


def mean(rows: list[Row], subject: str, names: Collection[str], least: float | None) -> list[str]:
    """A verdict on the geometric mean, or only its value where there is no target."""
    if (found := mean_speedup(rows, names)) is None:
        return []
    if least is None:
        return [f"- The geometric mean over the {subject} is {found:.2f}."]
    target = f"A geometric mean of {least} or more over the {subject}"
    return [verdict(target, found >= least, f"{found:.2f}")]


def floor(rows: list[Row], subject: str, names: Collection[str], least: float) -> list[str]:
    if len(found := speedups(rows, names)) < len(names):
        return []
    under = [name for name in found if found[name] < least]
    shown = [
        f"`{name}` at {found[name]:.2f}" for name in under or [min(found, key=found.__getitem__)]
    ]
    evidence = ("by " if under else "the lowest is ") + ", ".join(shown)
    return [verdict(f"No {subject} under {least}", not under, evidence)]


def overview(rows: list[Row], subject: str, names: Collection[str]) -> list[str]:
    """The geometric mean and the lowest speed-up of workloads that have no target."""
    if (average := mean_speedup(rows, names)) is None:
        return []
    name, lowest = min(speedups(rows, names).items(), key=lambda item: item[1])
    return [
        f"- The geometric mean over the {subject} is {average:.2f},"
        f" and the lowest is `{name}` at {lowest:.2f}."
    ]


def against_cupy(rows: list[Row]) -> list[str]:
    """Verdicts on the transforms, solvers and sparse products that both ran, with their count."""
    duels = [
        replace(row, theirs={"CuPy": row.theirs["CuPy"]}) for row in rows if "CuPy" in row.theirs
    ]
    plain = [row.name for row in duels if row.name in PLAIN_TRANSFORMS]
    filters = [row.name for row in duels if row.name in TRANSFORMS and row.name not in plain]
    sparse = [row.name for row in duels if row.name in SPARSE]
    large = [row.name for row in duels if row.name in LARGE_SOLVERS]
    lines = []
    for kind, names, least in (
        ("plain transform", plain, CUFFT_FLOOR),
        ("filter", filters, FILTER_FLOOR),
        ("large factorisation", large, CUSOLVER_FLOOR),
        ("sparse product", sparse, CUSPARSE_FLOOR),
    ):
        if names:
            lines += floor(duels, f"{kind}, of {len(names)} against CuPy,", names, least)
    return lines


def slowdowns(rows: list[Row]) -> list[str]:
    """A verdict on each function's time on awkward values, against its time on the usual ones."""
    times = {row.name: row.ours for row in rows}
    if not times.keys() >= AWKWARD_VALUES.keys():
        return []
    ratios = {name: times[name] / times[case.usual_name] for name, case in AWKWARD_VALUES.items()}
    over = [name for name in ratios if ratios[name] > SLOWDOWN_LIMIT]
    shown = [
        f"`{name}` at {ratios[name]:.1f}" for name in over or [max(ratios, key=ratios.__getitem__)]
    ]
    evidence = ("by " if over else "the highest is ") + ", ".join(shown)
    return [verdict(f"No function over {SLOWDOWN_LIMIT} times its usual time", not over, evidence)]


def from_python(rows: list[Row]) -> list[Row]:
    """The rows with the Python package's times in place of Rust's."""
    return [replace(row, ours=row.theirs[PACKAGE]) for row in rows if PACKAGE in row.theirs]


def of_package(rows: list[Row]) -> list[str]:
    """How the Python package compares with the Rust API, and with the best peer."""
    timed = [row for row in rows if PACKAGE in row.theirs]
    to_rust = [replace(row, ours=row.theirs[PACKAGE], theirs={OURS: row.ours}) for row in timed]
    to_peers = from_python(rows)
    lines = []
    for subject, names in ("programs", PROGRAMS), ("further programs", MORE_PROGRAMS):
        lines += mean(to_rust, f"{subject}, Python against Rust", names, PACKAGE_MEAN_TARGET)
        lines += mean(to_peers, f"{subject}, Python against the best peer,", names, None)
    return lines


def verdicts(contest: Contest, rows: list[Row]) -> list[str]:
    """One for each target of which this run measured every part, at full size."""
    if any(row.scale < 1 for row in rows):
        return []
    on_cpu = contest.gpu is None
    is_usual_cpu = on_cpu and all(row.scale == 1 for row in rows)
    lines = mean(rows, "fused workloads", FUSED, CPU_MEAN_TARGET if is_usual_cpu else None)
    if is_usual_cpu:
        lines += floor(rows, "workload, products included,", FUSED | GEMM, CPU_FLOOR)
    else:
        lines += floor(rows, "fused workload", FUSED, CPU_FLOOR if on_cpu else GPU_FLOOR)
    for subject, names in ("program", PROGRAMS), ("further program", MORE_PROGRAMS):
        lines += mean(rows, f"{subject}s", names, PROGRAM_MEAN_TARGET if is_usual_cpu else None)
        lines += floor(rows, subject, names, LEVEL)
    lines += mean(rows, "new programs", NEW_PROGRAMS, CPU_MEAN_TARGET if is_usual_cpu else None)
    lines += floor(rows, "new program", NEW_PROGRAMS, LEVEL)
    lines += of_package(rows)
    if is_usual_cpu:
        lines += mean(rows, "plain transforms", PLAIN_TRANSFORMS, TRANSFORM_MEAN_TARGET)
        lines += floor(rows, "plain transform", PLAIN_TRANSFORMS, LEVEL)
        lines += mean(rows, "convolutions", CONVOLUTIONS, None)
        lines += floor(rows, "convolution", CONVOLUTIONS, LEVEL)
        lines += mean(rows, "small solvers", SMALL_SOLVERS, SMALL_SOLVER_MEAN_TARGET)
        lines += overview(rows, "further solvers", MORE_SOLVERS)
        lines += mean(rows, "large solvers", LARGE_SOLVERS, LARGE_SOLVER_MEAN_TARGET)
        lines += mean(rows, "sparse products", SPARSE, None)
        lines += floor(rows, "sparse product", SPARSE, SPARSE_FLOOR)
        lines += floor(rows, "search", SEARCHES, LEVEL)
        lines += floor(rows, "single function", FUNCTIONS, LEVEL)
    if not on_cpu:
        lines += against_cupy(rows)
        if small := [row.name for row in rows if row.name in SMALL_SOLVERS]:
            lines += floor(rows, f"small solver, of {len(small)},", small, SMALL_SOLVER_FLOOR)
    lines += floor(rows, "awkward shape", AWKWARD_SHAPES, LEVEL) + slowdowns(rows)
    if peaks := {row.name: row.peak for row in rows if row.peak and row.name in ONE_KERNEL}:
        worst = max(peaks, key=peaks.__getitem__)
        target = f"Peak memory of at most {PEAK_LIMIT} where there is one kernel"
        lines.append(verdict(target, peaks[worst] <= PEAK_LIMIT, f"the highest is `{worst}`"))
    return lines


def hardware(contest: Contest) -> str:
    if contest.gpu is not None:
        return contest.device
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {contest.device}"


def footer(contest: Contest, rows: list[Row]) -> str:
    versions = "".join(f"; {name} {version}" for name, version in contest.versions.items())
    scales = " and ".join(f"{scale:g}" for scale in dict.fromkeys(row.scale for row in rows))
    notes = [
        *verdicts(contest, rows),
        *(f"- {name} is missing: {reason}" for name, reason in contest.missing.items()),
        *(f"- FAILED: {failure}" for failure in contest.failures),
    ]
    return "\n".join([f"{hardware(contest)}{versions}; scale {scales}.", "", *notes]).rstrip()


def program_speedups(rows: list[Row]) -> dict[str, dict[str, float]]:
    """Those of the whole programs, by the language that calls arrayfuse."""
    return {
        "from Rust": speedups(rows, EVERY_PROGRAM),
        "from Python": speedups(from_python(rows), EVERY_PROGRAM),
    }


def rivals(contest: Contest) -> str:
    return f"the faster of {' and '.join(peer for peer in contest.versions if peer != PACKAGE)}"


def headline(contest: Contest, rows: list[Row]) -> str:
    """What the README says of the whole programs."""
    series = program_speedups(rows)
    rust, python = (statistics.geometric_mean(found.values()) for found in series.values())
    lowest, name = min((found[name], name) for found in series.values() for name in found)
    return (
        f"In the geometric mean, these {len(EVERY_PROGRAM)} programs run {rust:.1f} times as fast"
        f" from Rust, and {python:.1f} times as fast from Python, as with {rivals(contest)}. The"
        f" lowest speed-up is {lowest:.1f}, for `{name}` ({hardware(contest)})."
    )
