"""Solvers, decompositions and norms."""

import numpy
import pytest
import scipy.linalg
from samples import gives_the_same, is_refused_alike
from support import assert_same, counted

import arrayfuse

EXPRESSIONS = [
    "np.linalg.solve(square, vector)",
    "np.linalg.solve(stack, wide)",
    "np.linalg.solve(single, single.T @ single)",
    "np.linalg.inv(octets)",
    "np.linalg.det(waves)",
    "np.linalg.slogdet(stack)",
    "np.linalg.tensorsolve(square.reshape(4, 2, 2), vector)",
    "np.linalg.tensorinv(square.reshape(2, 2, 4))",
    "np.linalg.matrix_power(octets, 5)",
    "np.linalg.matrix_power(stack, 0)",
    "np.linalg.matrix_power(square, -2)",
    "np.linalg.matrix_rank(singular)",
    "np.linalg.matrix_rank(square, 1)",
    "np.linalg.matrix_rank(stack, rtol=0.5)",
    "np.linalg.pinv(wide)",
    "np.linalg.pinv(singular)",
    "np.linalg.pinv(waves, 0.5)",
    "np.linalg.lstsq(wide.T, vector)",
    "np.linalg.lstsq(wide, wide)",
    "np.linalg.lstsq(wide.T, square, 0.6)",
    "np.linalg.cholesky(definite)",
    "np.linalg.cholesky(np.triu(definite), upper=True)",
    "np.linalg.qr(wide.T)",
    "np.linalg.qr(wide.T, 'complete').Q",
    "np.linalg.qr(waves, 'r')",
    "np.linalg.eigh(square).eigenvalues",
    "abs(np.linalg.eigh(waves, 'U').eigenvectors)",
    "np.linalg.eigvalsh(single)",
    "np.linalg.eigvals([[1, 2], [3, 4]])",
    "np.linalg.eig([[0, -1], [1, 0]]).eigenvalues",
    "abs(np.linalg.eig([[1, 2], [3, 4]]).eigenvectors)",
    "np.linalg.svd(wide).S",
    "abs(np.linalg.svd(wide, full_matrices=False).Vh)",
    "np.linalg.svd(definite, compute_uv=False, hermitian=True)",
    "np.linalg.svdvals(single)",
    "np.linalg.norm(stack)",
    "np.linalg.norm(waves, axis=0)",
    "np.linalg.norm(counts, 0)",
    "np.linalg.norm(wide, 1, 1, True)",
    "np.linalg.norm(vector, 3)",
    "np.linalg.norm(vector, np.inf)",
    "np.linalg.norm(vector, -np.inf)",
    "np.linalg.norm(wide, 'nuc')",
    "np.linalg.norm(wide, 2)",
    "np.linalg.norm(wide, -1)",
    "np.linalg.norm(stack, np.inf, (2, 0), True)",
    "np.linalg.matrix_norm(stack)",
    "np.linalg.vector_norm(stack, axis=(0, 2), ord=1)",
    "np.linalg.cond(square)",
    "np.linalg.cond(stack, 'fro')",
    "np.linalg.cond(singular, 1)",
    "np.linalg.multi_dot([vector, square, wide.T, wide])",
    "np.linalg.cross(stack, vector[:3])",
    "np.linalg.outer(vector, signal)",
    "np.linalg.diagonal(stack, offset=1)",
    "np.linalg.trace(stack)",
    "np.linalg.matmul(wide, vector)",
    "np.linalg.matrix_transpose(stack)",
    "np.linalg.tensordot(wide, square, axes=1)",
    "np.linalg.vecdot(wide, vector)",
]

MISTAKES = [
    "np.linalg.solve(wide, vector)",
    "np.linalg.inv(singular)",
    "np.linalg.solve(singular, [1, 2])",
    "np.linalg.cholesky(-definite)",
    "np.linalg.svd(gappy)",
    "np.linalg.eig(gappy[:, :3])",
    "np.linalg.det(vector)",
    "np.linalg.inv(square.astype('float16'))",
    "np.linalg.lstsq(wide, vector)",
    "np.linalg.qr(wide, 'thin')",
    "np.linalg.norm(stack, 2)",
    "np.linalg.norm(vector, 'fro')",
    "np.linalg.norm(wide, 3)",
    "np.linalg.outer(wide, vector)",
    "np.linalg.cross(vector[:2], vector[:2])",
]


@pytest.mark.parametrize("expression", EXPRESSIONS[:: counted(13, 1)])
def test_results_are_numpys(expression):
    gives_the_same(expression, tolerance=8)


@pytest.mark.parametrize("expression", MISTAKES[: counted(2, None)])
def test_errors_are_numpys(expression):
    is_refused_alike(expression)


def test_lu_has_scipys_factors():
    a = numpy.array([[1.0, 2, 0], [0, 1, 4], [3, 1, 1]])
    assert_same(arrayfuse.linalg.lu(a), scipy.linalg.lu(a))


def test_structured_systems_are_solved_as_dense_ones():
    a, b = numpy.array([[4.0, 1, 0], [2, 5, 1], [0, 3, 6]]), numpy.array([1.0, 2, 3])
    lower = arrayfuse.linalg.solve_triangular(a, b, lower=True)
    assert_same(lower, numpy.linalg.solve(numpy.tril(a), b))
    banded = arrayfuse.linalg.solve_tridiagonal([2, 3], [4, 5, 6], [1, 1], b)
    assert_same(banded, numpy.linalg.solve(a, b))
