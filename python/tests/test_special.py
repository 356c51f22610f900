import numpy
import pytest
import scipy.special
from support import assert_same, counted

import arrayfuse as np

EDGES = numpy.array([-numpy.inf, -2.0, -0.0, 0.0, numpy.inf, numpy.nan])
GRID = numpy.array([[-1.5, 0.25, 3.0], [4.0, 0.5, -2.5]])
INPUTS = [GRID, GRID.astype("f4"), GRID.astype("i2"), GRID.astype("f2"), EDGES, 0.5, 2, [1, 2]]


def agrees(name, x, **keywords):
    with numpy.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(x, **keywords)
    assert_same(getattr(np.special, name)(x, **keywords), expected)


@pytest.mark.parametrize("name", counted(["erf", "logsumexp"], np.special.__all__))
def test_agrees_with_scipy(name):
    for x in INPUTS[: counted(1, None)]:
        agrees(name, x)


WEIGHTS = numpy.array([1.0, 0.0, -2.0])
CASES = [
    ("gamma", GRID + 1j, {}),
    ("softmax", GRID * 1000, {"axis": -1}),
    ("softmax", GRID + 1j, {"axis": (0, 1)}),
    ("log_softmax", GRID * 1000, {"axis": 0}),
    ("logsumexp", GRID * 1000, {"axis": 1, "keepdims": True}),
    ("logsumexp", GRID, {"axis": 1, "b": WEIGHTS}),
    ("logsumexp", GRID, {"axis": 1, "b": WEIGHTS, "return_sign": True}),
    ("logsumexp", [1.0, numpy.inf, 0.0], {"b": abs(WEIGHTS)}),
    ("logsumexp", GRID + 1j, {"axis": 0}),
    ("logsumexp", GRID[:0], {"axis": 0}),
]


@pytest.mark.parametrize(("name", "x", "keywords"), CASES[: counted(1, None)])
def test_keywords_and_complex_numbers(name, x, keywords):
    agrees(name, x, **keywords)


def test_out():
    out = np.zeros(GRID.shape)
    assert np.special.erf(GRID, out=out) is out
    assert_same(out, scipy.special.erf(GRID))


def test_scipy_calls_ours():
    slope = np.grad(lambda x: scipy.special.erf(x))(0.0)
    assert_same(slope, 2 / numpy.sqrt(numpy.pi))
