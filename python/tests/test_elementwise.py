"""Elementwise functions that are not ufuncs."""

import numpy
import pytest
from support import agrees, counted, fails_alike

import arrayfuse


def x(np, dtype=float):
    return np.array([[1.25, -2.5, 0.0], [14.5, 5.675, -66.0]]).astype(dtype)


def odd(np):
    return np.array([np.nan, np.inf, -np.inf, 1.0])


def z(np):
    return np.array([1.26 + 2.34j, -1, 0])


def cleaned_in_place(np):
    a = odd(np)
    assert np.nan_to_num(a, copy=False, posinf=9, neginf=-9) is a
    return a


def written_through_parts(np):
    a = z(np)
    np.real(a)[0], np.imag(a)[1] = 5, 6
    return a


PROGRAMS = [
    lambda np: np.where(x(np) > 0, x(np), 0),
    lambda np: np.round(np.clip(x(np), -2, 6), 1),
    lambda np: (np.where(x(np), 1, 0.5), np.where([True, False, True], 2.5, x(np, "f4"))),
    lambda np: (np.where(True, 1, 2), np.where(x(np) > 0, x(np, "i1"), x(np, "u1"))),
    lambda np: (np.where(x(np) > 0), np.where([0, 3]), np.where(np.zeros((2, 0)))),
    lambda np: np.select([x(np) > 5, x(np) > 0], [x(np, "f4"), 1], default=-1),
    lambda np: np.piecewise(x(np), [x(np) < 0, x(np) > 5], [np.negative, 7, lambda v: v + 1]),
    lambda np: (np.clip(x(np), None, 1), np.clip(x(np), min=0), np.clip(x(np), 3, 1)),
    lambda np: (x(np, "u1").clip(-5, 300), x(np, int).clip(0.5, 3), x(np).clip([0, 1, 2], max=9)),
    lambda np: (np.clip(odd(np), 0, 2, out=np.zeros(4)), np.clip(5, 0, 1), np.clip(5, 0, x(np))),
    lambda np: (np.round(x(np)), np.around(x(np, "f4"), 2), x(np).round(-1), np.round(z(np), 1)),
    lambda np: (np.round(x(np, int), -1), np.round(x(np, "i1"), 2), np.round(2.675, 2)),
    lambda np: (np.fix(x(np)), np.sinc(x(np)), np.sinc(np.arange(3) / 2), np.sinc(0)),
    lambda np: (np.real(z(np)), np.imag(z(np)), np.imag(x(np)), np.real(1j)),
    written_through_parts,
    lambda np: (np.angle(z(np)), np.angle(z(np), deg=True), np.angle(x(np, "f4"))),
    lambda np: (np.isreal(z(np)), np.iscomplex(z(np)), np.isreal(x(np))),
    lambda np: (np.real_if_close(z(np)), np.real_if_close(np.array([1 + 1e-15j]))),
    lambda np: (np.isposinf(odd(np)), np.isneginf(odd(np)), np.isposinf([1, 2])),
    lambda np: (np.isclose(odd(np), odd(np)), np.isclose(odd(np), odd(np), equal_nan=True)),
    lambda np: (np.isclose(x(np), 1, 0.3), np.isclose(5, x(np, "u1"), atol=[0, 1, 2])),
    lambda np: (np.isclose(z(np), -1), np.isclose(1, 1 + 1e-9), np.isclose(x(np) > 0, True)),
    lambda np: np.nan_to_num(odd(np), nan=2) / np.array([1, 1e308, 1e308, 1]),
    lambda np: (np.nan_to_num(x(np, int)), np.nan_to_num(np.array([complex(1, np.nan)]))),
    cleaned_in_place,
    lambda np: np.vectorize(lambda a, b: a if a > b else np.hypot(a, b))(x(np), 1),
    lambda np: np.vectorize(otypes=["i2"])(lambda a: a * x(np)[1, 0])([1, 2]),
]

MISTAKES = [
    lambda np: np.where(x(np), 1),
    lambda np: np.where(np.array(1)),
    lambda np: np.where(x(np) > 0, np.ones(2), 1),
    lambda np: np.select([x(np)], [1]),
    lambda np: np.select([], []),
    lambda np: np.piecewise(x(np), [x(np) > 0], [1, 2, 3]),
    lambda np: np.clip(x(np), 0, 1, out=x(np, int)),
    lambda np: np.round(x(np), 1.0),
    lambda np: np.isposinf(z(np)),
]


@pytest.mark.parametrize("program", counted(PROGRAMS[:2], PROGRAMS))
def test_a_function_has_numpys_result(program):
    agrees(program)


@pytest.mark.parametrize("program", MISTAKES)
def test_a_mistake_raises_numpys_error(program):
    fails_alike(program)


@pytest.mark.parametrize("name", ["round", "clip", "fix", "nan_to_num"])
def test_an_unchanged_result_is_still_a_copy(name):
    a = arrayfuse.array([1, 2])
    assert not arrayfuse._core.same_cell(getattr(arrayfuse, name)(a), a)


def test_a_masked_array_keeps_its_mask():
    masked = numpy.ma.array([4.4, 9.0], mask=[False, True])
    assert arrayfuse.round(masked).tolist() == [4.0, None]
