"""What a run comes to."""

from collections.abc import Sequence
from statistics import geometric_mean

from .timing import Timing

# From this size on the target is a share of the best peer's speed.
# Below it, the target is a multiple of NumPy's time.
LARGE = 10**5
LEAST_SHARE, MOST_TIMES = 0.8, 3.0
# A summary names at most so many functions that miss.
LISTED = 8


def score(timing: Timing) -> float:
    """The speed-up by which a case is judged."""
    return timing.speed_up if timing.case.n >= LARGE else timing.peers["NumPy"] / timing.ours


def line(timing: Timing) -> str:
    case, peer = timing.case, timing.best_peer
    return (
        f"{timing.speed_up:7.2f}  {case.name:22} {case.dtype!s:10} {case.layout:10}"
        f" {timing.ours * 1e6:12.2f} us, {peer:5} {timing.peers[peer] * 1e6:12.2f} us"
        f"  {timing.interface:6}" + f" holds {timing.memory or 0:.1f}" * bool(timing.memory)
    )


def summary(timings: Sequence[Timing]) -> str:
    """Markdown for one size and interface. A function is judged by its worst case."""
    n = timings[0].case.n
    worst = {timing.case.name: timing for timing in sorted(timings, key=score, reverse=True)}
    target, against = (LEAST_SHARE, "the best peer") if n >= LARGE else (1 / MOST_TIMES, "NumPy")
    misses = sorted((timing for timing in worst.values() if score(timing) < target), key=score)
    text = (
        f"From {timings[0].interface} at {n:,} items,"
        f" {len(timings):,} cases of {len(worst)} functions run at"
        f" {geometric_mean(map(score, timings)):.2f} times the speed of {against} in the"
        f" geometric mean. {len(misses)} functions have a case under {target:.2f}"
    )
    listed = ", ".join(f"`{timing.case.name}` {score(timing):.2f}" for timing in misses[:LISTED])
    return f"{text}, the worst being {listed}." if misses else f"{text}."
