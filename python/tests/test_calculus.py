"""Differences, integrals, interpolation and convolution."""

import pytest
from samples import gives_the_same, is_refused_alike
from support import counted

EXPRESSIONS = [
    "np.gradient(wide, 0.5, 2)",
    "np.gradient(counts)",
    "np.gradient(single, np.float64(0.1), axis=0, edge_order=2)",
    "np.gradient(wide, knots, axis=1)",
    "np.gradient(vector, knots, edge_order=2)",
    "np.gradient(gappy, np.arange(4), axis=1)",
    "np.diff(octets, 2, 0)",
    "np.diff(mask)",
    "np.diff(wide, prepend=0, append=wide)",
    "np.ediff1d(counts, 9, [7, 8])",
    "np.trapezoid(wide, knots)",
    "np.trapezoid(single, dx=0.1, axis=0)",
    "np.interp(single, knots, vector)",
    "np.interp(gappy, knots, waves[0], -1, 7)",
    "np.interp(signal, knots, vector, period=1.3)",
    "np.convolve(vector, signal)",
    "np.convolve(vector, signal, 'same')",
    "np.convolve(counts, [1, 2], 'valid')",
    "np.correlate(signal, waves[0], 'full')",
    "np.correlate(waves[0], signal, 'same')",
    "np.polyval([1, -2, 3], wide)",
    "np.unwrap(4 * signal)",
    "np.unwrap(counts, period=4)",
]

MISTAKES = [
    "np.diff(vector, -1)",
    "np.gradient(wide[:1])",
    "np.gradient(wide, 1, 2, 3)",
    "np.gradient(vector, signal)",
    "np.ediff1d(counts, 0.5)",
    "np.interp(1, knots, signal)",
    "np.interp(1, knots, vector, period=0)",
    "np.convolve(wide, vector)",
    "np.convolve(vector, [])",
]


@pytest.mark.parametrize("expression", EXPRESSIONS[:: counted(6, 1)])
def test_results_are_numpys(expression):
    gives_the_same(expression)


@pytest.mark.parametrize("expression", MISTAKES[: counted(2, None)])
def test_errors_are_numpys(expression):
    is_refused_alike(expression)
