"""NumPy's ufuncs on our arrays, pickling, and `arrayfuse.testing`."""

import hashlib
import pickle

import numpy
import pytest
import scipy.special
from support import assert_same, counted

import arrayfuse as np

HOST = numpy.array([0.5, 1.5, 2.5])
CALLS = [
    lambda x: numpy.sin(x),
    lambda x: HOST + x,
    lambda x: numpy.float64(2) * x,
    lambda x: scipy.special.gamma(x),
    lambda x: scipy.special.fresnel(x),
    lambda x: x - HOST,
    lambda x: HOST < x,  # noqa: SIM300
    lambda x: HOST @ x,
    lambda x: numpy.divmod(x, 1),
    lambda x: numpy.add.reduce(x),
    lambda x: numpy.subtract.reduce(x),
    lambda x: numpy.maximum.accumulate(x),
    lambda x: numpy.multiply.outer(HOST, x),
    lambda x: numpy.add(x, 1, dtype=numpy.float32),
    lambda x: numpy.add(x, 1, order="F"),
    lambda x: numpy.add(x, 1, out=x, where=HOST > 1),
    lambda x: scipy.special.kolmogorov(x, out=x, where=x > 1),
    lambda x: (numpy.add.at(x, [0, 0], 1), x),
    lambda x: (numpy.sum(x), numpy.mean(x), numpy.max(x), numpy.all(x), numpy.std(x)),
    lambda x: (numpy.cumsum(x), numpy.clip(x, 1, 2), numpy.round(x), numpy.reshape(x, (3, 1))),
    lambda x: (numpy.argsort(x), numpy.argmax(x), numpy.take(x, [1]), numpy.transpose(x)),
]


@pytest.mark.parametrize("call", counted(CALLS[:5], CALLS))
def test_numpys_functions_give_our_arrays(call):
    assert_same(call(np.array(HOST)), call(HOST.copy()))


def test_numpys_ufuncs_stay_lazy():
    x = np.array(numpy.ones(1 << 12))
    with np.profile() as building:
        waiting = numpy.float64(2) * numpy.sin(x)
    with np.profile() as running:
        np.eval(waiting)
    assert (building.launches, running.launches) == (0, 1)


def test_numpys_arrays_are_written_in_place():
    host = target = HOST.copy()
    host += np.array(HOST)
    numpy.add.at(host, np.array([0, 0]), np.array([1.0, 2.0]))
    assert host is target
    assert host.tolist() == [4, 3, 5]


WRITES = [
    lambda np, x: np.fill_diagonal(x, 7),
    lambda np, x: np.put(x, [0, 3], 9),
    lambda np, x: np.putmask(x, x > 1, -x),
    lambda np, x: np.place(x, x > 1, [8, 9]),
    lambda np, x: np.put_along_axis(x, np.array([[1], [0]]), 5, axis=1),
    lambda np, x: np.copyto(x, 6, where=x > 1),
]


@pytest.mark.parametrize("write", counted(WRITES[:1], WRITES))
def test_our_functions_write_to_numpys_arrays(write):
    actual, expected = (it.float32(it.array([[0, 1], [2, 3]])) for it in (np, numpy))
    write(np, actual)
    write(numpy, expected)
    assert actual.tolist() == expected.tolist()


def test_other_kinds_of_array_keep_their_kind():
    x, masked = np.array(HOST), numpy.ma.array(HOST, mask=[0, 1, 0])
    for result in masked + x, x + masked, numpy.add(x, masked):
        assert result.tolist() == [1, None, 5]
    days = numpy.array(["2020-01-01"], "M8[D]") + np.array([2])
    assert str(days) == "['2020-01-03']"


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_pickling_keeps_the_kind_and_the_values(protocol):
    grid = numpy.arange(6, dtype=numpy.int16).reshape(2, 3)
    for part in lambda a: a, lambda a: a.T, lambda a: a[0, 1], lambda a: a[0, 1, ...]:
        back = pickle.loads(pickle.dumps(part(np.array(grid)), protocol))
        assert_same(back, part(grid))
        assert (back.strides, back.device) == (part(grid).strides, np.Device(None))


def test_pickled_buffers_travel_apart():
    x, buffers = np.array(numpy.ones(1000), device="cpu"), []
    data = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(data) < 1000
    assert numpy.shares_memory(buffers[0].raw(), numpy.asarray(x))
    back = pickle.loads(data, buffers=buffers)
    back[0] = 2
    assert (back.device, float(back[0]), float(x[0])) == (x.device, 2, 1)


def test_assertions_take_our_arrays():
    x = np.array(HOST)
    numpy.testing.assert_allclose(x, HOST)
    numpy.testing.assert_array_equal(x, HOST)
    np.testing.assert_equal({"x": [x, x[0]]}, {"x": [HOST, 0.5]})
    np.testing.assert_almost_equal(actual=x, desired=HOST)
    with np.testing.assert_raises(AssertionError):
        np.testing.assert_equal(x, HOST + 1)


def test_an_array_gives_its_bytes_to_read():
    values = numpy.arange(12.0).reshape(3, 4)
    x = np.array(values) * 2
    assert hashlib.sha256(x).digest() == hashlib.sha256(values * 2).digest()
    assert b"".join([x.T]) == bytes(x.T) == (values * 2).T.tobytes()
    with pytest.raises(BufferError, match="asarray"):
        memoryview(x)
    # It would keep a pointer to the copy, once that was freed.
    with pytest.raises(BufferError, match="asarray"):
        numpy.frombuffer(x)


def test_a_small_view_is_evaluated_without_its_vast_base():
    row = (np.arange(10**6)[:, None] * np.arange(10**6))[2, :3]
    np.eval(row)
    assert [int(item) for item in row] == [0, 2, 4]


def test_a_scalar_cannot_be_assigned_to():
    total = np.arange(4).sum()
    for key in ((), ...):
        with pytest.raises(TypeError, match="item assignment"):
            total[key] = 1
    assert total == 6
