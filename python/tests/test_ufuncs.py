"""Ufuncs: their values, keywords and methods."""

import pickle

import numpy
import pytest
from support import agrees, assert_same, counted, fails_alike

import arrayfuse

NAMES = [name for name in arrayfuse._ufuncs.__all__ if name != "ufunc"]
REALS = [-7.5, -2, -0.25, 0, 0.5, 1, 3, numpy.inf, numpy.nan]
INTEGERS = [0, 1, 2, 3, 5, 6]


@pytest.mark.parametrize("name", counted(["fmax", "frexp"], NAMES))
@pytest.mark.parametrize("dtype", counted(["f8"], ["f8", "f4", "i2", "u8"]))
def test_a_ufunc_has_numpys_values_or_its_refusal(name, dtype):
    def program(np):
        x, function = np.array(REALS if dtype[0] == "f" else INTEGERS, dtype), getattr(np, name)
        if name == "reciprocal" and dtype[0] != "f":
            x = x[1:]
        if name == "ldexp":
            return function(x[:, None], np.array([-3, 0, 9]))
        return function(x) if function.nin == 1 else function(x[:, None], x)

    try:
        with numpy.errstate(all="ignore"):
            program(numpy)
    except TypeError:
        fails_alike(program)
    else:
        agrees(program)


def x(np):
    return np.array([[1.0, -2.0, 3.0], [4.0, 5.0, -6.0]])


def through_a_view(np):
    base = x(np)
    view = base[:, 1:]
    assert np.add(base[:, :2], 1, view) is view
    return base


def at(name, dtype, *arguments):
    def program(np):
        a = np.arange(6).astype(dtype).reshape(2, 3)
        getattr(np, name).at(a, *arguments)
        return a

    return program


PROGRAMS = [
    lambda np: np.divide(1, x(np), out=np.zeros((2, 3)), where=x(np) > 0),
    lambda np: np.add.reduce(x(np), 1, where=[True, False, True], initial=2),
    through_a_view,
    lambda np: np.sqrt(np.arange(3), out=(np.zeros((2, 3), "f4"),)),
    lambda np: np.multiply(x(np), 1.5, out=np.zeros((2, 3), int), casting="unsafe"),
    lambda np: np.add(np.ones(2, "u1") * 200, 100, dtype="i2"),
    lambda np: np.add(x(np), 0.5, dtype=int, casting="unsafe"),
    lambda np: (np.exp(x(np), dtype="f4"), np.less(x(np), 0, dtype=bool)),
    lambda np: np.negative(x(np), order="F").strides,
    lambda np: (np.add(1, 2, out=...), np.add(1, 2, out=np.zeros(()))),
    lambda np: np.modf(x(np) / 4, None, np.zeros((2, 3))),
    lambda np: np.divmod(x(np), 2, out=(np.zeros((2, 3)), None)),
    lambda np: (divmod(x(np), 4), divmod(7, x(np))),
    lambda np: (np.sin([0, 1]), np.add(numpy.ones(3), x(np)), np.fmin([1, 5], 2.5)),
    lambda np: (np.float64(2) * x(np).astype("f4"), x(np).astype("f4") * np.sqrt(2.0)),
    lambda np: np.frexp(np.array([5e-324, 1e-310, 1 - 2**-53, 2.0**50 - 1, 1.7e308])),
    lambda np: np.ldexp(np.array([5e-324, 1e308, 1, 1]), np.array([2000, -2000, 2**40, -(2**40)])),
    lambda np: np.gcd(np.array([7540113804746346429, -(2**63), -4]), [4660046610375530309, 6, 0]),
    lambda np: np.bitwise_count(np.array([-1, -(2**63), 2**63 - 1])),
    lambda np: (np.add.reduce(x(np)), np.multiply.reduce(x(np), None, keepdims=True)),
    lambda np: (np.add.reduce(np.ones(300, "u1")), np.add.reduce(np.ones(300, "u1"), dtype="u1")),
    lambda np: (np.maximum.reduce([x(np), -x(np)]), np.minimum.reduce(x(np), (0, 1), initial=-9)),
    lambda np: np.maximum.reduce(x(np), 1, where=x(np) < 0, initial=-5),
    lambda np: (np.logical_and.reduce(x(np) > 0), np.logical_or.reduce(x(np), 1)),
    lambda np: (np.logaddexp.reduce(x(np), 1), np.subtract.reduce(x(np), 1)),
    lambda np: (np.bitwise_or.reduce(np.array([1, 4])), np.add.reduce(np.zeros((0, 2)))),
    lambda np: np.add.reduce(x(np), out=np.zeros(3, "f4")),
    lambda np: (np.add.accumulate(x(np), 1), np.multiply.accumulate(np.arange(1, 5, dtype="i1"))),
    lambda np: (np.maximum.accumulate(x(np), 1), np.minimum.accumulate(x(np))),
    lambda np: (np.logical_or.accumulate(x(np) < 0, 1), np.logical_and.accumulate(x(np) > 0, 1)),
    lambda np: np.subtract.accumulate(x(np), 1),
    lambda np: np.add.reduceat(x(np), np.array([0, 2]), 1),
    lambda np: (np.multiply.outer(x(np), [1, 2]), np.subtract.outer(np.arange(2), 3)),
    at("add", float, ([0, 0, 1], [1, 1, 2]), [1, 2, 3]),
    at("subtract", "i4", [0, 0], 2),
    at("add", int, [0, 0], -0.5),
    at("maximum", float, (0, [1, 1]), [9, 7]),
    at("negative", int, [1, 1, 0]),
]

MISTAKES = [
    lambda np: np.add(x(np)),
    lambda np: np.add(x(np), None),
    lambda np: np.sin(x(np), x(np), out=x(np)),
    lambda np: np.sin(x(np), out=np.zeros(3)),
    lambda np: np.sin(x(np), out=np.zeros((2, 3), int)),
    lambda np: np.sin(x(np), out=np.zeros((2, 3), int), where=x(np) > 0),
    lambda np: np.sin(x(np), out=[0]),
    lambda np: np.sin(x(np), out=x(np), where=x(np)),
    lambda np: np.add(x(np), 1, dtype=int),
    lambda np: np.add(x(np), np.arange(3), casting="no"),
    lambda np: np.sin.reduce(x(np)),
    lambda np: np.sin.outer(x(np), x(np)),
    lambda np: np.maximum.reduce(np.zeros(0)),
    lambda np: np.maximum.reduce(x(np), where=x(np) > 0),
    lambda np: np.add.reduce(x(np), 2),
    lambda np: np.add.accumulate(x(np)[0, 0]),
]


@pytest.mark.parametrize("program", counted(PROGRAMS[:2], PROGRAMS))
def test_keywords_and_methods_work_as_in_numpy(program):
    agrees(program)


@pytest.mark.parametrize("program", MISTAKES)
def test_a_mistake_raises_numpys_error(program):
    fails_alike(program)


def test_numbers_alone_give_numpys_scalar():
    assert type(arrayfuse.sqrt(2)) is numpy.float64
    assert type(arrayfuse.fmax(numpy.float32(1), 2)) is numpy.float32


def test_a_scalar_that_stands_for_a_float_takes_the_arrays_precision():
    bound = arrayfuse._core.to_weak(arrayfuse.array(1.5))
    assert_same(arrayfuse.fmax(arrayfuse.array([1, 2], "f4"), bound), numpy.array([1.5, 2], "f4"))


def test_a_masked_array_keeps_its_mask():
    masked = numpy.ma.array([4.0, 9.0], mask=[False, True])
    assert arrayfuse.sqrt(masked).tolist() == [2.0, None]
    assert arrayfuse.add(arrayfuse.array([1.0, 1.0]), masked).tolist() == [5.0, None]


def test_out_may_be_numpys_array():
    out = numpy.zeros((2, 3))
    assert arrayfuse.negative(x(arrayfuse), out=out) is out
    assert_same(arrayfuse.array(out), -x(numpy))


def test_a_ufunc_describes_itself_and_is_pickled_by_name():
    agrees(lambda np: (repr(np.acos), np.add.identity, np.modf.nin, np.modf.nout))
    assert isinstance(arrayfuse.gcd, arrayfuse.ufunc)
    assert pickle.loads(pickle.dumps(arrayfuse.sin)) is arrayfuse.sin
