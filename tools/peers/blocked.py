"""numexpr, which interprets an elementwise expression a block at a time on every core."""

import os
from importlib import import_module

import numpy as np

from .catalogue import HEAT_STEPS
from .eager import fill_ends
from .formulas import around
from .inputs import Array
from .library import Library, Spelling, repeated

# A literal would be a double, and would widen the whole expression.
HALF, RATE, FOUR = (np.array(value, np.float32) for value in (0.5, 0.2, 4))


def open_numexpr(_gpu: int | None) -> Library:
    cores = str(len(os.sched_getaffinity(0)))
    os.environ.update(NUMEXPR_MAX_THREADS=cores, NUMEXPR_NUM_THREADS=cores)
    numexpr = import_module("numexpr")

    def compiled(formula: str, names: str, kind: type = float) -> Spelling:
        """Parsed once, unlike with `evaluate`. numexpr's `float` is 32 bits wide."""
        program = numexpr.NumExpr(formula, [(name, kind) for name in names.split()])
        return lambda *operands, **out: program(*operands, **out, ex_uses_vml=False)

    chain = compiled("a * b + c * half - a", "a b c half")
    squares = compiled("(a - b) ** 2", "a b")
    math = compiled("sin(x) * exp(-(y * y)) + log(x + 1)", "x y", np.double)
    central = compiled("(later - earlier) * half", "later earlier half")
    steepness = compiled("arctan(sqrt(dx * dx + dy * dy))", "dy dx")
    inner_slope = compiled("arctan(sqrt((s - n) ** 2 + (e - w) ** 2) * half)", "n s w e half")
    relax = compiled("u + rate * (n + s + w + e - four * u)", "u n s w e rate four")
    small = compiled("p * q + p * half - q", "p q half")

    def gradient(height: Array) -> tuple[Array, Array]:
        dy, dx = np.empty_like(height), np.empty_like(height)
        for result, source in (dy, height), (dx.T, height.T):
            central(source[2:], source[:-2], HALF, out=result[1:-1])
            fill_ends(result, source)
        return dy, dx

    def slope(height: Array) -> Array:
        result = np.empty_like(height)
        inner_slope(*around(height), HALF, out=result[1:-1, 1:-1])
        for target, source in (result, height), (result.T, height.T):
            target[0] = steepness(*np.gradient(source[:2]))[0]
            target[-1] = steepness(*np.gradient(source[-2:]))[-1]
        return result

    def heat(start: Array) -> Array:
        u = np.pad(start, 1, "wrap")
        following = np.empty_like(u)
        for _ in range(HEAT_STEPS):
            relax(u[1:-1, 1:-1], *around(u), RATE, FOUR, out=following[1:-1, 1:-1])
            u, following = following, u
            for halo in u, u.T:
                halo[0], halo[-1] = halo[-2], halo[1]
        return u[1:-1, 1:-1]

    return Library(
        numexpr.__version__,
        {
            "chain": [lambda a, b, c: chain(a, b, c, HALF)],
            # Its own `sum` uses one thread, and drifts.
            "reduce": [lambda a, b: squares(a, b).sum()],
            "math": [math],
            "gradient": [gradient],
            "slope": [slope],
            "heat": [heat],
            "small": [repeated(lambda p, q: small(p, q, HALF))],
        },
    )
