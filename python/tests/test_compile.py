import gc
import math
import weakref

import numpy
import pytest
from support import assert_same, counted

import arrayfuse as np
from arrayfuse import _compile

X = numpy.array([0.5, -1.0, 2.0], numpy.float32)


def recorded(f):
    """`f` compiled, and a list that grows whenever it is recorded."""
    calls = []

    @np.compile
    def compiled(*arguments, **keywords):
        calls.append(None)
        return f(*arguments, **keywords)

    return compiled, calls


def test_nested_arguments_and_results():
    def f(p, *, power):
        return {"y": [p["a"] * p["b"][0] ** power], "sum": p["a"].sum(), "note": ("n", None, 3)}

    compiled, calls = recorded(f)
    for scale in (1, 2):
        calls.clear()
        result = compiled({"a": np.array(X * scale), "b": (X,)}, power=2)
        assert_same(list(result.values()), list(f({"a": X * scale, "b": (X,)}, power=2).values()))
    assert not calls


@pytest.mark.parametrize(
    "f",
    [
        lambda np, x, t: (x * (0.5 * -t), t + 1),
        lambda np, x, t: x * np.sin(t),
        lambda np, x, t: np.where(x > t, t, np.maximum(x, t)),
        lambda np, x, t: np.clip(x, -t, t),
        lambda np, x, t: x.astype(int) * t,
    ][: counted(1, None)],
)
def test_a_float_changes_with_no_new_recording(f):
    compiled, calls = recorded(lambda x, t: f(np, x, t))
    x = np.array(X)
    for t in (0.25, 0.75, 1.5):
        calls.clear()
        with np.profile() as profile:
            result = compiled(x, t)
        assert_same(result, f(numpy, X, t))
    assert (calls, profile.compiles, profile.plans) == ([], 0, 0)


@pytest.mark.parametrize(
    "f",
    [
        lambda x, t: x if t > 1 else -x,
        lambda x, t: x * math.copysign(1, t),
        lambda x, t: (x, t > 1),
    ][: counted(1, None)],
)
def test_a_float_whose_value_is_needed_is_a_constant(f):
    compiled = np.compile(f)
    for t in (0.0, -0.0, 2.0, 0.0):
        assert_same(compiled(np.array(X), t), f(X, t))


def test_the_cache_is_by_signature_and_bounded(monkeypatch):
    monkeypatch.setattr(_compile, "MAX_RECORDINGS", 2)
    compiled, calls = recorded(lambda x, n: x)
    a, b, c = (X, 1), (X[:2], 1), (X, True)
    for arguments, is_new in [(a, 1), (b, 1), (a, 0), (c, 1), (a, 0), (b, 1), ((X > 0, 1), 1)]:
        calls.clear()
        assert_same(compiled(*arguments), arguments[0])
        assert bool(calls) == is_new


def test_a_write_reaches_the_caller():
    def step(u, v):
        u[1:] += v[:-1]
        u[:1] = v[1:2]
        return u

    compiled, ours, theirs = np.compile(step), np.arange(6.0), numpy.arange(6.0)
    for _ in range(2):
        view = ours[::2]
        assert compiled(view, X) is view
        step(theirs[::2], X)
    assert_same(ours, theirs)
    assert_same(compiled(ours, ours), step(theirs, theirs))
    host = numpy.zeros(3)
    compiled(host, X)
    assert host.tolist() == [-1, 0.5, -1]


def test_a_write_to_a_captured_array_is_noticed():
    weights = np.array(X)
    compiled = np.compile(lambda x: x * weights[::-1])
    assert_same(compiled(X), X * X[::-1])
    weights[:] = 2
    assert_same(compiled(X), X * 2)


def test_with_grad_and_itself():
    loss = np.compile(lambda w: (w * w).sum())
    assert_same(np.grad(loss)(X), 2 * X)
    assert_same(np.compile(lambda w: (np.grad(loss)(w), loss(w)))(X), (2 * X, X @ X))


def test_an_object_that_compiles_its_own_method_is_freed():
    class Model:
        def __init__(self):
            self.step = np.compile(self.double)

        def double(self, x):
            return 2 * x

    model = Model()
    assert_same(model.step(X), 2 * X)
    model = weakref.ref(model)
    gc.collect()
    assert model() is None


def test_an_exception_passes_unchanged():
    error = KeyError("mine")

    def f(x, t):
        raise error

    for t in (1, 1.0):
        with pytest.raises(KeyError) as caught:
            np.compile(f)(X, t)
        assert caught.value is error
        assert not np._core.is_recording()


OUTSIDE = np.array(X)


@pytest.mark.parametrize(
    ("f", "argument", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, X, "cannot be read"),
        (lambda x: x[x > 0], X, "cannot be read"),
        (lambda x: x + np.random.rand(3), X, "random numbers"),
        (lambda x: np.random.default_rng().shuffle(x), X, "random numbers"),
        (lambda x: OUTSIDE.__iadd__(x), X, "from outside"),
        (lambda items: items.append(1), [X], "cannot change a list"),
        (lambda x: iter([x]), X, "must return its arrays"),
        (lambda x: x, {1}, "hashable"),
    ],
)
def test_refusals(f, argument, message):
    with pytest.raises(TypeError, match=message):
        np.compile(f)(argument)
    assert_same(OUTSIDE, X)


def test_several_lists_of_indices_are_checked_at_each_replay():
    pick, x = np.compile(lambda x, i: x[i, i]), np.arange(4.0).reshape(2, 2)
    assert_same(pick(x, np.array([-1, 0])), numpy.array([3.0, 0.0]))
    with pytest.raises(IndexError, match="index 5"):
        pick(x, np.array([5, 0])).to_numpy()


def test_a_shape_that_is_set_is_noticed_or_refused():
    captured = np.arange(2.0)
    doubled = np.compile(lambda x: x * captured)
    assert doubled(np.ones(1)).shape == (2,)
    captured.shape = (2, 1)
    assert doubled(np.ones(1)).shape == (2, 1)
    with pytest.raises(TypeError, match="use `reshape`"):
        np.compile(lambda x: setattr(x, "shape", (2, 1)))(np.ones(2))
