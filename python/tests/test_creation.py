"""New arrays."""

import random

import numpy
import pytest
from support import agrees, assert_same, counted, fails_alike

import arrayfuse

PROGRAMS = [
    lambda np: np.arange(0.5, 3, 0.1),
    lambda np: np.eye(3, 4, 1, int),
    lambda np: np.meshgrid(np.array([1.0, 2, 3]), [4, 5]),
    lambda np: (np.zeros(3), np.ones((2, 0), bool), np.zeros(()), np.empty([2, 3], "i2").shape),
    lambda np: (np.full((2, 3), 7), np.full(2, 1.9, int), np.full((), 1j), np.full((2, 2), [1, 2])),
    lambda np: (np.zeros_like([1, 2]), np.ones_like(np.eye(2), "f4", shape=3)),
    lambda np: (np.full_like(np.arange(3), 2.7), np.full_like(np.eye(2), np.eye(2)[0, 0])),
    lambda np: (np.arange(4), np.arange(-2), np.arange(stop=3.0), np.arange(9, 1, -3, "u1")),
    lambda np: (np.arange(np.array(5)), np.arange(0, 5, 0.5, int), np.arange(2, dtype=bool)),
    lambda np: (np.arange(np.float32(4)), np.arange(2**62, 2**62 + 5), np.arange(4, dtype=complex)),
    lambda np: (np.linspace(0, 1), np.linspace(2, 3, 4, False, True), np.linspace(0, 1, 0)),
    lambda np: (np.linspace(1, 1, 3), np.linspace(0, 1, 1), np.linspace(-5, 5, 7, dtype=int)),
    lambda np: (np.linspace(np.float32(0), 1, 4), np.linspace(0, 1j, 3), np.linspace(0, 5e-324, 4)),
    lambda np: np.linspace([0, 1], [[2], [3], [4]], 4, axis=-1, retstep=True),
    lambda np: (np.logspace(0, 2, 5), np.logspace(1, 3, 3, base=[2.0, 3.0], axis=1)),
    lambda np: (np.geomspace(1, 1000, 4), np.geomspace(-1, -8, 3, False), np.geomspace(1j, 8j, 4)),
    lambda np: (np.geomspace([1, 2], 16, 3, axis=1), np.geomspace(1, 2, 3, dtype="f4")),
    lambda np: (np.eye(0), np.eye(2, 3, 1, order="F"), np.identity(2, bool), np.tri(3, 4, -1)),
    lambda np: (np.vander([1, 2, 3]), np.vander(np.array([0.5, 2]), 4, True), np.vander([1], 0)),
    lambda np: np.meshgrid([1, 2], [3, 4, 5], [6.0], indexing="ij", copy=False),
    lambda np: (np.meshgrid([1, 2], [3, 4, 5], sparse=True), np.meshgrid([1, 2]), np.meshgrid()),
    lambda np: (np.indices((2, 3)), np.indices((2, 3), "f4", True), np.indices(())),
    lambda np: (np.mgrid[0:2, -1:1:3j], np.mgrid[1:7:2], np.ogrid[:2, 0:1:0.25]),
    lambda np: np.fromfunction(lambda i, j, c: i * c + j, (2, 3), dtype=int, c=10),
    lambda np: (np.fromiter((x * x for x in range(5)), float), np.fromiter(np.eye(3)[0], int, 2)),
    lambda np: np.frombuffer(b"\x01\x02\x03\x04\x05", np.uint16, offset=1),
]

LAYOUTS = [
    lambda np: np.zeros((2, 3), order="F"),
    lambda np: np.full((2, 3), 1.0, order="F"),
    lambda np: np.eye(2, 3, order="F"),
    lambda np: np.empty_like(np.ones((2, 3)).T),
    lambda np: np.ones_like(np.ones((2, 3)).T, order="C"),
    lambda np: np.ones_like(np.ones((2, 3)).T, order="A"),
    lambda np: np.zeros_like(np.ones((2, 3, 4)).transpose(1, 2, 0)),
    lambda np: np.meshgrid([1, 2], [3, 4, 5])[1],
    lambda np: np.mgrid[:2, :3],
]

MISTAKES = [
    lambda np: np.zeros(-1),
    lambda np: np.zeros(2.0),
    lambda np: np.zeros(2, 3),
    lambda np: np.ones(2, order="K"),
    lambda np: np.full(3, [1, 2]),
    lambda np: np.arange(),
    lambda np: np.arange(0, 5, 0),
    lambda np: np.arange(np.nan),
    lambda np: np.linspace(0, 1, -1),
    lambda np: np.linspace(0, 1, 2.0),
    lambda np: np.geomspace(0, 1),
    lambda np: np.eye(-1),
    lambda np: np.vander(np.eye(2)),
    lambda np: np.meshgrid([1], indexing="yx"),
]


@pytest.mark.parametrize("program", counted(PROGRAMS[:3], PROGRAMS))
def test_a_new_array_is_numpys(program):
    agrees(program)


@pytest.mark.parametrize("program", LAYOUTS)
def test_a_new_array_has_numpys_order(program):
    agrees(lambda np: program(np).strides)


@pytest.mark.parametrize("program", MISTAKES)
def test_a_mistake_raises_numpys_error(program):
    fails_alike(program)


@pytest.mark.parametrize("dtype", counted(["f8"], ["f8", "f4", "i8"]))
def test_spaced_numbers_have_numpys_very_bits(dtype):
    draw = random.Random(0)
    for _ in range(counted(1, 100)):
        start, step, count = draw.uniform(-9, 9), draw.uniform(-3, 3), draw.randrange(40)
        stop = start + step * count
        for name, arguments in [
            ("arange", (start, stop, step)),
            ("linspace", (start, stop, count, count % 2 == 0)),
        ]:
            ours, theirs = (getattr(np, name)(*arguments, dtype=dtype) for np in (arrayfuse, numpy))
            assert_same(ours, theirs, tolerance=0)


def test_a_grid_is_a_copy_unless_asked_otherwise():
    def program(np):
        x = np.array([1.0, 2.0])
        copies, views = np.meshgrid(x, x), np.meshgrid(x, x, copy=False)
        x[0] = 7
        return copies, views

    agrees(program)


def test_the_class_makes_an_array_to_be_written():
    def program(np):
        vector, matrix = np.ndarray(3), np.ndarray((2, 3), dtype=np.int32, order="F")
        vector[:], matrix[:] = 1.5, [1, 2, 3]
        return vector, matrix, matrix.strides

    agrees(program)
    with pytest.raises(NotImplementedError, match="buffer"):
        arrayfuse.ndarray(1, buffer=bytes(8))


def test_a_buffers_copy_refuses_writes():
    with pytest.raises(ValueError, match="read-only"):
        arrayfuse.frombuffer(bytearray(8))[0] = 1


def test_a_list_that_holds_itself_is_refused():
    items = [arrayfuse.ones(())]
    items.append(items)
    with pytest.raises(ValueError, match="at most 8 axes"):
        arrayfuse.array(items)
