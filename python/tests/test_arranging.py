"""Shapes, joins, positions, sorts, sets and methods, each compared with NumPy.

A case is a line of Python, which an indented line continues. It may use the arrays of `operands`,
and gives the value of its last expression.
"""

import copy
import math
import numbers
import warnings

import pytest
from support import agrees, counted, fails_alike

import arrayfuse


def operands(np):
    return {
        "v": np.array([3, 1, 4, 1, 5, 9, 2, 6]),
        "f": np.array([2.5, math.nan, -1.0, 2.5, math.nan, 0.0], np.float32),
        "z": np.array([1 + 2j, 1 - 1j, 0j, 1 + 2j]),
        "m": np.array([[5, 0, 7, 2], [1, 8, 0, 3], [5, 0, 7, 2]], np.int32),
        "t": np.array([n * 7 % 11 for n in range(24)], float).reshape(2, 3, 4),
        "e": np.zeros((0, 3)),
        "s": np.array([7.5])[0],
    }


def program(line):
    def run(np):
        names = {
            "np": np,
            "copy": copy,
            "math": math,
            "tricks": np.lib.stride_tricks,
            **operands(np),
        }
        *statements, last = line.split("; ")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            exec("\n".join(statements), names)
            return eval(last, names)

    return run


VIEWS = """
np.shape(t), np.shape([[1, 2]]), np.shape([v, v]), np.ndim(3), np.size(t), np.size(t, -1)
np.reshape(t, (4, -1)), t.reshape(6, 4, order="F"), t.T.reshape([-1], order="A"), e.reshape(3, 0)
w = np.reshape(v, (2, 4), copy=True); w[0] = 0; v, s.reshape(()), s.reshape(1),
    v.reshape(np.array([4, 2]))
np.ravel(t.T), t.T.ravel("K"), t.ravel("F"), t[::-1].ravel("K"), np.ravel(3)
v[::2].ravel()[0] = 0; v[::2].reshape(-1)[1] = 0; m.ravel()[1] = 9; m.flatten()[2] = 9; v, m
np.transpose(t), t.transpose(1, 0, 2), t.transpose((-1, 0, 1)), np.permute_dims(m, (1, 0)),
    s.transpose()
t.mT, np.matrix_transpose(m), t.swapaxes(0, -1), np.moveaxis(t, [0, 1], [-1, 0])
np.rollaxis(t, 2), np.rollaxis(t, 0, 3), np.rollaxis(t, 0, -1)
t[:1, :, :1].squeeze(), np.squeeze(t[:1, :1], 1), np.squeeze(v[:1]), np.squeeze(s),
    np.expand_dims(m, (0, -1))
np.atleast_1d(s), np.atleast_2d(v, 1), np.atleast_3d(v, m, 2, t)
np.flip(t), np.flip(t, (0, 2)), np.fliplr(m), np.flipud(m),
    [np.rot90(t, k, (2, 0)) for k in range(-1, 4)]
np.broadcast_to(v, (2, 8)), np.broadcast_arrays(m, m[0], 2), np.broadcast_shapes((2, 1), 3)
m[np.zeros(0, bool)], m[:, np.zeros(0, bool)], m.squeeze() is m
m.diagonal(), np.diagonal(m, -1), t.diagonal(1, 2, 0), m.diagonal(9), e.diagonal()
np.shares_memory(v[::2], v[1::2]), np.may_share_memory(v[::2], v[1::2]), np.shares_memory(m, m.T)
np.shares_memory(v, v.copy()), np.shares_memory(z.real, z.imag), np.shares_memory(v, v[0])
tricks.as_strided(v, (3, 4), (16, 8)), tricks.as_strided(v, (2, 2)),
    tricks.as_strided(z.imag, (2,), (32,))
w = tricks.sliding_window_view(m, (2, 3)); m[0] = -1; w,
    tricks.sliding_window_view(t, (2, 2), (2, 2))
tricks.as_strided(m, (3,), (20,))[:] = -1; m
"""

JOINS = """
np.concatenate([m, t[0]]), np.concat((m, [[1]] * 3), axis=-1), np.concatenate(t),
    np.concatenate([f, 2], None)
np.concatenate([v, v], dtype="f4"), np.concatenate([v[:3], v[:3]], out=f), np.concatenate([e, e], 1)
np.concatenate([v])[0] = 0; np.tile(v, 1)[0] = 0; np.roll(v, 0)[0] = 0; np.block(v)[0] = 0;
    np.pad(v, 0)[0] = 0; v
np.stack([m, m + 1], -1), np.stack([s, 1]), np.vstack([v, v]), np.hstack([v, 1, f]),
    np.hstack([m, m])
np.dstack([m, m]), np.column_stack([m, v[:3]]), np.block([[m, m[:, :1]], [v[:4], 0.5]]),
    np.block([1, 2])
np.r_[v, 0, 1:4], np.r_[0:1:5j, f], np.r_[f, 1.5], np.r_["0,2", v, v], np.r_["1,2,0", v, v],
    np.c_[v, v], np.c_[m, :3]
np.split(v, 4), np.split(v, np.array([2, 5])), np.array_split(m, 3, 1), np.hsplit(m, [1]),
    np.hsplit(v, 2)
np.row_stack([v, v]), np.vsplit(m, 3), np.dsplit(t, 2), np.unstack(m, axis=1), np.unstack(v)
np.tile(v, 2), np.tile(v, (2, 1)), np.tile(m, 2), np.tile(s, ()), np.tile(m, (0, 2))
m.repeat(2), np.repeat(m, 2, 0), np.repeat(m, [0, 2, 0, 1], 1), np.repeat(v, v), np.repeat(3, [2]),
    v.repeat(0 * v)
np.resize(v, (3, 4)), np.resize(m, 5), np.resize(e, 2), np.resize(v, 0), np.resize(v, ())
np.roll(m, 5), np.roll(t, -1, 1), np.roll(t, (1, 2), (0, 2)), np.roll(m, 1, (0, 1)),
    np.roll(v, v[0]), np.roll(e, 1)
np.append(v, 2.5), np.append(f, 1), np.append(m, m[:1], 0), np.append([], v)
np.insert(v, 2, 0.9), np.insert(v, -1, [7, 8]), np.insert(m, 1, [7, 8, 9], 1),
    np.insert(m, [1], [7, 8, 9], 1)
np.insert(v, [5, 1, 1, 8], [-1, -2, -3, -4]), np.insert(m, slice(0, 4, 2), 0, 1),
    np.insert(m, 0, 1, 1), np.insert(v, [], 0)
np.delete(v, -1), np.delete(m, 1, 0), np.delete(m, [0, 0, -1], 1), np.delete(v, slice(1, None, 3))
np.delete(v, v > 3), np.delete(v, []), np.delete(v, v[0]), np.delete(m, np.nonzero(v > 4))
np.trim_zeros(np.r_[0, v, 0]), np.trim_zeros(np.r_[0, v, 0], "b"), np.trim_zeros(0 * v),
    np.trim_zeros([0, 1])
np.pad(m, 1), np.pad(m, (1, 2), constant_values=((1, 2), (3, 4))),
    np.pad(f, 2, constant_values=math.inf), np.pad(m, {-1: (1, 2)})
np.pad(m, [[1], [2]], constant_values=s), np.pad(e, 1, constant_values=2),
    np.pad(v > 2, 1, constant_values=True)
[np.pad(m, ((1, 8), (9, 0)), mode) for mode in ("edge", "wrap", "reflect", "symmetric")],
    np.pad(m, 1, "empty").shape
[np.pad(a, (2, 1), mode) for mode in ("maximum", "minimum", "mean", "median") for a in (m, t)]
np.pad(v, 2, "mean", stat_length=(2, 3)), np.pad(t, (3, 2), "linear_ramp", end_values=(5, -4)),
    np.pad(m, (0, 3), "linear_ramp")
[np.pad(m, 2, mode, reflect_type="odd") for mode in ("reflect", "symmetric")]
"""

POSITIONS = """
m.take([[0, -1]]), np.take(m, 1), np.take(t, [2, 0], 1), np.take(m, 1, 0), np.take(v, []),
    np.take([4, 5], v % 2)
np.take(v, [-9, 20], mode="wrap"), np.take(v, [-2, 20], mode="clip"), np.take(v, v > 3),
    np.take(m, 0, 0, m[1]), m
np.take_along_axis(t, t.argsort(1), 1), np.take_along_axis(m, v[:3], None),
    np.take_along_axis(m, v[None, :2] - 2, 1)
np.put_along_axis(m, v[:3, None] - 1, [[-1], [-2], [-3]], 1); np.put_along_axis(t, v[:2], 0, None);
    m, t
m.T.put([0, 5, -1], [-1, -2]); np.put(v, 99, 0, mode="clip"); np.put(f, [0], []); m, v, f
np.putmask(m, m > 2, [-1, -2, -3]); np.putmask(t, t > 4, -t); np.place(v, v > 2, [-1, -2]); m, t, v
np.copyto(t, m, where=m > 2); np.copyto(f, 0.1);
    np.copyto(v, 1.5, casting="unsafe", where=[0, 1] * 4); t, f, v
np.compress([0, 1, 1], m, 1), m.compress([True, False, True]), np.extract(m > 2, m)
np.choose(v % 3, [v, 0.5, -v]), (v % 3).choose(m[:, 0]), np.choose(v, [v, -v], mode="wrap"),
    np.choose(v - 2, [1, 2], mode="clip")
t.nonzero(), np.nonzero(f), np.nonzero(e), np.flatnonzero(m), np.argwhere(m > 2), np.argwhere(s),
    np.argwhere(z)
np.unravel_index(v, (2, 3, 2)), np.unravel_index(7, (2, 5), "F"), np.unravel_index(v[0], 9)
np.ravel_multi_index((v, v % 2), (10, 2)), np.ravel_multi_index([1, 2], (3, 4), order="F"),
    np.ravel_multi_index((v, v), (3, 4), ("clip", "wrap"))
m[np.ix_([0, 2], [True, False, True, True])], np.ix_(v, [])
np.diag(v), np.diag(f, 2), np.diag(v > 2, -1), np.diag(m, 1), np.diagflat(m[:1], 1), np.diag(v[:0])
np.fill_diagonal(m, [-1, -2]); w = t.reshape(8, 3); np.fill_diagonal(w, -1, True);
    np.fill_diagonal(v.reshape(2, 2, 2), 0); m, t, v
np.tril(m), np.triu(t, 1), np.tril(v, -2), np.triu(e)
np.diag_indices(2, 3), np.diag_indices_from(m[:, :3]), np.mask_indices(3, np.triu, 1)
np.tril_indices(3), np.triu_indices(3, 1, 4), np.tril_indices_from(m, -1), np.triu_indices_from(m)
np.apply_along_axis(np.sum, 1, t), np.apply_along_axis(np.diag, 0, m),
    np.apply_along_axis(np.roll, -1, m, 1), np.apply_along_axis(len, 0, v)
list(np.ndenumerate(m[:2, :2]))
"""

ORDERS = """
np.sort(f), np.sort(m, 0), np.sort(m, None), np.sort(z), np.sort(v > 2), np.sort(e),
    np.sort_complex(v)
f.argsort(kind="stable"), np.argsort(m, 0, stable=True), np.argsort(m, None, "mergesort"),
    np.argsort(s)
m[:, ::-1].sort(); t.sort(0); m, t
np.lexsort((v, v % 2)), np.lexsort(m), np.lexsort(t, 0)
np.partition(v, 3)[3], np.sort(np.partition(v, (2, -2))[:2]), np.sort(v.argpartition(2)[:2])
m.partition(1); m[:, 1]
np.searchsorted(np.sort(f), f), np.sort(v).searchsorted(m, "right"),
    np.searchsorted(v, 4.5, sorter=v.argsort())
np.searchsorted(np.array([0.1], "f4"), 0.1, "right"), np.searchsorted([], v),
    np.searchsorted(np.sort(v).astype("u1"), 300)
[np.digitize(v, bins, right)
    for bins in ([1, 4, 6], [6.0, 4, 1], [4, 4], []) for right in (False, True)], np.digitize(2,
    [1, 3])
np.unique(m), np.unique(f), np.unique(f, equal_nan=False), np.unique(z), np.unique(e),
    np.unique(3), np.unique(v > 2, return_counts=True)
np.unique(m, True, True, True), np.unique(f, True, True, True), np.unique(e, True, True, True)
np.unique(m, True, True, True, 0), np.unique(t % 2, True, True, True, 2), np.unique(e, axis=0),
    np.unique(v, axis=0)
np.sort(np.unique_values(f)), np.unique_counts(f), np.unique_inverse(m), np.unique_all(v),
    np.unique_all(v).counts
np.isin(m, [0, 7]), np.isin(v, t[0] * 3), np.isin(f, np.tile(f, 2), invert=True), np.isin(3, v),
    np.isin(v, []), np.isin(z, np.tile(z[:2], 5))
np.isin(np.array([2**62 + 1, 5], "u8"), np.array([2**62, 5, -1]))
np.union1d(v, m), np.intersect1d(v, m, return_indices=True), np.intersect1d(f, f),
    np.setdiff1d(v, m), np.setxor1d(v, m), np.setxor1d(f, f)
np.setdiff1d(v[2:], [5], True), np.intersect1d(v[2:], [6, 4], True)
"""

METHODS = """
w = m.copy(); x = copy.copy(m); y = copy.deepcopy([m]); m.fill(2.7); w, x, y, m, s.copy()
m.T.copy().strides, copy.copy(m.T).strides, m.copy("F").strides, m.flatten("F"), m.itemsize,
    z.real.nbytes
m.item(5), m.item(-1), m.item(1, 1), m.item((0, 2)), s.item(), v[:1].item(), m.tolist(),
    s.tolist(), m.tobytes(), m.tobytes("F")
m.T.flat[3], m.flat[-1], m.T.flat[1:9:2], m.flat[[[0, 2]]], list(m.T.flat), len(m.flat),
    m.flat.copy(), m.flat == 0, np.array(m.flat)
m.T.flat[::5] = [-1, -2]; m.flat[1] = 9; t.flat = [1, 2, 3]; v.flat[:][0] = 0; m, t, v
[(a.flags.c_contiguous, a.flags["F_CONTIGUOUS"], a.flags.writeable, np.isfortran(a))
    for a in (m, m.T, v, m.diagonal())]
m.flags.writeable = False; w = m[0]; m.setflags(write=True); m[0] = 1; w, w.flags["W"]
w = m.view(); w.shape = (2, -1); w[1] = 0; v.shape = 2, 4; v.shape = 8; t.resize(4, 6); m, w, v, t
w = z.view(float); w[1] = 5; z[1] = 7; z, w, m.view("u1"), t.view(complex), s.view("i8"),
    m.T.view("u4")
z.conj(), z[0].conjugate(), (v > 2).conj(), m.conj() is m
list(m), list(v), [*e], 4 in v, 7 in v, [5, 1, 1, 1] in m, "a" in v, np.iterable(s), np.iterable(v)
round(s), round(s / 7, 2), round(v[0]), math.floor(s), math.ceil(s), math.trunc(-s),
    s.is_integer(), s.as_integer_ratio(), v[0].bit_count()
"""

ERRORS = """
v.reshape(3)
v.reshape(-1, -1)
v.reshape(2.0, 4)
m.T.reshape(-1, copy=False)
m.reshape(-1, order="K")
m.T.shape = 12; 0
t.transpose(0, 1)
t.transpose(0, 1, 1)
t.swapaxes(0, 3)
v.mT
m.squeeze(0)
np.expand_dims(m, 3)
np.fliplr(v)
np.rot90(v)
np.broadcast_to(v, (8, 2))
np.broadcast_to(v, (2, 8))[0] = 1; 0
m.diagonal()[0] = 1; 0
m.diagonal(0, 1, 1)
tricks.sliding_window_view(v, 9)
tricks.sliding_window_view(m, 2)
np.concatenate([])
np.concatenate([m, v])
np.concatenate([s, s])
np.concatenate([m, m], 2)
np.concatenate([f, f], dtype=int)
np.stack([v, f])
np.vstack(a for a in m)
np.block([[v], v])
np.block([(v, v)])
np.split(v, 3)
np.array_split(v, 0)
np.vsplit(v, 2)
np.repeat(v, -1)
np.repeat(v, v - 2)
np.repeat(v, [1, 2])
np.insert(v, 9, 0)
np.delete(v, 8)
np.delete(v, [0, 8])
np.pad(v, -1)
np.pad(v, 1.5)
np.pad(v, 1, "edge", constant_values=1)
np.pad(e, 1, "symmetric")
np.take(v, [8])
np.take(v, f)
np.take_along_axis(m, m, 1)
np.take_along_axis(m, v, 1)
np.put(v, 8, 0)
np.put([1], 0, 0)
np.putmask(v, [True], 0)
np.copyto(v, 0.5)
np.copyto(v, f)
np.choose(v - 2, [0] * 9)
np.nonzero(s)
np.unravel_index(-1, (2, 2))
np.ravel_multi_index((2, 0), (2, 2))
np.diag(t)
np.fill_diagonal(t, 0)
np.sort(s)
np.sort(v, kind="best")
np.partition(v, 8)
np.searchsorted(m, 1)
np.digitize(v, [1, 3, 2])
v.item()
m.flat[12]
m.T.view("i8")
f.fill([1, 2])
iter(s)
iter(np.array(1))
round(v)
"""


def cases(table):
    return table.replace("\n    ", " ").split("\n")[1:-1]


CASES = [line for table in (VIEWS, JOINS, POSITIONS, ORDERS, METHODS) for line in cases(table)]


@pytest.mark.parametrize("line", CASES[:: counted(20, 1)])
def test_results(line):
    agrees(program(line))


@pytest.mark.parametrize("line", cases(ERRORS)[:: counted(10, 1)])
def test_errors(line):
    fails_alike(program(line))


@pytest.mark.parametrize(
    "line",
    [
        "v.resize(9)",
        "v.flags.owndata",
        "np.searchsorted(z, 1)",
        "np.pad(v, 1, print)",
        "np.pad(v, 8, 'reflect', reflect_type='odd')",
        "np.r_['r', v]",
        "np.trim_zeros(m)",
        "tricks.as_strided(v, (2,), (4,))",
    ],
)
def test_what_is_not_supported_says_so(line):
    with pytest.raises(NotImplementedError, match="does not support"):
        program(line)(arrayfuse)


def test_a_strided_view_stays_inside_its_base():
    with pytest.raises(IndexError):
        program("tricks.as_strided(v, (9,), (8,))")(arrayfuse)


def test_a_descending_sort_is_stable():
    x = arrayfuse.array([1, 3, 1, 3])
    assert arrayfuse.argsort(x, descending=True).tolist() == [1, 3, 0, 2]
    assert arrayfuse.sort(x, descending=True).tolist() == [3, 3, 1, 1]


def test_a_scalar_is_a_number():
    assert isinstance(arrayfuse.arange(3)[1], numbers.Number)
    assert not isinstance(arrayfuse.arange(3), numbers.Number)
