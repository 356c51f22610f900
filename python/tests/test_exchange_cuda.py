"""Sharing a GPU's memory with another library, which these tests play through the driver."""

import ctypes
import gc
import weakref
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy
import pytest
from support import ON_GPU

import arrayfuse as np

pytestmark = pytest.mark.skipif(not ON_GPU, reason="the default device is not a GPU")


class Managed(ctypes.Structure):
    """`DLManagedTensorVersioned`, with its tensor's fields in line."""

    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, c_void_p)),
        ("flags", c_uint64),
        ("data", c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("element", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", c_uint64),
    ]


NAME = b"dltensor_versioned"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
pointer_of = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def driver(name, *arguments):
    assert getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments) == 0


@pytest.fixture(autouse=True)
def context():
    primary = c_void_p()
    driver("cuDevicePrimaryCtxRetain", byref(primary), np.Device(None).ordinal)
    driver("cuCtxPushCurrent_v2", primary)
    yield
    driver("cuCtxPopCurrent_v2", byref(primary))


@pytest.fixture
def stream():
    handle, non_blocking = c_void_p(), 1
    driver("cuStreamCreate", byref(handle), non_blocking)
    yield handle.value
    driver("cuStreamDestroy_v2", handle)


def peek(address, count):
    host = numpy.empty(count, numpy.int32)
    driver("cuMemcpyDtoH_v2", c_void_p(host.ctypes.data), c_uint64(address), c_size_t(host.nbytes))
    return host.tolist()


def poke(address, values):
    host = numpy.array(values, numpy.int32)
    driver("cuMemcpyHtoD_v2", c_uint64(address), c_void_p(host.ctypes.data), c_size_t(host.nbytes))


def values_of(x):
    return numpy.asarray(x).tolist()


@pytest.fixture
def block():
    """The address of the integers 0 to 7."""
    address = c_uint64()
    driver("cuMemAlloc_v2", byref(address), c_size_t(32))
    poke(address.value, range(8))
    yield address.value
    driver("cuMemFree_v2", address)


class Producer:
    """Offers a block's integers number 5, 3 and 1, so its pointer is not aligned to 16 bytes."""

    def __init__(self, block, stream=None):
        self.streams, self.deletions = [], []
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (3,),
            "typestr": "<i4",
            "data": (block + 20, False),
            "strides": (-8,),
            "stream": stream,
        }
        self.managed = Managed(
            version=(1, 1),
            deleter=ctypes.CFUNCTYPE(None, c_void_p)(self.deletions.append),
            data=block,
            device=self.__dlpack_device__(),
            ndim=1,
            element=(0, 32, 1, 0),
            shape=ctypes.pointer(ctypes.c_int64(3)),
            strides=ctypes.pointer(ctypes.c_int64(-2)),
            byte_offset=20,
        )

    def __dlpack_device__(self):
        return 2, np.Device(None).ordinal

    def __dlpack__(self, *, stream, max_version):
        self.streams.append(stream)
        return new_capsule(ctypes.addressof(self.managed), NAME, None)


def test_numpy_gets_a_copy():
    x = np.array([1, 2], numpy.int32)
    numpy.asarray(x)[0] = 9
    assert numpy.from_dlpack(x, device="cpu").tolist() == values_of(x) == [1, 2]
    assert values_of(np.from_dlpack(numpy.array([3]), device=x.device)) == [3]
    with pytest.raises(ValueError, match="avoid copy"):
        numpy.asarray(x, copy=False)
    with pytest.raises(BufferError):
        x.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="avoid copy"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(ValueError, match="no stream"):
        x.__dlpack__(stream=0)


def test_a_capsule_lends_the_memory(stream):
    x = np.array([[0, 1, 2], [3, 4, 5]], numpy.int32)
    before = x + 1
    for on in None, -1, 1, 2, stream:
        capsule = x[:, ::-1].__dlpack__(stream=on, max_version=(1, 0))
        it = Managed.from_address(pointer_of(capsule, NAME))
        assert (tuple(it.device), it.flags) == (x.__dlpack_device__(), 0)
        assert (it.shape[:2], it.strides[:2], peek(it.data, 2)) == ([2, 3], [3, -1], [2, 3])
    during = x + 1
    poke(it.data, [-2])
    x[1] = 7
    assert peek(it.data - 8, 6) == [0, 1, -2, 7, 7, 7]
    del capsule
    assert values_of(x) == [[0, 1, -2], [7, 7, 7]]
    assert values_of(before) == values_of(during) == [[1, 2, 3], [4, 5, 6]]


def test_the_interface_lends_for_as_long_as_the_array_lives():
    gc.collect()
    start = np.Device(None).memory()["in_use"]
    x = np.array([1, 2, 3], numpy.int32)
    interface = x.__cuda_array_interface__
    address, is_read_only = interface.pop("data")
    assert interface == dict(version=3, shape=(3,), typestr="<i4", strides=None, stream=None)
    assert not is_read_only
    waiting = x + 1
    x[0] = 5
    poke(address + 4, [6])
    assert (peek(address, 3), values_of(x), values_of(waiting)) == ([5, 6, 3], [5, 6, 3], [2, 3, 4])
    assert x[:0].__cuda_array_interface__["data"][0] == 0
    del x, waiting
    assert np.Device(None).memory()["in_use"] == start


@pytest.mark.parametrize("take", [np.from_dlpack, np.asarray])
def test_an_import_shares_the_memory(take, block, stream):
    producer = Producer(block, stream)
    x, copy = take(producer), take(producer, copy=True)
    waiting = x + 1
    poke(block + 12, [30])
    assert (values_of(x), values_of(copy), values_of(waiting)) == ([5, 30, 1], [5, 3, 1], [6, 4, 2])
    x[::2] = np.array([-5, -1], numpy.int32)
    assert peek(block, 8) == [0, -1, 2, 30, 4, -5, 6, 7]


def test_a_producer_is_released_once(block):
    producer = Producer(block)
    x = np.from_dlpack(producer)
    assert (producer.streams, producer.deletions) == ([1], [])
    del x
    assert len(producer.deletions) == 1
    producer.managed.version[0] = 2
    with pytest.raises(BufferError, match="DLPack 2"):
        np.from_dlpack(producer)
    assert len(producer.deletions) == 2
    x, owner = np.asarray(producer), weakref.ref(producer)
    del producer
    assert owner() is not None
    del x
    assert owner() is None


def test_a_producers_stream_is_waited_for(block, stream, monkeypatch):
    calls, call = [], np._exchange._call_driver
    monkeypatch.setattr(np._exchange, "_call_driver", lambda *it: calls.append(it) or call(*it))
    for on in None, 1, 2, stream:
        np.asarray(Producer(block, on))
    assert [it[1].value for it in calls if it[0] == "cuStreamSynchronize"] == [2, stream]
    with pytest.raises(ValueError, match="no stream"):
        np.asarray(Producer(block, 0))
