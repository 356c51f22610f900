"""Plays whichever of the bundle's programs has the name under which it is run.

It notes the start and the end of each test or workload in the file $JOURNAL. $FAIL, $HANG and $QUIT
each name one, as in `suite gather::a`, and $HAZARD names a tool that finds an error.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

TESTS = {
    "arrayfuse": ["cuda::tests::values::a", "cpu_fallback::a"],
    "capi-suite": ["blas::a"],
    "suite": os.environ["SUITE"].split(),
}
GROUPS = {"fused": ["chain", "heat"], "gemm": ["gemm_f32"], "programs": ["lbm"], "other": ["sort"]}
GROUPS["transforms"] = os.environ["TRANSFORMS"].split()
GROUPS["solvers"] = os.environ["SOLVERS"].split()
GROUPS["sparse"] = os.environ["SPARSE"].split()


def note(event: str, item: str) -> None:
    with open(os.environ["JOURNAL"], "a") as journal:
        print(event, item, file=journal)


def passes(item: str) -> bool:
    note("start", item)
    if item == os.environ.get("HANG"):
        child = subprocess.Popen(["sleep", "600"])
        note("child", str(child.pid))
        child.wait()
    if item == os.environ.get("QUIT"):
        sys.exit(0)
    note("end", item)
    return item != os.environ.get("FAIL")


def test(program: str, arguments: list[str]) -> bool:
    if "--list" in arguments:
        print(*(f"{name}: test" for name in TESTS[program]), sep="\n")
        return True
    verdicts = []
    for name in (name for name in TESTS[program] if name in arguments):
        print(f"test {name} ... ", end="", flush=True)
        verdicts.append(passes(f"{os.environ.get('TOOL', program)} {name}"))
        print("ok" if verdicts[-1] else "FAILED", flush=True)
    print("test result:")
    return all(verdicts)


def measure(program: str, arguments: list[str]) -> bool:
    if "--list" in arguments:
        print(*(f"{group} {name}" for group in GROUPS for name in GROUPS[group]), sep="\n")
        return True
    if program == "peers" and "MISSING" in os.environ:
        print(f"compare: {os.environ['MISSING']} is missing: no such module")
    for group, names in GROUPS.items():
        for name in (name for name in names if name in arguments or group in arguments):
            passes(f"{program} {name}{os.environ.get('ARRAYFUSE_TILE_BYTES', '')}")
            time.sleep(0.01)
            print(f"| `{name}` | 1.0 |", flush=True)
    return True


def sanitize(arguments: list[str]) -> bool:
    tool = arguments[0].removeprefix("--tool=")
    if tool == os.environ.get("HAZARD"):
        print("========= Error: Race reported", flush=True)
    command = arguments[[word.startswith("--") for word in arguments].index(False) :]
    return subprocess.call(command, env=os.environ | {"TOOL": tool}) == 0


def main() -> bool:
    path, arguments = Path(sys.argv[0]), sys.argv[1:]
    program = path.parent.name if path.name == "__main__.py" else path.name
    if program in TESTS:
        return test(program, arguments)
    if program in ("workloads", "peers"):
        return measure(program, arguments)
    return sanitize(arguments) if program == "compute-sanitizer" else passes(program)


if __name__ == "__main__":
    sys.exit(not main())
