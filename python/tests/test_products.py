"""Products of vectors, matrices and tensors."""

import pytest
from samples import gives_the_same, is_refused_alike
from support import agrees, counted

EXPRESSIONS = [
    "wide @ square",
    "octets @ octets",
    "mask @ mask.T",
    "single @ counts[:4]",
    "[1, 2, 3] @ wide",
    "vector @ vector",
    "np.matmul(stack, wide, out=np.zeros((2, 3, 4)))",
    "np.matmul(octets, octets, dtype='int64')",
    "wide.dot(vector)",
    "np.dot(2.0, single)",
    "np.dot(stack, stack)",
    "np.vdot(waves, waves.T)",
    "np.inner(wide, square)",
    "np.outer(wide, vector)",
    "np.vecdot(waves, waves, axis=0, keepdims=True)",
    "np.matvec(stack, vector[:3])",
    "np.vecmat(waves, square)",
    "np.tensordot(stack, wide, 1)",
    "np.tensordot(stack, stack, ([0, 2], [0, 1]))",
    "np.einsum('ij,jk,k', wide, square, vector, optimize=True)",
    "np.einsum('...ii->...i', stack)",
    "np.einsum('ji', wide)",
    "np.einsum('ii', octets)",
    "np.einsum(wide, [0, 1], square, [1, 30], [30, 0])",
    "np.einsum(stack, [..., 1], vector[:3], [1])",
    "np.einsum('ij,jk', octets, octets, out=np.zeros((4, 4)))",
    "np.einsum_path('ij,jk,k', wide, square, vector)",
    "np.kron(wide, vector)",
    "np.cross(stack, vector[:3], axisc=0)",
    "np.cross(wide, wide[::-1], axis=0)",
    "octets.trace()",
    "np.trace(stack, 1, 1, 2)",
]

MISTAKES = [
    "wide @ wide",
    "wide @ 2",
    "np.dot(vector, signal)",
    "np.vecdot(wide, wide[:, :1])",
    "np.tensordot(wide, wide, 1)",
    "np.einsum('ij,j', wide, signal)",
    "np.einsum('ij,j', wide, vector, dtype=int)",
    "np.cross(vector, vector)",
    "np.dot(wide, vector, np.zeros(3, 'float32'))",
]


@pytest.mark.parametrize("expression", EXPRESSIONS[:: counted(9, 1)])
def test_results_are_numpys(expression):
    gives_the_same(expression)


@pytest.mark.parametrize("expression", MISTAKES[: counted(2, None)])
def test_errors_are_numpys(expression):
    is_refused_alike(expression)


def test_writes_reach_the_base():
    def program(np):
        a = np.array([[1.0, 2.0], [3.0, 4.0]])
        np.einsum("ii->i", a)[:] = 7
        top = a[:1]
        top @= a
        return a

    agrees(program)


def test_another_kind_of_matrix_does_the_multiplying():
    class Operator:
        __array_ufunc__ = None

        def __rmatmul__(self, other):
            return other.shape

    agrees(lambda np: np.zeros((2, 3)) @ Operator())
