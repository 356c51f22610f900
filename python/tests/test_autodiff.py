import collections
import math

import numpy
import pytest
from support import assert_same, counted

import arrayfuse as np
from arrayfuse import _core

X = numpy.array([0.3, -1.2, 0.7, 2.0])


def by_differences(f, x):
    steps = 1e-6 * numpy.eye(x.size)
    return numpy.array([(f(numpy, x + h) - f(numpy, x - h)) / 2e-6 for h in steps])


def through_views(np, x):
    grid = np.zeros((3, 4))
    row = grid[1]
    row += x
    grid[:, ::2] *= x[1::2]
    x[0] = x[3] * x[0]
    grid.T[1] = x[:3]
    return (np.sin(grid) * row).sum() + x[0]


def through_indices(np, x):
    y = x[[0, 0, 3]] ** 2
    x[x < 0] = 5.0
    y[[2, 1]] = x[1:3]
    return y.prod()


FUNCTIONS = [
    through_views,
    through_indices,
    lambda np, x: np.linalg.solve(np.outer(x, x) + np.eye(4), x).sum(),
    lambda np, x: abs(np.fft.fft(x) + 1).sum(),
    lambda np, x: np.where(x > 0, x, x * x).cumsum().max(),
    lambda np, x: np.sort(np.concatenate([x, x * x]))[2:5].std(),
    lambda np, x: np.array([x[0] * x[1], x[2]]) @ np.clip(x[:2], -1, 1),
]


@pytest.mark.parametrize("f", FUNCTIONS[: counted(1, None)])
def test_agrees_with_differences(f):
    x = np.array(X)
    gradient = np.grad(lambda x: f(np, x))(x)
    numpy.testing.assert_allclose(_core.to_numpy(gradient), by_differences(f, X), atol=1e-7)
    assert_same(x, X)


def test_nested_arguments_keep_their_form():
    Layer = collections.namedtuple("Layer", "w b")

    def loss(scale, p, *, shift):
        return (scale * p["layer"].w + shift).sum() * p["layer"].b + p["rest"][0].sum()

    p = {"layer": Layer(np.array(X), 2.0), "rest": [X, np.array(1.0)]}
    value, (by_scale, by_p) = np.value_and_grad(loss, (0, -1))(3.0, p, shift=1)
    assert_same((value, by_scale), (7 * X.sum() + 8, 2 * X.sum()))
    assert type(by_p["layer"]) is Layer
    assert_same(by_p["layer"], (numpy.full(4, 6.0), 3 * X.sum() + 4))
    assert_same(by_p["rest"], [numpy.ones(4), numpy.array(0.0)])


def test_a_float_stays_weak():
    x = np.ones(3, np.float32)
    value, slope = np.value_and_grad(lambda a: (-a * 0.5 * x).sum())(3.0)
    assert_same((value, slope), (numpy.float32(-4.5), numpy.float64(-1.5)))


def test_nests():
    assert float(np.grad(np.grad(np.grad(lambda x: x**4)))(2.0)) == 48
    # The inner derivative is by y alone, though y has the value of x.
    assert float(np.grad(lambda x: x * np.grad(lambda y: x * y * y)(x))(3.0)) == 54
    assert float(np.grad(lambda x: np.value_and_grad(lambda y: x * y)(2.0)[0])(5.0)) == 2


def test_leaves_no_history():
    outside, escaped = np.zeros(4), []

    def f(x, fails):
        outside[:] = x
        escaped.append(2 * x)
        if fails:
            raise KeyError("mine")
        return (x * x).sum(), {"square": x * x, "name": "f"}

    x = np.array(X)
    with pytest.raises(KeyError, match="mine"):
        np.grad(f)(x, True)
    assert not _core.is_tracked(outside)
    (value, aux), gradient = np.value_and_grad(f, has_aux=True)(x, False)
    assert not any(map(_core.is_tracked, [x, value, gradient, aux["square"], outside, *escaped]))
    assert_same((gradient, aux["square"], aux["name"], outside), (2 * X, X * X, "f", X))
    assert np.grad(f, has_aux=True)(x, False)[1]["name"] == "f"


def test_constants():
    assert_same(np.grad(lambda x: (x * np.stop_gradient([x])[0]).sum())(X), X)
    assert_same(np.grad(lambda x: 1.0)(X), numpy.zeros(4))


def test_vjp_and_jvp():
    def f(x, a):
        return {"scaled": a * x, "total": (x * x).sum()}

    value, pull_back = np.vjp(f, X, 2.0)
    assert_same(value["scaled"], 2 * X)
    for _ in range(2):
        cotangents = pull_back({"total": 1, "scaled": X})
        assert_same(cotangents, (4 * X, X @ X))
        assert not any(map(_core.is_tracked, cotangents))
    _, change = np.jvp(f, (X, 2.0), (X, 1.0))
    assert_same((change["scaled"], change["total"]), (3 * X, 2 * X @ X))
    _, product = np.jvp(np.grad(lambda x: (x**3).sum()), [X], [X])
    assert_same(product, 6 * X * X)
    for wrong in ({"total": 1}, {"total": 1, "scaled": X[:2]}):
        with pytest.raises(ValueError, match="keys|shape"):
            pull_back(wrong)


def test_checkpoint():
    calls = []

    @np.checkpoint
    def steps(u, rate, count):
        calls.append(count)
        if len(calls) == 6:
            raise KeyError("in the backward pass")
        for _ in range(count):
            u = u * rate
        return u

    slope = np.grad(lambda rate: steps(steps(1.0, rate, 2), rate, count=3))
    assert float(slope(2.0)) == 80
    assert calls == [2, 3, 3, 2]
    calls.pop()
    with pytest.raises(KeyError, match="backward"):
        slope(2.0)
    with pytest.raises(TypeError, match="write to an argument"):
        np.grad(lambda x: np.checkpoint(lambda y: y.__imul__(2))(x).sum())(X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: np.grad(lambda x: x * 1.0)(2), "an argument has int"),
        (lambda: np.grad(lambda x: x)(X), "one real number"),
        (lambda: np.grad(lambda x: x * 1j)(1.0), "one real number"),
        (lambda: np.grad(lambda x: None)(1.0), "the result has NoneType"),
        (lambda: np.grad(lambda x: x, 1)(1.0), "1 positional"),
        (lambda: np.grad(lambda x: x, has_aux=True)(1.0), "pair"),
        (lambda: np.grad(math.sin)(1.0), "stop_gradient"),
        (lambda: np.grad(lambda x: numpy.asarray(x).sum())(X), "stop_gradient"),
        (lambda: np.grad(lambda x: np.roots(x).real.sum())(X), "stop_gradient"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_checkpoint_refuses_a_capture_that_is_written_later():
    def f(x, is_captured):
        w = np.full(4, 2.0)
        if is_captured:
            y = np.checkpoint(lambda z: z * z * w)(x)
        else:
            y = np.checkpoint(lambda z, w: z * z * w)(x, w)
        w[:] = 100
        return y.sum()

    assert_same(np.grad(f)(X, False), 4 * X)
    with pytest.raises(TypeError, match="written since"):
        np.grad(f)(X, True)
