import pickle

import numpy
import pytest
import scipy.io
import scipy.sparse
from support import assert_same, counted

import arrayfuse as np
from arrayfuse.sparse import csr_array

DENSE = numpy.array([[2.0, 0, 0, 1], [0, 0, 0, 0], [0, 3, 4, 0]])
V = numpy.array([1.0, -2, 3, 5])


def assert_same_matrix(ours, theirs):
    assert (ours.shape, ours.nnz, ours.dtype) == (theirs.shape, theirs.nnz, theirs.dtype)
    parts = (theirs.data, theirs.indices.astype("i8"), theirs.indptr.astype("i8"))
    assert_same((ours.data, ours.indices, ours.indptr), parts)


@pytest.mark.parametrize(
    ("source", "keywords"),
    [
        (([1.0, 2, 3], ([2, 0, 2], [1, 3, 1])), {}),
        (scipy.sparse.coo_matrix(DENSE), {"dtype": "f4"}),
        (DENSE, {}),
        (([1, 2], ([1, 0], [0, 0])), {"shape": (3, 2), "dtype": complex}),
        (([7, 8, 9], [1, 0, 1], [0, 2, 2, 3]), {}),
        ((2, 3), {}),
        ([[True, False]], {}),
    ][: counted(2, None)],
)
def test_making_one(source, keywords):
    assert_same_matrix(csr_array(source, **keywords), scipy.sparse.csr_array(source, **keywords))


def written(np, a):
    a.data[1:] *= 2
    return a @ V


PROGRAMS = [
    lambda np, a: a @ np.array(V),
    lambda np, a: a.T.toarray(),
    lambda np, a: a.dot(numpy.outer(V, V).astype("f4")),
    lambda np, a: (np.array(V[:3]) @ a, DENSE.T @ a, a @ [1j, 0, 0, 1]),
    lambda np, a: [a.diagonal(k) for k in (-4, -1, 0, 3, 5)],
    lambda np, a: (a.sum(), a.sum(0), a.sum(-1), a.astype("i1").sum(), a.astype(bool).sum(1)),
    lambda np, a: (-(2 * a * np.array(1j)).conj() / 4).todense(),
    lambda np, a: (a + a.copy() * 2 - scipy.sparse.eye_array(3, 4)).tocsr().toarray(),
    lambda np, a: (a + DENSE, np.array(V) - a, a - V),
    lambda np, a: pickle.loads(pickle.dumps(a)).toarray(),
    written,
]


@pytest.mark.parametrize("program", PROGRAMS[: counted(2, None)])
def test_agrees_with_scipy(program):
    assert_same(program(np, csr_array(DENSE)), program(numpy, scipy.sparse.csr_array(DENSE)))


def test_derivatives_and_programs():
    a = csr_array(DENSE)
    slopes = np.compile(np.grad(lambda data, x, a: (a.with_data(data) @ x).sum(), (0, 1)))
    for _ in range(2):
        assert_same(slopes(a.data, V, a), (V[[0, 3, 1, 2]], DENSE.sum(0)))


def test_files_and_scipy(tmp_path):
    path, theirs = tmp_path / "a.mtx", scipy.sparse.csr_array(DENSE / 3)
    np.sparse.save(path, csr_array(theirs))
    assert (scipy.io.mmread(path, spmatrix=False) != theirs).nnz == 0
    scipy.io.mmwrite(path, theirs)
    loaded = np.sparse.load(str(path))
    assert_same_matrix(loaded, theirs)
    assert (loaded.to_scipy() != theirs).nnz == 0
    assert np.sparse.issparse(loaded) and not np.sparse.issparse(loaded.data)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda a: csr_array(([1.0], ([0], [2])), (2, 2)), ValueError),
        (lambda a: csr_array(([1.0], [0], [0, 2])), ValueError),
        (lambda a: csr_array(DENSE, (2, 2)), ValueError),
        (lambda a: a @ V[:3], ValueError),
        (lambda a: a.with_data([1.0]), ValueError),
        (lambda a: a.indices.__setitem__(0, 1), ValueError),
        (lambda a: a @ a.T, NotImplementedError),
        (lambda a: a * DENSE, NotImplementedError),
        (lambda a: a + 1, NotImplementedError),
        (lambda a: a != a, NotImplementedError),
        (lambda a: np.sparse.load("no such file.mtx"), FileNotFoundError),
    ],
)
def test_refusals(call, error):
    with pytest.raises(error):
        call(csr_array(DENSE))
