"""A contest's results in Markdown, with a verdict on each target."""

import platform
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

from .catalogue import FUSED, GEMM
from .contest import OURS, Contest, Row
from .pages import heading, line

CPU_MEAN_TARGET = 2.5
CPU_FLOOR = 0.9
GPU_FLOOR = 1.0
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
    speedup = "" if row.speedup is None else f"{row.speedup:.2f}"
    return line([f"`{row.name}`", milliseconds(row.ours), *times, speedup, f"{row.peak:.2f}"])


def speedups(rows: list[Row], names: Iterable[str]) -> dict[str, float]:
    found = {row.name: row.speedup for row in rows}
    return {name: speedup for name in names if (speedup := found.get(name))}


def fused_mean(rows: list[Row]) -> float | None:
    """The geometric mean of the speed-ups, if all the fused workloads have one."""
    found = speedups(rows, FUSED)
    return statistics.geometric_mean(found.values()) if len(found) == len(FUSED) else None


def verdicts(contest: Contest, rows: list[Row]) -> list[str]:
    """One for each target of which this run measured every part, at full size."""

    def verdict(target: str, met: bool, evidence: str) -> str:
        return f"- {target}: **{'met' if met else 'missed'}** ({evidence})."

    def floor(subject: str, names: list[str], least: float) -> list[str]:
        if len(found := speedups(rows, names)) < len(names):
            return []
        under = [name for name in found if found[name] < least]
        shown = under or [min(found, key=found.__getitem__)]
        evidence = ("by " if under else "the lowest is ") + ", ".join(f"`{name}`" for name in shown)
        return [verdict(f"No {subject} under {least}", not under, evidence)]

    if any(row.scale < 1 for row in rows):
        return []
    lines = []
    on_cpu, mean = contest.gpu is None, fused_mean(rows)
    if on_cpu and all(row.scale == 1 for row in rows):
        if mean:
            target = f"A geometric mean of {CPU_MEAN_TARGET} or more over the fused workloads"
            lines.append(verdict(target, mean >= CPU_MEAN_TARGET, f"{mean:.2f}"))
        lines += floor("workload, products included,", [*FUSED, *GEMM], CPU_FLOOR)
    else:
        lines += [f"- The geometric mean over the fused workloads is {mean:.2f}."] if mean else []
        lines += floor("fused workload", [*FUSED], CPU_FLOOR if on_cpu else GPU_FLOOR)
    if peaks := {row.name: row.peak for row in rows if row.name in ONE_KERNEL}:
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


def headline(contest: Contest, rows: list[Row]) -> str:
    """What the README says of the main table."""
    products, found = speedups(rows, GEMM).values(), speedups(rows, [*FUSED, *GEMM])
    losses = [f"`{name}`" for name, speedup in found.items() if speedup < 1]
    return (
        f"Against the best of {', '.join(contest.versions)} on each workload ({hardware(contest)}),"
        f" the fused workloads run {fused_mean(rows):.1f} times as fast in the geometric mean, and"
        f" matrix products {min(products):.2f} to {max(products):.2f} times."
        + (f" arrayfuse is the slower in {', '.join(losses)}." if losses else "")
    )
