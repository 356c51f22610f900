"""Functions that take another way for a long input, or that are fitted over a wide range."""

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import arrayfuse

LEN = 70_001
RNG = numpy.random.default_rng(1)
NOISE = RNG.standard_normal(LEN)
VECTORS = {
    "noise": NOISE,
    "ties": RNG.integers(-3, 4, LEN, numpy.int8),
    "mostly NaN": numpy.where(NOISE < 0.5, numpy.nan, NOISE).astype(numpy.float32),
    # The sample sees only the zeros.
    "periodic": numpy.arange(LEN) % 8,
}


@pytest.mark.parametrize("name", VECTORS)
@pytest.mark.parametrize("ranks", [[0], [LEN // 3], [-1], [9000, 9100]])
def test_partition(name, ranks):
    given = VECTORS[name]
    order = arrayfuse.argpartition(given, ranks).to_numpy()
    assert_array_equal(numpy.sort(order), numpy.arange(LEN))
    values, in_order = arrayfuse.partition(given, ranks).to_numpy(), numpy.sort(given)
    assert_array_equal(values, given[order])
    for rank in ranks:
        assert_array_equal(values[rank], in_order[rank])
        assert_array_equal(numpy.sort(values[:rank]), in_order[:rank])


@pytest.mark.parametrize("start", [-128, 0, 2**63 - 200, -(2**63)])
def test_isin_with_a_short_span_of_integers(start):
    dtype = numpy.int8 if start == -128 else numpy.int64
    limits = numpy.iinfo(dtype)
    table = (start + RNG.integers(0, 200, 50)).astype(dtype)
    values = numpy.append(start + RNG.integers(0, 200, LEN), [limits.min, limits.max]).astype(dtype)
    assert_array_equal(arrayfuse.isin(values, table).to_numpy(), numpy.isin(values, table))


@pytest.mark.parametrize(("dtype", "most"), [(numpy.float32, 91.8), (numpy.float64, 713.9)])
def test_i0(dtype, most):
    from scipy.special import i0e

    x = numpy.append(numpy.linspace(-30, 30, 2001), [most, 1e-30]).astype(dtype)
    root = numpy.exp(abs(x.astype(float)) / 2)
    expected = i0e(x.astype(float)) * root * root
    assert_allclose(arrayfuse.i0(x).to_numpy(), expected, 10 * numpy.finfo(dtype).eps)


@pytest.mark.parametrize("length", [-1, 0, 1, 2, 7.0, 64])
def test_windows(length):
    for name in ("bartlett", "blackman", "hamming", "hanning", "kaiser"):
        arguments = (length, 8.6) if name == "kaiser" else (length,)
        ours, theirs = (getattr(np, name)(*arguments) for np in (arrayfuse, numpy))
        assert ours.shape == theirs.shape
        assert_allclose(ours.to_numpy(), theirs, 1e-14, 1e-16)


@pytest.mark.parametrize("dtype", [numpy.float16, numpy.float32, numpy.float64])
def test_ldexp_rounds_once_at_any_exponent(dtype):
    limits = numpy.finfo(dtype)
    reach = limits.maxexp - limits.minexp + limits.nmant + 9
    with numpy.errstate(all="ignore"):
        x = numpy.ldexp(NOISE, RNG.integers(limits.minexp - limits.nmant, limits.maxexp, LEN))
        x, n = x.astype(dtype), RNG.integers(-reach, reach, LEN, numpy.int32)
        assert_array_equal(arrayfuse.ldexp(x, n).to_numpy(), numpy.ldexp(x, n))
