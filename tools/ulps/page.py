"""The findings as text, and as the last section of docs/accuracy.md."""

import math
import platform
from collections.abc import Sequence
from pathlib import Path

from kernel_report.page import table
from oracle.dtypes import F16, F32, F64, DType

from .sweep import DEVICES, Finding

PAGE = Path("docs/accuracy.md")
HEADING = "## Worst errors\n"


def ulps(error: float) -> str:
    """Rounded up, so that a figure never understates."""
    return f"{math.ceil(error * 100) / 100:.2f}" if error < 1e6 else f"{error:.0e}"


def name_of(dtype: DType) -> str:
    return f"F{8 * dtype.itemsize}"


def place(finding: Finding, device: str) -> str:
    worst = finding.worst[device]
    return ", ".join(str(finding.dtype.type(x)) for x in worst.arguments)


def misses(finding: Finding) -> list[str]:
    return [
        f"{finding.label} of {name_of(finding.dtype)} on {device} is {ulps(worst.ulps)} ulp out, "
        f"where {finding.bound:g} are allowed: at {place(finding, device)} it gives {worst.got}, "
        f"not {worst.true}"
        for device, worst in finding.worst.items()
        if worst.ulps > finding.bound
    ]


def wide_row(finding: Finding) -> dict[str, str]:
    row = {"Function": finding.label, "Bound": f"{finding.bound:g}"}
    row["Samples"] = f"{finding.samples:,}"
    for device, worst in finding.worst.items():
        row[device.upper()] = ulps(worst.ulps)
    for device, worst in finding.worst.items():
        row[f"{device.upper()} is worst at"] = place(finding, device) if worst.ulps > 0.5 else ""
    return row


def tables(findings: Sequence[Finding]) -> str:
    def of(dtype: DType) -> list[Finding]:
        return [finding for finding in findings if finding.dtype == dtype]

    text = "".join(f"\n### {name_of(it)}\n\n{table([*map(wide_row, of(it))])}" for it in (F32, F64))
    halves = [
        {"Device": device.upper(), "Samples": f"{samples:,}"}
        | {"Worst": ulps(worst.worst[device].ulps), "In": worst.label, "At": place(worst, device)}
        for device in DEVICES
        if (samples := sum(finding.samples for finding in of(F16)))
        for worst in [max(of(F16), key=lambda finding: finding.worst[device].ulps)]
    ]
    return text + (f"\n### F16\n\n{table(halves)}" if halves else "")


def devices(info: str) -> str:
    """What the figures depend on, out of the library's `info()`."""
    lines = dict(line.split(": ", 1) for line in info.splitlines() if ": " in line)
    return (
        f"- CPU: {lines['cpu'].split(', ')[-1]}, with {' '.join(platform.libc_ver())}\n"
        f"- CUDA: {lines['cuda:0']}, with NVRTC {lines['NVRTC'].split()[0]}\n"
    )


def rewrite(info: str, findings: Sequence[Finding]) -> None:
    kept, _ = PAGE.read_text().split(HEADING)
    PAGE.write_text(f"{kept}{HEADING}\n{devices(info)}{tables(findings)}")
