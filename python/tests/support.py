"""Comparing with NumPy."""

import numpy
import pytest

import arrayfuse

ON_GPU = arrayfuse._core.default_device().ordinal is not None


def counted(few, many):
    """`few` on a GPU and `many` on the CPU, for cases that each compile new kernels."""
    return few if ON_GPU else many


def assert_same(actual, expected, tolerance=1.0):
    """Asserts the class, the dtype, the shape, and the values to `tolerance` times rounding."""
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_same(ours, theirs, tolerance)
        return
    if not isinstance(expected, numpy.ndarray | numpy.generic):
        assert actual == expected
        return
    if isinstance(expected, numpy.ndarray):
        assert isinstance(actual, arrayfuse.ndarray)
    else:
        assert isinstance(actual, arrayfuse.scalar | numpy.generic)
    host = arrayfuse._core.to_numpy(actual)
    assert (host.dtype, host.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        error = 32 * tolerance * float(numpy.finfo(expected.dtype).eps)
        scale = float(numpy.abs(expected[numpy.isfinite(expected)]).max(initial=0))
        numpy.testing.assert_allclose(host, expected, rtol=error, atol=error * scale)
    else:
        numpy.testing.assert_array_equal(host, expected)


def agrees(program, tolerance=1.0):
    """Asserts that `program(np)` gives the same with either library."""
    with numpy.errstate(all="ignore"):
        expected = program(numpy)
    assert_same(program(arrayfuse), expected, tolerance)


def fails_alike(program):
    """Asserts that `program(np)` raises what would be caught as NumPy's exception is."""
    with pytest.raises(Exception) as caught:  # noqa: B017
        program(numpy)
    kind = next(it for it in caught.type.__mro__ if "._" not in it.__module__)
    with pytest.raises(kind):
        program(arrayfuse)
