"""Sharing memory with NumPy on the CPU, directly and through DLPack."""

import array
import gc
import weakref

import numpy
import pytest
from numpy.testing import assert_array_equal

import arrayfuse as np

CPU = np.Device("cpu")
DTYPES = [numpy.dtype(code) for code in "?bBhHiIlLefdFD"]
VIEWS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a[:, ::-1],
    lambda a: a[::-2, 1::2],
    lambda a: a[1],
    lambda a: a[1, 2, ...],
    lambda a: a[None, :, 1],
    lambda a: a[:0],
]
EXPORTS = [numpy.asarray, numpy.from_dlpack]
IMPORTS = [np.from_dlpack, lambda a: np.asarray(a, copy=False)]


def grid(dtype=float):
    return numpy.arange(12).reshape(3, 4).astype(dtype)


def on_cpu(values):
    return np.array(values, device=CPU)


def values_of(x):
    return np._core.to_numpy(x)


class BeforeVersions:
    """A producer that takes none of the newer keywords."""

    def __init__(self, x):
        self.x, self.__dlpack_device__ = x, x.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("view", VIEWS)
def test_writes_to_an_export_go_both_ways(export, view):
    x, expected = on_cpu(grid()), grid()
    shared = export(view(x))
    assert_array_equal(shared, view(expected), strict=True)
    shared += 100
    view(x)[...] *= 2
    view(expected)[...] = (view(expected) + 100) * 2
    assert_array_equal(shared, view(expected))
    assert_array_equal(values_of(x), expected)
    del shared
    assert_array_equal(values_of(x), expected)


@pytest.mark.parametrize("take", IMPORTS)
@pytest.mark.parametrize("view", VIEWS)
def test_writes_to_an_import_go_both_ways(take, view):
    host, expected = grid(), grid()
    x = take(view(host))
    host += 100
    x *= 2
    expected += 100
    view(expected)[...] *= 2
    assert_array_equal(values_of(x), view(expected), strict=True)
    assert_array_equal(host, expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_is_shared(dtype):
    host = grid(dtype)
    for take in [*IMPORTS, lambda a: np.from_dlpack(BeforeVersions(a))]:
        for export in [*EXPORTS, lambda x: numpy.from_dlpack(BeforeVersions(x))]:
            back = export(take(host))
            assert_array_equal(back, host, strict=True)
            assert numpy.shares_memory(back, host)


@pytest.mark.parametrize("export", EXPORTS)
def test_the_parts_of_complex_numbers_are_shared(export):
    z = on_cpu([1 + 2j, 3 + 4j])
    export(z.imag)[1] = 9
    export(z.real)[0] = 7
    assert values_of(z).tolist() == [7 + 2j, 3 + 9j]


@pytest.mark.parametrize("export", EXPORTS)
def test_the_other_side_cannot_change_a_waiting_expression(export):
    x = on_cpu([1.0, 2.0])
    before, twin = x + 1, np.array(x)
    shared = export(x)
    during, element = x * 2, x[0]
    shared[:] = -5
    del shared
    after = x + 1
    export(x)[:] = 0
    results = [values_of(it).tolist() for it in (before, twin, during, element, after, x)]
    assert results == [[2, 3], [1, 2], [2, 4], 1, [-4, -4], [0, 0]]


@pytest.mark.parametrize("take", [*IMPORTS, np.asarray])
def test_an_owner_cannot_change_a_waiting_expression(take):
    host = numpy.ones(3)
    waiting = take(host) + 1
    host[:] = 7
    assert values_of(waiting).tolist() == [2, 2, 2]


def test_an_export_copies_nothing_and_leaks_nothing():
    gc.collect()
    start = CPU.memory()["in_use"]
    x = on_cpu(numpy.ones(1 << 16))
    address = numpy.asarray(x).ctypes.data
    held = [export(x) for export in EXPORTS]
    assert [it.ctypes.data for it in held] == [address, address]
    held += [x.__dlpack__(), x.__dlpack__(max_version=(1, 0))]
    del x
    assert CPU.memory()["in_use"] == start + (8 << 16)
    assert held[0].sum() == 1 << 16
    del held
    assert CPU.memory()["in_use"] == start


@pytest.mark.parametrize("take", IMPORTS)
def test_an_import_keeps_its_owner_only_while_it_lives(take):
    host = numpy.ones(3)
    owner, view = weakref.ref(host), take(host)[1:]
    del host
    waiting = view + 1
    assert owner() is not None
    del view
    assert owner() is None
    assert values_of(waiting).tolist() == [2, 2]


def test_an_array_is_lazy_again_once_its_loan_has_ended():
    def launches():
        with np.profile() as profile:
            x[0] = x[1] + 1
        return profile.launches

    shared = numpy.asarray(x := on_cpu([1.0, 2.0]))
    assert launches() > 0
    del shared
    assert launches() == 0


def test_copies_are_apart():
    x, host = on_cpu([1, 2]), numpy.array([1, 2])
    for copy in (
        numpy.array(x),
        numpy.from_dlpack(x, copy=True),
        numpy.asarray(x, float),
        x.to_numpy(),
    ):
        copy[0] = 9
    for copy in np.asarray(host), np.from_dlpack(host, copy=True), np.from_dlpack(x, copy=True):
        assert values_of(copy).tolist() == [1, 2]
        copy[:] = np.asarray([9, 9], device=copy.device)
    numpy.asarray(total := x[0] + x[1])[...] = 9
    assert (values_of(x).tolist(), host.tolist(), int(total)) == ([1, 2], [1, 2], 3)


def test_read_only_stays_so():
    host = numpy.broadcast_to(numpy.arange(2), (3, 2))
    for take in IMPORTS:
        x = take(host)
        assert_array_equal(values_of(x), host)
        with pytest.raises(ValueError, match="read-only"):
            x[0] = 1
        assert not any(export(x).flags.writeable for export in EXPORTS)
    assert not numpy.shares_memory(numpy.from_dlpack(BeforeVersions(x)), host)
    with pytest.raises(BufferError):
        x.__dlpack__(copy=False)


def test_any_byte_that_the_other_side_leaves_is_true():
    x = on_cpu([False, False])
    numpy.asarray(x).view(numpy.uint8)[0] = 7
    assert values_of(x + 0).tolist() == [1, 0]


def test_a_buffer_is_shared_on_request():
    buffer = array.array("d", [1, 2])
    np.asarray(buffer, copy=False)[1] = 5
    assert buffer.tolist() == [1, 5]


def test_what_cannot_be_shared_is_copied_or_refused():
    unaligned = numpy.zeros(17, numpy.uint8)[1:].view(float)
    unaligned[:] = 1, 2
    assert values_of(np.from_dlpack(unaligned)).tolist() == [1, 2]
    field = numpy.zeros(2, "f8,f4")["f0"]
    for source in unaligned, field, numpy.ones(2, ">f8"), [1, 2], 1.0:
        with pytest.raises(ValueError, match="avoid copy"):
            np.asarray(source, copy=False)
    with pytest.raises(ValueError, match="avoid copy"):
        np.asarray(grid(), numpy.float32, copy=False)
    with pytest.raises(ValueError, match="avoid copy"):
        numpy.asarray(on_cpu(grid()), numpy.float32, copy=False)
    with pytest.raises(BufferError):
        np.from_dlpack(unaligned, copy=False)
    with pytest.raises(BufferError):
        on_cpu([1]).__dlpack__(dl_device=(4, 0))
    with pytest.raises(ValueError, match="stream"):
        on_cpu([1]).__dlpack__(stream=1)
    assert not hasattr(on_cpu([1]), "__cuda_array_interface__")


class Copier:
    """A producer on a device of DLPack's type `kind`, which can only give copies on the CPU."""

    def __init__(self, kind):
        self.__dlpack_device__ = lambda: (kind, 0)

    def __dlpack__(self, *, max_version, dl_device=None, copy=None):
        if copy is False or (dl_device or self.__dlpack_device__()) != (1, 0):
            raise BufferError("it cannot be shared")
        return grid().__dlpack__(max_version=max_version, copy=True)


def test_a_producer_is_told_not_to_copy():
    assert_array_equal(values_of(np.from_dlpack(Copier(1))), grid())
    with pytest.raises(BufferError, match="cannot be shared"):
        np.from_dlpack(Copier(1), copy=False)


def test_a_producer_on_another_kind_of_device_is_asked_for_a_copy():
    on_rocm = Copier(10)
    for device in CPU, np.Device(None):
        x = np.from_dlpack(on_rocm, device=device)
        assert (x.device, values_of(x).tolist()) == (device, grid().tolist())
    with pytest.raises(BufferError, match="device type 10"):
        np.from_dlpack(on_rocm)
    with pytest.raises(ValueError, match="avoid copy"):
        np.from_dlpack(on_rocm, device=CPU, copy=False)


def test_a_capsule_is_taken_once():
    capsule = grid().__dlpack__()
    assert np._core.from_capsule(capsule).shape == (3, 4)
    with pytest.raises(ValueError, match="name"):
        np._core.from_capsule(capsule)


@pytest.mark.parametrize("export", [*EXPORTS, numpy.array])
def test_a_derivative_is_not_lost_silently(export):
    with pytest.raises(TypeError, match="derivative"):
        np.grad(lambda x: x[0] * export(x)[0])(on_cpu([1.0]))


def test_a_compiled_function_notices_the_other_sides_write():
    x, captured = on_cpu([1.0]), on_cpu([2.0])
    scaled = np.compile(lambda x: x * captured)
    assert values_of(scaled(x)) == 2
    numpy.asarray(captured)[0] = 3
    assert values_of(scaled(x)) == 3
    shared = numpy.asarray(captured)
    with pytest.raises(TypeError, match="another library"):
        scaled(x)
    del shared


def test_values_that_are_not_finite_can_be_refused():
    assert np.asarray_chkfinite(x := on_cpu([1.0])) is x
    with pytest.raises(ValueError, match="NaNs"):
        np.asarray_chkfinite(on_cpu([1.0, numpy.inf]))


def test_a_broadcast_of_shared_memory_copies_each_element_once():
    a = grid()
    row = np.from_dlpack(a)[1, ::-1]
    few, many = (np.broadcast_to(row, (count, 4)) + 1 for count in (2, 1 << 45))
    a[:] = 0
    assert_array_equal(few.to_numpy(), [[8, 7, 6, 5]] * 2)
    assert many.shape == (1 << 45, 4)
