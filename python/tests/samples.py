"""The same small arrays in either library, for programs written as one expression."""

import numpy
from support import agrees, fails_alike

_rng = numpy.random.default_rng(0)
_square = _rng.normal(size=(4, 4))

SAMPLES = {
    "vector": _rng.normal(size=4),
    "signal": _rng.normal(size=11),
    "cloud": _rng.normal(size=(200, 2)),
    "knots": numpy.array([0.0, 0.5, 1.75, 2.0]),
    "wide": _rng.normal(size=(3, 4)),
    "square": _square,
    "definite": _square @ _square.T + numpy.eye(4),
    "singular": numpy.array([[1.0, 2.0], [2.0, 4.0]]),
    "stack": _rng.normal(size=(2, 3, 3)),
    "single": _rng.normal(size=(4, 4)).astype("float32"),
    "waves": _rng.normal(size=(4, 4)) + 1j * _rng.normal(size=(4, 4)),
    "octets": _rng.integers(0, 256, (4, 4), "uint8"),
    "counts": _rng.integers(0, 6, 11),
    "mask": numpy.array([[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 1]], bool),
    "gappy": numpy.array([[1, numpy.nan, 3, -2], [4, 0.5, 6, 8], [numpy.nan] * 4]),
    "empty": numpy.zeros((0, 3)),
}


def _program(expression):
    code = compile(expression, expression, "eval")

    def program(np):
        arrays = {name: np.array(SAMPLES[name]) for name in code.co_names if name in SAMPLES}
        return eval(code, {"np": np, **arrays})

    return program


def gives_the_same(expression, tolerance=1.0):
    agrees(_program(expression), tolerance)


def is_refused_alike(expression):
    """A mistake in the expression itself would be refused alike too, so that does not count."""

    def program(np):
        try:
            return _program(expression)(np)
        except (NameError, AttributeError):
            return None

    fails_alike(program)
