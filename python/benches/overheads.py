"""What one small operation costs from Python, beside NumPy, as a Markdown table."""

import statistics
import timeit
from types import ModuleType

import numpy

import arrayfuse

TARGET_MICROSECONDS = 1.5
CALLS, ROUNDS = 20_000, 9
SETUP = """
x, y, m = np.arange(100.0), np.linspace(1, 2, 100), np.arange(100.0).reshape(10, 10)
getattr(np, "eval", lambda *arrays: None)(x, y, m)
"""
# Each result is dropped unread, so that only the call is timed.
CALLED = ["x + y", "x * 2.0", "x < y", "np.sin(x)", "np.maximum(x, y)", "m[1:-1, 2:]", "x[3]"]
CALLED += ["m.T", "x.reshape(10, 10)", "x.sum()", "m @ m", "np.where(x, x, y)"]
# These are planned and computed too: the loop ends in a read, or each round has one.
COMPUTED = ["x = x + y", "x += y", "m[1:-1] = 0.5", "float(x[3])", "float(x.sum())"]


def microseconds(library: ModuleType, statement: str) -> float:
    names = {"np": library}
    loop = f"for _ in range({CALLS}): {statement}\nfloat(x[0] + m[0, 0])"
    return 1e6 * min(timeit.repeat(loop, SETUP, number=1, repeat=ROUNDS, globals=names)) / CALLS


def table(title: str, statements: list[str]) -> dict[str, float]:
    print(f"| {title} | arrayfuse, µs | NumPy, µs |\n|---|--:|--:|")
    ours = {statement: microseconds(arrayfuse, statement) for statement in statements}
    for statement, time in ours.items():
        print(f"| `{statement}` | {time:.2f} | {microseconds(numpy, statement):.2f} |")
    print()
    return ours


def main() -> None:
    calls = table("The call", CALLED)
    table("The call and its work", COMPUTED)
    slowest = max(calls, key=calls.__getitem__)
    verdict = "met" if calls[slowest] <= TARGET_MICROSECONDS else "missed"
    print(
        f"- No call over {TARGET_MICROSECONDS} µs: **{verdict}** (the slowest is `{slowest}` at "
        f"{calls[slowest]:.2f}, and the median {statistics.median(calls.values()):.2f})."
    )


if __name__ == "__main__":
    main()
